import polars as pl
import pytest

import simfw
from simfw.studies.asking_agent.report import summarise


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    from simfw.studies.asking_agent.study import replicate

    out = tmp_path_factory.mktemp("asking") / "run"
    study = simfw.Study(replicate, factors={"tests": [6], "cost": [0.0, 2.0]}, replications=150)
    simfw.run(study, out=out, in_process=True)
    return simfw.scan(out)


def mean_and_error(values):
    return values.mean(), values.std() / len(values) ** 0.5


def test_strategies_ask_and_pay_as_named(run):
    rows = run.collect()
    asked = dict(rows.group_by("strategy").agg(pl.col("questions").unique().sort()).rows())
    assert asked["nothing"] == [0] and asked["everything"] == [6]
    assert asked["random"] == list(range(7))
    assert (rows["net_utility"] == rows["utility"] - rows["spent"]).all()
    assert (
        rows["spent"].is_between(*(k * rows["cost"] * rows["questions"] for k in (0.5, 1.5))).all()
    )


def test_realised_utility_is_what_each_strategy_expected(run):
    for rows in run.collect().partition_by("strategy"):
        mean, error = mean_and_error(rows["net_utility"] - rows["expected_net_utility"])
        assert abs(mean) < 4 * error


def test_the_agent_beats_each_rival_when_tests_cost_something(run):
    rows = run.filter(pl.col("cost") > 0).collect()
    net = rows.pivot("strategy", index="replication", values="expected_net_utility")
    for rival in ("nothing", "everything", "random"):
        mean, error = mean_and_error(net["myopic"] - net[rival])
        assert mean > 2 * error


def test_report(run, tmp_path):
    summary = summarise(run)
    direct = dict(run.group_by("strategy").agg(pl.col("gain").mean()).collect().rows())
    assert dict(summary.overall.select("strategy", "gain").rows()) == pytest.approx(direct)
    summary.report(tmp_path / "page.html")
    assert "image/svg" in (tmp_path / "page.html").read_text()
