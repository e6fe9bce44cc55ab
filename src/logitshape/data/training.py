"""The outcome and the weights: which rows count, and in which class."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from logitshape._arrays import Floats, Ints, Mask
from logitshape.data.classes import check_classes, refuse_stray_classes, require_two_classes
from logitshape.data.labels import Labels
from logitshape.data.table import Kind, Table, read_table, read_vector
from logitshape.data.weights import WEIGHTINGS, Weighting
from logitshape.errors import (
    DataWarning,
    InputError,
    called_from,
    check_choice,
    counted,
    warn,
)

# These hand on the classes as an array of 0, 1, ... A user who does so has mistyped a label.
_RECODERS = ("sklearn.model_selection", "sklearn.ensemble", "sklearn.calibration", "sklearn.multi")


@dataclass(frozen=True)
class Outcome:
    """Classes and weights by row. A row with no outcome or no weight has code -1.

    `given` are the weights as the user gave them. Classes that are `declared`, by a category
    dtype, are taken as meant. `recoded` ones may be scikit-learn's stand-ins for the user's.
    """

    name: str
    labels: Labels
    given: Floats | None
    n_unlabelled: int
    declared: bool = False
    setting: str = "auto"
    recoded: bool = False

    @cached_property
    def weighting(self) -> Weighting:
        """The kind and the effective size of the weights of the rows that count."""
        if self.given is None:
            return Weighting.of(self.setting, int(np.count_nonzero(self.labels.codes >= 0)))
        weighting = Weighting.of(self.setting, self.given[self.rows])
        return replace(weighting, whole=bool((self.given == self.given.round()).all()))

    @cached_property
    def weights(self) -> Floats | None:
        """How many rows each row counts as; None for one each."""
        return None if self.given is None else self.weighting.counts(self.given)

    @property
    def classes(self) -> tuple[Hashable, ...]:
        """The observed classes, in sorted or category order."""
        return self.labels.levels

    @cached_property
    def class_rows(self) -> list[Ints]:
        """The positions of each class's rows."""
        return [np.flatnonzero(self.labels.codes == code) for code in range(len(self.classes))]

    @cached_property
    def class_weights(self) -> list[Floats | None]:
        """The weights of each class's rows."""
        return [None if self.weights is None else self.weights[rows] for rows in self.class_rows]

    @cached_property
    def totals(self) -> Floats:
        """Each class's number of rows, weights counted."""
        pairs = zip(self.class_rows, self.class_weights, strict=True)
        return np.array([len(rows) if w is None else w.sum() for rows, w in pairs], dtype=float)

    @property
    def sizes(self) -> list[float]:
        """Each class's number of observations, of which a sampling weight makes no more."""
        return list(map(len, self.class_rows)) if self.weighting.sampling else self.totals.tolist()

    @cached_property
    def rows(self) -> Ints | slice:
        """The rows that count; a slice where all do, so that indexing copies nothing."""
        used = self.labels.codes >= 0
        return slice(None) if used.all() else np.flatnonzero(used)

    @property
    def positions(self) -> Ints:
        """The rows that count, always as an array."""
        return np.flatnonzero(self.labels.codes >= 0)

    def given_at(self, rows: Ints | Mask) -> Floats | None:
        """Give some rows' weights as the user gave them, if there are any."""
        return None if self.given is None else self.given[rows]

    def row_weights(self) -> Floats:
        """The weights of the rows that count, ones if none were given."""
        weights = np.ones(len(self.labels.codes)) if self.weights is None else self.weights
        return weights[self.rows]

    def reference(self, wanted: Hashable) -> Hashable:
        """Give the setting ``reference``, or None where it names a label from before a recoding."""
        return None if self.recoded and wanted not in self.classes else wanted

    def repeated(self, counts: Floats) -> "Outcome":
        """Count each row so many times, as in a resample."""
        return replace(self, given=counts, setting="frequency").restrict(np.flatnonzero(counts))

    def restrict(self, rows: Ints) -> "Outcome":
        """Leave out all other rows."""
        codes = np.full(len(self.labels.codes), -1)
        codes[rows] = self.labels.codes[rows]
        return replace(self, labels=Labels(codes, self.classes).at(slice(None)))


