"""Uniform draws from a polytope in the corner form that `rounding.corner_form` gives."""

import numpy as np

from simfw_kernels.jit import inline, kernel
from simfw_kernels.lanes import absolute, fma, load, minimum, splat, store, total
from simfw_kernels.smaa import CHAINS
from simfw_kernels.smaa.elementary import log
from simfw_kernels.smaa.linear import HALF, aligned, map_row
from simfw_kernels.smaa.streams import WIDTH, fill_uniform

# A squared z-score of the shift from the first third of a pilot to the last.
_MOST_DRIFT = 25.0
_DRIFTING = 3.0
# A fixed order of axes keeps mirrored points moving on, which mixes fast, but it lets a large
# weight travel round the axes and come back as an echo, too late for a pilot to see.
_SWEEPS_PER_ORDER = 4


@inline
def _plan(walls: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each axis, the walls ahead and then those behind, so that the walk needs no branch.

    Returns their numbers, the steps per unit of their slack, and how many lie ahead.
    """
    count, d = walls.shape[0], walls.shape[1] - 1
    listed, reach = np.empty((d, count), np.uint64), np.empty((d, count))
    ahead = np.zeros(d, np.uint64)
    for a in range(d):
        front, back = 0, count
        for wall in range(count):
            if walls[wall, a] < 0:
                place, front = front, front + 1
            else:
                place = back = back - 1
            listed[a, place], reach[a, place] = wall, 1 / max(abs(walls[wall, a]), 1e-100)
        ahead[a] = front
    return listed, reach, ahead


@inline
def _shuffle(axes: np.ndarray, stream: np.ndarray, chances: np.ndarray) -> None:
    fill_uniform(stream, chances)
    for last in range(len(axes) - 1, 0, -1):
        other = np.int64(chances[last] * (last + 1))
        axes[last], axes[other] = axes[other], axes[last]


@kernel
def walk(
    walls: np.ndarray,
    output: np.ndarray,
    position: np.ndarray,
    thinning: int,
    burn_in: int,
    stream: np.ndarray,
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
    listed, reach, ahead = _plan(walls)
    axes, chances = np.arange(d).astype(np.uint64), np.empty(d + -d % WIDTH)
    previous = axes[0]
    out, y, noise = aligned(rows, len(output)), aligned(1, d), aligned(1, d)
    slack, pending = aligned(1, count), aligned(1, 1)
    for at in range(0, y.size, HALF):
        store(y, at, load(position, at, HALF))
        store(pending, at % CHAINS, splat(0.0, HALF))
    map_row(walls, 0.0, y, 0, d, slack, 0)
    for row in range(-burn_in, rows):
        for sweep in range(row * thinning, (row + 1) * thinning):
            fill_uniform(stream, noise)
            if sweep % _SWEEPS_PER_ORDER == 0:
                _shuffle(axes, stream, chances)
            for a in axes:
                axis = np.int64(a) * CHAINS
                for half in range(0, CHAINS, HALF):
                    # One pass takes the previous step out of the slacks and finds this chord.
                    step = load(pending, half, HALF)
                    here = load(y, axis + half, HALF)
                    forward, back = splat(np.inf, HALF), here
                    for wall in range(ahead[a]):
                        at = int(np.int64(listed[a, wall]) * CHAINS) + half
                        room = fma(step, walls[listed[a, wall], previous], load(slack, at, HALF))
                        store(slack, at, room)
                        forward = minimum(forward, room * reach[a, wall])
                    for wall in range(ahead[a], np.uint64(count)):
                        at = int(np.int64(listed[a, wall]) * CHAINS) + half
                        room = fma(step, walls[listed[a, wall], previous], load(slack, at, HALF))
                        store(slack, at, room)
                        back = minimum(back, room * reach[a, wall])
                    chord = forward + back
                    shift = load(noise, axis + half, HALF) - 0.5
                    step = forward - absolute(chord - absolute(fma(shift, chord, forward)))
                    store(pending, half, step)
                    store(y, axis + half, here + step)
                previous = a
        if row >= 0:
            map_row(output, 0.0, y, 0, d, out, row * len(output) * CHAINS)
    return out, y


@inline
def _correlation_time(series: np.ndarray, lags: int) -> float:
    """One plus twice the first autocorrelations of ``series`` ``(rows, 1, CHAINS)``.

    If the chains still drift together, it is no less than `_DRIFTING`. Leaves the squared
    deviations from the mean in ``series``.
    """
    third = len(series) // 3 * CHAINS
    whole = shift = splat(0.0, HALF)
    for at in range(0, series.size, HALF):
        whole += load(series, at, HALF)
    for at in range(0, third, HALF):
        shift += load(series, at, HALF) - load(series, series.size - third + at, HALF)
    mean, reach = total(whole) / series.size, lags * CHAINS
    variance, covariance = splat(1e-300, HALF), splat(0.0, HALF)
    for half in range(0, CHAINS, HALF):
        window = splat(0.0, HALF)
        for at in range(half, reach, CHAINS):
            window += load(series, at, HALF) - mean
        for at in range(half, series.size, CHAINS):
            now = load(series, at, HALF) - mean
            if at + reach < series.size:
                window += load(series, at + reach, HALF) - mean - now
                variance, covariance = fma(now, now, variance), fma(now, window, covariance)
            store(series, at, now * now)
    time = 1 + 2 * total(covariance) / total(variance)
    drift = total(shift) ** 2 / (2 * third * total(variance) / (series.size - reach))
    return max(time, _DRIFTING) if drift > _MOST_DRIFT else time


@kernel
def slowest_time(walls: np.ndarray, pilot: np.ndarray, lags: int) -> float:
    """The longest correlation time, in rows, of any facet's slack or its squared deviation.

    ``pilot`` is ``(rows, d, CHAINS)`` in corner coordinates. It sums ``lags`` autocorrelations.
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
            slowest = max(slowest, _correlation_time(series, lags))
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
