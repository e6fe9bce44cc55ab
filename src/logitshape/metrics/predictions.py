"""Observed classes beside predicted probabilities: what every table of fit starts from."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from logitshape._arrays import Floats, Ints, Mask
from logitshape.data.classes import (
    class_position,
    reference_first,
    sorted_classes,
)
from logitshape.data.table import Table, read_table, read_vector
from logitshape.data.training import Outcome, read_outcome, warn_unlabelled
from logitshape.errors import DataWarning, InputError, ParameterError, counted, listing, warn


@dataclass(frozen=True)
class Predictions:
    """`classes` start with the reference; `codes` and the rows of `proba` follow them.

    `weights` count rows. If they come of `sampling` weights, they add up to the effective size.
    """

    classes: tuple[Hashable, ...]
    codes: Ints
    proba: Floats
    weights: Floats | None
    sampling: bool = False
    outcome: str = "y"

    @property
    def event_name(self) -> str:
        """The second class in words, with the outcome's name if it has one or needs one."""
        event = self.classes[1]
        return (
            event if isinstance(event, str) and self.outcome == "y" else f"{self.outcome} = {event}"
        )

    @cached_property
    def counts(self) -> Floats:
        """The weights, ones if there are none."""
        return np.ones(len(self.codes)) if self.weights is None else self.weights

    @cached_property
    def totals(self) -> Floats:
        """Each class's number of rows, weights counted."""
        return np.bincount(self.codes, self.weights, len(self.classes)).astype(float)

    @cached_property
    def observed(self) -> Mask:
        """Whether each row is in each class, in the shape of `proba`."""
        return np.asarray(self.codes == np.arange(len(self.classes))[:, None])

    @property
    def scored(self) -> range:
        """The classes that are scored against the rest: the event of two, or else all."""
        return range(len(self.classes) == 2, len(self.classes))

    @property
    def uncertain(self) -> Mask:
        """Whether each row has finite log-odds."""
        return np.asarray(self.proba.all(axis=0))

    def own(self, values: Floats) -> Floats:
        """Pick each row's entry for its own class from `values` in the shape of `proba`."""
        return np.asarray(values[self.codes, np.arange(len(self.codes))])

    def at(self, rows: Mask) -> "Predictions":
        """Keep some rows."""
        if rows.all():
            return self
        codes, proba = self.codes[rows], self.proba.compress(rows, axis=1)
        weights = None if self.weights is None else self.weights[rows]
        return replace(self, codes=codes, proba=proba, weights=weights)

    def against_rest(self, code: int) -> "Predictions":
        """Make one class the event, and all others together the reference."""
        if len(self.classes) == 2 and code == 1:
            return self
        rest = self.classes[1] if len(self.classes) == 2 else f"not {self.classes[code]}"
        proba = np.array([np.delete(self.proba, code, axis=0).sum(axis=0), self.proba[code]])
        codes = self.observed[code].view(np.int8)
        return replace(self, classes=(rest, self.classes[code]), codes=codes, proba=proba)


def predicted_codes(proba: Floats, threshold: float) -> Ints:
    """Choose the event from the threshold up; of several classes, the likeliest."""
    if len(proba) == 2:
        return np.asarray(proba[1] >= threshold).view(np.int8)
    if threshold != 0.5:
        raise ParameterError(
            f"threshold={threshold} needs two classes, but there are {len(proba)}, of which the "
            "likeliest is predicted. Leave threshold at 0.5."
        )
    return np.asarray(proba.argmax(axis=0))


def class_probabilities(model: Any, X: Any, classes: Sequence[Hashable]) -> Floats:
    """Give probabilities in shape (`classes`, rows); a class that the fit never saw gets zero."""
    known = np.asarray(model.predict_proba(X)).T
    proba = np.zeros((len(classes), known.shape[1]))
    proba[[classes.index(label) for label in model.classes_]] = known
    return proba


