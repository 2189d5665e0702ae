"""End the processes that an embedded Ray is made of."""

import ctypes
import os
import sys
import time
from contextlib import suppress

import psutil

_PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """Become the parent of descendants whose parent dies, where the system allows it."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def end_session(leader: int) -> None:
    """Kill the other processes in the session that the host ``leader`` began."""
    deadline = time.monotonic() + 10
    while (members := _members(leader)) and time.monotonic() < deadline:
        for process in members:
            with suppress(psutil.Error):
                process.kill()
        time.sleep(0.02)


def _members(leader: int) -> list[psutil.Process]:
    found = []
    for pid in set(psutil.pids()) - {os.getpid(), 0}:
        with suppress(OSError, psutil.Error):
            if os.getsid(pid) != leader:
                continue
            with suppress(ChildProcessError):
                os.waitpid(pid, os.WNOHANG)
            if (process := psutil.Process(pid)).status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found
