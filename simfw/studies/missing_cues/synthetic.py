"""Random hierarchies and correlated cases, with 6 independent and 8 dependent cues.

The data of Kamps and Jassemi-Zargani is not public. Only those two counts are theirs.
"""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from simfw import ahp
from simfw.common.errors import InputError, whole_number

INDEPENDENT = ("A", "B", "C", "D", "E", "F")
NEEDS = {name: tuple(name) for name in ("AB", "BC", "CD", "DE", "EF", "AF", "ABC", "DEF")}
CRITERIA = {
    "first": ("A", "B", "AB", "ABC"),
    "second": ("C", "BC", "CD"),
    "third": ("D", "E", "DE", "DEF"),
    "fourth": ("F", "EF", "AF"),
}


def _judgements(rng: np.random.Generator, items: tuple[str, ...]) -> list[tuple[str, str, float]]:
    """Ratios of lognormal weights, each misjudged a little and rounded to Saaty's scale."""
    logs = dict(zip(items, rng.normal(0, 0.7, len(items)), strict=True))
    judgements = []
    for a, b in combinations(items, 2):
        gap = logs[a] - logs[b] + rng.normal(0, 0.25)
        ratio = min(9, round(np.exp(abs(gap))))
        judgements.append((a, b, ratio) if gap > 0 else (b, a, ratio))
    return judgements


def random_structure(rng: np.random.Generator) -> ahp.Structure:
    """The 14 cues under 4 criteria, with random judgements."""
    nodes = {"goal": tuple(CRITERIA), **CRITERIA}
    return ahp.Structure({node: _judgements(rng, items) for node, items in nodes.items()}, NEEDS)


def random_cases(
    rng: np.random.Generator, structure: ahp.Structure, count: int, correlation: float
) -> NDArray[np.float64]:
    """Complete cases from one random population, of shape (count, cues).

    Behind each cue is a standard normal z. Those of independent cues share this ``correlation``; a
    dependent cue's has 80% of its variance from the sum of its needs. A cue is the logistic
    function of m + s z, with its own m ~ N(0, 0.7²) and s ~ U(0.7, 1.5).
    """
    count = whole_number(count, "The number of cases", 1, 10**7)
    if not 0 <= correlation <= 1:
        raise InputError(f"The correlation must be from 0 to 1, not {correlation!r}.")
    shared = np.sqrt(correlation) * rng.normal(size=count)
    z = {cue: shared + np.sqrt(1 - correlation) * rng.normal(size=count) for cue in INDEPENDENT}
    for cue, needed in NEEDS.items():
        variance = len(needed) * (1 + (len(needed) - 1) * correlation)
        inherited = sum(z[other] for other in needed) * np.sqrt(0.8 / variance)
        z[cue] = inherited + np.sqrt(0.2) * rng.normal(size=count)
    middle, spread = rng.normal(0, 0.7, len(z)), rng.uniform(0.7, 1.5, len(z))
    return 1 / (1 + np.exp(-middle - spread * np.column_stack([z[cue] for cue in structure.cues])))
