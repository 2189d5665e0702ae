"""The possible and necessary relations of robust ordinal regression, exact by linear programs."""

import numpy as np

from simfw.common.solver import maximise
from simfw.smaa.region import WeightRegion
from simfw.smaa.tally import BLOCK_DRAWS, additive_indices

_LEVEL = 1e-13
_SOLVER_ERROR = 1e-9


def _beats_somewhere(values: np.ndarray, margin: float) -> np.ndarray:
    """Whether row i exceeds row j by more than ``margin`` in some column."""
    beats = np.zeros((len(values), len(values)), bool)
    for column in np.ascontiguousarray(values.T):
        beats |= column[:, None] > column + margin
    return beats


def possibly_better(values: np.ndarray, region: WeightRegion) -> np.ndarray:
    """Entry (i, j): some weights in ``region`` give i a higher ``values @ w`` than j.

    i is *necessarily* better than j where it is possibly better and j is not.

    A linear program decides each pair that is still open after the cheap proofs: a draw or an
    earlier program's vertex shows what is possible; dominance and transitivity show what is not.
    """
    polytope, size = region.polytope, np.abs(values).max()
    values = values[region.level_classes(values)]
    if polytope.vertices is not None:
        return _beats_somewhere(values @ polytope.vertices, _LEVEL * size)
    never = ~_beats_somewhere(values, _LEVEL * size)
    possible = ~never & (additive_indices(values, region, BLOCK_DRAWS).pairwise_winning > 0)
    first, second = np.nonzero(~(possible | never))
    centre = values @ polytope.output.sum(axis=1)
    closest_first = (centre[second] - centre[first]).argsort(kind="stable")
    first, second = first[closest_first], second[closest_first]
    walls, never_by_column = np.ascontiguousarray(polytope.walls[:, :-1]), never.T.copy()
    for at, (i, j) in enumerate(zip(first.tolist(), second.tolist(), strict=True)):
        if possible[i, j]:
            continue
        if not (never[i] & never_by_column[j]).any():
            lead = (values[i] - values[j]) @ polytope.output
            scale = np.abs(lead).max()
            found = maximise(lead[:-1] / scale, walls, -polytope.walls[:, -1], lower=0)
            assert found.x is not None  # the region is bounded and not empty
            at_vertex = values @ (polytope.output @ np.append(found.x, 1))
            later = first[at:], second[at:]
            shown = at_vertex[later[0]] - at_vertex[later[1]] > 100 * _SOLVER_ERROR * size
            possible[later[0][shown], later[1][shown]] = True
            possible[i, j] = found.bound * scale + lead[-1] > _SOLVER_ERROR * scale + _LEVEL * size
        never[i, j] = never_by_column[j, i] = not possible[i, j]
    return possible
