"""All that the fit asks of the rows: sums, which any parts of them can give apart."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from itertools import combinations_with_replacement
from typing import Protocol

import numpy as np
from scipy.linalg import helmert

from logitshape._arrays import Floats, Ints
from logitshape.data.parts import Parts
from logitshape.smoothing.bases import Component

_RUN_VALUES = 1 << 18
_LEAST_RUN = 2000  # rows; in fewer, adding up the runs' matrices costs as much as making them
_HEAVY = 1e10  # multiplications in a pass, from which single precision is worth its rounding


class TrainingRows(Protocol):
    """Training rows, wherever they are held."""

    @property
    def class_totals(self) -> Floats:
        """The weight of each class."""

    def total(self, sums: Callable[["HeldRows"], Sequence[Floats]]) -> list[Floats]:
        """Make one pass: add up what `sums` gives for each part."""

    def thinned(self, steps: Floats) -> "HeldRows":
        """Keep one row in every so many of each class."""


@dataclass(frozen=True)
class HeldRows:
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

    def total(self, sums: Callable[["HeldRows"], Sequence[Floats]]) -> list[Floats]:
        return list(sums(self))

    def thinned(self, steps: Floats) -> "HeldRows":
        # Sorting by a mix of the values leaves the rows' own order without a say.
        key = np.sqrt(np.arange(len(self.positions)) + np.pi) @ self.positions
        order = np.argsort(key + self.codes * (key.max() + 1))
        passed = np.cumsum((self.weights / steps[self.codes])[order])
        counts = np.diff(np.floor(passed + 1 / np.e), prepend=0)
        return replace(self.at(order[counts > 0]), weights=counts[counts > 0])

    def at(self, rows: Ints | slice) -> "HeldRows":
        """Keep some rows."""
        return replace(
            self,
            positions=self.positions[:, rows],
            codes=self.codes[rows],
            weights=self.weights[rows],
        )

    def runs(self, width: int) -> Iterator["HeldRows"]:
        """Cut the rows into runs whose work arrays, of `width` values a row, stay in the cache."""
        length = max(_LEAST_RUN, _RUN_VALUES // width)
        return (
            self.at(slice(start, start + length)) for start in range(0, len(self.codes), length)
        )

    @cached_property
    def _cells(self) -> tuple[Ints, Floats]:
        """Each row's cell, and how far it lies toward the next."""
        cells = self.positions.astype(np.intp)
        return cells, self.positions - cells

    def curves(self, column: int, table: Floats, starts: Ints | int = 0) -> Floats:
        """Read each row of a table at a column's positions, counted on from `starts`."""
        cells, beyond = (part[column] for part in self._cells)
        places = starts + cells
        values = np.diff(table, append=0).take(places, axis=1, mode="clip")
        values *= beyond
        values += table.take(places, axis=1, mode="clip")
        return np.asarray(values)

    def terms(self, components: Sequence[Component], dtype: type = float) -> Floats:
        """Give the terms, in shape (1 + terms, rows) with ones first."""
        count = len(self.codes)
        terms: Floats = np.empty((1 + sum(each.size for each in components), count), dtype)
        terms[0] = 1
        for component, part in zip(components, slices(components), strict=True):
            columns, bases = component.columns, component.bases
            if len(columns) == 1:
                spread = self._spread(columns[0], bases[0].shape[1], dtype)
                np.matmul(bases[0].astype(dtype), spread, out=terms[part])
            else:
                first, second = map(self.curves, columns, bases)
                products = terms[part].reshape(len(first), -1, count)
                np.multiply(first.astype(dtype)[:, None], second.astype(dtype), out=products)
        return terms

    def _spread(self, column: int, n_cells: int, dtype: type) -> Floats:
        """Share each row between the two cells next to it. Many curves are read faster this way."""
        (cells, beyond), count = (part[column] for part in self._cells), len(self.codes)
        shares: Floats = np.zeros((n_cells + 1) * count, dtype)
        places = cells * count + np.arange(count)
        shares[places], shares[count:][places] = 1 - beyond, beyond
        return shares.reshape(-1, count)[:-1]

    def effects(self, components: Sequence[Component], coef: Floats) -> Iterator[Floats]:
        """Give each component's log-odds (events, rows), read off its table with no terms."""
        for component, part in zip(components, slices(components), strict=True):
            columns, table = component.columns, component.table(coef[part])
            if len(columns) == 1:
                yield self.curves(columns[0], table)
            else:
                cells, beyond = (each[columns[0]] for each in self._cells)
                lines, width = table.reshape(len(table), -1), table.shape[-1]
                low, high = (self.curves(columns[1], lines, (cells + k) * width) for k in (0, 1))
                yield low + (high - low) * beyond

    def log_odds(self, components: Sequence[Component], coef: Floats) -> Floats:
        """Give the rows' log-odds by `class_contrasts`, in shape (events, rows)."""
        return np.asarray(sum(self.effects(components, coef), coef[:1].T))

    def fit_at(self, log_odds: Floats) -> tuple[float, Floats, Floats]:
        """Give the log-likelihood, and each row's residuals and their covariance, by contrast."""
        classes = class_contrasts(self.n_classes)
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
def class_contrasts(n_classes: int) -> Floats:
    """Give the classes' scores (rows) for each unit coefficient (columns).

    Any two classes lie 1 apart, so a prior on the coefficients favours no reference.
    """
    return np.asarray(-helmert(n_classes).T / np.sqrt(2))


