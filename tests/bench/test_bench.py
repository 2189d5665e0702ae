import subprocess
import sys

import numpy as np
import polars as pl

from simfw import bench

UNREACHED = """
import importlib, pkgutil
import numpy as np
from numba.core.dispatcher import Dispatcher
import simfw_kernels
from simfw.bench.cases import CASES

for case in CASES:
    for size in case.sizes[:2]:
        case.prepare(np.random.default_rng(size), size)[0]()
modules = [m.name for m in pkgutil.walk_packages(simfw_kernels.__path__, "simfw_kernels.")]
found = [x for name in modules for x in vars(importlib.import_module(name)).values()]
kernels = {x for x in found if isinstance(x, Dispatcher) and x.stats.cache_path}
reached = [x for x in kernels if x.signatures]
for caller in reached:
    names = (caller.py_func.__globals__.get(name) for name in caller.py_func.__code__.co_names)
    reached += {x for x in names if isinstance(x, Dispatcher) and x not in reached}
print(len(kernels) > 30, sorted(x.__name__ for x in kernels - set(reached)))
"""


def test_every_kernel_is_timed():
    ran = subprocess.run([sys.executable, "-c", UNREACHED], capture_output=True, text=True)
    assert ran.stdout.strip() == "True []", ran.stderr


def test_a_run_is_saved_and_compared(cli, tmp_path):
    saved = tmp_path / "a.parquet"
    found = cli(
        "bench", "region", "tally", "--threads", 2, "--rounds", 2, "--out", saved, "--json"
    ).json
    assert found["machine"]["vector_bits"] >= 128
    assert pl.read_parquet(saved).to_dicts() == found["samples"]
    assert len(found["samples"]) == 2 * 6
    changes = cli("bench", "--compare", saved, saved, "--json").json["changes"]
    assert {(row["speedup"], row["change"]) for row in changes} == {(1, None)}


def test_only_changes_beyond_the_noise_count():
    def run(*medians):
        seconds = np.outer(medians, np.exp([-0.1, 0, 0.1] * 3)).ravel()
        samples = pl.DataFrame({"kernel": np.repeat(list("abc"), 9), "seconds": seconds})
        return bench.Timings({}, samples.with_columns(size=pl.lit("1"), threads=1))

    changes = bench.compare(run(1, 1, 1), run(0.5, 1.08, 2)).changes
    assert changes["change"].to_list() == ["faster", None, "slower"]
    assert np.isclose(changes["high"][0], 2 * np.exp(2.306 * np.sqrt(2 * 0.0075 / 9)), rtol=1e-4)


def test_other_files_are_neither_read_nor_replaced(cli, tmp_path):
    (other := tmp_path / "data.parquet").write_text("mine")
    assert cli("bench", "--compare", other, other).status == 2
    assert cli("bench", "region", "--out", other).status == 2
    assert other.read_text() == "mine"
    assert "Did you mean 'tally'" in cli("bench", "taly").err
