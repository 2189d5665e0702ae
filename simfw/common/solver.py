"""Linear and 0-1 programs by HiGHS. No other module talks to highspy."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, NamedTuple, TypeVar

import highspy
import numpy as np

from simfw.common.errors import SimfwError

T = TypeVar("T")
Bounds = float | np.ndarray
Status = Literal["optimal", "infeasible", "unbounded", "time limit"]

_STATUS: dict[Any, Status] = {
    highspy.HighsModelStatus.kOptimal: "optimal",
    highspy.HighsModelStatus.kInfeasible: "infeasible",
    highspy.HighsModelStatus.kUnbounded: "unbounded",
    # HiGHS leaves this open only for integer programs, and ours have bounds.
    highspy.HighsModelStatus.kUnboundedOrInfeasible: "infeasible",
    highspy.HighsModelStatus.kTimeLimit: "time limit",
}
_INTEGER: dict[str, Any] = {
    "mip_rel_gap": 0.0,
    "mip_abs_gap": 1e-9,
    "mip_heuristic_run_feasibility_jump": False,
}
# Our linear programs are small and dense, so presolving costs more than it saves.
_LINEAR: dict[str, Any] = {
    "presolve": "off",
    "solver": "simplex",
    "primal_feasibility_tolerance": 1e-9,
    "dual_feasibility_tolerance": 1e-9,
    "small_matrix_value": 1e-12,
}
_ROWWISE, _MAXIMISE = int(highspy.MatrixFormat.kRowwise), int(highspy.ObjSense.kMaximize)
_solvers = threading.local()


class SparseRows(NamedTuple):
    """A matrix by rows: row ``r`` holds ``values[starts[r]:starts[r + 1]]`` in those columns."""

    starts: np.ndarray
    columns: np.ndarray
    values: np.ndarray


@dataclass(frozen=True)
class Solution:
    """What HiGHS found. ``x`` is None when it has no feasible point."""

    status: Status
    x: np.ndarray | None = None
    bound: float = np.inf
    """No feasible point has a higher objective."""
    row_duals: np.ndarray | None = None


def _check(status: Any, step: str) -> None:
    if status == highspy.HighsStatus.kError:
        raise SimfwError(f"HiGHS failed to {step}.")


def _new_solver(options: dict[str, Any]) -> Any:
    highs = highspy.Highs()
    for option, value in {"output_flag": False, "threads": 1, **options}.items():
        _check(highs.setOptionValue(option, value), f"set {option}")
    return highs


def _solver(integer: bool, time_limit: float) -> Any:
    """Small linear programs share this thread's solver. A new model clears what the last left."""
    if integer or time_limit < np.inf:  # a solver's clock runs on from one model to the next
        return _new_solver((_INTEGER if integer else _LINEAR) | {"time_limit": float(time_limit)})
    if not hasattr(_solvers, "linear"):
        _solvers.linear = _new_solver(_LINEAR)
    return _solvers.linear


@lru_cache(maxsize=32)
def _dense_pattern(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    each = np.arange(columns, dtype=np.int32)
    return np.arange(rows + 1, dtype=np.int32) * columns, np.tile(each, rows)


@lru_cache(maxsize=256)
def _filled(value: float, count: int, kind: type) -> np.ndarray:
    return np.full(count, value, kind)


def _each(value: Bounds, count: int, kind: type = float) -> np.ndarray:
    if isinstance(value, np.ndarray):
        return value
    return (_filled if count <= 1000 else _filled.__wrapped__)(value, count, kind)


def maximise(
    objective: np.ndarray,
    rows: np.ndarray | SparseRows,
    row_lower: Bounds = -np.inf,
    row_upper: Bounds = np.inf,
    lower: Bounds = -np.inf,
    upper: Bounds = np.inf,
    *,
    integer: bool = False,
    time_limit: float = np.inf,
) -> Solution:
    """Maximise ``objective @ x`` with ``row_lower <= rows @ x <= row_upper``, and bounds on x."""
    if isinstance(rows, np.ndarray):
        rows = SparseRows(*_dense_pattern(*rows.shape), rows.ravel())
    height, width = len(rows.starts) - 1, len(objective)
    highs = _solver(integer, time_limit)
    sizes = (width, height, len(rows.values), _ROWWISE, _MAXIMISE, 0.0)
    bounds = (_each(lower, width), _each(upper, width))
    row_bounds = (_each(row_lower, height), _each(row_upper, height))
    kinds = _each(integer, width, np.int32)
    _check(highs.passModel(*sizes, objective, *bounds, *row_bounds, *rows, kinds), "take a model")
    if highs.run() == highspy.HighsStatus.kError:
        # The thread pool is the process's, and other code may have given it another size.
        highs.setOptionValue("threads", 0)
        _check(highs.run(), "solve a model")
    status = _STATUS.get(highs.getModelStatus())
    if status is None:
        raise SimfwError(f"HiGHS ended with: {highs.modelStatusToString(highs.getModelStatus())}.")
    if status in ("infeasible", "unbounded"):
        return Solution(status)
    if status == "time limit" and not integer:
        return Solution(status)  # where the simplex method stopped is neither feasible nor a bound
    found = highs.getSolution()
    x = np.array(found.col_value) if found.value_valid else None
    if integer:
        return Solution(status, x if x is None else x.round(), highs.getInfo().mip_dual_bound)
    return Solution(status, x, highs.getObjectiveValue(), np.array(found.row_dual))


def minimal_conflict(items: Sequence[T], consistent: Callable[[list[T]], bool]) -> list[T]:
    """Inconsistent ``items``, cut down until leaving out any one makes the rest consistent.

    This is Junker's QuickXplain. It needs about ``2 k log(n / k)`` checks for ``k`` of ``n``.
    """

    def needed(kept: list[T], candidates: list[T]) -> list[T]:
        if len(candidates) <= 1:
            return candidates
        first, second = candidates[: len(candidates) // 2], candidates[len(candidates) // 2 :]
        late = needed(kept + first, second) if consistent(kept + first) else []
        early = needed(kept + late, first) if not late or consistent(kept + late) else []
        return early + late

    return needed([], list(items))
