"""Overall values from uncertain measurements.

An alternative's value is a fixed linear form of the weights plus a list of *terms*, each one
weight times a ramp of one sampled measurement. Alternative i owns the terms ``starts[i]`` to
``starts[i + 1]``, and ``weight_of`` gives each term's weight.
"""

import numpy as np

from simfw_kernels.jit import inline, kernel
from simfw_kernels.lanes import (
    Vector,
    any_lane,
    convert,
    fma,
    load,
    maximum,
    minimum,
    splat,
    store,
    total,
    where,
)
from simfw_kernels.smaa import CHAINS
from simfw_kernels.smaa.linear import HALF


@kernel
def apply_ramps(raw: np.ndarray, cell_of: np.ndarray, ramps: np.ndarray, terms: np.ndarray) -> None:
    """Fill ``terms`` ``(terms, draws)`` from the measurements ``raw`` ``(cells, draws)``.

    A line (origin, slope, low, high, gain) of ``ramps`` is gain * clip((x - origin) * slope).
    """
    size = raw.shape[1]
    for term in range(len(cell_of)):
        origin, slope, gain = ramps[term, 0], ramps[term, 1], ramps[term, 4]
        low, high = ramps[term, 2], ramps[term, 3]
        for at in range(0, size, HALF):
            share = (load(raw, cell_of[term] * size + at, HALF) - origin) * slope
            store(terms, term * size + at, minimum(maximum(share, low), high) * gain)


@kernel
def add_terms(
    terms: np.ndarray,
    starts: np.ndarray,
    weight_of: np.ndarray,
    weights: np.ndarray,
    values: np.ndarray,
) -> None:
    """Add ``terms`` under ``weights`` ``(rows, k, CHAINS)`` to ``values`` ``(rows, n, CHAINS)``."""
    (rows, n, _), k, size = values.shape, weights.shape[1], terms.shape[1]
    for i in range(n):
        for row in range(rows):
            value = load(values, (row * n + i) * CHAINS, CHAINS)
            for term in range(starts[i], starts[i + 1]):
                weight = load(weights, (row * k + weight_of[term]) * CHAINS, CHAINS)
                value = fma(load(terms, term * size + row * CHAINS, CHAINS), weight, value)
            store(values, (row * n + i) * CHAINS, value)


@inline
def _value(
    terms: np.ndarray, at: int, first: int, last: int, weight_of: np.ndarray, weights: np.ndarray
) -> Vector:
    value = splat(0.0, HALF)
    for term in range(first, last):
        value = fma(load(terms, term * terms.shape[1] + at, HALF), weights[weight_of[term]], value)
    return value


@kernel
def count_firsts(
    terms: np.ndarray,
    starts: np.ndarray,
    weight_of: np.ndarray,
    contenders: np.ndarray,
    central: np.ndarray,
    fixed: np.ndarray,
    rivals: np.ndarray,
    firsts: np.ndarray,
) -> None:
    """Add to ``firsts[c]`` how often ``contenders[c]`` is best under the weights ``central[c]``.

    ``fixed[c]`` has each alternative's fixed part under those weights, and ``rivals[c]`` lists the
    alternatives, strongest first, so that a lost cause ends early. Those that tie share a first.
    """
    for c in range(len(contenders)):
        i, weights = contenders[c], central[c]
        for at in range(0, terms.shape[1], HALF):
            mine = _value(terms, at, starts[i], starts[i + 1], weight_of, weights) + fixed[c, i]
            sharers = splat(1.0, HALF)
            for j in rivals[c]:
                if j != i:
                    theirs = _value(terms, at, starts[j], starts[j + 1], weight_of, weights)
                    theirs += fixed[c, j]
                    level = convert(theirs == mine, np.float64)
                    sharers = where(theirs > mine, np.inf, sharers + level)
                    if not any_lane(sharers < np.inf):
                        break
            firsts[c] += total(1.0 / sharers)
