import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from simfw.results import chunks, means


def ragged(rng, replications=30, offset=0.0):
    """Two cells far apart, with 1 to 5 correlated rows a replication, in two groups."""
    lengths = rng.integers(1, 6, 2 * replications)
    unit = np.repeat(np.arange(2 * replications), lengths)
    cell = unit // replications
    x = offset + 5 * cell + rng.normal(size=2 * replications)[unit] + rng.normal(size=unit.size)
    group = np.where(rng.random(unit.size) < 0.3, "a", "b")
    return pl.DataFrame({"c": cell, "replication": unit % replications, "g": group, "x": x})


def test_one_row_a_replication_gives_the_textbook_error_from_the_values_present():
    x = [1.0, None, 4.0, float("nan"), 2.5, 8.0]
    frame = pl.LazyFrame({"replication": range(6), "x": x})
    kept = np.array([1, 4, 2.5, 8])
    assert means(frame, ["x"], [], [], missing=True).row(0) == pytest.approx(
        (6, kept.mean(), kept.std(ddof=1) / 2, 2)
    )


def test_copies_of_a_row_add_no_precision():
    frame = pl.DataFrame({"replication": range(5), "x": [True, False, True, True, False]})
    copies = pl.concat([frame] * 7)
    assert_frame_equal(means(copies.lazy(), ["x"], [], []), means(frame.lazy(), ["x"], [], []))


def test_differences_between_cells_are_not_noise():
    a, b = np.array([1.0, 2, 4]), np.array([100.0, 103, 101, 108])
    frame = pl.LazyFrame(
        {"c": list("aaabbbb"), "replication": [0, 1, 2, 0, 1, 2, 3], "x": [*a, *b]}
    )
    expected = np.sqrt(3 * a.var(ddof=1) + 4 * b.var(ddof=1)) / 7
    assert means(frame, ["x"], [], ["c"])["x_se"].item() == pytest.approx(expected)


def test_errors_match_the_spread_over_seeds_when_rows_and_groups_vary():
    seeds = 400
    tables = pl.concat(
        means(ragged(np.random.default_rng(seed)).lazy(), ["x"], ["g"], ["c"])
        for seed in range(seeds)
    )
    for table in tables.partition_by("g"):
        ratio = np.sqrt((table["x_se"] ** 2).mean()) / table["x"].std()
        assert ratio == pytest.approx(1, abs=3.5 / np.sqrt(2 * seeds))


@given(st.integers(0, 1000), st.integers(2, 64), st.booleans())
def test_neither_chunks_nor_row_order_matter(seed, size, shuffle):
    frame = ragged(np.random.default_rng(seed), 12)
    expected = means(frame.lazy(), ["x"], ["g"], ["c"])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chunks, "CHUNK_ROWS", size)
        rows = frame.sample(fraction=1, shuffle=shuffle, seed=seed)
        assert_frame_equal(means(rows.lazy(), ["x"], ["g"], ["c"]), expected, rel_tol=1e-10)


def test_a_large_offset_costs_no_accuracy():
    near, far = (ragged(np.random.default_rng(1), offset=offset).lazy() for offset in (0, 1e9))
    assert means(far, ["x"], [], ["c"])["x_se"].item() == pytest.approx(
        means(near, ["x"], [], ["c"])["x_se"].item(), rel=1e-5
    )


def test_what_the_rows_cannot_tell_is_null():
    frame = pl.LazyFrame({"replication": [0, 0, 1], "g": ["a", "a", None], "x": [1.0, 3.0, None]})
    assert means(frame, ["x"], ["g"], []).rows() == [("a", 1, 2.0, None), (None, 1, None, None)]
    for by in ([], ["g"]):
        empty = means(frame.head(0), ["x"], by, [])
        assert (empty.columns, empty.height) == ([*by, "replications", "x", "x_se"], 0)
