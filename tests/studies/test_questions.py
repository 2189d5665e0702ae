import simfw
from simfw.studies.questions.report import summarise
from simfw.studies.questions.study import study


def test_chosen_questions_beat_random_pairs(tmp_path):
    small = study.vary({"alternatives": [12], "criteria": [5]}, replications=60)
    simfw.run(small, out=tmp_path / "run", in_process=True)
    found = summarise(simfw.scan(tmp_path / "run"))
    (needed,) = found.to_tau.to_dicts()
    assert 2 * needed["for_order"] <= needed["random"]
    assert found.curves.filter(strategy="by_gap", questions=11)["tau"].item() == 1
    assert len(found.figures()) == 2
