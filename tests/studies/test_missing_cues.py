import polars as pl
import pytest

import simfw
from simfw.studies.missing_cues.report import summarise


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "cues"
    simfw.run("missing-cues", out=out, replications=12, in_process=True)
    return out


def test_each_replication_has_63_states_of_14_cues(run):
    rows = simfw.scan(run).collect()
    assert rows.height == 3 * 12 * 63 * 3
    assert rows["state"].n_unique() == 63
    assert (rows["cues"].min(), rows["cues"].max()) == (1, 14)


def test_both_kinds_of_learning_beat_truncation(run):
    learnt = summarise(simfw.scan(run)).by_correlation.filter(pl.col("model") != "truncated")
    assert learnt.height == 6
    assert (learnt["gain"] > 3 * learnt["gain_se"]).all()


def test_with_one_cue_only_the_sigmoid_helps(run):
    one = simfw.scan(run).filter(cues=1)
    assert (one.filter(model="weights").collect()["gain"] == 0).all()
    sigmoid = summarise(one).by_model.row(2, named=True)
    assert sigmoid["model"] == "sigmoid"
    assert sigmoid["gain"] > 3 * sigmoid["gain_se"]


def test_the_report_has_both_figures(run, tmp_path):
    summarise(simfw.scan(run)).report(tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text(encoding="utf-8").count("<img") == 2
