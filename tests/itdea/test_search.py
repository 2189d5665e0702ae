import numba
import numpy as np
import pytest

from simfw import itdea, neural
from simfw.common.errors import InputError, SimfwError

PLANE = [(-2, 2)] * 2


@numba.njit
def two_towns(x, towns):
    east, north = x[0] - towns[0], x[1] - towns[1]
    return east * east + x[1] * x[1], x[0] * x[0] + north * north


@numba.njit
def zdt1(x):
    g = 1 + 9 * x[1:].mean()
    return x[0], g - np.sqrt(x[0] * g)


@numba.njit
def dtlz2(x, count):
    m = int(count[0])
    objectives = np.full(m, 1.0)
    for value in x[m - 1 :]:
        objectives += (value - 0.5) ** 2
    for k in range(m - 1):
        objectives[m - 1 - k] *= np.sin(x[k] * np.pi / 2)
        for j in range(m - 1 - k):
            objectives[j] *= np.cos(x[k] * np.pi / 2)
    return objectives


def lopsided(f):
    return -(f[..., 0] ** 2 + 6 * f[..., 1] ** 2)


def towns(guide=None, at=(1, 1), objective=two_towns, **options):
    return itdea.search(objective, PLANE, guide, parameters=at, **options)


def best_compromise(at):
    """The front is the segment between the towns."""
    along = np.linspace(0, 1, 100_001)[:, None]
    front = np.hstack([along**2, (1 - along) ** 2]) * (at[0] ** 2 + at[1] ** 2)
    return front[lopsided(front).argmax()]


def test_zdt1_converges_to_its_whole_front():
    f = itdea.search(zdt1, [(0, 1)] * 30, iterations=50_000, first_territory=0.01).objectives
    errors = np.abs(f[:, 1] - (1 - np.sqrt(f[:, 0])))
    assert np.quantile(errors, 0.95) < 0.001
    assert errors.max() < 0.02  # a newcomer between two territories may lag by about their size
    assert np.diff([0, *f[:, 0], 1]).max() < 0.04  # a lost member leaves two gaps of under 2 tau


@pytest.mark.parametrize("territory", [0.01, 0.003])
def test_zdt1s_inverted_generational_distance_is_only_that_of_the_territories(territory):
    """With neighbours under 2 tau apart in each objective, a point of the front is on average
    within a quarter of 2 tau sqrt(2) of one. So the bound leaves no room for a lagging search."""
    along = np.linspace(0, 1, 1_000)
    known = np.column_stack([along**2, 1 - along])
    f = itdea.search(zdt1, [(0, 1)] * 30, iterations=50_000, first_territory=territory).objectives
    assert np.linalg.norm(known[:, None] - f, axis=2).min(1).mean() < territory / np.sqrt(2)


@pytest.mark.parametrize(
    ("count", "territory", "iterations"), [(3, 0.04, 60_000), (5, 0.15, 400_000)]
)
def test_dtlz2_converges_to_the_whole_sphere(count, territory, iterations):
    options = {"parameters": [count], "iterations": iterations, "first_territory": territory}
    f = itdea.search(dtlz2, [(0, 1)] * (count + 9), **options).objectives
    assert np.median(np.linalg.norm(f, axis=1)) < 1.01
    sphere = np.abs(np.random.default_rng(0).normal(size=(300, count)))
    sphere /= np.linalg.norm(sphere, axis=1, keepdims=True)
    assert np.abs(sphere[:, None] - f).max(2).min(1).max() < 2 * territory


def test_the_archive_is_non_dominated_and_holds_what_was_evaluated():
    who = neural.Simulated(lambda f: -f.max())
    front = itdea.search(dtlz2, [(0, 1)] * 5, who, parameters=[3], iterations=40_000)
    f = front.objectives
    assert len(f) > 4_200  # more than the room that a search starts with
    assert all((f <= row).all(1).sum() == 1 for row in f)
    assert (f == [dtlz2(x, np.array([3.0])) for x in front.variables]).all()
    assert 0 <= front.variables.min() <= front.variables.max() <= 1


