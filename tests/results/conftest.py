import numpy as np
import pytest

import simfw


def estimators(rng, n, theta):
    """Two estimators of a normal mean, on the same sample."""
    x = rng.normal(theta, size=n)
    se = 1 / np.sqrt(n)
    return [
        {"method": name, "estimate": e, "error": se, "low": e - 2 * se, "high": e + 2 * se}
        for name, e in (("mean", x.mean()), ("median", np.median(x)))
    ]


@pytest.fixture(scope="session")
def run_of(tmp_path_factory):
    """Runs a study in this process, and gives its folder."""

    def run(replicate, replications=20, **design):
        out = tmp_path_factory.mktemp("run")
        study = simfw.Study(replicate, replications=replications, seed=3, **design)
        simfw.run(study, out=out, in_process=True)
        return out

    return run


@pytest.fixture(scope="session")
def run(run_of):
    return run_of(estimators, 200, factors={"n": [5, 20], "theta": [0.0, 1.5]})
