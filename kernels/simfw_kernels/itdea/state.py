"""Everything that a search remembers between iterations."""

from typing import NamedTuple

import numpy as np

# Places in `State.counts`.
EVALUATED, ARCHIVED, REGIONS = 0, 1, 2


class State(NamedTuple):
    """Arrays for n variables, m objectives, a population of N and an archive with room for C.

    Objectives are stored as ``[objective, member]``, so that scans over members vectorise.
    """

    counts: np.ndarray  # (3,) int64: solutions evaluated, archive members, regions defined
    random: np.ndarray  # (1,) uint64
    bounds: np.ndarray  # (2, n)
    child: np.ndarray  # (n,)
    outcome: np.ndarray  # (m,): the child's objectives
    population: np.ndarray  # (N, n)
    population_objectives: np.ndarray  # (m, N)
    archive: np.ndarray  # (C, n)
    archive_objectives: np.ndarray  # (m, C)
    scale: np.ndarray  # (2, m): the ideal and the nadir
    regions: np.ndarray  # (interactions + 1, 2, m): the least and the greatest weights
    territories: np.ndarray  # (interactions + 1,): each region's tau
    flags: np.ndarray  # (max(N, C),) int64, scratch
    distances: np.ndarray  # (C,), scratch
    work: np.ndarray  # (2, m), scratch