def test_with_no_guide_solutions_stay_a_territory_apart():
    front = itdea.search(lambda x: (x[0], 1 - x[0]), [(0, 1)], iterations=2_000)
    gaps = np.diff(front.objectives[:, 0])
    assert 0.08 < gaps.min() <= gaps.max() < 0.21
    assert (front.choice, front.questions) == (None, 0)


@pytest.mark.parametrize("seed", range(3))
def test_the_archive_is_densest_around_the_preferred_point(seed):
    f, best = towns(neural.Simulated(lopsided), seed=seed).objectives, best_compromise((1, 1))
    along = np.linspace(0, 1, 1_000)[:, None]
    places = 2 * np.hstack([along**2, (1 - along) ** 2])
    places = places[np.linalg.norm(places - best, axis=1).argsort()]
    holes = np.linalg.norm(places[:, None] - f, axis=2).min(1)
    assert holes[:100].mean() < holes[500:].mean() / 8
    assert holes[:100].mean() < 2 * holes.reshape(10, -1).mean(1).min()


@pytest.mark.parametrize(("count", "interactions"), [(2, 4), (3, 4), (3, 6), (4, 1)])
def test_interactions_follow_the_published_schedule(count, interactions):
    evaluated, shown = [], {}

    def objective(x):
        evaluated.append(x)
        return dtlz2(x, np.array([float(count)]))

    class Watched(neural.Simulated):
        def best(self, points):
            shown[len(evaluated) - 50] = len(points)
            return super().best(points)

    who = Watched(lambda f: -f.max())
    options = {"iterations": 3_000, "population": 50, "interactions": interactions}
    front = itdea.search(objective, [(0, 1)] * count, who, closing=0, **options)
    later = [1_000 + h * 1_500 // (interactions - 1) for h in range(1, interactions)]
    assert shown == {1_000: 4 * count} | dict.fromkeys(later, 2 * count)
    assert front.questions == who.questions <= sum(shown.values()) - interactions
    assert front.evaluations == len(evaluated) == 3_050
    ratio = (1 / count) ** (1 / max(interactions - 1, 1))
    widths = ratio ** np.arange(1, interactions + 1)[:, None]
    assert np.allclose(front.regions[:, 1] - front.regions[:, 0], widths)
    assert 0 <= front.regions.min() <= front.regions.max() <= 1 + 1e-15


def test_closing_rounds_refine_the_choice():
    front = towns(neural.Simulated(lopsided), closing=6)
    assert np.abs(front.objectives[front.choice] - best_compromise((1, 1))).max() < 0.02


def test_plain_and_compiled_objectives_give_the_same_search():
    compiled, plain = (
        towns(neural.Simulated(lopsided), objective=objective, iterations=1_500)
        for objective in (two_towns, two_towns.py_func)
    )
    assert compiled.to_dict() == plain.to_dict()
    assert (
        compiled.to_dict() != towns(neural.Simulated(lopsided), iterations=1_500, seed=1).to_dict()
    )


def test_one_runs_answers_guide_another_instance_with_no_questions(tmp_path):
    who = neural.Simulated(lopsided)
    towns(who, names=["cost", "time"]).learn().save(tmp_path / "model.json")
    asked, model = who.questions, neural.Model.load(tmp_path / "model.json")
    front, best = towns(model, at=(1.2, 0.9)), best_compromise((1.2, 0.9))
    assert (front.names, front.questions, who.questions) == (("cost", "time"), 0, asked)
    assert np.exp(lopsided(front.objectives).max() - lopsided(best)) > 0.995
    assert np.exp(lopsided(front.objectives[front.choice]) - lopsided(best)) > 0.95
    assert front.outside.any() and not front.outside[front.choice]
    swapped = towns(model, names=["time", "cost"])
    assert np.abs(swapped.objectives[swapped.choice][::-1] - best_compromise((1, 1))).max() < 0.15


def test_a_journal_replays_an_interrupted_search(tmp_path):
    first = towns(neural.Simulated(lopsided, journal=tmp_path / "answers.json"))
    again = towns(neural.Recorded(neural.Answers.load(tmp_path / "answers.json")))
    assert (again.objectives == first.objectives).all()
    assert again.questions == 0


@pytest.mark.parametrize(
    "objective",
    [lambda x: (1, 1), lambda x: (x[0], 5.0), lambda x: (x[0], 5.0, -x[0]), lambda x: x[0] ** 2],
)
def test_constant_and_single_objectives_give_no_nan(objective, tmp_path):
    who = neural.Simulated(lambda f: -abs(f[0]))
    front = itdea.search(objective, [(-1, 1), (2, 2)], who, iterations=1_000, closing=1)
    for part in (front.objectives, front.variables, front.picks, front.regions):
        assert np.isfinite(part).all()
    assert len(front.objectives) == 1 if len(front.names) < 3 else len(front.objectives) > 30
    assert (front.variables[:, 1] == 2).all()
    front.report(tmp_path / "front.html")


def test_infeasible_solutions_stay_out():
    def fenced(x):
        return (x[0], 1 - x[0]) if abs(x[1]) < 0.01 else (np.inf, 0)

    front = itdea.search(fenced, PLANE, neural.Simulated(lopsided), population=10)
    assert np.abs(front.variables[:, 1]).max() < 0.01
    with pytest.raises(SimfwError, match="No feasible"):
        itdea.search(lambda x: (np.inf, 0), PLANE, neural.Simulated(lopsided), iterations=50)


@pytest.mark.parametrize("wrap", [numba.njit, lambda function: function])
def test_an_objectives_failures_reach_the_caller(wrap):
    @wrap
    def faulty(x, fault):
        late = x[0] > 1.9
        if late and fault[0] == 0:
            raise ZeroDivisionError("mine")
        objectives = np.ones(3 if late and fault[0] == 1 else 2)
        objectives[0] = np.nan if late and fault[0] == 2 else -x[0]
        x[0] = 99.0
        return objectives

    for fault, error, message in (
        (0, ZeroDivisionError, "mine"),
        (1, InputError, "must return 2 numbers"),
        (2, InputError, "no usable value"),
    ):
        with pytest.raises(error, match=message):
            towns(objective=faulty, at=[fault])
    assert towns(objective=faulty, at=[3], iterations=10).variables.max() <= 2


def test_a_compiled_objective_may_return_mixed_types():
    front = itdea.search(numba.njit(lambda x: (int(x[0]), -x[0])), [(0, 3.5)], iterations=500)
    assert set(front.objectives[:, 0]) == {0, 1, 2, 3}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bounds": [(1, 0)]}, "low <= high"),
        ({"bounds": [0, 1]}, "shape"),
        ({"bounds": [(0, np.inf)]}, "finite"),
        ({"guide": lopsided}, "Simulated"),
        ({"guide": neural.Person(criteria="ab"), "names": "ba"}, "same order"),
        ({"names": ["cost"]}, "returns 2 values"),
        ({"ideal": [0]}, "The ideal"),
        ({"last_territory": 0}, "last_territory must be"),
        ({"first_territory": "0.1"}, "first_territory must be"),
        ({"guide": neural.Simulated(lopsided), "first_territory": 1e-4}, "coarsest"),
        ({"parameters": [[0, 0], [1]]}, "array of numbers"),
        ({"population": 1}, "population"),
        ({"objective": lambda x: None}, "must return"),
        ({"objective": "zdt1"}, "must be a function"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        itdea.search(**{"objective": lambda x: x, "bounds": PLANE} | options)


def test_parameters_keep_their_shape():
    def depots(x, places):
        return ((x - places[0]) ** 2).sum(), ((x - places[1]) ** 2).sum()

    places = np.asfortranarray([[1, 0.5], [0, 1]])
    plain, compiled = (towns(objective=f, at=places) for f in (depots, numba.njit(depots)))
    assert plain.to_dict() == compiled.to_dict()
    assert np.abs(plain.variables[[0, -1]] - places).max() < 0.3


def test_names_may_be_any_sequence():
    assert towns(names=np.array([1, 2]), iterations=10).to_polars().columns[:2] == ["1", "2"]
