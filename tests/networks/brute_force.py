"""Random networks, and answers by listing every world or every policy. No code is shared."""

import math
from collections import defaultdict
from itertools import product

import numpy as np

from simfw.networks import Chance, Decision, Utility


def random_nodes(rng, chances=5, decisions=1, most_states=3, zeros=0.2, shift=0.0):
    """Nodes with every arc pointing forward in the list, some zeros, and up to 3 utilities."""
    kinds = rng.permutation(["c"] * chances + ["d"] * decisions)
    nodes = []

    def parents(most):
        count = rng.integers(min(most, len(nodes)) + 1)
        return [nodes[i] for i in rng.choice(len(nodes), count, replace=False)] if count else []

    for number, kind in enumerate(kinds):
        size = 1 if rng.random() < 0.05 else rng.integers(2, most_states + 1)
        states, above = [f"s{i}" for i in range(size)], parents(2 if kind == "d" else 3)
        names = [node.name for node in above]
        if kind == "d":
            nodes.append(Decision(f"D{number}", states, names))
            continue
        table = rng.dirichlet(np.full(size, 0.7), [len(node.states) for node in above])
        table[(rng.random(table.shape) < zeros) & (table < table.max(-1, keepdims=True))] = 0
        nodes.append(Chance(f"C{number}", states, table / table.sum(-1, keepdims=True), names))
    utilities = []
    for number in range(rng.integers(1, 4)):
        above = parents(3)
        above += [n for n in nodes if n.name[0] == "D" and n not in above and rng.random() < 0.6]
        table = rng.normal(shift, 10, [len(node.states) for node in above])
        utilities.append(Utility(f"U{number}", table, [node.name for node in above]))
    return nodes + utilities


class Worlds:
    """Every joint state of the chance and decision nodes that agrees with the evidence."""

    def __init__(self, nodes, evidence=None):
        self.nodes, self.evidence = nodes, evidence or {}
        self.states = {n.name: list(n.states) for n in nodes if not isinstance(n, Utility)}
        self.decisions = [node for node in nodes if isinstance(node, Decision)]
        self.open = [node.name for node in self.decisions if node.name not in self.evidence]
        ranges = [[self.evidence[n]] if n in self.evidence else s for n, s in self.states.items()]
        self.rows = []
        for states in product(*ranges):
            world = dict(zip(self.states, states, strict=True))
            chance = math.prod(
                self._entry(n, [*n.parents, n.name], world) for n in nodes if isinstance(n, Chance)
            )
            if chance:
                gain = sum(
                    self._entry(n, n.parents, world) for n in nodes if isinstance(n, Utility)
                )
                self.rows.append((world, chance, gain))
        choices = math.prod(len(self.states[name]) for name in self.open)
        self.mass = sum(chance for _, chance, _ in self.rows) / choices

    def _entry(self, node, names, world):
        return float(np.asarray(node.table)[tuple(self.states[n].index(world[n]) for n in names)])

    def observable(self, turn=0):
        """The chance nodes that no open decision from this turn on influences."""
        influenced = set(self.open[turn:])
        chances = [node for node in self.nodes if isinstance(node, Chance)]
        for node in chances:
            if influenced & set(node.parents):
                influenced.add(node.name)
        return [n.name for n in chances if n.name not in influenced | set(self.evidence)]

    def knowledge(self, extra=(), turn=0):
        """All that each open decision knows."""
        known, found = set(), {}
        for node in self.decisions:
            known |= set(node.parents)
            if node.name in self.open:
                known |= set(extra) if self.open.index(node.name) >= turn else set()
                found[node.name] = sorted(known)
                known.add(node.name)
        return found

    def probability(self, name, state):
        total = sum(chance for _, chance, _ in self.rows)
        return sum(chance for world, chance, _ in self.rows if world[name] == state) / total

    def meu(self, extra=(), turn=0, first=None):
        """By rolling back the whole decision tree. ``first`` forces the first action."""
        knowledge = self.knowledge(extra, turn)

        def roll_back(rows, decisions):
            if not decisions:
                return sum(chance * gain for _, chance, gain in rows)
            branches = defaultdict(lambda: defaultdict(list))
            for row in rows:
                seen = tuple(row[0][name] for name in knowledge[decisions[0]])
                branches[seen][row[0][decisions[0]]].append(row)
            return sum(
                max(roll_back(part, decisions[1:]) for part in actions.values())
                for actions in branches.values()
            )

        rows = [row for row in self.rows if first in (None, row[0][self.open[0]])]
        return roll_back(rows, self.open) / self.mass

    def value(self, extra, turn=0):
        return self.meu(extra, turn) - self.meu()

    def follow(self, act):
        """The expected utility of choosing ``act(decision, world)``."""
        taken = [row for row in self.rows if all(act(d, row[0]) == row[0][d] for d in self.open)]
        return sum(chance * gain for _, chance, gain in taken) / self.mass

    def best_of_all_policies(self, extra=(), turn=0, most=1100):
        """By trying every policy, or None if there are too many."""
        knowledge = self.knowledge(extra, turn)

        def situation(decision, world):
            return decision, tuple(world[name] for name in knowledge[decision])

        cases = sorted({situation(d, world) for d in self.open for world, _, _ in self.rows})
        if math.prod(len(self.states[decision]) for decision, _ in cases) > most:
            return None
        actions = product(*(self.states[decision] for decision, _ in cases))
        policies = (dict(zip(cases, chosen, strict=True)) for chosen in actions)
        return max(self.follow(lambda d, w, p=policy: p[situation(d, w)]) for policy in policies)


def random_evidence(rng, nodes, act=0.25):
    """Possible evidence, which may take some decisions but never all."""
    decisions = [node for node in nodes if isinstance(node, Decision)]
    taken = [node for node in decisions if rng.random() < act][: max(len(decisions) - 1, 0)]
    actions = {node.name: str(rng.choice(node.states)) for node in taken}
    worlds = Worlds(nodes, actions)
    world = worlds.rows[rng.integers(len(worlds.rows))][0]
    return actions | {name: world[name] for name in worlds.observable() if rng.random() < 0.3}
