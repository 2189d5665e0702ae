"""Exact shortcuts for the order models, and what their ILP needs between rounds."""

import numpy as np

from simfw_kernels.jit import kernel


@kernel
def log_gains(index: np.ndarray, picks: int) -> np.ndarray:
    """The logarithms of ``index`` ``(n, n)``. A zero costs more than ``picks`` others can."""
    n, gain, least = len(index), np.empty(index.shape), 1.0
    for i in range(n):
        for j in range(n):
            if 0 < index[i, j] < least:
                least = index[i, j]
    zero = np.log(least) * picks - 1
    for i in range(n):
        for j in range(n):
            gain[i, j] = np.log(index[i, j]) if index[i, j] > 0 else zero
    return gain


@kernel
def assign(gain: np.ndarray, bottleneck: bool) -> np.ndarray:
    """The alternative at each rank that maximises the sum, or the least, of ``gain`` ``(n, n)``.

    Shortest augmenting paths (Jonker and Volgenant 1987). For a ``bottleneck``, a path is as long
    as its worst edge. Minus infinity forbids a rank, but some assignment must be allowed.
    """
    n = len(gain)
    holder, rank_of, came_from = np.full(n, -1), np.full(n, -1), np.empty(n, np.int64)
    price, distance, is_open = np.zeros(n), np.empty(n), np.empty(n, np.bool_)
    reached = -np.inf
    for newcomer in range(n):
        for rank in range(n):
            distance[rank], is_open[rank] = np.inf, True
        i, base = newcomer, 0.0
        while i >= 0:
            nearest = -1
            for rank in range(n):
                if is_open[rank]:
                    cost = -gain[i, rank]
                    length = max(reached, cost) if bottleneck else base + cost - price[rank]
                    if length < distance[rank]:
                        distance[rank], came_from[rank] = length, i
                    if (
                        nearest < 0
                        or distance[rank] < distance[nearest]
                        or (
                            distance[rank] == distance[nearest]
                            and holder[rank] < 0 <= holder[nearest]
                        )
                    ):
                        nearest = rank
            is_open[nearest], reached, i = False, distance[nearest], holder[nearest]
            base = reached + gain[i, nearest] + price[nearest]
        for rank in range(0 if bottleneck else n):
            if not is_open[rank]:
                price[rank] += distance[rank] - reached
        while nearest >= 0:
            i = holder[nearest] = came_from[nearest]
            rank_of[i], nearest = nearest, rank_of[i]
    return holder


@kernel
def components(edges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The strongly connected components of the boolean graph ``edges`` ``(n, n)``, by Kosaraju.

    Returns the nodes, with every edge between components running forward, and where each
    component starts, with n last. Unrelated nodes keep their order.
    """
    n = len(edges)
    finished, nodes = np.empty(n, np.int64), np.empty(n, np.int64)
    path, starts = np.empty(n, np.int64), np.empty(n + 1, np.int64)
    cursor, seen = np.zeros(n, np.int64), np.zeros(n, np.bool_)
    done = n
    for root in range(n - 1, -1, -1):
        depth = -1 if seen[root] else 0
        path[0], seen[root] = root, True
        while depth >= 0:
            node = path[depth]
            other = cursor[node]
            while other < n and (seen[other] or not edges[node, other]):
                other += 1
            cursor[node] = other
            if other < n:
                depth += 1
                path[depth], seen[other] = other, True
            else:
                depth, done = depth - 1, done - 1
                finished[done] = node
    found = 0
    for place in range(n):
        root = finished[place]
        if seen[root]:
            starts[found], nodes[done], seen[root] = done, root, False
            visit, found, done = done, found + 1, done + 1
            while visit < done:
                for other in range(n):
                    if seen[other] and edges[other, nodes[visit]]:
                        nodes[done], seen[other] = other, False
                        done += 1
                visit += 1
    starts[found] = n
    return nodes, starts[: found + 1]


@kernel
def order_by_subsets(gain: np.ndarray) -> np.ndarray:
    """The order with the highest sum of ``gain[i, j]`` over i before j, in time ``n^2 2^n``.

    Minus infinity forbids a pair, but some order must be allowed.
    """
    n = len(gain)
    best, leader = np.zeros(1 << n), np.zeros(1 << n, np.int8)
    for members in range(1, 1 << n):
        best[members] = -np.inf
        for i in range(n):
            if members >> i & 1:
                others = members ^ (1 << i)
                value = best[others]
                for j in range(n):
                    value += gain[i, j] if others >> j & 1 else 0.0
                if value > best[members]:
                    best[members], leader[members] = value, i
    order, members = np.empty(n, np.int64), (1 << n) - 1
    for rank in range(n):
        order[rank] = leader[members]
        members ^= 1 << order[rank]
    return order


@kernel
def safest_order(gain: np.ndarray) -> np.ndarray:
    """An order with the highest least ``gain[i, j]`` over i before j.

    Placing next whoever has the highest least gain over those left is optimal, since that least
    gain only rises as others are placed (Lawler's rule).
    """
    n = len(gain)
    order, least, weakest = np.arange(n), np.empty(n), np.full(n, -1)
    for rank in range(n):
        chosen = rank
        for place in range(rank, n):
            i = order[place]
            if rank == 0 or weakest[i] == order[rank - 1]:
                least[i] = np.inf
                for other in range(rank, n):
                    if other != place and gain[i, order[other]] < least[i]:
                        least[i], weakest[i] = gain[i, order[other]], order[other]
            if least[i] > least[order[chosen]]:
                chosen = place
        order[rank], order[chosen] = order[chosen], order[rank]
    return order


@kernel
def improve_by_moves(gain: np.ndarray, order: np.ndarray) -> None:
    """Move one alternative at a time in the allowed ``order`` while the sum of gains rises."""
    n = len(order)
    moved = True
    while moved:
        moved = False
        for place in range(n):
            i, best, target = order[place], 1e-9, place
            for direction in range(-1, 2, 2):
                change = 0.0
                for other in range(place + direction, n if direction > 0 else -1, direction):
                    change += direction * (gain[order[other], i] - gain[i, order[other]])
                    if change == -np.inf:
                        break
                    if change > best:
                        best, target = change, other
            direction = 1 if target > place else -1
            for other in range(place, target, direction):
                order[other] = order[other + direction]
            order[target] = i
            moved = moved or target != place


@kernel
def three_cycles(before: np.ndarray, order: np.ndarray, per_pair: int) -> np.ndarray:
    """Triples ``(count, 3)`` that run in a circle in the boolean tournament ``before``.

    Each cycle has a pair that goes against ``order``; up to ``per_pair`` are listed for each.
    """
    n = len(order)
    against = 0
    for early in range(n):
        for late in range(early + 1, n):
            against += before[order[late], order[early]]
    cycles, found = np.empty((against * per_pair, 3), np.int64), 0
    for early in range(n):
        for late in range(early + 1, n):
            i, j = order[late], order[early]
            room = found + per_pair if before[i, j] else found
            for step in range(n):
                if found == room:
                    break
                k = order[(early + step) % n]
                if before[j, k] and before[k, i]:
                    cycles[found, 0], cycles[found, 1], cycles[found, 2] = i, j, k
                    found += 1
    return cycles[:found]
