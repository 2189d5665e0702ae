"""Plain NumPy, SciPy and cvxpy ways to what simfw.smaa computes. Benchmarks use them as peers."""

import itertools
import math

import numpy as np
from scipy.linalg import null_space
from scipy.optimize import linprog
from scipy.spatial import Delaunay, HalfspaceIntersection


def random_problem(rng, alternatives, criteria, comparisons):
    """Values, and the rows of ``A @ w <= 0`` for true comparisons of neighbours by number."""
    values = rng.random((alternatives, criteria))
    true = values @ rng.dirichlet(np.ones(criteria))
    first = np.r_[0 : alternatives - 1 : 2, 1 : alternatives - 1 : 2][:comparisons]
    rows = (values[first + 1] - values[first]) * np.sign(true[first] - true[first + 1])[:, None]
    return values, rows


def in_plane(A, b):
    """``G @ z <= h`` for the weights ``1 / k + basis @ z``."""
    k = A.shape[1]
    rows, basis = np.vstack([A, -np.eye(k)]), null_space(np.ones((1, k)))
    return rows @ basis, np.r_[b, np.zeros(k)] - rows.mean(axis=1), basis


def chebyshev(G, h):
    ball = linprog(
        -np.eye(G.shape[1] + 1)[-1], np.c_[G, np.linalg.norm(G, axis=1)], h, bounds=(None, None)
    )
    return ball.x[:-1], ball.x[-1]


def exact_region(A, b):
    """The share of the simplex and the barycenter, from a triangulation of the vertices."""
    G, h, basis = in_plane(A, b)
    corners = HalfspaceIntersection(np.c_[G, -h], chebyshev(G, h)[0]).intersections
    corners = np.vstack([corners, corners.mean(axis=0)])
    cells = corners[Delaunay(corners, qhull_options="QJ").simplices]
    sizes = abs(np.linalg.det(cells[:, 1:] - cells[:, :1]))
    k = A.shape[1]
    return sizes.sum() / math.sqrt(k), 1 / k + basis @ (sizes @ cells.mean(axis=1) / sizes.sum())


def tallies(values):
    """Rank acceptabilities and pairwise indices by their definitions, ties included."""
    above = (values[:, None, :] > values[:, :, None]).sum(axis=2)[..., None]
    level = (values[:, None, :] == values[:, :, None]).sum(axis=2)[..., None]
    ranks = np.arange(values.shape[1])
    acceptability = (((above <= ranks) & (ranks < above + level)) / level).mean(axis=0)
    return acceptability, (np.sign(values[:, :, None] - values[:, None, :]).mean(axis=0) + 1) / 2


def effective_draws(series, lags=200):
    """Of each column, by Geyer's initial positive sequence."""
    centred = series - series.mean(axis=0)
    spectrum = np.fft.rfft(centred, 2 * len(series), axis=0)
    covariance = np.fft.irfft(abs(spectrum) ** 2, axis=0)[:lags]
    pairs = (covariance[0::2] + covariance[1::2]) / covariance[0]
    time = 2 * (pairs * np.cumprod(pairs > 0, axis=0)).sum(axis=0) - 1
    return len(series) / time


def entries(matrix, order, model):
    if model == "rank":
        return np.array([matrix[i, rank] for rank, i in enumerate(order)])
    return np.array([matrix[i, j] for i, j in itertools.combinations(order, 2)])


def score(matrix, order, method):
    """What a method maximises, as a tuple that compares in order of priority."""
    model, objective = method.split("_")
    picked = entries(matrix, order, model)
    if objective == "product":
        return -int((picked == 0).sum()), round(np.log(picked[picked > 0]).sum(), 9)
    first = round(picked.min(initial=1), 12) if objective == "maxmin" else 0
    return first, round(picked.sum(), 9)


def brute_force(matrix, method, precedes=()):
    orders = itertools.permutations(range(len(matrix)))
    allowed = (o for o in orders if all(o.index(i) < o.index(j) for i, j in precedes))
    return max(score(matrix, order, method) for order in allowed)


class CvxpyOrders:
    """The paper's six ILPs for n alternatives, compiled once with the indices as parameters."""

    def __init__(self, n):
        import cvxpy as cp

        self.gain, self.allowed = cp.Parameter((n, n)), cp.Parameter((n, n))
        x, y = cp.Variable((n, n), boolean=True), cp.Variable((n, n), boolean=True)
        i, j, k = np.array(list(itertools.combinations(range(n), 3))).T
        circle = y[i, j] + y[j, k] + y[k, i]
        self.models = {}
        for name, v, rules in (
            ("rank", x, [cp.sum(x, axis=0) == 1, cp.sum(x, axis=1) == 1]),
            ("relation", y, [y + y.T == 1 - np.eye(n), circle <= 2, circle >= 1]),
        ):
            z = cp.Variable()
            total = cp.Maximize(cp.sum(cp.multiply(self.gain, v)))
            self.models[name] = (
                v,
                cp.Problem(total, [*rules, v <= self.allowed]),
                cp.Problem(cp.Maximize(z), [*rules, z <= self.gain + 1 - v]),
            )

    def solve(self, matrix, method):
        model, objective = method.split("_")
        variable, by_sum, by_least = self.models[model]
        options = {"solver": "HIGHS", "mip_rel_gap": 0.0, "threads": 1}
        self.gain.value, self.allowed.value = matrix, np.ones_like(matrix)
        if objective == "product":
            self.gain.value = np.where(matrix > 0, np.log(matrix + (matrix == 0)), -1e4)
        if objective == "maxmin":
            by_least.solve(**options)
            self.allowed.value = 1.0 * (matrix >= matrix[variable.value > 0.5].min())
        by_sum.solve(**options)
        assert by_sum.status == "optimal"
        chosen = variable.value.round()
        return chosen.argmax(axis=0) if model == "rank" else chosen.sum(axis=0).argsort()
