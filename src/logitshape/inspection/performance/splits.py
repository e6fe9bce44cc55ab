"""The rows on which a model is refitted and tested: folds, and bootstrap resamples."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from logitshape._arrays import Floats, Ints
from logitshape.data.table import Table
from logitshape.data.training import Outcome
from logitshape.errors import ParameterError
from logitshape.inference.cases import read_clusters


class Subset(NamedTuple):
    """Positions of rows, which may repeat, with their weights in the user's own scale."""

    rows: Ints
    weights: Floats | None


@dataclass(frozen=True)
class Units:
    """The rows that count, and what is independent among them.

    That is a cluster if there are `groups`, and otherwise an observation. A row with a frequency
    of 30 is 30 observations, which fall into folds and resamples one by one.
    """

    outcome: Outcome
    whole: Subset
    clusters: Ints | None

    @classmethod
    def of(cls, table: Table, outcome: Outcome, groups: Any) -> "Units":
        """Read the groups."""
        rows = outcome.positions
        whole = Subset(rows, outcome.given_at(rows))
        clusters = None if groups is None else read_clusters(groups, table, outcome)
        return cls(outcome, whole, clusters)

    @property
    def frequencies(self) -> Ints | None:
        """Each row's number of observations, if rows are not the units."""
        weights, kind = self.whole.weights, self.outcome.weighting
        if weights is None or self.clusters is not None or kind.sampling or not kind.whole:
            return None
        return weights.astype(np.int64) if kind.peak > 1 and weights.sum() < 2**53 else None

    def folds(
        self, cv: Any, table: Table, rng: np.random.Generator, seed: int
    ) -> Iterator[tuple[Subset, Subset]]:
        """Give each fold's training and test rows."""
        from sklearn.model_selection import StratifiedKFold

        cv = 5 if cv is None else cv
        if not isinstance(cv, Integral):
            return self._split(cv, table)
        if int(cv) < 2:
            raise ParameterError(f"cv must be at least 2 folds; got {cv!r}.")
        if self.clusters is not None:
            return self._deal_clusters(self.clusters, int(cv), rng)
        if (frequencies := self.frequencies) is not None:
            return self._deal_observations(frequencies, int(cv), rng)
        return self._split(StratifiedKFold(cv, shuffle=True, random_state=seed), table)

    def resample(self, rng: np.random.Generator) -> Subset:
        """Draw as many units as there are, with replacement."""
        if (frequencies := self.frequencies) is not None:
            total = frequencies.sum()
            return self._counted(rng.multinomial(total, frequencies / total))
        positions = np.arange(len(self.whole.rows))
        units = positions if self.clusters is None else self.clusters
        count = units.max() + 1
        drawn = np.bincount(rng.integers(count, size=count), minlength=count)
        return self._at(self.whole.rows.repeat(drawn[units]))

    def _at(self, rows: Ints) -> Subset:
        rows = rows[self.outcome.labels.codes[rows] >= 0]
        return Subset(rows, self.outcome.given_at(rows))

    def _counted(self, counts: Ints) -> Subset:
        return Subset(self.whole.rows[counts > 0], counts[counts > 0].astype(float))

    def _split(self, cv: Any, table: Table) -> Iterator[tuple[Subset, Subset]]:
        from sklearn.model_selection import PredefinedSplit, check_cv

        # Ready-made splits count all rows; any other splitter is shown only those that count.
        ready = isinstance(cv, Iterable | PredefinedSplit)
        rows = np.arange(table.n_rows) if ready else self.whole.rows
        groups = None if ready else self.clusters
        X = table.native if len(rows) == table.n_rows else table.take(rows)
        for train, test in check_cv(cv).split(X, self.outcome.labels.codes[rows], groups):
            yield self._at(rows[train]), self._at(rows[test])

    def _deal_clusters(
        self, clusters: Ints, count: int, rng: np.random.Generator
    ) -> Iterator[tuple[Subset, Subset]]:
        """Deal clusters out in an order that gives each fold its share of the rarest class."""
        rows, sizes = self.whole.rows, np.bincount(clusters)
        if len(sizes) < count:
            raise ParameterError(f"cv={count} needs as many groups, but there are {len(sizes)}.")
        rare = np.bincount(
            clusters, self.outcome.labels.codes[rows] == self.outcome.totals.argmin()
        )
        order = np.lexsort((rng.random(len(sizes)), sizes, rare))
        folds = (order.argsort() % count)[clusters]
        for fold in range(count):
            yield self._at(rows[folds != fold]), self._at(rows[folds == fold])

    def _deal_observations(
        self, frequencies: Ints, count: int, rng: np.random.Generator
    ) -> Iterator[tuple[Subset, Subset]]:
        left = frequencies
        for fold in range(count):
            held_out = rng.binomial(left, 1 / (count - fold))
            left = left - held_out
            yield self._counted(frequencies - held_out), self._counted(held_out)
