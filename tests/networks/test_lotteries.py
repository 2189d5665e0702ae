import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from simfw.common.errors import InputError
from simfw.networks import Exponential, Logarithmic, Lottery, appraise, explain_preferences

FLIP = Lottery([(0.5, 1_000_000), (0.5, 0)])
SEEDS = st.integers(0, 2**32)


def test_decomposability():
    nested = Lottery([(0.2, "X"), (0.8, Lottery([(0.25, "Y"), (0.5, "Z"), (0.25, "X"), (0, "W")]))])
    assert nested.chances == pytest.approx({"X": 0.4, "Y": 0.2, "Z": 0.4})
    assert repr(nested.reduce()) == "[0.4, X | 0.2, Y | 0.4, Z]"
    assert nested == Lottery([(0.4, "Z"), (0.2, "Y"), (0.4, "X")]) != FLIP
    assert nested.expected_utility({"X": 1, "Y": 2, "Z": 5}) == pytest.approx(2.8)


def test_the_quiz_gamble_breaks_even_at_a_wealth_of_12500():
    assert FLIP.expected_value() == 500_000
    assert FLIP.certainty_equivalent(Logarithmic(12_500)) == pytest.approx(100_000)
    choice = {"keep": Lottery([(1, 100_000)]), "flip": FLIP}
    best = [appraise(choice, Logarithmic(wealth)).best for wealth in (10_000, 12_500, 5e7)]
    assert best == [["keep"], ["keep", "flip"], ["flip"]]


@given(SEEDS)
def test_closed_forms_agree_with_a_user_s_own_function(seed):
    rng = np.random.default_rng(seed)
    lottery = Lottery(zip(rng.dirichlet([1] * 4), rng.uniform(-50, 100, 4), strict=True))
    for utility, own, averse in [
        (Logarithmic(60), lambda x: math.log(60 + x), True),
        (Exponential(40), lambda x: 40 - 40 * math.exp(-x / 40), True),
        (Exponential(-40), lambda x: 40 * math.exp(x / 40) - 40, False),
    ]:
        assert lottery.expected_utility(utility) == pytest.approx(lottery.expected_utility(own))
        assert lottery.risk_premium(utility) == pytest.approx(lottery.risk_premium(own))
        assert (lottery.risk_premium(utility) > 0) == averse
    assert lottery.risk_premium() == 0


def test_extreme_stakes():
    assert FLIP.certainty_equivalent(math.sqrt) == pytest.approx(250_000)
    for offset in (1e6, -1e6):
        lottery = Lottery([(0.5, offset), (0.5, offset + 1e5)])
        assert lottery.certainty_equivalent(Exponential(1)) - offset == pytest.approx(math.log(2))
    small = Lottery([(0.5, -1), (0.5, 1)])
    for utility in (Logarithmic(1e9), Exponential(1e9)):  # Pratt: half the variance over tolerance
        assert small.risk_premium(utility) == pytest.approx(0.5e-9, rel=1e-5, abs=0)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Lottery([(0.7, 1), (0.7, 2)]), "sum to 1.4"),
        (lambda: Lottery([(-0.5, 1), (1.5, 2)]), "negative"),
        (lambda: Lottery([(1, math.nan)]), "finite"),
        (lambda: Lottery([0.5, 0.5]), "a probability and an outcome"),
        (lambda: FLIP.expected_utility(Logarithmic()), "larger wealth"),
        (lambda: FLIP.expected_utility({0: 1}), "no value for 1000000"),
        (lambda: FLIP.certainty_equivalent(lambda x: 1), "neither rises nor falls"),
        (lambda: Lottery([(1, "car")]).expected_value(), "'car'"),
        (lambda: Exponential(0), "not be 0"),
        (lambda: explain_preferences(["Flop > 5"], {"Flip": FLIP}), "mean 'Flip'"),
        (lambda: explain_preferences([(FLIP, "!", 5)]), "relation"),
    ],
)
def test_mistakes(mistake, message):
    with pytest.raises(InputError, match=message):
        mistake()


def test_files(cli, examples):
    quiz = cli("lottery", examples / "networks" / "quiz.toml", "--json").json
    assert quiz["certainty_equivalent"]["Flip"] == pytest.approx((1e4 * 1.01e6) ** 0.5 - 1e4)
    assert quiz["reduced"]["Flip or keep"] == [[0.25, 1e6], [0.25, 0], [0.5, 1e5]]
    allais = cli("lottery", examples / "networks" / "allais.toml", "--prefer=B > C", "--json").json
    assert allais["explanation"]["conflict"] == ["A > B", "D > C"]