def read_training(
    X: Any, y: Any, sample_weight: Any = None, weighting: str = "auto"
) -> tuple[Table, Outcome]:
    """Read a whole training set, which must hold at least two classes."""
    table = read_table(X)
    outcome = read_outcome(y, sample_weight, weighting, beside=table)
    require_two_classes(outcome.classes)
    if len(outcome.classes) > 2 and not outcome.declared:
        refuse_stray_classes(outcome.classes, outcome.sizes)
    warn_unlabelled(outcome.n_unlabelled)
    return table, outcome


def read_outcome(
    y: Any, sample_weight: Any = None, weighting: str = "auto", *, beside: Table
) -> Outcome:
    """Read the outcome and the weights of the rows in `beside`."""
    check_choice("weighting", weighting, WEIGHTINGS)
    if y is None:
        raise InputError("This requires y to be passed, but the target y is None.")
    if not beside.names:
        raise InputError("X has no columns.")
    column = read_beside(y, "y", beside)
    if (kind := column.kind(0)) is Kind.OTHER:
        raise InputError("Unknown label type: y must hold numbers, text, booleans or categories.")
    labels = column.labels(0)
    check_classes(labels.levels, kind)
    n_unlabelled = int(np.count_nonzero(labels.codes < 0))
    if n_unlabelled and kind is Kind.NUMBER:
        # One gap turns a column of integers into floats; its classes are still those integers.
        levels: tuple[Any, ...] = labels.levels
        labels = Labels(labels.codes, tuple(map(int, levels)))
    weights = None if sample_weight is None else _checked_weights(sample_weight, beside, labels)
    numbered = labels.levels == tuple(range(len(labels.levels)))
    recoded = numbered and isinstance(y, np.ndarray) and called_from(_RECODERS)
    declared = kind is Kind.CATEGORY
    outcome = Outcome(column.names[0], labels, weights, n_unlabelled, declared, weighting, recoded)
    if weights is None or weights.all():
        return outcome
    return outcome.restrict(np.flatnonzero(weights))


def read_beside(values: Any, name: str, table: Table) -> Table:
    column = read_vector(values, name)
    if column.n_rows != table.n_rows:
        raise InputError(
            f"Found inconsistent numbers of samples: {name} has {column.n_rows} rows "
            f"where {table.n_rows} are expected."
        )
    labelled = isinstance(values, pd.Series | pd.DataFrame)
    if labelled and isinstance(table.native, pd.DataFrame) and _shuffled(table.native, values):
        raise InputError(
            f"X and {name} have some or all of the same index labels in another order. Pass "
            f"{name}.loc[X.index] to match rows by label, or {name}.to_numpy() to match "
            "them by position."
        )
    return column


def _shuffled(first: Any, second: Any) -> bool:
    ours, theirs = first.index, second.index
    if ours.equals(theirs) or ours.nlevels != theirs.nlevels:
        return False
    return bool(ours.isin(theirs).any())


def _checked_weights(sample_weight: Any, table: Table, labels: Labels) -> Floats:
    weights = read_beside(sample_weight, "sample_weight", table).numbers(0)
    # An empty row has no weight either, and is left out anyway.
    weights = np.where(np.isnan(weights) & (labels.codes < 0), 0.0, weights)
    if not (valid := weights >= 0).all():
        row = int(valid.argmin())
        raise InputError(
            f"sample_weight holds {weights[row]} at row position {row}. "
            "Give every row zero or a positive number."
        )
    return weights


def warn_unlabelled(count: int) -> None:
    """Count the rows that had no outcome, if any."""
    if count:
        warn(f"Left out {counted(count, 'row')} with no outcome.", DataWarning)


def read_optional_outcome(table: Table, y: Any, sample_weight: Any, weighting: str) -> Outcome:
    """Read the weights, and the outcome if there is one."""
    if not table.n_rows:
        raise InputError("X has no rows.")
    y = np.zeros(table.n_rows) if y is None else y
    outcome = read_outcome(y, sample_weight, weighting, beside=table)
    if outcome.given is not None and not outcome.given.any():
        raise InputError("sample_weight is zero for every row; give some row a positive weight.")
    return outcome


def read_weights(table: Table, sample_weight: Any, weighting: str = "auto") -> Floats | None:
    """Read weights for rows that come with no outcome."""
    return read_optional_outcome(table, None, sample_weight, weighting).weights
