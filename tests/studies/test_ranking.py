import numpy as np
import polars as pl
import pytest

from simfw import smaa
from simfw.studies.ranking.study import comparisons, replicate
from tests.smaa import references as ref


def test_schemes():
    true = np.array([0.5, 0.9, 0.1, 0.45, 0.6])
    assert comparisons(true, "by_number").tolist() == [[1, 0], [3, 2], [1, 2], [4, 3]]
    assert comparisons(true, "by_gap").tolist() == [[3, 2], [1, 4], [4, 0], [0, 3]]


@pytest.mark.parametrize("seed", range(4))
def test_one_replication(seed):
    rows = pl.DataFrame(replicate(np.random.default_rng(seed), 7, 4, 10_000, 99))
    assert rows.height == rows.n_unique(["scheme", "comparisons", "method"]) == 2 * 6 * 8
    assert set(rows["method"]) == set(smaa.METHODS)
    # All neighbours of the true order leave no other order.
    last = rows.filter(scheme="by_gap", comparisons=6)
    assert (last["tau"] == 1).all() and last["hit"].all()
    fell = (pl.col("tau").diff() < 0).over("scheme", "method")
    assert rows.select((fell == pl.col("anomaly")).all()).item()

    rng = np.random.default_rng(seed)
    values = rng.random((7, 4))
    pairs = comparisons(values @ rng.dirichlet(np.ones(4)), "by_number")
    A = values[pairs[:, 1]] - values[pairs[:, 0]]
    exact = np.array([ref.exact_region(A[:known], np.zeros(known))[0] for known in range(1, 7)])
    shares = np.minimum(exact / np.r_[1, exact[:-1]], 1)
    error = np.sqrt(np.cumsum((1 - shares) / shares / 5000))
    volumes = rows.filter(scheme="by_number", method="distance")["volume"].to_numpy()
    assert (abs(np.log(volumes / exact)) <= 4.5 * error + 1e-6).all()
