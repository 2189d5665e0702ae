import itertools
import json

import numpy as np
import polars as pl
import pytest

from simfw.results import chunks
from simfw.studies.ranking.published import METHODS
from simfw.studies.ranking.report import summarise

PAPER = list(itertools.product((6, 9, 12, 15), (3, 5, 7)))


def rows(cells=PAPER, replications=6, seed=0):
    """Rows shaped like the study's, in which those of one replication are correlated."""
    rng = np.random.default_rng(seed)
    frames = []
    for (n, criteria), replication in itertools.product(cells, range(replications)):
        scheme, step, method = np.indices((2, n - 1, 8)).reshape(3, -1)
        volume = rng.random((2, n - 1)).cumprod(axis=1)[scheme, step] ** 0.5
        noise = rng.normal(0, 0.1) + rng.normal(0, 0.05, step.size)
        tau = 1 - 0.02 * criteria - (0.35 - 0.01 * method) * volume + 0.002 * method + noise
        columns = {"alternatives": n, "criteria": criteria, "replication": replication}
        columns |= {"scheme": np.array(["by_number", "by_gap"])[scheme], "comparisons": step + 1}
        columns |= {"volume": volume, "method": np.array(METHODS)[method], "tau": tau}
        frames.append(pl.DataFrame(columns | {"hit": tau > 0.8, "anomaly": noise < -0.1}))
    return pl.concat(frames)


def regressor(frame, term):
    product = np.ones(frame.height)
    for part in term.split(":"):
        if "=" in part:
            name, level = part.split("=")
            product *= frame[name].to_numpy() == int(level)
        elif part == "volume":
            product *= frame["volume"].to_numpy()
        elif part != "intercept":
            product *= frame["method"].to_numpy() == part
    return product


@pytest.mark.parametrize(
    ("cells", "sizes"),
    [
        (PAPER, [6, 7, 14, 21]),
        ([(4, 2)], [1, 2, 9, 16]),
        ([(4, 3), (20, 3), (20, 10)], [3, 4, 11, 18]),
        ([(6, 3), (9, 5)], [2, 3, 10, 17]),
    ],
    ids=["paper", "one cell", "other levels", "confounded factors"],
)
def test_regressions_match_least_squares_and_the_sandwich_on_every_row(cells, sizes, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_ROWS", 1000)
    frame = rows(cells)
    y = frame["tau"].to_numpy()
    keys = frame.select("alternatives", "criteria", "replication").to_numpy()
    cluster = np.unique(keys, axis=0, return_inverse=True)[1]
    fits = summarise(frame.lazy()).regressions
    assert [len(fit.coefficients) for fit in fits.values()] == sizes
    for fit in fits.values():
        x = np.column_stack([regressor(frame, term) for term in fit.coefficients])
        beta = np.linalg.lstsq(x, y)[0]
        residual = y - x @ beta
        (n, k), g = x.shape, cluster.max() + 1
        scores = np.array([x[cluster == c].T @ residual[cluster == c] for c in range(g)])
        bread = np.linalg.inv(x.T @ x)
        covariance = bread @ scores.T @ scores @ bread * g / (g - 1) * (n - 1) / (n - k)
        assert list(fit.coefficients.values()) == pytest.approx(beta, abs=1e-10)
        assert list(fit.standard_errors.values()) == pytest.approx(np.sqrt(np.diag(covariance)))
        adjusted = 1 - residual @ residual / (n - k) / y.var(ddof=1)
        assert fit.adjusted_r2 == pytest.approx(adjusted, abs=1e-9)


def test_the_methods_table_has_paired_stratified_errors():
    frame = rows([(4, 3), (7, 3)], replications=9)
    table = summarise(frame.lazy()).methods
    assert tuple(table["method"]) == METHODS
    found = table.row(1, named=True)
    ours, benchmark = (frame.filter(method=method) for method in ("barycenter", "distance"))
    expected = {name: ours[name].to_numpy() for name in ("tau", "hit", "anomaly")}
    for name, x in (expected | {"tau_diff": (ours["tau"] - benchmark["tau"]).to_numpy()}).items():
        sums = [cell.reshape(9, -1).sum(axis=1) for cell in np.split(x, [9 * 6])]
        se = np.sqrt(sum(9 * cell.var(ddof=1) for cell in sums)) / x.size
        assert (found[name], found[f"{name}_se"]) == pytest.approx((x.mean(), se))


def test_published_values_stand_only_beside_terms_that_mean_the_same():
    findings = summarise(rows().lazy())
    m2 = json.loads(json.dumps(findings.to_dict(), allow_nan=False))["regressions"]["M2"]
    assert m2["published"].keys() == m2["coefficients"].keys()
    assert (m2["published"]["volume"], m2["published"]["barycenter"]) == (-0.353, 0.0118)
    assert "not the paper's" not in " ".join(str(findings).split())

    other = summarise(rows(list(itertools.product((9, 12), (3, 5)))).lazy())
    assert other.regressions["M1"].published.keys() == {"criteria=5", "volume"}
    assert "not the paper's" in " ".join(str(other).split())


@pytest.mark.parametrize("cells", [[(2, 1)], [(3, 2), (3, 4)]])
def test_one_replication_a_cell_gives_a_page_and_claims_no_precision(cells, tmp_path):
    findings = summarise(rows(cells, replications=1).with_columns(volume=1.0).lazy())
    assert set(findings.to_dict()["regressions"]["M3"]["standard_errors"].values()) == {None}
    assert "volume" not in findings.regressions["M3"].coefficients
    findings.report(tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text().count("<img") == 3


def test_a_run_of_the_study_shows_its_findings_unless_options_ask_for_others(cli, tmp_path):
    design = ("--set", "alternatives=4,5", "--set", "criteria=3", "--set", "draws=500")
    ran = cli("run", "ranking", "--in-process", "--replications", 5, "--out", tmp_path, *design)
    assert "How the methods compare" in ran.out
    found = cli("summary", tmp_path, "--json").json
    assert (found["complete"], list(found["regressions"])) == (10, ["M0", "M1", "M2", "M3"])
    options = ("--by", "method", "--value", "tau", "--baseline", "method=distance", "--json")
    table = cli("summary", tmp_path, *options).json["table"]
    effects = found["regressions"]["M2"]["coefficients"] | {"distance": 0}
    assert {row["method"] for row in table} == set(METHODS)
    for row in table:
        assert row["tau_diff"] == pytest.approx(effects[row["method"]], abs=1e-10)
