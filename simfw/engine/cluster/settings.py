"""The environment that Ray starts in. Its defaults reach outside the machine, and these don't."""

import ipaddress
import os
import secrets
import site
import socket
from pathlib import Path

from simfw.common.errors import InputError
from simfw.engine.machine import ONE_THREAD

REAL_HOME = "SIMFW_HOME"

_ALWAYS = {
    "RAY_COLOR_PREFIX": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
    # Under `uv run`, Ray would upload the working folder and build another environment.
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",
}
# Despite its name, this is the switch for loopback only, with no address discovery, on Linux too.
_LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}


def embedded_environment(scratch: Path) -> dict[str, str]:
    """For a private Ray on loopback, with a new token. ``scratch`` becomes its daemons' home."""
    # Ray asks cloud metadata addresses which provider it is on, unless this file is in its home.
    (scratch / "ray_bootstrap_config.yaml").write_text("{}\n")
    inherited = {name: text for name, text in os.environ.items() if not name.startswith("RAY_")}
    return {
        **inherited,
        **_ALWAYS,
        **_LOOPBACK,
        **ONE_THREAD,
        # With hundreds of workers, Ray would refuse a small /dev/shm and not use the disk instead.
        "RAY_OBJECT_STORE_ALLOW_SLOW_STORAGE": "1",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "HOME": str(scratch),
        REAL_HOME: os.path.expanduser("~"),  # noqa: PTH111, as Path.home() raises without a home
        "PYTHONUSERBASE": site.getuserbase(),
    }


def joining_environment(address: str) -> dict[str, str]:
    """For joining the cluster at ``address``, with the token that the user has for it."""
    environment = {**os.environ, **_ALWAYS}
    token_file = os.path.expanduser("~/.ray/auth_token")  # noqa: PTH111
    if {"RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH"} & environment.keys() or os.access(
        token_file, os.R_OK
    ):
        environment.setdefault("RAY_AUTH_MODE", "token")
    if address != "auto" and _reach(address).is_loopback:
        environment = _LOOPBACK | environment
    return environment


def _reach(address: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    """Check that something listens there, as Ray would try in silence for many minutes."""
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not port.isdecimal() or int(port) > 65535:
        raise InputError(f"--address {address}: give the head node as HOST:PORT, or `auto`.")
    try:
        with socket.create_connection((host.strip("[]"), int(port)), timeout=10) as connection:
            return ipaddress.ip_address(connection.getpeername()[0])
    except (OSError, UnicodeError) as error:
        raise InputError(
            f"--address {address}: no Ray cluster answers there ({error}). "
            "Check the address, or leave it out to run on this machine."
        ) from None
