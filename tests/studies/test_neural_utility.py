import polars as pl
import pytest

import simfw
from simfw.studies.neural_utility.report import summarise
from simfw.studies.neural_utility.study import study


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    out = tmp_path_factory.mktemp("neural-utility") / "run"
    simfw.run(study.vary(replications=8), out=out, in_process=True)
    return simfw.scan(out)


@pytest.mark.parametrize("utility", ["unimodal", "bimodal"])
def test_active_beats_levels_with_a_quarter_of_the_questions(results, utility):
    rows = results.filter(utility=utility).sort("replication").collect()
    active, levels = (rows.filter(method=method) for method in ("active", "levels"))
    assert active["questions"].max() <= 200 < levels["questions"].min()
    assert active["tau"].min() >= 0.85
    assert (active["tau"] > levels["tau"]).all()
    lead = active["hit"].cast(int) - levels["hit"].cast(int)
    assert lead.mean() >= -2 * lead.std() / len(lead) ** 0.5


def test_the_report_counts_hits_beside_the_paper_and_draws_level_sets(results, tmp_path):
    findings = summarise(results)
    hits = results.filter(utility="unimodal", method="levels").select(pl.sum("hit")).collect()
    row = findings.to_polars().row(0, named=True)
    assert (row["found the best"], row["paper"]) == (f"{hits.item()} of 8", "50 of 50")
    findings.report(tmp_path / "page.html")
    assert "Level sets" in (tmp_path / "page.html").read_text()
