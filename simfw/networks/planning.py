"""Plan a variable elimination from the scopes of its tables alone, before any memory is taken.

Eliminating a variable makes one table over its clique: the variable and its current neighbours.
Each step hands its result to the step of the neighbour that goes next, so the steps form a tree.
The *kept* variables are never eliminated, and make up the root. Every table of a step has the same
axes, of length 1 where it doesn't vary: the kept variables, then the clique in elimination order.
"""

import heapq
import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

Scope: TypeAlias = tuple[int, ...]
Index: TypeAlias = tuple[Any, ...]

MAX_ENTRIES = 2**27
"""The most numbers in all the tables of one elimination: 1 GiB."""

_WIDEST = MAX_ENTRIES.bit_length()
_ALL = slice(None)


class TooDense(Exception):
    """The tables would pass `MAX_ENTRIES`. ``variables`` is the largest clique found."""

    def __init__(self, variables: Iterable[int]) -> None:
        self.variables = list(variables)


class Step(NamedTuple):
    variable: int
    separator: Scope
    """The rest of the clique."""
    parent: int
    """The step that takes the result; the number of steps stands for the root."""
    lift: Index
    """Turns the result, whose axis of ``variable`` has length 1, into a table of the parent."""
    summed: tuple[int, ...]
    """The parent's axes that the separator lacks."""


class Home(NamedTuple):
    """The step that takes a table, which fits it as ``table.transpose(order)[widen]``."""

    step: int
    order: tuple[int, ...]
    widen: Index


class Plan(NamedTuple):
    steps: list[Step]
    homes: list[Home]
    outward: list[int]
    """The steps between the root and the wanted variables, parents first."""
    entries: int


def _neighbours(scopes: Iterable[Scope], free: Iterable[int]) -> dict[int, set[int]]:
    near: dict[int, set[int]] = {variable: set() for variable in free}
    for scope in scopes:
        inside = [variable for variable in scope if variable in near]
        for variable in inside:
            near[variable].update(inside)
    for variable, others in near.items():
        others.discard(variable)
    return near


def _cliques(
    near: dict[int, set[int]], groups: Sequence[Scope], sizes: Sequence[int]
) -> dict[int, set[int]]:
    """Each variable's neighbours when it goes, in order: fewest new links, then smallest table."""

    def score(variable: int) -> tuple[int, int, int]:
        others = near[variable]
        if len(others) > _WIDEST:
            return _WIDEST**2, len(others), variable
        unlinked, entries = -len(others), 1
        for other in others:
            unlinked += len(others - near[other])
            entries *= sizes[other]
        return unlinked, entries, -variable

    cliques = {}
    for group in groups:
        scores = {variable: score(variable) for variable in group}
        queue = sorted(scores.values())
        while scores:
            best = heapq.heappop(queue)
            if scores.get(variable := abs(best[2])) is not best:
                continue
            del scores[variable]
            changed = others = cliques[variable] = near.pop(variable)
            if len(others) > _WIDEST:
                raise TooDense([variable, *sorted(others)])
            for other in others:
                near[other].discard(variable)
            if best[0]:
                changed = set(others)
                for other in others:
                    for new in others - near[other] - {other}:
                        changed |= near[other] & near[new]
                        near[other].add(new)
                        near[new].add(other)
            for other in changed:
                if other in scores:
                    scores[other] = score(other)
                    heapq.heappush(queue, scores[other])
    return cliques


@lru_cache(maxsize=256)
def plan(
    sizes: tuple[int, ...],
    scopes: tuple[Scope, ...],
    groups: tuple[Scope, ...],
    kept: Scope,
    wanted: Scope,
) -> Plan:
    """Eliminate ``groups`` one after another from tables with these ``scopes``.

    An outward pass will visit the ``wanted`` variables. Raises `TooDense`.
    """
    # A variable with one state counts as two, since it too takes one of NumPy's 64 axes.
    sizes = tuple(size if size > 1 else 2 for size in sizes)
    free = [variable for group in groups for variable in group]
    cliques = _cliques(_neighbours(scopes, free), groups, sizes)
    root, first = len(cliques), len(kept)
    rank = {variable: place for place, variable in enumerate([*kept, *cliques], -first)}
    members = [(v, *sorted(others, key=rank.__getitem__)) for v, others in cliques.items()]
    members.append(())

    varying: list[set[int]] = [set() for _ in members]
    homes = []
    for scope in scopes:
        ranks = [rank[variable] for variable in scope]
        home = min([place for place in ranks if place >= 0], default=root)
        varying[home].update(scope)
        order = tuple(sorted(range(len(scope)), key=ranks.__getitem__))
        widen = [_ALL if variable in scope else None for variable in kept + members[home]]
        homes.append(Home(home, order, (*widen, ...)))

    visited = [False] * (root + 1)
    for variable in wanted:
        visited[rank[variable]] = True
    steps, entries = [], []
    leading = (_ALL,) * first
    for number, clique in enumerate(members[:-1]):
        separator = clique[1:]
        parent = rank[separator[0]] if separator else root
        lift = [_ALL if variable in separator else None for variable in members[parent]]
        summed = tuple([axis for axis, part in enumerate(lift, first) if part is None])
        steps.append(Step(clique[0], separator, parent, (*leading, 0, *lift, ...), summed))
        visited[parent] |= visited[number]
        held = [variable for variable in kept if variable in varying[number]]
        varying[parent].update(held)
        axes = (*(kept if visited[number] else held), *clique)
        entries.append((math.prod([sizes[variable] for variable in axes]), axes))
    entries.append((math.prod(sizes[variable] for variable in kept), kept))
    total = sum([count for count, _ in entries])
    if total > MAX_ENTRIES:
        raise TooDense(max(entries)[1])
    return Plan(steps, homes, [step for step in range(root)[::-1] if visited[step]], total)
