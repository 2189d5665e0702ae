import numpy as np
import pytest
from scipy import special, stats


def test_the_textbook_study_matches_theory(cli, examples, tmp_path):
    study, out = examples / "t_interval.py", tmp_path / "t"
    assert cli("run", study, "--out", out, "--in-process", "--set", "n=5,30").status == 0
    options = ("--value", "estimate", "--true", "mean", "--interval", "low,high", "--json")
    table = cli("summary", out, *options).json["table"]
    assert len(table) == 8
    for row in table:
        n = row["n"]
        expected = {"estimate_bias": 0, "estimate_rmse": 1 / np.sqrt(n)}
        if row["data"] == "normal":
            z = 2 * stats.t.cdf(special.ndtri(0.975), n - 1) - 1
            expected["coverage"] = 0.95 if row["method"] == "t" else z
        else:
            assert row["coverage"] < 0.95 - 4 * row["coverage_se"]
        for name, value in expected.items():
            assert row[name] == pytest.approx(value, abs=4 * row[f"{name}_se"])
        assert row["estimate_bias_se"] == pytest.approx(1 / np.sqrt(n * 5000), rel=0.06)
