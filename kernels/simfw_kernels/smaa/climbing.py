"""The simplex method for many objectives over one small, dense polytope in corner form.

It is a shortcut only: an answer counts if the original constraints certify it.
"""

import numpy as np

from simfw_kernels.jit import inline, kernel
from simfw_kernels.smaa.rounding import add_row, padded, scale_row

_TOLERANCE = 1e-11


@kernel
def new_tableau(facets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The state for `climb` at the centre, from the affine maps ``(m, d + 1)`` of all slacks.

    The first d slacks are the coordinates. The tableau has a column per facet and one for the
    objective, and a row per axis and one for the present values. Each axis leads away from the
    facet that the second array names, or is still free (-1).
    """
    count, d = facets.shape[0], facets.shape[1] - 1
    tableau = np.zeros((d + 1, padded(count + 1)))
    for facet in range(count):
        for a in range(d + 1):
            tableau[a, facet] = facets[facet, a]
        for a in range(d):
            tableau[d, facet] += facets[facet, a]
    return tableau, np.full(d, -1)


@inline
def _steepest_axis(tableau: np.ndarray, touching: np.ndarray, goal: int) -> int:
    d = len(touching)
    axis, steepest = -1, 0.0
    for a in range(d):
        rise = tableau[a, goal] if touching[a] >= 0 else abs(tableau[a, goal]) + 1.0
        if rise > _TOLERANCE / 100:
            length = 0.0
            for coordinate in range(d):
                length += tableau[a, coordinate] ** 2
            if rise**2 > steepest * length:
                axis, steepest = a, rise**2 / length
    return axis


@inline
def _certified(
    facets: np.ndarray, tableau: np.ndarray, touching: np.ndarray, objective: np.ndarray
) -> bool:
    """Whether the vertex is feasible, and the duals bound the objective by its value there."""
    count, d = len(facets), len(touching)
    for facet in range(count):
        slack = facets[facet, d]
        for a in range(d):
            slack += facets[facet, a] * tableau[d, a]
        if not slack > -_TOLERANCE:
            return False
    for column in range(d + 1):
        residual = objective[column] - (tableau[d, count] if column == d else 0.0)
        for a in range(d):
            residual -= min(tableau[a, count], 0.0) * facets[touching[a], column]
        if not abs(residual) < _TOLERANCE:
            return False
    return True


@kernel
def climb(
    facets: np.ndarray, tableau: np.ndarray, touching: np.ndarray, objective: np.ndarray
) -> bool:
    """Move the state to the vertex ``tableau[-1, :d]`` that maximises the affine ``objective``.

    Returns False if that could not be certified; the state is then of no further use.
    """
    goal, d = len(facets), len(touching)
    for a in range(d + 1):
        value = objective[d] if a == d else 0.0
        for coordinate in range(d):
            value += objective[coordinate] * tableau[a, coordinate]
        tableau[a, goal] = value
    for _ in range(10 * goal):
        axis = _steepest_axis(tableau, touching, goal)
        if axis < 0:
            return _certified(facets, tableau, touching, objective)
        if tableau[axis, goal] < 0:
            scale_row(tableau, axis, -1.0)
        blocker, nearest = -1, np.inf
        for facet in range(goal):
            # The margin prefers large pivots among the facets that block at once.
            fall, room = -tableau[axis, facet], max(tableau[d, facet], 0.0) + 1e-13
            if fall > 1e-9 and room < nearest * fall:
                blocker, nearest = facet, room / fall
        if blocker < 0:
            return False
        scale_row(tableau, axis, 1 / tableau[axis, blocker])
        for a in range(d + 1):
            if a != axis:
                add_row(tableau, a, axis, -tableau[a, blocker])
        touching[axis] = blocker
    return False
