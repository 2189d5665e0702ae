import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import simfw
from simfw.engine import typed


def anything(rng, **_):
    return {"x": rng.random()}


def two(rng, n, skew):
    return {"x": 0}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"factors": {"n": 5}}, "needs a list"),
        ({"factors": {"n": "abc"}}, "needs a list"),
        ({"factors": {"n": []}}, "no levels"),
        ({"factors": {"n": [1, 1.0]}}, "twice"),
        ({"factors": {"n": [1, "many"]}}, "both numbers and text"),
        ({"factors": {"n": [float("nan")]}}, "not NaN"),
        ({"factors": {"n": [len]}}, "give anything else a name"),
        ({"factors": {"n": [2**70]}}, "can't be stored"),
        ({"factors": {"replication": [1]}}, "own column"),
        ({"factors": {"n": [1]}, "settings": {"n": 1}}, "more than one of"),
        ({"factors": dict.fromkeys("abcd", range(1000))}, "limit"),
        ({"cells": []}, "empty"),
        ({"cells": [{"a": 1}, {"b": 1}]}, "Cell 2"),
        ({"cells": [{"a": 1}, {"a": 1}]}, "listed twice"),
        ({"replications": 0}, "replications"),
        ({"seed": -1}, "seed"),
    ],
)
def test_a_bad_design_is_refused(arguments, words):
    with pytest.raises(simfw.InputError, match=words):
        simfw.Study(anything, **arguments)


def test_the_function_must_take_every_factor_and_no_more():
    with pytest.raises(simfw.InputError, match="Did you mean 'skew'"):
        simfw.Study(two, {"n": [1], "skw": [1]})
    with pytest.raises(simfw.InputError, match=r"missing.*'skew'"):
        simfw.Study(two, {"n": [1]})


def test_listed_cells_are_crossed_with_factors_and_can_be_varied():
    study = simfw.Study(
        anything, {"k": np.arange(2)}, cells=[{"a": 1, "b": "x"}, {"b": "y", "a": 2}]
    )

    def cells(study):
        return [tuple(cell.values()) for cell in study.cells]

    assert cells(study) == [(1, "x", 0), (1, "x", 1), (2, "y", 0), (2, "y", 1)]
    assert cells(study.vary({"a": [2, 3], "k": 7})) == [(2, "y", 7), (3, "x", 7), (3, "y", 7)]
    assert len(study.cells) == 4


FACTORS = {"n": [1], "p": [0.5], "kind": ["a", None], "on": [True]}
SETTINGS = {"draws": 10, "sizes": (1, 2), "note": "", "free": None}


def test_typed_values_take_the_type_of_what_they_replace():
    texts = ["N=1e3, 2", "p=1", "kind=10,none", "on=False", "draws=5", "sizes=3,4", "note=a,b=c"]
    expected = {"n": [1000, 2], "p": [1.0], "kind": ["10", None], "on": [False]}
    expected |= {"draws": 5, "sizes": (3, 4), "note": "a,b=c"}
    assert repr(typed.changes(texts, FACTORS, SETTINGS)) == repr(expected)


@pytest.mark.parametrize("text", ["n", "n=", "n=1,,2", "n=ten", "m=1", "on=2", "draws=1,2"])
def test_a_mistyped_value_is_refused(text):
    with pytest.raises(simfw.InputError):
        typed.changes([text], FACTORS, SETTINGS)


@given(
    st.sampled_from([*FACTORS, *SETTINGS]),
    st.text() | st.lists(st.sampled_from([*"1.,-e[]{ ", "nan", "inf", "9" * 400])).map("".join),
)
def test_any_typed_text_gives_a_study_or_a_clear_error(name, text):
    study = simfw.Study(anything, FACTORS, settings=SETTINGS)
    try:
        varied = study.vary(typed.changes([f"{name}={text}"], FACTORS, SETTINGS))
    except simfw.InputError as error:
        assert name in str(error)
    else:
        assert varied.cells