def against_reference(n_classes: int) -> Floats:
    """Give each event's log-odds (rows) for each unit coefficient (columns)."""
    return np.asarray(class_contrasts(n_classes)[1:] - class_contrasts(n_classes)[0])


def slices(components: Sequence[Component]) -> list[slice]:
    """Give the positions of each component's terms, which follow the intercept."""
    ends = np.cumsum([1, *(component.size for component in components)]).tolist()
    return list(map(slice, ends, ends[1:]))


def derivatives(
    held: HeldRows, components: Sequence[Component], coef: Floats, empirical: float = 0.0
) -> tuple[Floats, Floats, Floats]:
    """Give the log-likelihood, gradient and information at `coef`, of shape (terms, events)."""
    size, events = coef.shape
    value, gradient = np.zeros(1), np.zeros(coef.shape)
    information = np.zeros((size, events, size, events))
    dtype: type = np.float32 if len(held.codes) * coef.size**2 > _HEAVY else np.float64
    for run in held.runs(size):
        terms = run.terms(components, dtype)
        log_likelihood, residuals, covariance = run.fit_at(coef.T.astype(dtype) @ terms)
        value += log_likelihood
        gradient += terms @ (residuals * run.weights).T.astype(dtype)
        working: Floats = run.curvature(residuals, covariance, empirical).astype(dtype)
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
    matrix.flat[:: coef.size + 1] *= 1 + 100 * np.finfo(dtype).eps
    return value, gradient.ravel(), matrix


@dataclass(frozen=True)
class PartedRows:
    """The `TrainingRows` of all `parts` together."""

    parts: Parts[HeldRows]
    class_totals: Floats

    def total(self, sums: Callable[[HeldRows], Sequence[Floats]]) -> list[Floats]:
        """Make one pass: add up what `sums` gives for each part."""
        return list(self.parts.total(partial(_unless_empty, sums)))

    def thinned(self, steps: Floats) -> HeldRows:
        """Keep one row in every so many of each class."""
        return self.parts.reduce(partial(_thinned, steps), _joined)


def _unless_empty(sums: Callable[[HeldRows], Sequence[Floats]], held: HeldRows) -> Sequence[Floats]:
    return sums(held) if len(held.codes) else ()


def _thinned(steps: Floats, held: HeldRows) -> HeldRows:
    return held.thinned(steps) if len(held.codes) else held


def _joined(parts: Sequence[HeldRows]) -> HeldRows:
    rows = zip(*((held.positions, held.codes, held.weights) for held in parts), strict=True)
    positions, codes, weights = (np.hstack(pieces) for pieces in rows)
    return replace(parts[0], positions=positions, codes=codes, weights=weights)