def test_indifference_fixes_a_utility():
    found = explain_preferences([(100_000, "=", Lottery([(0.7, 1e6), (0.3, 0)]))])
    assert found.utility == pytest.approx({0: 0, 100_000: 0.7, 1e6: 1})


def test_more_is_better_unless_told_otherwise():
    assert explain_preferences(["1 > 2"]).conflict == ["1 > 2", "2 > 1 (more is better)"]
    assert explain_preferences(["1 > 2"], increasing=False).utility == {1: 1, 2: 0}


def test_a_tiny_difference_in_probability_counts():
    safe, risky = (Lottery([(p, "die"), (1 - p, "live")]) for p in (1e-12, 2e-12))
    assert explain_preferences([(safe, ">", risky)]).utility == {"die": 0, "live": 1}
    assert not explain_preferences([(safe, "<", risky), ("live", ">", "die")]).consistent


@given(SEEDS, st.booleans())
def test_either_a_utility_that_fits_or_a_minimal_conflict(seed, rational):
    rng = np.random.default_rng(seed)
    chances, truth = rng.dirichlet([1] * 4, 8), rng.random(4)
    lotteries = {f"L{i}": Lottery(zip(row, "wxyz", strict=True)) for i, row in enumerate(chances)}
    rows = {}
    for a, b in (rng.choice(8, 2, replace=False) for _ in range(9)):
        if rational and chances[a] @ truth < chances[b] @ truth:
            a, b = b, a
        rows[f"L{a} > L{b}"] = chances[a] - chances[b]

    def satisfiable(texts):
        matrix = -np.array([rows[text] for text in texts])
        return linprog(np.zeros(4), matrix, -np.ones(len(texts)), bounds=(0, 1e7)).status == 0

    found = explain_preferences(rows, lotteries)
    assert found.consistent == satisfiable(rows) >= rational
    if found.consistent:
        assert (np.array(list(rows.values())) @ [found.utility[x] for x in "wxyz"] > 0).all()
    else:
        assert not satisfiable(found.conflict)
        assert all(satisfiable(set(found.conflict) - {text}) for text in found.conflict)


@given(st.text("Flip <>=~-.e015 nf", max_size=12))
def test_any_statement_gives_a_result_or_a_clear_error(text):
    try:
        found = explain_preferences([text], {"Flip": FLIP, "F": FLIP})
    except InputError as error:
        assert str(error).endswith((".", "?"))
    else:
        assert found.consistent != bool(found.conflict)


def test_a_fair_bet_ties_with_nothing():
    bet = Lottery([(0.5, 0.3), (0.25, -0.1), (0.25, -0.5)])
    found = appraise({"bet": bet, "nothing": Lottery([(1, 0)])})
    assert found.best == ["bet", "nothing"]
    assert found.expected_value["bet"] == found.expected_utility["bet"] == 0


def test_the_best_under_your_own_utility_has_its_highest_expectation():
    waits = {"short": Lottery([(0.5, 1), (0.5, 2)]), "long": Lottery([(0.5, 5), (0.5, 6)])}
    assert appraise(waits, lambda hours: -(hours**2)).best == ["short"]
    trips = {"stay": Lottery([(1, "home")]), "go": Lottery([(0.75, "beach"), (0.25, "rain")])}
    found = appraise(trips, {"home": 0.5, "beach": 1, "rain": 0})
    assert (found.best, found.expected_utility) == (["go"], {"stay": 0.5, "go": 0.75})
    assert found.to_polars().columns == ["lottery", "expected utility", "reduced"]


def test_a_mistyped_lottery_or_a_quoted_amount_is_pointed_out(cli, tmp_path):
    file = tmp_path / "l.toml"
    file.write_text('[lotteries]\nFlip = [[1, 5]]\nB = [[0.5, "Flpi"], [0.5, "1,000"]]\n')
    assert "no value: 'Flpi', '1,000'" in cli("lottery", file).out


def test_extreme_lotteries_give_a_result_or_a_message():
    with pytest.raises(InputError, match="finite"):
        Lottery([(1, 10**400)])
    deep = Lottery([(1, 1)])
    for _ in range(3000):
        deep = Lottery([(0.999, deep), (0.001, 2)])
    assert explain_preferences([(deep, ">", 1)]).consistent
