"""A real Ray cluster of three nodes on loopback, to which things happen at random moments."""

import random
import secrets
import shutil
import signal
import socket
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import simfw
from simfw.engine.cluster.settings import embedded_environment
from tests.engine.support import Family, rows, stored, wait_until, write

NODE = """
import sys, time
from pathlib import Path
from ray._private.node import Node
from ray._private.parameter import RayParams

port, scratch, ready, head = sys.argv[1:]
place = {"gcs_server_port": int(port)} if head else {"gcs_address": f"127.0.0.1:{port}"}
Node.start_api_server = lambda *_, **__: None
node = Node(
    RayParams(
        num_cpus=1, num_gpus=0, object_store_memory=10**8, temp_dir=scratch, no_monitor=True,
        min_worker_port=0, max_worker_port=0, node_manager_port=0, include_dashboard=False,
        node_ip_address="127.0.0.1", include_log_monitor=False, **place,
    ),
    head=bool(head),
)
Path(ready).touch()
time.sleep(3600)
"""


class Cluster:
    def __init__(self, scratch):
        self.scratch, self.nodes = scratch, []
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.environment = embedded_environment(scratch)
        self.token = {"RAY_AUTH_TOKEN": self.environment["RAY_AUTH_TOKEN"]}

    def add(self):
        node = Family(self.scratch)
        ready = self.scratch / secrets.token_hex(4)
        head = "" if self.nodes else "head"
        self.nodes.append(node)
        environment = self.environment | node.environment
        child = node.start("-c", NODE, self.port, self.scratch, ready, head, env=environment)
        wait_until(lambda: ready.exists() or child.poll() is not None)
        assert ready.exists(), child.log.read_text()
        return node

    def run(self, family, file, out, *options):
        address = f"127.0.0.1:{self.port}"
        return family.simfw(
            "run", file, "--out", out, "--address", address, *options, env=self.token
        )


@pytest.fixture(scope="module")
def running_cluster():
    scratch = Path(tempfile.mkdtemp(prefix="simfw-", dir="/tmp"))  # short, for Ray's sockets
    cluster = Cluster(scratch)
    yield cluster
    for node in cluster.nodes:
        node.end()
    shutil.rmtree(scratch, ignore_errors=True)


@pytest.fixture
def cluster(running_cluster):
    while sum(bool(node.members()) for node in running_cluster.nodes) < 3:
        running_cluster.add()
    return running_cluster


def busy_node(cluster):
    """A node other than the head that is running a batch, at a random moment."""
    time.sleep(random.uniform(0, 0.5))
    return wait_until(lambda: next((node for node in cluster.nodes[1:] if node.workers()), None))


def finish(family, driver, out, reference):
    (out.parent / "slow").unlink()
    family.finish(driver)
    assert rows(out).equals(reference)
    assert simfw.status(out).failed == 0


@pytest.fixture
def long(paced, tmp_path):
    """Work enough to outlast any disturbance, until `slow` is deleted."""
    file = write(paced[0], paced[0].read_text().replace("=400", "=20_000"))
    (tmp_path / "slow").unlink()
    simfw.run(file, tmp_path / "reference", in_process=True)
    (tmp_path / "slow").touch()
    return file, tmp_path / "out", rows(tmp_path / "reference")


def test_modules_reach_nodes_that_cannot_see_the_files(cluster, family, tmp_path):
    text = """
        import simfw
        from near import first

        def replicate(rng):
            from tools.far import second
            return {"x": first() + second()}

        study = simfw.Study(replicate, replications=50)
    """
    file = write(tmp_path / "own/study.py", text)
    write(tmp_path / "own/near.py", "def first(): return 1")
    write(tmp_path / "own/tools/__init__.py", "TWO = 2")
    write(tmp_path / "own/tools/far.py", "from . import TWO\ndef second(): return TWO")
    driver = cluster.run(family, file, tmp_path / "out")
    wait_until(lambda: len(family.members()) > 1)  # the study is packed, and Ray is yet to load
    shutil.rmtree(tmp_path / "own")
    family.finish(driver)
    assert rows(tmp_path / "out")["x"].to_list() == [3] * 50


def test_workers_are_killed(cluster, family, long):
    file, out, reference = long
    driver = cluster.run(family, file, out)
    for _ in range(3):
        for worker in busy_node(cluster).workers():
            with suppress(psutil.NoSuchProcess):
                worker.kill()
    finish(family, driver, out, reference)


def test_the_driver_is_killed(cluster, family, long):
    file, out, reference = long
    for _ in range(3):
        driver = cluster.run(family, file, out)
        before = stored(out)
        wait_until(lambda before=before: stored(out) > before)
        time.sleep(random.uniform(0, 1))
        driver.kill()
        driver.wait()
        found = rows(out)
        assert found.equals(
            reference.join(found, ["n", "replication"], "semi", maintain_order="left")
        )
    finish(family, cluster.run(family, file, out), out, reference)
    wait_until(lambda: not family.members())


def test_a_node_is_killed_and_another_joins(cluster, family, long):
    file, out, reference = long
    driver = cluster.run(family, file, out)
    busy_node(cluster).end()
    wait_until(cluster.add().workers)
    finish(family, driver, out, reference)


def test_a_node_freezes(cluster, family, long):
    file, out, reference = long
    driver = cluster.run(family, file, out)
    node = busy_node(cluster)
    node.signal(signal.SIGSTOP)
    try:
        finish(family, driver, out, reference)
    finally:
        node.end()
