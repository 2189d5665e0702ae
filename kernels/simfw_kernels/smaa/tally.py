"""Count ranks and pairwise wins in a block of draws. This is the one place where ties are ruled.

Alternatives that tie in a draw share the tied ranks equally and half a win each.

Beside each count goes its *spread*, an estimate of its variance from how the chains differ
within the block. Both add up over blocks, so no draw is ever kept.
"""

import numpy as np

from simfw_kernels.jit import inline, kernel
from simfw_kernels.lanes import (
    Vector,
    any_lane,
    convert,
    fma,
    highest,
    load,
    lowest,
    maximum,
    minimum,
    splat,
    store,
    total,
    where,
)
from simfw_kernels.smaa import CHAINS
from simfw_kernels.smaa.linear import HALF, aligned

# Up to this many distinct ranks, testing for each beats visiting every draw.
_FEW_RANKS = 96


@inline
def _short_rows(n: int, rows: int) -> np.ndarray:
    return aligned(1, (n * rows + 3) // 4).reshape(-1).view(np.int16)


@inline
def _count_and_spread(counts: Vector, shares: Vector, inflation: float) -> tuple[float, float]:
    """``shares`` is each chain's part of the block's draws."""
    count = total(counts)
    residual = fma(shares, -count, counts)
    return count, total(residual * residual) * inflation


@kernel
def _rough_keys(values: np.ndarray, used: int) -> np.ndarray:
    """16-bit keys, alternative by alternative, that never contradict the order of the values.

    Four times as many keys as doubles fit a register, and only equal keys need a second look.
    """
    rows, n, _ = values.shape
    for i in range(n):
        for chain in range(used, CHAINS):
            values[rows - 1, i, chain] = values[rows - 1, i, 0]
    low, high = splat(np.inf, HALF), splat(-np.inf, HALF)
    for at in range(0, values.size, HALF):
        low, high = minimum(low, load(values, at, HALF)), maximum(high, load(values, at, HALF))
    least = lowest(low)
    scale = 64000 / max(highest(high) - least, 1e-290)
    keys = _short_rows(n, rows)
    for row in range(rows):
        for i in range(n):
            key = fma(load(values, (row * n + i) * CHAINS, CHAINS) - least, scale, -32000.0)
            store(keys, (i * rows + row) * CHAINS, convert(convert(key, np.int32), np.int16))
    for i in range(n):  # in unused chains no alternative beats a later one
        for chain in range(used, CHAINS):
            values[rows - 1, i, chain] = keys[((i + 1) * rows - 1) * CHAINS + chain] = i
    return keys


@kernel
def _compare_pairs(
    values: np.ndarray, used: int, shares: np.ndarray, inflation: float, wins: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Add to ``wins``; return how many rivals are above and level, and who ever ties."""
    rows, n, _ = values.shape
    span = rows * CHAINS
    keys = _rough_keys(values, used)
    above, level, ties = _short_rows(n, rows), _short_rows(n, rows), np.zeros(n, np.bool_)
    nothing = splat(np.int16(0), CHAINS)
    for i in range(n):  # start as if later alternatives always won
        for at in range(i * span, (i + 1) * span, CHAINS):
            store(above, at, nothing + (n - 1 - i))
            store(level, at, nothing)
    for i in range(n):
        for j in range(i + 1, n):
            won = drawn = nothing
            for row in range(rows):
                mine, theirs = i * span + row * CHAINS, j * span + row * CHAINS
                key, rival = load(keys, mine, CHAINS), load(keys, theirs, CHAINS)
                win = convert(key > rival, np.int16)
                if any_lane(key == rival):
                    value = load(values, (row * n + i) * CHAINS, CHAINS)
                    other = load(values, (row * n + j) * CHAINS, CHAINS)
                    win, tie = convert(value > other, np.int16), convert(value == other, np.int16)
                    if any_lane(value == other):
                        ties[i] = ties[j] = True
                        drawn += tie
                        store(above, mine, load(above, mine, CHAINS) - tie)
                        store(level, mine, load(level, mine, CHAINS) + tie)
                        store(level, theirs, load(level, theirs, CHAINS) + tie)
                won += win
                store(above, mine, load(above, mine, CHAINS) - win)
                store(above, theirs, load(above, theirs, CHAINS) + win)
            halves = convert(won + won + drawn, np.float32)
            count, spread = _count_and_spread(halves, load(shares, 0, CHAINS), inflation)
            wins[i, j] += count / 2
            wins[j, i] += spread / 4
    for i in range(n):
        for chain in range(used, CHAINS):
            above[(i + 1) * span - CHAINS + chain] = -1
    return above, level, ties


@kernel
def _add_moments(share: np.ndarray, weights: np.ndarray, moments: np.ndarray) -> None:
    """Add each chain's sum x of ``share * weights``: x, x squared, and x times its sum of shares.

    ``moments`` is ``(k + 1, 3)``. Its last line is for the shares themselves.
    """
    rows, size, _ = weights.shape
    mass = splat(0.0, CHAINS)
    for row in range(rows):
        mass += load(share, row * CHAINS, CHAINS)
    for a in range(size + 1):
        x = splat(0.0, CHAINS) if a < size else mass
        for row in range(rows if a < size else 0):
            weight = load(weights, (row * size + a) * CHAINS, CHAINS)
            x = fma(load(share, row * CHAINS, CHAINS), weight, x)
        moments[a, 0] += total(x)
        moments[a, 1] += total(x * x)
        moments[a, 2] += total(x * mass)


@kernel
def tally_block(
    values: np.ndarray, weights: np.ndarray, draws: int, counts: np.ndarray, moments: np.ndarray
) -> None:
    """Add ``draws`` draws of ``values`` ``(rows, n, CHAINS)`` to ``counts`` and ``moments``.

    ``counts`` is ``(3, n, n + 1)``: each alternative's count of each rank, and last its sum of
    ranks; the spreads of those; and wins above the diagonal, with their spreads mirrored below it.
    ``moments[0]`` ``(k + 1, 3)`` takes the sums of
    `_add_moments` over all ``weights`` ``(rows, k, CHAINS)``, and ``moments[1 + i]``, if present,
    over those that put alternative i first. Overwrites the last row's unused chains in ``values``.
    """
    rows, n, _ = values.shape
    span, used = rows * CHAINS, draws - (rows - 1) * CHAINS
    chains = min(draws, CHAINS)
    inflation = chains / (chains - 1) if chains > 1 else np.nan
    shares, share = np.empty(CHAINS, np.float32), aligned(rows, 1)
    for at in range(0, span, CHAINS):
        store(share, at, splat(1.0, CHAINS))
    for chain in range(CHAINS):
        shares[chain] = (rows - (chain >= used)) / draws
        share[rows - 1, 0, chain] = chain < used
    _add_moments(share, weights, moments[0])
    above, level, ties = _compare_pairs(values, used, shares, inflation, counts[2])
    steps = aligned(1, n + 1)
    for i in range(n):
        low, high = splat(np.uint16(n), CHAINS), splat(np.int16(0), CHAINS)
        for at in range(i * span, (i + 1) * span, CHAINS):
            low = minimum(low, convert(load(above, at, CHAINS), np.uint16))
            high = maximum(high, load(above, at, CHAINS) + load(level, at, CHAINS))
        best, worst = np.int64(lowest(low)), np.int64(highest(high))
        scatter = ties[i] or worst - best > _FEW_RANKS
        if scatter:  # mark where each draw's share of ranks begins and ends
            for rank in range(best, worst + 2):
                store(steps, rank * CHAINS, splat(0.0, CHAINS))
            for draw in range(draws):
                first, tied = above[i * span + draw], level[i * span + draw] + 1
                steps[0, first, draw % CHAINS] += 1 / tied
                steps[0, first + tied, draw % CHAINS] -= 1 / tied
        running = rank_sum = splat(0.0, CHAINS)
        parts = convert(load(shares, 0, CHAINS), np.float64)
        for rank in range(best, worst + 1):
            if scatter:
                running += load(steps, rank * CHAINS, CHAINS)
                running = where(running > 1e-9, running, 0.0)
            else:
                hits = splat(np.int16(0), CHAINS)
                for at in range(i * span, (i + 1) * span, CHAINS):
                    hits += convert(load(above, at, CHAINS) == rank, np.int16)
                running = convert(hits, np.float64)
            rank_sum = fma(running, rank - best, rank_sum)
            count, spread = _count_and_spread(running, parts, inflation)
            counts[0, i, rank] += count
            counts[1, i, rank] += spread
        count, spread = _count_and_spread(rank_sum, parts, inflation)
        counts[0, i, n] += count + (best + 1) * draws
        counts[1, i, n] += spread
        if best == 0 and len(moments) > 1:
            for at in range(0, span, CHAINS):
                sharers = convert(load(level, i * span + at, CHAINS) + 1, np.float64)
                store(share, at, where(load(above, i * span + at, CHAINS) == 0, 1 / sharers, 0.0))
            _add_moments(share, weights, moments[1 + i])


@kernel
def shares_of(counts: np.ndarray, draws: int) -> tuple[np.ndarray, np.ndarray]:
    """Rank acceptabilities and pairwise indices ``(4, n, n)``, and expected ranks ``(2, n)``.

    Each is followed by its standard errors.
    """
    n = counts.shape[1]
    out, ranks = np.empty((4, n, n)), np.empty((2, n))
    for i in range(n):
        ranks[0, i], ranks[1, i] = counts[0, i, n] / draws, np.sqrt(counts[1, i, n]) / draws
        for j in range(n):
            wins = counts[2, i, j] if i < j else draws - counts[2, j, i]
            out[0, i, j] = counts[0, i, j] / draws
            out[2, i, j] = 0.5 if i == j else wins / draws
            out[1, i, j] = np.sqrt(counts[1, i, j]) / draws
            out[3, i, j] = np.sqrt(counts[2, max(i, j), min(i, j)]) / draws
            for index in range(0, 4, 2):  # what rounding leaves of a certain outcome's spread
                if out[index, i, j] * (1 - out[index, i, j]) == 0 and draws > 1:
                    out[index + 1, i, j] = 0.0
    return out, ranks


@kernel
def mean_weights(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Means and standard errors ``(lines, k)`` of ratio estimates; NaN where nothing counted."""
    lines, size = moments.shape[0], moments.shape[1] - 1
    means, errors = np.empty((lines, size)), np.empty((lines, size))
    for i in range(lines):
        mass, mass_squared = moments[i, size, 0], moments[i, size, 1]
        for a in range(size):
            mean = means[i, a] = moments[i, a, 0] / mass
            spread = moments[i, a, 1] - 2 * mean * moments[i, a, 2] + mean**2 * mass_squared
            errors[i, a] = np.sqrt(max(spread, 0.0) / (mass**2 - mass_squared))
    return means, errors
