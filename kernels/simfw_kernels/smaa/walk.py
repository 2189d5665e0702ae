"""Uniform draws from a polytope in the corner form that `rounding.corner_form` gives."""

import numpy as np

from simfw_kernels.jit import inline, kernel
from simfw_kernels.lanes import absolute, fma, load, minimum, splat, store, total
from simfw_kernels.smaa import CHAINS
from simfw_kernels.smaa.elementary import log
from simfw_kernels.smaa.linear import HALF, aligned, map_row
from simfw_kernels.smaa.streams import WIDTH, fill_uniform

_LAGS = 4


@inline
def _plan(walls: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each axis, the walls ahead and then those behind, so that the walk needs no branch.

    Returns their offsets; their slopes along the previous axis and the steps per unit of slack
    along this one; and how many lie ahead.
    """
    count, d = walls.shape[0], walls.shape[1] - 1
    offsets, factors = np.empty((d, count), np.int64), np.empty((d, count, 2))
    ahead = np.zeros(d, np.int64)
    for a in range(d):
        behind = count
        for wall in range(count):
            if walls[wall, a] < 0:
                place = ahead[a]
                ahead[a] += 1
            else:
                place = behind = behind - 1
            offsets[a, place] = wall * CHAINS
            factors[a, place, 0] = walls[wall, (a - 1) % d]
            factors[a, place, 1] = 1 / max(abs(walls[wall, a]), 1e-100)
    return offsets, factors, ahead


@kernel
def walk(
    walls: np.ndarray,
    output: np.ndarray,
    position: np.ndarray,
    stream: np.ndarray,
    thinning: int,
    burn_in: int,
    rows: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Over-relaxed coordinate hit-and-run from ``position`` ``(1, d, CHAINS)``.

    A step mirrors the point within its chord, adds uniform noise of up to half the chord, and
    folds the sum back in. That kernel is symmetric, so the walk stays uniform, and it mixes two to
    three times as fast as a fresh point on the chord.

    After ``burn_in`` rows, keeps one row every ``thinning`` sweeps. Returns ``output`` of those,
    cut off at 0, as ``(rows, k, CHAINS)``, and the last position. Advances ``stream``.
    """
    count, d = walls.shape[0], walls.shape[1] - 1
    offsets, factors, ahead = _plan(walls)
    out, y, noise = aligned(rows, len(output)), aligned(1, d), aligned(1, d)
    slack, pending = aligned(1, count), aligned(1, 1)
    for at in range(0, y.size, HALF):
        store(y, at, load(position, at, HALF))
        store(pending, at % CHAINS, splat(0.0, HALF))
    map_row(walls, 0.0, y, 0, d, slack, 0)
    for row in range(-burn_in, rows):
        for _ in range(thinning):
            fill_uniform(stream, noise)
            for a in range(d):
                for half in range(0, CHAINS, HALF):
                    # One pass takes the previous step out of the slacks and finds this chord.
                    step = load(pending, half, HALF)
                    here = load(y, a * CHAINS + half, HALF)
                    forward, back = splat(np.inf, HALF), here
                    for wall in range(ahead[a]):
                        at = offsets[a, wall] + half
                        room = fma(step, factors[a, wall, 0], load(slack, at, HALF))
                        store(slack, at, room)
                        forward = minimum(forward, room * factors[a, wall, 1])
                    for wall in range(np.uint64(ahead[a]), np.uint64(count)):
                        at = offsets[a, wall] + half
                        room = fma(step, factors[a, wall, 0], load(slack, at, HALF))
                        store(slack, at, room)
                        back = minimum(back, room * factors[a, wall, 1])
                    chord = forward + back
                    shift = load(noise, a * CHAINS + half, HALF) - 0.5
                    step = forward - absolute(chord - absolute(fma(shift, chord, forward)))
                    store(pending, half, step)
                    store(y, a * CHAINS + half, here + step)
        if row >= 0:
            map_row(output, 0.0, y, 0, d, out, row * len(output) * CHAINS)
    return out, y


@inline
def _correlation_time(series: np.ndarray) -> float:
    """One plus twice the first autocorrelations of ``series`` ``(rows, 1, CHAINS)``.

    Leaves its squared deviations from the mean in it.
    """
    partial = splat(0.0, HALF)
    for at in range(0, series.size, HALF):
        partial += load(series, at, HALF)
    mean = total(partial) / series.size
    for at in range(0, series.size, HALF):
        store(series, at, load(series, at, HALF) - mean)
    variance, covariance = splat(1e-300, HALF), splat(0.0, HALF)
    for at in range(0, series.size - _LAGS * CHAINS, HALF):
        now, later = load(series, at, HALF), splat(0.0, HALF)
        for lag in range(1, _LAGS + 1):
            later += load(series, at + lag * CHAINS, HALF)
        variance, covariance = fma(now, now, variance), fma(now, later, covariance)
    for at in range(0, series.size, HALF):
        store(series, at, load(series, at, HALF) * load(series, at, HALF))
    return 1 + 2 * total(covariance) / total(variance)


@kernel
def slowest_time(walls: np.ndarray, pilot: np.ndarray) -> float:
    """The longest correlation time, in rows, of any facet's slack or its squared deviation.

    ``pilot`` is ``(rows, d, CHAINS)`` in corner coordinates. Times above 9 come out as 9 at most.
    """
    rows, d, _ = pilot.shape
    series = aligned(rows, 1)
    slowest = 0.0
    for facet in range(d + len(walls)):
        for at in range(0, series.size, HALF):
            start = at // CHAINS * d * CHAINS + at % CHAINS
            if facet < d:
                slack = load(pilot, start + facet * CHAINS, HALF)
            else:
                slack = splat(0.0, HALF)
                for a in range(d):
                    slack = fma(load(pilot, start + a * CHAINS, HALF), walls[facet - d, a], slack)
            store(series, at, slack)
        for _ in range(2):
            slowest = max(slowest, _correlation_time(series))
    return slowest


@kernel
def simplex_draws(vertices: np.ndarray, stream: np.ndarray, rows: int) -> np.ndarray:
    """Independent draws ``(rows, k, CHAINS)``, cut off at 0, between ``vertices`` ``(k, d + 1)``.

    Advances ``stream``.
    """
    size, corners = vertices.shape
    out, shares = aligned(rows, size), aligned(1, corners)
    for row in range(rows):
        fill_uniform(stream, shares)
        for part in range(0, CHAINS, WIDTH):
            whole = splat(0.0, WIDTH)
            for at in range(part, shares.size, CHAINS):
                share = log(load(shares, at, WIDTH))
                store(shares, at, share)
                whole += share
            scale = 1.0 / whole
            for at in range(part, shares.size, CHAINS):
                store(shares, at, load(shares, at, WIDTH) * scale if corners > 1 else whole / whole)
        map_row(vertices, 0.0, shares, 0, corners, out, row * size * CHAINS)
    return out