def pair(outcome: Outcome, classes: tuple[Hashable, ...], proba: Floats) -> Predictions:
    """Keep the rows that have an outcome, a weight and a probability."""
    codes = outcome.labels.recode(classes)
    used = (codes >= 0) & ~np.isnan(proba).any(axis=0)
    if not used.any():
        raise InputError("No row has both an outcome and a probability.")
    if outcome.given is not None and not used.all():
        outcome = outcome.restrict(np.flatnonzero(used))
    sampling = outcome.given is not None and outcome.weighting.sampling
    return Predictions(classes, codes, proba, outcome.weights, sampling, outcome.name).at(used)


def warn_unscored(outcome: Outcome, proba: Floats) -> None:
    """Count the rows that have an outcome but no probability, if any."""
    if gaps := int(np.isnan(proba[:, outcome.rows]).any(axis=0).sum()):
        warn(f"Left out {counted(gaps, 'row')} with no probability.", DataWarning)


def read_predictions(
    y: Any,
    proba: Any,
    sample_weight: Any,
    weighting: str,
    event: Hashable,
    reference: Hashable = None,
) -> Predictions:
    """Read an outcome with the event's probability, or with one column per sorted class."""
    table = read_vector(proba, "proba") if np.ndim(proba) < 2 else read_table(proba)
    outcome = read_outcome(y, sample_weight, weighting, beside=table)
    values = _read_probabilities(table)
    classes = _order(_complete(outcome.classes, event), event, reference, len(values) == 1)
    if len(values) == 1 and len(classes) == 2:
        values = np.vstack((1 - values, values))
    elif len(values) == len(classes):
        columns = table.headers if set(table.headers or ()) == set(classes) else None
        order = list(columns or sorted_classes(classes))
        values = values[[order.index(label) for label in classes]]
    else:
        raise InputError(
            f"proba has {counted(len(values), 'column')}, but y has the classes "
            f"{listing(classes, 30)}. Pass one column per class, as predict_proba gives them."
        )
    warn_unlabelled(outcome.n_unlabelled)
    warn_unscored(outcome, values)
    return pair(outcome, classes, values)


def _read_probabilities(table: Table) -> Floats:
    values = np.array([table.numbers(j) for j in range(len(table.names))])
    if (outside := (values < 0) | (values > 1)).any():
        raise InputError(
            f"proba holds {values[outside][0]}, which is not between 0 and 1. Pass the result of "
            "predict_proba, not log-odds or percentages."
        )
    if len(values) > 1 and (off := np.abs(values.sum(axis=0) - 1) > 0.02).any():
        raise InputError(
            f"The columns of proba add up to {values[:, off.argmax()].sum():.6g}, not 1, at row "
            f"position {off.argmax()}. Pass one column per class, as predict_proba gives them."
        )
    return values


def _complete(classes: tuple[Hashable, ...], event: Hashable) -> tuple[Hashable, ...]:
    """Supply the other class where a small test set holds only one."""
    if len(classes) > 1:
        return classes
    if classes and event is not None and event != classes[0]:
        return (classes[0], event)
    if classes and event is None and classes[0] == 0:
        return (False, True) if classes[0] is False else (0, 1)
    if classes and classes[0] == 1:
        return (False, True) if classes[0] is True else (0, 1)
    raise InputError(
        f"y holds only {listing(classes) or 'gaps'}, so the other class is unknown. "
        "Pass y == event, which is True or False."
    )


def _order(
    classes: tuple[Hashable, ...], event: Hashable, reference: Hashable, one_column: bool
) -> tuple[Hashable, ...]:
    if event is not None:
        if len(classes) > 2:
            raise ParameterError(
                f"event needs two classes, but y has {len(classes)}. For one class against the "
                f"rest, pass y == {event!r} and that class's probability."
            )
        if event == reference:
            raise ParameterError(f"event and reference are both {event!r}; give only one.")
        reference = classes[1 - class_position(classes, event, "event")]
    elif reference is None and one_column and list(classes) != sorted_classes(classes):
        # Category order and predict_proba's order disagree, and a guess could invert the table.
        raise ParameterError(
            f"The categories of y, {listing(classes)}, are not in sorted order, so it is unclear "
            "whose probability this is. Name it with event=, or pass all of predict_proba."
        )
    return reference_first(classes, reference)
