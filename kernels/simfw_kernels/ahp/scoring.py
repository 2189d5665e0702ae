"""Score cases in double precision, `WIDTH` cases of one state at a time."""

from typing import Any

import numpy as np

from simfw_kernels.ahp.exponential import LOG2_E, exp2_double
from simfw_kernels.jit import inline, kernel
from simfw_kernels.lanes import Vector, convert, fma, load, maximum, minimum, splat, store, total

WIDTH = 16

_BLOCK = 4096
"""Rows that are sorted by state together, few enough to stay in cache."""


@inline
def _evaluate(values: Any, starts: Any, sources: Any, models: Any, model: int) -> Vector:
    """The goal's value. ``values[slots, WIDTH]`` has the cues, and gets the nodes."""
    nodes = len(starts) - 1
    value = splat(0.0, WIDTH)
    for node in range(nodes):
        value = splat(0.0, WIDTH)
        for edge in range(starts[node], starts[node + 1]):
            weight, shape = models[model, 0, edge], models[model, 2, edge]
            if weight > 0:
                x = load(values, sources[edge] * WIDTH, WIDTH)
                if shape != 0:
                    x = 1 / (1 + exp2_double((x - models[model, 1, edge]) * (shape * LOG2_E)))
                value = fma(x, weight, value)
        store(values, (len(values) - nodes + node) * WIDTH, value)
    return value


@inline
def _class_of(score: Vector, thresholds: Any) -> Vector:
    classes = splat(0.0, WIDTH)
    for k in range(len(thresholds)):
        classes += convert(score >= thresholds[k], np.float64)
    return classes


@kernel
def score_rows(
    cases: Any,
    first: int,
    last: int,
    scales: Any,
    states: Any,
    starts: Any,
    sources: Any,
    models: Any,
    thresholds: Any,
    scores: Any,
    classes: Any,
) -> None:
    """Write ``scores`` and ``classes`` of rows ``first`` to ``last``, by ``models[states[row]]``.

    ``cases`` is (rows, cues), and ``scales[2, cues]`` has the values that scale to 0 and to 1. A
    class is the number of ``thresholds`` that the score reaches. With no cue, they are NaN and -1.
    """
    cues = cases.shape[1]
    values = np.zeros((cues + len(starts), WIDTH))
    results, values = values[-1], values[:-1]
    ranks = np.empty(WIDTH)
    # Each state's rows in a block form a list: its head, and the row that follows each.
    heads = np.zeros(len(models), np.int32)
    following, seen = np.zeros(_BLOCK + 1, np.int32), np.zeros(_BLOCK + 1, np.int32)
    rows, used = np.zeros(WIDTH, np.uint64), np.zeros(len(sources), np.uint64)
    for block in range(first, last, _BLOCK):
        # Reading the block in order brings it into cache far sooner than reading it by state.
        touched = 0.0
        for at in range(block, min(block + _BLOCK, last)):
            for cue in range(0, cues, 8):
                touched += cases[np.uint64(at), np.uint64(cue)]
        ranks[0] = touched
        distinct = 0
        for offset in range(min(_BLOCK, last - block), 0, -1):
            state = states[block + offset - 1]
            seen[distinct] = state
            distinct += heads[state] == 0
            following[offset] = heads[state]
            heads[state] = offset
        for k in range(distinct):
            state, needed = seen[k], 0
            for edge in range(len(sources)):
                if sources[edge] < cues and models[state, 0, edge] > 0:
                    used[needed] = sources[edge]
                    needed += 1
            offset, heads[state] = heads[state], 0
            while offset:
                count = 0
                while offset and count < WIDTH:
                    rows[count] = row = np.uint64(block + offset - 1)
                    for u in range(needed):
                        values[used[u], count] = cases[row, used[u]]
                    offset = following[offset]
                    count += 1
                for u in range(needed):
                    slot = np.int64(used[u])
                    x = load(values, slot * WIDTH, WIDTH) - scales[0, slot]
                    x *= 1 / (scales[1, slot] - scales[0, slot])
                    store(values, slot * WIDTH, minimum(maximum(x, 0), 1))
                score = _evaluate(values, starts, sources, models, state)
                store(results, 0, score)
                store(ranks, 0, _class_of(score, thresholds))
                for lane in range(count):
                    scores[rows[lane]] = results[lane] if needed else np.nan
                    classes[rows[lane]] = ranks[lane] if needed else -1


@kernel
def assess(
    scaled: Any, targets: Any, starts: Any, sources: Any, models: Any, thresholds: Any, sums: Any
) -> None:
    """Add each model's hits on the target's class, and its squared errors, to ``sums[model, 2]``.

    ``scaled[cases, cues]`` holds complete cases, whose scores are ``targets``.
    """
    cases, cues = scaled.shape
    values = np.zeros((cues + len(starts) - 1, WIDTH))
    wanted, counted = np.zeros(WIDTH), np.zeros(WIDTH)
    for first in range(0, cases, WIDTH):
        for lane in range(WIDTH):
            case = min(first + lane, cases - 1)
            wanted[lane], counted[lane] = targets[case], first + lane < cases
            for cue in range(cues):
                values[cue, lane] = scaled[case, cue]
        target, real = load(wanted, 0, WIDTH), load(counted, 0, WIDTH)
        truth = _class_of(target, thresholds)
        for model in range(len(models)):
            score = _evaluate(values, starts, sources, models, model)
            hits = convert(_class_of(score, thresholds) == truth, np.float64)
            sums[model, 0] += total(hits * real)
            sums[model, 1] += total((score - target) * (score - target) * real)
