"""Vetschera's nested regressions of tau, with errors that are robust to clustering by replication.

Within one cell and method, each model is a line in the volume. A replication therefore enters the
fit and the sandwich only through five sums for each method, and one pass over the rows is enough.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simfw.results.chunks import Chunk
from simfw.studies.ranking.published import (
    ADJUSTED_R2,
    COEFFICIENTS,
    FACTORS,
    LEVELS,
    METHODS,
    MODELS,
)

_SUMS = 5
"""Of 1, volume, volume², tau and volume × tau."""


@dataclass(frozen=True)
class Regression:
    """One model's least-squares fit. A term that the rows can't identify is left out."""

    coefficients: dict[str, float]
    standard_errors: dict[str, float]
    adjusted_r2: float
    published: dict[str, float]
    """The paper's coefficients, for the terms that mean the same in this run."""
    published_adjusted_r2: float


class _Term(NamedTuple):
    """A regressor: in each cell and method, it is ``constant + slope × volume``."""

    name: str
    model: int
    """The first model that has it."""
    constant: NDArray
    slope: NDArray
    comparable: bool = True


class Regressions:
    """The tally of each cell's sums, and of their products within replications."""

    def __init__(self) -> None:
        self.cells: dict[tuple[int, ...], NDArray] = {}
        """The Gram matrix of the replications' vectors (1, five sums for each method)."""
        self._tau_squares = 0.0

    def add(self, chunk: Chunk) -> None:
        tau, volume = chunk.numbers("tau"), chunk.numbers("volume")
        numbered = {name: number for number, name in enumerate(METHODS)}
        method = chunk.rows["method"].replace_strict(numbered).to_numpy().astype(np.intp)
        known = np.isfinite(tau) & np.isfinite(volume)
        slot, tau, volume = (chunk.unit * len(METHODS) + method)[known], tau[known], volume[known]
        units = chunk.stratum.size
        summands = (None, volume, volume * volume, tau, volume * tau)
        sums = np.stack([np.bincount(slot, x, units * len(METHODS)) for x in summands], axis=1)
        sums = sums.reshape(units, len(METHODS) * _SUMS)
        vectors: NDArray = np.column_stack([sums.any(axis=1), sums])
        self._tau_squares += float(np.square(tau).sum())
        bounds = np.searchsorted(chunk.stratum, np.arange(chunk.cells.height + 1))
        for row, cell in enumerate(chunk.cells.select(FACTORS).rows()):
            block = vectors[bounds[row] : bounds[row + 1]]
            self.cells[cell] = self.cells.get(cell, 0) + np.einsum("ri,rj->ij", block, block)

    def fit(self) -> dict[str, Regression]:
        """The models M0 to M3."""
        cells = sorted(self.cells)
        grams = np.array([self.cells[cell] for cell in cells])
        terms = _terms(np.array(cells))
        return {
            name: _fit(name, [t for t in terms if t.model <= model], grams, self._tau_squares)
            for model, name in enumerate(MODELS)
        }


def _terms(cells: NDArray) -> list[_Term]:
    """M3's regressors. Each factor's lowest level, and the first method, are the references."""
    one = np.ones((len(cells), len(METHODS)))
    zero = 0 * one
    same = {name: cells[:, i].min() == LEVELS[name][0] for i, name in enumerate(FACTORS)}
    terms = [_Term("intercept", 0, one, zero, all(same.values()))]
    for name, levels in zip(FACTORS, cells.T, strict=True):
        for level in np.unique(levels)[1:]:
            dummy = one * (levels == level)[:, None]
            terms.append(_Term(f"{name}={level}", 0, dummy, zero, same[name]))
    terms.append(_Term("volume", 1, zero, one))
    dummies = dict(zip(METHODS[1:], one * np.eye(len(METHODS))[1:, None], strict=True))
    terms += [_Term(method, 2, dummy, zero) for method, dummy in dummies.items()]
    return terms + [_Term(f"volume:{method}", 3, zero, dummy) for method, dummy in dummies.items()]


def _identified(xx: NDArray) -> list[int]:
    """The regressors that are not combinations of earlier ones."""
    rest, kept = xx.copy(), []
    for i in range(len(xx)):
        if rest[i, i] > 1e-9 * xx[i, i]:
            kept.append(i)
            rest -= np.outer(rest[i], rest[i]) / rest[i, i]
    return kept


@np.errstate(invalid="ignore", divide="ignore")
def _fit(model: str, terms: list[_Term], grams: NDArray, tau_squares: float) -> Regression:
    """Least squares, with the sandwich scaled by G / (G − 1) × (N − 1) / (N − K)."""
    n, v, vv, y, vy = np.moveaxis(grams[:, 0, 1:].reshape(len(grams), len(METHODS), _SUMS), 2, 0)
    a, b = np.array([t.constant for t in terms]), np.array([t.slope for t in terms])
    pairs = ((a, a, n), (a, b, v), (b, a, v), (b, b, vv))
    xx = np.sum([np.einsum("icm,jcm,cm->ij", *pair) for pair in pairs], axis=0)
    kept = _identified(xx)
    terms, a, b = [terms[i] for i in kept], a[kept], b[kept]
    bread = np.linalg.inv(xx[np.ix_(kept, kept)])
    xy = (a * y + b * vy).sum(axis=(1, 2))
    beta = bread @ xy

    # A replication's score is linear in its sums, with these weights.
    level, slope = np.tensordot(beta, a, 1), np.tensordot(beta, b, 1)
    weights = np.stack([-a * level, -a * slope - b * level, -b * slope, a, b], axis=-1)
    weights = weights.reshape(len(terms), len(grams), len(METHODS) * _SUMS).swapaxes(0, 1)
    meat = (weights @ grams[:, 1:, 1:] @ weights.swapaxes(1, 2)).sum(axis=0)
    clusters, rows = grams[:, 0, 0].sum(), n.sum()
    freedom = (rows - 1) / (rows - len(terms))
    variances = np.diag(bread @ meat @ bread) * clusters / (clusters - 1) * freedom
    # The dummies fit a cell's only replication, whose residuals then show none of its noise.
    errors = np.sqrt(np.maximum(variances, 0)) if clusters > len(grams) else beta * np.nan

    unexplained = (tau_squares - beta @ xy) / (tau_squares - y.sum() ** 2 / rows)
    names = [term.name for term in terms]
    paper = COEFFICIENTS[model]
    return Regression(
        coefficients=dict(zip(names, beta.tolist(), strict=True)),
        standard_errors=dict(zip(names, errors.tolist(), strict=True)),
        adjusted_r2=float(1 - unexplained * freedom),
        published={t.name: paper[t.name] for t in terms if t.comparable and t.name in paper},
        published_adjusted_r2=ADJUSTED_R2[model],
    )
