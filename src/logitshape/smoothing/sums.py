"""All that the fit asks of the rows: sums, which any blocks of them can give apart."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations_with_replacement
from typing import Protocol

import numpy as np
from scipy.linalg import helmert

from logitshape._arrays import Floats, Ints
from logitshape.smoothing.bases import Component

_BLOCK_VALUES = 1 << 19
_LEAST_BLOCK = 2048  # rows; in fewer, adding up the blocks' matrices costs as much as making them
_HEAVY = 1e10  # multiplications in a pass, from which single precision is worth its rounding


class Rows(Protocol):
    """Training rows, wherever they are held."""

    @property
    def class_totals(self) -> Floats:
        """The weight of each class."""

    def total(self, sums: Callable[["Block"], Sequence[Floats]]) -> list[Floats]:
        """Make one pass: add up what `sums` gives for each block."""

    def thinned(self, steps: Floats) -> "Block":
        """Keep one row in every so many of each class."""


@dataclass(frozen=True)
class Block:
    """Rows in memory, with their classes and weights.

    `positions`, in shape (columns, rows), count cells: 2.25 is a quarter of the way from knot 2
    to knot 3. `sampled` says that the weights are sampling weights, not frequencies.
    """

    positions: Floats
    codes: Ints
    weights: Floats
    n_classes: int
    sampled: bool = False

    @property
    def class_totals(self) -> Floats:
        return np.bincount(self.codes, self.weights, self.n_classes).astype(float)

    def total(self, sums: Callable[["Block"], Sequence[Floats]]) -> list[Floats]:
        return list(sums(self))

    def thinned(self, steps: Floats) -> "Block":
        # Sorting by a mix of the values leaves the rows' own order without a say.
        key = np.sqrt(np.arange(len(self.positions)) + np.pi) @ self.positions
        order = np.argsort(key + self.codes * (key.max() + 1))
        passed = np.cumsum((self.weights / steps[self.codes])[order])
        counts = np.diff(np.floor(passed + 1 / np.e), prepend=0)
        return replace(self.at(order[counts > 0]), weights=counts[counts > 0])

    def at(self, rows: Ints | slice) -> "Block":
        """Keep some rows."""
        return replace(
            self,
            positions=self.positions[:, rows],
            codes=self.codes[rows],
            weights=self.weights[rows],
        )

    def runs(self, components: Sequence[Component]) -> Iterator[tuple["Block", Floats]]:
        """Give runs of rows with their terms, in shape (1 + terms, rows) with ones first."""
        size = 1 + sum(component.size for component in components)
        heavy = len(self.codes) * (size * (self.n_classes - 1)) ** 2 > _HEAVY
        length = max(_LEAST_BLOCK, _BLOCK_VALUES // size)
        for start in range(0, len(self.codes), length):
            run = self.at(slice(start, start + length))
            yield run, run._terms(components, size, np.float32 if heavy else np.float64)

    def _terms(self, components: Sequence[Component], size: int, dtype: type) -> Floats:
        count = len(self.codes)
        cells = self.positions.astype(np.intp)
        beyond: Floats = (self.positions - cells).astype(dtype)
        cells = cells * count + np.arange(count)

        @cache
        def spread(column: int, n_cells: int) -> Floats:
            """Share each row between the two cells next to it."""
            shares: Floats = np.zeros((n_cells + 1) * count, dtype)
            shares[cells[column]] = 1 - beyond[column]
            shares[count:][cells[column]] = beyond[column]
            return shares.reshape(-1, count)[:-1]

        terms: Floats = np.empty((size, count), dtype)
        terms[0] = 1
        for component, part in zip(components, slices(components), strict=True):
            first, *second = (
                basis.astype(dtype) @ spread(column, basis.shape[1])
                for column, basis in zip(component.columns, component.bases, strict=True)
            )
            terms[part] = (first[:, None] * second[0]).reshape(-1, count) if second else first
        return terms

    def fit_at(self, log_odds: Floats) -> tuple[float, Floats, Floats]:
        """Give the log-likelihood, and by `contrasts` each row's residuals and their covariance."""
        classes = contrasts(self.n_classes)
        scores = classes @ log_odds
        scores -= scores.max(axis=0)
        proba = np.exp(np.maximum(scores, -50))  # further out, products underflow and are slow
        total = proba.sum(axis=0)
        proba /= total
        own = np.take_along_axis(scores, self.codes[None], axis=0)[0] - np.log(total)
        expected = classes.T @ proba
        second = (classes[:, :, None] * classes[:, None]).T @ proba
        residuals = classes.T.take(self.codes, axis=1) - expected
        return float(own @ self.weights), residuals, second - expected[:, None] * expected

    def curvature(self, residuals: Floats, covariance: Floats, empirical: float) -> Floats:
        """Give the working weights, with an `empirical` share from the squared residuals."""
        if empirical:
            observed = residuals[:, None] * residuals * (self.weights if self.sampled else 1)
            covariance = covariance + empirical * (observed - covariance)
        return np.asarray(covariance * self.weights)


@cache
def contrasts(n_classes: int) -> Floats:
    """Give the classes' scores (rows) for each unit coefficient (columns).

    Any two classes lie 1 apart, so a prior on the coefficients favours no reference.
    """
    return np.asarray(-helmert(n_classes).T / np.sqrt(2))


def against_reference(n_classes: int) -> Floats:
    """Give each event's log-odds (rows) for each unit coefficient (columns)."""
    return np.asarray(contrasts(n_classes)[1:] - contrasts(n_classes)[0])


def slices(components: Sequence[Component]) -> list[slice]:
    """Give the positions of each component's terms, which follow the intercept."""
    ends = np.cumsum([1, *(component.size for component in components)]).tolist()
    return list(map(slice, ends, ends[1:]))


def derivatives(
    block: Block, components: Sequence[Component], coef: Floats, empirical: float = 0.0
) -> tuple[Floats, Floats, Floats]:
    """Give the log-likelihood, gradient and information at `coef`, of shape (terms, events)."""
    size, events = coef.shape
    value, gradient = np.zeros(1), np.zeros(coef.shape)
    information = np.zeros((size, events, size, events))
    for run, terms in block.runs(components):
        log_likelihood, residuals, covariance = run.fit_at(coef.T.astype(terms.dtype) @ terms)
        value += log_likelihood
        gradient += terms @ (residuals * run.weights).T.astype(terms.dtype)
        working = run.curvature(residuals, covariance, empirical).astype(terms.dtype)
        for e, f in combinations_with_replacement(range(events), 2):
            if e == f:
                scaled = terms * np.sqrt(np.abs(working[e, e]))
                information[:, e, :, e] += scaled @ scaled.T
            else:
                product = (terms * working[e, f]) @ terms.T
                information[:, e, :, f] += product
                information[:, f, :, e] += product
    matrix = information.reshape(coef.size, coef.size)
    # Rounding must not turn the information of a redundant term negative.
    matrix.flat[:: coef.size + 1] *= 1 + 100 * np.finfo(terms.dtype).eps
    return value, gradient.ravel(), matrix
