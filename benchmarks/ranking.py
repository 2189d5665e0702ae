"""One replication of the ranking study, against hopsy, NumPy and cvxpy on HiGHS."""

import cProfile
import functools
import pstats
import time
from collections.abc import Iterator

import cvxpy as cp
import numpy as np

from benchmarks.harness import Comparison, seconds
from benchmarks.sampler import DRAWS, SIZES, Hopsy, best_hopsy, numpy_indices
from simfw import smaa
from simfw.studies.ranking import study
from tests.smaa import references as ref


class Peer:
    """Every cvxpy model is compiled once, outside the timing, and takes its data as parameters."""

    def __init__(self, size: tuple[int, int, int]) -> None:
        self.size, self.orders = size, ref.CvxpyOrders(size[0])
        best, _ = best_hopsy(size)
        self.hopsy = Hopsy(best.proposal, best.thinning)
        rows, d = size[1] + size[2], size[1] - 1
        self.G, self.h, self.ball = (
            cp.Parameter((rows, d + 1)),
            cp.Parameter(rows),
            cp.Variable(d + 1),
        )
        self.centre = cp.Problem(cp.Maximize(self.ball[d]), [self.G @ self.ball <= self.h])

    def eight_orders(self, values: np.ndarray, A: np.ndarray, rng: np.random.Generator) -> list:
        G, h, basis = ref.in_plane(A, np.zeros(len(A)))
        padding = self.h.size - len(h)
        self.G.value = np.pad(np.c_[G, np.linalg.norm(G, axis=1)], ((0, padding), (0, 0)))
        self.h.value = np.pad(h, (0, padding))
        self.centre.solve(solver="HIGHS", threads=1)
        weights = self.hopsy.sampler(A)(DRAWS) if len(A) else rng.dirichlet([1] * len(basis), DRAWS)
        matrices = dict(zip(("rank", "relation"), numpy_indices(values @ weights.T), strict=True))
        points = (1 / len(basis) + basis @ self.ball.value[:-1], weights.mean(axis=0))
        return [np.argsort(-values @ w) for w in points] + [
            self.orders.solve(matrices[method.split("_")[0]], method)
            for method in smaa.INDEX_METHODS
        ]

    def replicate(self, seed: int) -> np.ndarray:
        rng, (n, k, steps) = np.random.default_rng(seed), self.size
        values, true_value = study.random_problem(rng, n, k)
        self.eight_orders(values, np.empty((0, k)), rng)
        orders = []
        for scheme in study.SCHEMES:
            better, worse = study.comparisons(true_value, scheme).T
            rows = values[worse] - values[better]
            orders += [self.eight_orders(values, rows[: known + 1], rng) for known in range(steps)]
        return smaa.kendall_tau(np.array(orders), true_value).ravel()


def _ours(size: tuple[int, int, int], seeds: range) -> list[np.ndarray]:
    n, k, steps = size
    return [study.replicate(np.random.default_rng(s), n, k, DRAWS, steps)["tau"] for s in seeds]


def _share_in_kernels() -> Comparison:
    """The profiler times the compiled calls. The whole is timed without it, as it slows Python."""

    def every_cell() -> None:
        for cell in study.study.cells:
            _ours((cell["alternatives"], cell["criteria"], 1000), range(10))

    whole, profile = seconds(every_cell), cProfile.Profile()
    profile.runcall(every_cell)
    inside = sum(
        own
        for (file, _, name), (_, _, own, *_) in pstats.Stats(profile).stats.items()
        if "simfw_kernels" in file or "highspy" in name
    )
    work = "120 replications of the ranking study"
    return Comparison(work, "the time inside kernels and HiGHS", whole, inside, 0.5)


def comparisons() -> Iterator[Comparison]:
    yield _share_in_kernels()
    for size, seeds in zip(SIZES, (range(8), range(3), range(1)), strict=True):
        peer, rng = Peer(size), np.random.default_rng(0)
        peer.eight_orders(*ref.random_problem(rng, *size), rng)
        start = time.perf_counter()
        theirs = [peer.replicate(seed) for seed in seeds]
        peer_seconds = time.perf_counter() - start
        assert np.abs(np.subtract(theirs, _ours(size, seeds))).mean() < 0.02
        yield Comparison(
            "One replication of the ranking study, {} × {}".format(*size),
            "hopsy + NumPy + cvxpy on HiGHS",
            seconds(functools.partial(_ours, size, seeds)) / len(seeds),
            peer_seconds / len(seeds),
            100,
        )
