"""The outcome and the weights: which rows count, and in which class."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from logitshape._arrays import Floats, Ints
from logitshape.data.labels import Labels, spelling_variants
from logitshape.data.table import Kind, Table, read_table, read_vector
from logitshape.errors import DataWarning, InputError, ParameterError, counted, listing, warn

MAX_CLASSES = 30


@dataclass(frozen=True)
class Outcome:
    """Classes and weights by row. A row with no outcome or no weight has code -1."""

    name: str
    labels: Labels
    weights: Floats | None
    n_unlabelled: int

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

    @cached_property
    def rows(self) -> Ints | slice:
        """The rows that count; a slice where all do, so that indexing copies nothing."""
        used = self.labels.codes >= 0
        return slice(None) if used.all() else np.flatnonzero(used)

    def row_weights(self) -> Floats:
        """The weights of the rows that count, ones if none were given."""
        weights = np.ones(len(self.labels.codes)) if self.weights is None else self.weights
        return weights[self.rows]

    def restrict(self, rows: Ints) -> "Outcome":
        """Leave out all other rows."""
        codes = np.full(len(self.labels.codes), -1)
        codes[rows] = self.labels.codes[rows]
        labels = Labels(codes, self.classes).at(slice(None))
        return Outcome(self.name, labels, self.weights, self.n_unlabelled)


def read_training(X: Any, y: Any, sample_weight: Any = None) -> tuple[Table, Outcome]:
    """Read a whole training set, which must hold at least two classes."""
    table = read_table(X)
    outcome = read_outcome(y, sample_weight, beside=table)
    require_two_classes(outcome.classes)
    warn_unlabelled(outcome.n_unlabelled)
    return table, outcome


def read_outcome(y: Any, sample_weight: Any = None, *, beside: Table) -> Outcome:
    """Read the outcome and the weights of the rows in `beside`."""
    if y is None:
        raise InputError("This requires y to be passed, but the target y is None.")
    if not beside.names:
        raise InputError("X has no columns.")
    column = _read_beside(y, "y", beside)
    if column.kind(0) is Kind.OTHER:
        raise InputError("Unknown label type: y must hold numbers, text, booleans or categories.")
    labels = column.labels(0)
    check_classes(labels.levels, numeric=column.kind(0) is Kind.NUMBER)
    if all(isinstance(level, float) for level in labels.levels):
        # One gap turns a column of integers into floats; its classes are still those integers.
        whole = column.kind(0) is Kind.NUMBER and labels.codes.min(initial=0) < 0
        labels = Labels(labels.codes, tuple(map(_as_int, labels.levels))) if whole else labels
    outcome = Outcome(column.names[0], labels, None, int(np.count_nonzero(labels.codes < 0)))
    if sample_weight is None:
        return outcome
    weights = _read_weights(sample_weight, beside, labels)
    outcome = Outcome(outcome.name, labels, weights, outcome.n_unlabelled)
    return outcome if weights.all() else outcome.restrict(np.flatnonzero(weights))


def _as_int(level: Any) -> int:
    return int(level)


def _read_beside(values: Any, name: str, table: Table) -> Table:
    column = read_vector(values, name)
    if column.n_rows != table.n_rows:
        raise InputError(
            f"Found inconsistent numbers of samples: {name} has {column.n_rows} rows "
            f"where {table.n_rows} are expected."
        )
    if isinstance(table.native, pd.DataFrame) and isinstance(column.native, pd.DataFrame):
        ours, theirs = table.native.index, column.native.index
        if not ours.equals(theirs) and ours.nlevels == theirs.nlevels and ours.isin(theirs).all():
            raise InputError(
                f"X and {name} have the same index labels in another order. Pass "
                f"{name}.loc[X.index] to match rows by label, or {name}.to_numpy() to match "
                "them by position."
            )
    return column


def _read_weights(sample_weight: Any, table: Table, labels: Labels) -> Floats:
    weights = _read_beside(sample_weight, "sample_weight", table).numbers(0)
    # An empty row has no weight either, and is left out anyway.
    weights = np.where(np.isnan(weights) & (labels.codes < 0), 0.0, weights)
    if not (valid := weights >= 0).all():
        row = int(valid.argmin())
        raise InputError(
            f"sample_weight holds {weights[row]} at row position {row}. Weights are frequencies: "
            "give every row zero or a positive number."
        )
    return weights


def check_classes(classes: Sequence[Any], *, numeric: bool = False) -> None:
    """Refuse labels that are measurements, too many, or one class spelled in two ways."""
    if numeric and (fraction := next((c for c in classes if c % 1 != 0), None)) is not None:
        raise InputError(
            f"Unknown label type: y looks continuous (it holds {fraction}). Cut it into classes, "
            "or use the category dtype if these numbers are labels."
        )
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"y has {len(classes)} classes, and the limit is {MAX_CLASSES}. If it is continuous, "
            "cut it into classes; otherwise merge the rare ones."
        )
    if variants := spelling_variants(classes):
        raise InputError(
            f"y has labels that differ only in case, spaces or type: {listing(variants, 30)}. "
            "Spell each class in one way, for example with y.str.strip().str.lower()."
        )


def require_two_classes(classes: Sequence[Hashable]) -> None:
    """Refuse an outcome that does not vary."""
    if len(classes) < 2:
        found = f"only one class, {classes[0]!r}," if classes else "no class"
        raise InputError(
            f"y has {found} in the rows that have an outcome and a weight above zero. "
            "At least two classes are needed."
        )


def warn_unlabelled(count: int) -> None:
    """Count the rows that had no outcome, if any."""
    if count:
        warn(f"Left out {counted(count, 'row')} with no outcome.", DataWarning)


def class_position(classes: Sequence[Hashable], label: Hashable, role: str) -> int:
    """Find the class that a setting names."""
    if label not in classes:
        raise ParameterError(f"{role}={label!r} is not a class of y: {listing(classes, 30)}.")
    return classes.index(label)
