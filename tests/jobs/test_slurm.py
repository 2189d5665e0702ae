"""The SLURM script's own logic, with stand-ins for SLURM, Ray and simfw that record their calls."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.conftest import ROOT

SCRIPT = ROOT / "jobs" / "slurm.sbatch"

STAND_IN = """
import json, os, signal, sys, time
from pathlib import Path

folder, words = Path(sys.argv[0]).parent, [Path(sys.argv[0]).name, *sys.argv[1:]]

def store_and_end(*_):
    time.sleep(0.2)
    (folder / f"{words[0]}.ended").touch()
    sys.exit(130)

signal.signal(signal.SIGTERM, store_and_end)
settings = {name: text for name, text in os.environ.items() if name.startswith("RAY_")}
quiet = Path(os.environ["HOME"], "ray_bootstrap_config.yaml").exists()
stored = (folder / "simfw.ended").exists()
call = {"words": words, "settings": settings, "quiet": quiet, "stored": stored}
with (folder / "calls").open("a") as log:
    log.write(json.dumps(call) + "\\n")

if words[:2] == ["scontrol", "show"]:
    print(words[-1].replace(",", "\\n"))
elif words[0] == "srun":
    command = words[[word.startswith("-") for word in words].index(False, 1) :]
    os.execvp(command[0], command)
elif words[0] == "scancel":
    (folder / "cancelled").touch()
elif words[:2] == ["ray", "start"]:
    while not (folder / "cancelled").exists():
        time.sleep(0.05)
elif words[0] == "simfw":
    sys.exit(int(os.environ["STATUS"]) if "STATUS" in os.environ else time.sleep(60))
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="SLURM runs on Linux")


class Job:
    def __init__(self, folder, nodes="n1,n2,n3", **settings):
        self.log = folder / "calls"
        self.log.touch()
        for name in ("srun", "scontrol", "scancel", "ray", "simfw"):
            (folder / name).write_text(f"#!{sys.executable} -S\n{STAND_IN}")
            (folder / name).chmod(0o755)
        environment = {
            "PATH": f"{folder}:{os.defpath}",
            "HOME": str(folder),
            "SIMFW_HEAD_IP": "127.0.0.1",
            "SLURM_JOB_ID": "7",
            "SLURM_JOB_NODELIST": nodes,
            "SLURM_CPUS_PER_TASK": "4",
        }
        command = ["bash", SCRIPT, "my study.py", "--seed", "2"]
        self.process = subprocess.Popen(command, env=environment | settings)

    def calls(self, *start):
        calls = map(json.loads, self.log.read_text().split("\n")[:-1])
        return [call for call in calls if call["words"][: len(start)] == list(start)]

    def interrupt(self, number):
        deadline = time.monotonic() + 60
        while not self.calls("simfw") and time.monotonic() < deadline:
            time.sleep(0.05)
        self.process.send_signal(number)
        return self.process.wait(60)


def test_every_node_shares_a_secret_token_and_stays_quiet(tmp_path):
    job = Job(tmp_path)
    job.interrupt(signal.SIGTERM)
    [driver], [head] = job.calls("simfw"), job.calls("ray", "start", "--head")
    [workers] = job.calls("ray", "start", "--address=127.0.0.1:20007")
    assert driver["words"][2:] == ["--address", "127.0.0.1:20007", "my study.py", "--seed", "2"]
    settings = driver["settings"]
    assert settings == head["settings"] == workers["settings"]
    assert (settings["RAY_AUTH_MODE"], len(settings["RAY_AUTH_TOKEN"])) == ("token", 64)
    assert settings["RAY_USAGE_STATS_ENABLED"] == "0"
    assert settings["RAY_USAGE_STATS_REPORT_URL"].startswith("http://127.0.0.1:")
    assert head["quiet"]
    assert not any(settings["RAY_AUTH_TOKEN"] in str(call["words"]) for call in job.calls())
    [scratch] = [word for word in head["words"] if word.startswith("--temp-dir=")]
    assert not Path(scratch.partition("=")[2]).exists()


def test_the_time_limit_requeues_once_the_rows_are_stored(tmp_path):
    job = Job(tmp_path)
    job.interrupt(signal.SIGUSR1)
    [requeue] = job.calls("scontrol", "requeue", "7")
    assert requeue["stored"]


@pytest.mark.parametrize(("number", "restarts"), [(signal.SIGTERM, "0"), (signal.SIGUSR1, "100")])
def test_a_cancelled_job_or_one_out_of_restarts_is_not_requeued(tmp_path, number, restarts):
    job = Job(tmp_path, "n1", SLURM_RESTART_COUNT=restarts)
    assert job.interrupt(number) == 130
    assert not job.calls("scontrol", "requeue")


@pytest.mark.parametrize("status", [0, 1, 2])
def test_one_node_needs_no_cluster_and_ends_with_the_runs_status(tmp_path, status):
    job = Job(tmp_path, "n1", STATUS=str(status))
    assert job.process.wait(60) == status
    assert job.calls("simfw", "run", "--workers", "4")
    assert not job.calls("ray") + job.calls("scontrol", "requeue")


@pytest.mark.skipif(not shutil.which("shellcheck"), reason="shellcheck is not installed")
def test_shellcheck_finds_nothing():
    subprocess.run(["shellcheck", SCRIPT], check=True)
