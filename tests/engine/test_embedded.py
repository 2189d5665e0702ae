"""Embedded Ray: the same rows, isolation, and nothing outside or left behind."""

import ipaddress
import json
import os
import signal
import socket
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import simfw
from simfw.engine import schedule
from tests.engine.support import rows, stored, wait_until, write

STUDY = """
    import numpy as np
    import simfw
    from scipy import stats
    from helper import sample

    FROZEN = stats.norm()

    def replicate(rng, n):
        x = sample(rng, 20_000 * n)
        rare = rng.random() < 0.01
        return {
            "dot": x @ x / len(x),
            "child": rng.spawn(1)[0].random(),
            "global": FROZEN.rvs(),
            "late": 0.5 if rare else 1,
            "note": "rare" if rare else None,
        }

    study = simfw.Study(replicate, {"n": [1, 2]}, replications=2000)
"""


def test_rows_are_identical_in_process_and_on_one_worker_and_on_two(tmp_path):
    file = write(tmp_path / "study.py", STUDY)
    write(tmp_path / "helper.py", "def sample(rng, n): return rng.normal(size=n)")
    places = {"here": {"in_process": True}, "one": {"workers": 1}, "two": {"workers": 2}}
    for name, place in places.items():
        simfw.run(file, tmp_path / name, until={"dot": 0.0005}, **place)
    here = rows(tmp_path / "here")
    assert 400 < here.height == here["global"].n_unique() < 1000
    assert here.equals(rows(tmp_path / "one"))
    assert here.equals(rows(tmp_path / "two"))


def test_the_ranking_study_is_the_same_on_ray(tmp_path):
    options = {"replications": 3, "set": {"alternatives": [6, 9], "criteria": [3]}}
    simfw.run("ranking", tmp_path / "here", in_process=True, **options)
    assert simfw.run("ranking", tmp_path / "ray", workers=2, **options).complete == 6
    assert rows(tmp_path / "here").equals(rows(tmp_path / "ray"))


def test_a_crash_or_a_hang_costs_only_its_replication(tmp_path):
    def harmless(rng, fate):
        return {"u": rng.random()}

    fates = {"fate": ["crash", "hang", "raise", "exit"]}
    simfw.run(simfw.Study(harmless, fates, replications=300), tmp_path / "a", in_process=True)
    reference = rows(tmp_path / "a")
    doomed = reference.filter(replication=123)["u"].to_list()

    def replicate(rng, fate):
        import ctypes

        if (u := rng.random()) in doomed:
            if fate == "raise":
                raise ValueError("doomed")
            if fate == "hang":
                ctypes.PyDLL(None).sleep(10_000)  # holds the GIL
            os._exit(3) if fate == "exit" else ctypes.string_at(0)
        return {"u": u}

    study = simfw.Study(replicate, fates, replications=300)
    status = simfw.run(study, tmp_path / "b", workers=2, timeout=2)
    assert rows(tmp_path / "b").equals(reference.filter(reference["replication"] != 123))
    failures = {failure["cell"]["fate"]: failure for failure in status.failures}
    kinds = {fate: failure["kind"] for fate, failure in failures.items()}
    assert kinds == {"crash": "crash", "exit": "crash", "hang": "timeout", "raise": "exception"}
    assert all("test_embedded.py" in failures[f]["traceback"] for f in ("crash", "hang", "raise"))
    assert 'raise ValueError("doomed")' in failures["raise"]["traceback"]


def test_a_first_replication_that_hangs_is_found_without_a_timeout(tmp_path, monkeypatch):
    monkeypatch.setattr(schedule, "HUNG_IN_CELL", (1.0, 1))
    simfw.run(simfw.Study(lambda rng: {"u": rng.random()}), tmp_path / "a", in_process=True)
    first = rows(tmp_path / "a")["u"][0]

    def replicate(rng):
        while rng.random() == first:
            time.sleep(10_000)
        return {"x": 1}

    for _ in range(2):  # when resumed, it is all that is left
        status = simfw.run(simfw.Study(replicate, replications=20), tmp_path / "b", workers=2)
        assert (status.complete, status.failures[0]["kind"]) == (19, "timeout")


def test_a_generator_in_a_module_stops_the_run(tmp_path):
    write(tmp_path / "noise.py", "import numpy as np\nrng = np.random.default_rng(1)")
    text = """
        import simfw

        def replicate(rng):
            import noise
            return {"x": noise.rng.random()}

        study = simfw.Study(replicate)
    """
    with pytest.raises(simfw.InputError, match=r"generator noise\.rng"):
        simfw.run(write(tmp_path / "study.py", text), tmp_path / "out", workers=1)
    assert stored(tmp_path / "out") == 0


