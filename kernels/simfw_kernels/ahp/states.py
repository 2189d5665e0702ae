"""Which cues each case has, and the AHP weights for those cues."""

from typing import Any

import numpy as np

from simfw_kernels.jit import inline, kernel
from simfw_kernels.lanes import bits, load_first, prefetch, splat

_WIDTH, _AHEAD = 16, 1024
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@kernel
def mark(cases: Any, first: int, last: int, limits: Any, words: Any) -> tuple[int, int]:
    """Set ``words[row]`` to one bit for each cue that is not NaN, in rows ``first`` to ``last``.

    ``cases`` is (rows, cues) and ``words`` (rows, ⌈cues / 64⌉). ``limits[4, cues]`` has each
    scale's low and high end, then the lowest and highest value accepted. Returns the number of
    values off their scale, and the flat index of the first that is not accepted, or -1.
    """
    cues, beyond, missing = cases.shape[1], 0, splat(np.nan, _WIDTH)
    for row in range(np.uint64(first), np.uint64(last)):
        found = off = np.uint64(0)
        for cue in range(0, cues, _WIDTH):
            at = np.int64(row) * cues + cue
            prefetch(cases, at + _AHEAD)  # the CPU does not foresee partial loads
            prefetch(cases, at + _AHEAD + _WIDTH // 2)
            x = load_first(cases, at, cues - cue, missing)
            low = load_first(limits, cue, cues - cue, missing)
            high = load_first(limits, cues + cue, cues - cue, missing)
            found = (found if cue & 63 else np.uint64(0)) | bits(x == x) << np.uint64(cue & 63)
            words[row, np.uint64(cue >> 6)] = found
            off |= bits((x < low) | (x > high))
        for cue in range(cues if off else 0):
            value = cases[row, cue]
            beyond += value < limits[0, cue] or value > limits[1, cue]
            if value < limits[2, cue] or value > limits[3, cue]:
                return beyond, int(np.int64(row)) * cues + cue
    return beyond, -1


@kernel
def number_patterns(words: Any, patterns: Any, firsts: Any) -> int:
    """Number the distinct rows of ``words`` in order of appearance, and return how many there are.

    Mutates ``patterns[row]`` to each row's number, and ``firsts[number]`` to its first row.
    ``firsts`` has room for as many as there can be.
    """
    rows, width = words.shape
    size = 1
    while 1 << size < 2 * len(firsts):
        size += 1
    # An open-addressed hash table, whose slots hold a pattern's number plus 1.
    table = np.zeros(1 << size, np.int32)
    count = 0
    for row in range(rows):
        key = np.uint64(0)
        for word in range(width):
            key = (key ^ (key >> np.uint64(32)) ^ words[row, word]) * _GOLDEN
        slot = np.int64(key >> np.uint64(64 - size))
        while table[slot]:
            same = True
            for word in range(width):
                same &= words[row, word] == words[firsts[table[slot] - 1], word]
            if same:
                break
            slot = (slot + 1) & (len(table) - 1)
        if not table[slot]:
            firsts[count] = row
            count += 1
            table[slot] = count
        patterns[row] = table[slot] - 1
    return count


@inline
def _principal(ratios: Any, size: int, kept: Any, count: int, vector: Any, image: Any) -> None:
    """Set ``vector`` to the principal eigenvector of the ``kept`` rows and columns."""
    for i in range(count):
        vector[i] = 1 / count
    for iteration in range(10_000):
        eigenvalue = 0.0
        for i in range(count):
            total = 0.0
            for j in range(count):
                total += ratios[kept[i] * size + kept[j]] * vector[j]
            image[i] = total
            eigenvalue += total
        settled = True
        for i in range(count):
            new = image[i] / eigenvalue
            settled &= abs(new - vector[i]) <= 1e-13 * new
            # Judgements that run in circles make plain powers oscillate, and averaging damps that.
            vector[i] = new if iteration < 30 else (new + vector[i]) / 2
        if settled:
            break


@kernel
def truncate(available: Any, starts: Any, sources: Any, ratios: Any, models: Any) -> None:
    """Write each state's AHP weights to ``models[state, 0]``, which starts as zeros.

    ``available`` is (states, cues). ``ratios`` holds the nodes' complete matrices, end to end.
    """
    cues, nodes = available.shape[1], len(starts) - 1
    present = np.zeros(cues + nodes, np.int32)
    kept = np.zeros(len(sources), np.int32)
    vector, image = np.empty(len(sources)), np.empty(len(sources))
    for state in range(len(available)):
        for cue in range(cues):
            present[cue] = available[state, cue]
        corner = 0
        for node in range(nodes):
            size, count = starts[node + 1] - starts[node], 0
            for item in range(size):
                if present[sources[starts[node] + item]]:
                    kept[count] = item
                    count += 1
            present[cues + node] = count
            _principal(ratios[corner:], size, kept, count, vector, image)
            for i in range(count):
                models[state, 0, starts[node] + kept[i]] = vector[i]
            corner += size * size
