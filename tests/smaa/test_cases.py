"""Published problems. Each file in examples/smaa credits its figures and the expected values."""

import json
from pathlib import Path

import numpy as np
import pytest

EXPECTED = Path(__file__).parent / "expected"


def preferring(statements):
    return [part for statement in statements for part in ("--prefer", statement)]


@pytest.mark.parametrize("case", ["universities", "thrombolytics", "antidepressants-correlated"])
def test_published_case(cli, examples, case):
    expected = json.loads((EXPECTED / f"{case}.expected.json").read_text())
    for run in expected["runs"]:
        arguments = ["--json", *preferring(run.pop("prefer"))]
        found = cli("smaa", examples / "smaa" / f"{case}.toml", *arguments).json
        for key, values in run.items():
            published = np.array(values, float)
            known = ~np.isnan(published)
            assert (
                abs(np.array(found[key], float) - published)[known].max() <= expected["tolerance"]
            )


@pytest.mark.parametrize(
    "case", json.loads((EXPECTED / "regions.json").read_text()), ids=lambda c: c["case"]
)
def test_region(cli, tmp_path, case):
    names = [f"w{k + 1}" for k in range(case["criteria"])]
    rows = np.random.default_rng(0).integers(100, size=(3, len(names)))
    lines = [["name", *names], *([f"a{i}", *map(str, row)] for i, row in enumerate(rows))]
    (tmp_path / "t.csv").write_text("\n".join(map(",".join, lines)))
    ran = cli("smaa", tmp_path / "t.csv", "--json", *preferring(case["prefer"]))
    if "conflict" in case:
        assert ran.status == 2
        assert [line.strip() for line in ran.err.splitlines()[1:]] == case["conflict"]
    else:
        miss = abs(np.subtract(ran.json["barycenter"], case["barycenter"]))
        assert (miss <= 4.5 * np.array(ran.json["barycenter_se"]) + 1e-10).all()
