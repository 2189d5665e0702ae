from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from simfw import networks
from simfw.networks import Chance, Decision, Network, Utility
from tests.networks.brute_force import Worlds, random_nodes


@given(st.integers(0, 2**32), st.integers(1, 2))
def test_each_question_has_the_best_net_value_and_none_pays_at_the_end(seed, decisions):
    rng = np.random.default_rng(seed)
    nodes = random_nodes(rng, decisions=decisions)
    nodes = [replace(n, cost=rng.uniform(0, 0.3)) if isinstance(n, Chance) else n for n in nodes]
    network = Network(nodes)
    world = networks.sample(network, seed=rng)
    done = networks.ask(network, lambda question: world[question.node])

    def net_values(evidence):
        worlds = Worlds(nodes, evidence)
        return {n: worlds.value([n]) - network.nodes[n].cost for n in worlds.observable()}

    evidence, spent = {}, 0
    free = next(node.parents for node in nodes if isinstance(node, Decision))
    for question, answer in done.asked:
        if question.node not in free:
            net = net_values(evidence)
            assert net[question.node] == pytest.approx(max(net.values())) and net[question.node] > 0
            spent += network.nodes[question.node].cost
        evidence[question.node] = answer
    assert set(free) <= set(evidence) and done.spent == pytest.approx(spent)
    assert max(net_values(evidence).values(), default=0) < 1e-9
    assert done.solution.meu == pytest.approx(Worlds(nodes, evidence).meu())


def test_only_looking_ahead_finds_the_two_bits(cli, examples):
    file = examples / "networks" / "two-bits.toml"
    assert cli("decide", file, "--ask", "--json").json["asked"] == []
    found = cli("decide", file, "--ask", "--pairs", "--json", typed="1\n0\n").json
    assert [row["node"] for row in found["asked"]] == ["A", "B"]
    assert (found["best"], found["meu"]) == (["differ"], 1)


def test_at_the_terminal(cli, examples):
    file = examples / "networks" / "oil-wildcatter.toml"
    done = cli("decide", file, "--ask", typed="what\nDiffuse\n")
    assert "Seismic? (worth 12.5, costs 10)" in done.err and "Unknown answer 'what'" in done.err
    assert "Oil?" not in done.err
    assert "Choose no" in done.out and "leaves an expected utility of -10" in done.out


@pytest.mark.parametrize(
    ("typed", "asked"), [("skip\nrainy\n", ["Forecast"]), ("quit\nrainy\n", []), ("", [])]
)
def test_skipping_and_quitting(cli, examples, typed, asked):
    done = cli("decide", examples / "networks" / "umbrella.toml", "--ask", "--json", typed=typed)
    assert [row["node"] for row in done.json["asked"]] == asked
    assert done.err.count("Weather?") == 1


def test_only_possible_answers_are_offered():
    nodes = [Chance("X", ["a", "b", "c"], [0.5, 0, 0.5]), Decision("D", ["a", "c"])]
    network = Network([*nodes, Utility("U", [[1, 0, 0], [0, 0, 1]], ["D", "X"])])
    (exchange,) = networks.ask(network, lambda question: question.states[1]).asked
    assert (exchange.question.states, exchange.answer) == (("a", "c"), "c")
