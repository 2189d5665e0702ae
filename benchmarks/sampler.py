"""Weight sampling and both index matrices, against hopsy and NumPy."""

import functools
import itertools
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from benchmarks.harness import Comparison, seconds
from simfw import smaa
from tests.smaa import references as ref

with warnings.catch_warnings(action="ignore"):
    import hopsy

SIZES = ((6, 3, 5), (15, 7, 14), (50, 12, 14))
DRAWS = 10_000


@dataclass(frozen=True)
class Hopsy:
    """hopsy on the rounded region ``A @ w <= 0``, with one choice of its settings."""

    proposal: type
    thinning: int
    simplify: bool = False

    def sampler(self, A: np.ndarray):
        G, h, basis = ref.in_plane(A, np.zeros(len(A)))
        problem = hopsy.round(hopsy.Problem(G, h), simplify=self.simplify)
        # The origin is the centre of the rounded region, so no further LP is needed.
        chain = hopsy.MarkovChain(problem, self.proposal, starting_point=np.zeros(G.shape[1]))
        rng = hopsy.RandomNumberGenerator(1)
        return lambda n: hopsy.sample(chain, rng, n, self.thinning)[1][0] @ basis.T + 1 / len(basis)


def effective_share(weights: np.ndarray) -> float:
    """Of the worst weight or upper-tail indicator. Antithetic draws count as no more than 1."""
    series = np.hstack([weights, weights > np.quantile(weights, 0.9, axis=0)])
    return min(ref.effective_draws(series).min() / len(weights), 1.0)


def problem(size: tuple[int, int, int]) -> tuple[np.ndarray, np.ndarray]:
    return ref.random_problem(np.random.default_rng(2027), *size)


@functools.cache
def best_hopsy(size: tuple[int, int, int]) -> tuple[Hopsy, float]:
    """The proposal and thinning with the most effective draws a second, and its effective share."""
    A, d = problem(size)[1], size[1] - 1
    coordinates = [
        Hopsy(hopsy.UniformCoordinateHitAndRunProposal, d * n, True) for n in (1, 2, 3, 4, 6, 8, 12)
    ]
    others = itertools.product(
        (hopsy.UniformHitAndRunProposal, hopsy.BilliardWalkProposal), (1, d, 4 * d)
    )
    rates = {}
    for peer in [*coordinates, *(Hopsy(*settings, True) for settings in others)]:
        sample = peer.sampler(A)
        share = effective_share(sample(40_000))
        rates[peer, share] = share / seconds(functools.partial(sample, 3000), budget=0.05)
    return max(rates, key=rates.get)


def numpy_indices(sampled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Both matrices of values ``(alternatives, draws)``, by comparisons that serve for both."""
    n, draws = sampled.shape
    above, wins = np.zeros(sampled.shape, np.int16), np.zeros((n, n))
    for i in range(n):
        beats = sampled[i] > sampled
        wins[i] = [np.count_nonzero(row) for row in beats]
        above += beats
    ranks = np.array([np.bincount(row, minlength=n) for row in above])
    return ranks / draws, wins / draws + np.eye(n) / 2


def _at_size(size: tuple[int, int, int]) -> Iterator[Comparison]:
    (values, A), label = problem(size), "{} × {}".format(*size)
    b = np.zeros(len(A))
    region, (peer, share) = smaa.WeightRegion(A, b), best_hopsy(size)
    name = f"hopsy ({peer.proposal.__name__.removesuffix('Proposal')}, thinning {peer.thinning})"
    ours, sample = effective_share(region.sample(400_000)), peer.sampler(A)
    for draws in (DRAWS, 100 * DRAWS):
        yield Comparison(
            f"{draws:,} effective draws, {label}",
            name,
            seconds(functools.partial(region.sample, draws)) / ours,
            seconds(functools.partial(sample, DRAWS)) / share * draws / DRAWS,
            20,
        )

    def our_indices() -> smaa.Indices:
        return smaa.additive_indices(values, smaa.WeightRegion(A, b), DRAWS)

    def peer_indices(simplify: bool = False) -> tuple[np.ndarray, np.ndarray]:
        sample = Hopsy(peer.proposal, peer.thinning, simplify).sampler(A)
        return numpy_indices(values @ sample(round(DRAWS * ours / share)).T)

    found = our_indices()
    for mine, theirs in zip(
        (found.rank_acceptability, found.pairwise_winning), peer_indices(), strict=True
    ):
        assert abs(mine - theirs).max() < 0.05
    fastest = min(seconds(functools.partial(peer_indices, simplify)) for simplify in (False, True))
    work = f"Both index matrices with set-up, {label}"
    yield Comparison(work, "hopsy + NumPy", seconds(our_indices), fastest, 30)


def comparisons() -> Iterator[Comparison]:
    for size in SIZES:
        yield from _at_size(size)
