"""How often does a 95% confidence interval for a mean cover the true mean?

    simfw run examples/t_interval.py --out runs/t
    simfw summary runs/t --value estimate --true mean --interval low,high

For normal data, Student's t interval covers exactly 95% of the time, and the interval that takes
its multiplier from the normal distribution covers 2 F(1.96) − 1, where F is the t distribution
function with n − 1 degrees of freedom. For skewed data both cover too rarely until n is large.
"""

import numpy as np
from scipy import special

import simfw


def replicate(rng: np.random.Generator, data: str, n: int, mean: float) -> list[dict]:
    """One sample with this mean and variance 1, and both intervals from it."""
    noise = rng.standard_normal(n) if data == "normal" else rng.standard_exponential(n) - 1
    sample = mean + noise
    estimate, error = sample.mean(), sample.std(ddof=1) / np.sqrt(n)
    multipliers = {"t": special.stdtrit(n - 1, 0.975), "z": special.ndtri(0.975)}
    return [
        {
            "method": method,
            "estimate": estimate,
            "low": estimate - multiplier * error,
            "high": estimate + multiplier * error,
            "covered": abs(estimate - mean) <= multiplier * error,
        }
        for method, multiplier in multipliers.items()
    ]


study = simfw.Study(
    replicate,
    factors={"data": ["normal", "exponential"], "n": [5, 10, 30, 100]},
    settings={"mean": 1.0},
    replications=5000,
    seed=1,
)
