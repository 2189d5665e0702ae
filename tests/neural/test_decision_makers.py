import io
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.stats import norm

from simfw import neural
from simfw.common.errors import InputError


def first_value(x):
    return x[0]


def test_no_question_is_put_twice_in_either_order_or_about_one_point():
    who = neural.Simulated(first_value, noise=10)
    answer = who.compare([1, 2], [3, 4])
    for _ in range(20):
        assert (who.compare([1, 2], [3, 4]), who.compare([3, 4], [1, 2])) == (answer, -answer)
    assert who.compare([1, 0.0], [1, -0.0]) == 0
    assert who.questions == len(who.answers) == 1


def test_noise_and_indifference_follow_thurstones_model():
    who, count = neural.Simulated(first_value, noise=0.5, indifference=0.3), 4_000
    answers = np.array([who.compare([0.4, k], [0, k]) for k in range(count)])
    lead = norm(0.4, 0.5 * math.sqrt(2))
    for answer, chance in ((1, lead.sf(0.3)), (-1, lead.cdf(-0.3))):
        assert abs((answers == answer).mean() - chance) < 4 * math.sqrt(chance / count)


def test_the_best_of_n_takes_one_question_fewer():
    who = neural.Simulated(first_value)
    assert (who.best([[3], [9], [-math.pi], [4], [8]]), who.questions) == (1, 4)


def test_each_answer_is_on_disk_before_the_next_question(tmp_path):
    path = tmp_path / "answers.json"
    who = neural.Simulated(first_value, journal=path)
    for k in range(1, 4):
        who.compare([0.1 * k], [1 / 3])
        assert len(neural.Answers.load(path)) == k
    again = neural.Simulated(lambda x: 1 / 0, journal=path)
    assert (again.compare([1 / 3], [0.1 * 3]), again.questions) == (1, 3)


def test_a_journal_is_read_by_the_names_of_its_criteria(tmp_path):
    path = tmp_path / "answers.json"
    neural.Answers([[1, 2]], [[3, 4]], [1], ("Rent", "Size")).save(path)
    assert neural.Person(criteria=["size", "rent"], journal=path).compare([4, 3], [2, 1]) == -1
    for others in (["Rent", "Floor"], ["Rent"], ["Rent", "Size", "Floor"]):
        with pytest.raises(InputError, match=r"answers\.json"):
            neural.Person(criteria=others, journal=path)


def test_a_record_stops_at_a_question_that_it_lacks():
    who = neural.Recorded(neural.Answers([[1]], [[2]], [-1]))
    assert who.compare([2], [1]) == 1
    with pytest.raises(neural.Stopped, match="No recorded answer"):
        who.compare([2], [3])


def test_a_person_sees_names_and_enough_digits(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("what\n2\nSame\n"))
    who = neural.Person(neural.Alternatives(["Elm\x1b[2J"], ("Rent", "Size"), [[1200, 1 / 3]]))
    assert who.compare([1200, 1 / 3], [950, 1 / 3 + 1e-6]) == -1
    shown = capsys.readouterr().err
    assert all(text in shown for text in ("1: Elm", "Rent", "1200", "0.333333", "0.333334"))
    assert "\x1b" not in shown
    assert who.compare([1, 2], [3, 4]) == 0
    with pytest.raises(neural.Stopped):
        who.compare([1, 2], [5, 6])


def test_answers_that_could_be_misread_are_refused():
    class YesOrNo(neural.DecisionMaker):
        def ask(self, first, second):
            return first[0] > second[0]

    with pytest.raises(InputError, match="1, 0 or -1"):
        YesOrNo().compare([1], [2])
    with pytest.raises(InputError, match="preference"):
        neural.Answers([[1]], [[2]], [False])
    with pytest.raises(InputError, match="NaN"):
        neural.Simulated(lambda x: math.nan).compare([1], [2])


def test_two_interviews_with_one_journal_lose_no_answer(tmp_path):
    journal = tmp_path / "answers.json"
    people = [neural.Simulated(sum, journal=journal) for _ in range(2)]

    def interview(number):
        for step in range(1, 30):
            people[number].compare([number, 0], [number, step])

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(interview, range(2)))
    saved = neural.Answers.load(journal)
    assert len(saved) == len(np.unique(saved.second, axis=0)) == 58


def test_a_simulated_utility_must_give_one_number():
    assert neural.Simulated(lambda x: -(x**2)).compare([1], [2]) == 1
    with pytest.raises(InputError, match="one number"):
        neural.Simulated(lambda x: x).compare([1, 2], [2, 1])
    with pytest.raises(InputError, match="a function"):
        neural.Simulated(3)