def test_functions_of_the_study_file_travel_when_the_study_is_imported(tmp_path):
    write(tmp_path / "model.py", "def replicate(rng, step): return {'x': step(1)}")
    text = """
        import numba, simfw
        from model import replicate

        @numba.njit
        def step(x):
            return x + 1

        study = simfw.Study(replicate, settings={"step": step}, replications=2)
    """
    simfw.run(write(tmp_path / "study.py", text), tmp_path / "out", workers=1)
    assert rows(tmp_path / "out")["x"].to_list() == [2, 2]
    with pytest.raises(simfw.InputError, match="setting step"):
        simfw.run(write(tmp_path / "study.py", text.replace("+ 1", "+ 2")), tmp_path / "out")


@pytest.fixture
def proxy():
    """A web proxy on loopback that only records who calls."""
    calls = []
    with socket.create_server(("127.0.0.1", 0)) as server:

        def record():
            with suppress(OSError):
                while True:
                    with server.accept()[0] as caller:
                        calls.append(caller.recv(200))

        threading.Thread(target=record, daemon=True).start()
        address = f"http://127.0.0.1:{server.getsockname()[1]}"
        names = ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"]
        yield dict.fromkeys(names, address) | {"no_proxy": "", "NO_PROXY": ""}, calls


SCRIPT = """
    import os, time
    import simfw

    def replicate(rng):
        import polars, threadpoolctl
        from simfw.common.threads import thread_count

        open("running", "w").close()
        while not os.path.exists("enough"):
            time.sleep(0.05)
        pools = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
        return {
            "home": os.path.expanduser("~"),
            "threads": max(thread_count(), polars.thread_pool_size(), *pools),
        }

    simfw.run(simfw.Study(replicate, replications=4), "out", workers=2)
"""


def on_loopback(address):
    ip = ipaddress.ip_address(address.ip)
    return (getattr(ip, "ipv4_mapped", None) or ip).is_loopback


def test_embedded_ray_keeps_to_itself(family, proxy, tmp_path):
    variables, calls = proxy
    home = tmp_path / "home"
    home.mkdir()
    driver = family.start(
        write(tmp_path / "script.py", SCRIPT), env=variables | {"HOME": str(home)}
    )
    wait_until((tmp_path / "running").exists)
    sockets = []
    for process in family.members():
        with suppress(psutil.NoSuchProcess):
            sockets += process.net_connections("inet")
    assert sum(found.status == "LISTEN" for found in sockets) >= 3
    assert all(on_loopback(end) for found in sockets for end in (found.laddr, found.raddr) if end)

    gcs = next(process for process in family.members() if process.name() == "gcs_server")
    port = next(found.laddr.port for found in gcs.net_connections() if found.status == "LISTEN")
    assert gcs.environ()["RAY_AUTH_MODE"] == "token"
    write(tmp_path / "other.py", "import simfw\nstudy = simfw.Study(lambda rng: {'x': 1})")
    guest = family.simfw(
        "run", "other.py", "--address", f"127.0.0.1:{port}", env={"RAY_AUTH_TOKEN": "wrong"}
    )
    assert "RAY_AUTH_TOKEN" in family.finish(guest, 2)

    scratch = Path(gcs.environ()["HOME"])
    (tmp_path / "enough").touch()
    family.finish(driver)
    assert rows(tmp_path / "out").select("home", "threads").unique().rows() == [(str(home), 1)]
    assert (calls, family.members(), list(home.iterdir())) == ([], [], [])
    assert not scratch.exists()


@pytest.mark.parametrize("moment", ["starting", "running", "ctrl-c"])
def test_no_process_outlives_the_driver(moment, family, paced, tmp_path):
    file, reference = paced
    out = tmp_path / "out"
    driver = family.simfw("run", file, "--out", out, "--workers", 1, start_new_session=True)
    wait_until(lambda: len(family.members()) > 2 if moment == "starting" else stored(out))
    os.killpg(driver.pid, signal.SIGINT if moment == "ctrl-c" else signal.SIGKILL)
    assert "Traceback" not in family.finish(driver, 130 if moment == "ctrl-c" else -9)
    # Left alone, Ray's agents would stay for a minute.
    psutil.wait_procs(family.members(), timeout=20)
    assert family.members() == []
    (tmp_path / "slow").unlink()
    simfw.run(file, out, in_process=True)
    assert rows(out).equals(reference)
    assert json.loads((out / "manifest.json").read_text())["sessions"][0]["where"] == "embedded Ray"
