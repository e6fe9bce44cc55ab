"""The classification table and the rates that follow from it."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from logitshape._arrays import Floats
from logitshape.errors import check_fraction
from logitshape.metrics.layout import Printable, Section, count_text, percent
from logitshape.metrics.predictions import Predictions, predicted_codes, read_predictions


@dataclass(frozen=True, repr=False, eq=False)
class ClassificationTable(Printable):
    """Observed against predicted classes, the reference first.

    With two classes the rates are numbers, for the event. With more they are Series, each class
    against the rest. A rate with nothing to divide by is NaN.
    """

    classes: tuple[Hashable, ...]
    cells: Floats
    threshold: float

    @classmethod
    def of(cls, predictions: Predictions, threshold: float) -> "ClassificationTable":
        """Count the rows."""
        size = len(predictions.classes)
        pairs = predictions.codes.astype(np.intp) * size
        pairs += predicted_codes(predictions.proba, threshold)
        cells = np.bincount(pairs, predictions.weights, size * size).astype(float)
        return cls(predictions.classes, cells.reshape(size, size), threshold)

    @property
    def counts(self) -> pd.DataFrame:
        """Observed classes in rows, predicted ones in columns."""
        whole = (self.cells % 1 == 0).all() and self.cells.max() < 2**53
        return pd.DataFrame(
            self.cells.astype(int if whole else float),
            pd.Index(self.classes, name="observed"),
            pd.Index(self.classes, name="predicted"),
        )

    @property
    def accuracy(self) -> float:
        """The share of rows that are classified correctly (PAC)."""
        return float(self.cells.trace() / self.cells.sum())

    @property
    def sensitivity(self) -> Any:
        """The share of events that are predicted as events."""
        return self._result(_hit_rate(self.cells))

    @property
    def specificity(self) -> Any:
        """The share of other rows that are not predicted as events."""
        return self._result(_rejection_rate(self.cells))

    @property
    def ppv(self) -> Any:
        """The share of predicted events that are events."""
        return self._result(_hit_rate(self.cells.T))

    @property
    def npv(self) -> Any:
        """The share of the other predictions that are not events."""
        return self._result(_rejection_rate(self.cells.T))

    @property
    def mean_predictive_value(self) -> float:
        """The share of predictions that are right, averaged over the classes."""
        return float(_hit_rate(self.cells.T).mean())

    def _result(self, rates: Floats) -> Any:
        return float(rates[1]) if len(rates) == 2 else pd.Series(rates, pd.Index(self.classes))

    def sections(self) -> list[Section]:
        """Lay the table out for print."""
        names, binary = [str(label) for label in self.classes], len(self.classes) == 2
        rows = [
            [name, *map(count_text, cells), percent(rate)]
            for name, cells, rate in zip(names, self.cells, _hit_rate(self.cells), strict=True)
        ]
        rows.append(["Correct", *map(percent, _hit_rate(self.cells.T)), percent(self.accuracy)])
        rates = {"accuracy (PAC)": self.accuracy}
        if binary:
            rule = f"{names[1]} against {names[0]}, threshold {self.threshold:g}"
            rates |= {"sensitivity": self.sensitivity, "specificity": self.specificity}
            rates |= {"positive predictive value": self.ppv, "negative predictive value": self.npv}
        else:
            rule = f"the likeliest class; reference {names[0]}"
        rates["mean predictive value"] = self.mean_predictive_value
        note = ", ".join(f"{name} {percent(rate)}" for name, rate in rates.items())
        header = ["Observed", *(f"Predicted {name}" for name in names), "Correct"]
        return [Section(f"Classification: {rule}", header, rows, [f"A{note[1:]}."])]


def _hit_rate(cells: Floats) -> Floats:
    return _share(cells.diagonal(), cells.sum(axis=1))


def _rejection_rate(cells: Floats) -> Floats:
    others = 1 - np.eye(len(cells))
    return _share((others @ cells @ others).diagonal(), others @ cells.sum(axis=1))


def _share(part: Floats, whole: Floats) -> Floats:
    return part / np.where(whole > 0, whole, np.nan)


def classification_table(
    y: Any,
    proba: Any,
    threshold: float = 0.5,
    *,
    sample_weight: Any = None,
    event: Hashable = None,
    weighting: str = "auto",
) -> ClassificationTable:
    """Compare the observed classes with those that the probabilities predict.

    Parameters
    ----------
    y : array-like of shape (rows,)
        The observed classes.
    proba : array-like of shape (rows,) or (rows, classes)
        The event's probability, or the result of ``predict_proba``.
    threshold : float, default=0.5
        A probability at or above it predicts the event. Of more than two classes, the likeliest
        is predicted.
    sample_weight : array-like of shape (rows,), optional
    event : label, optional
        Which of two classes is the event; by default the second.
    weighting : {"auto", "frequency", "sampling"}, default="auto"
        As in `LogisticModel`. Sampling weights count as their effective size.

    Returns
    -------
    ClassificationTable
        With ``counts``, ``accuracy``, ``sensitivity``, ``specificity``, ``ppv``, ``npv`` and
        ``mean_predictive_value``.

    Examples
    --------
    >>> table = classification_table([0, 0, 0, 1, 1], [0.1, 0.2, 0.7, 0.5, 0.9])
    >>> table.accuracy, table.sensitivity
    (0.8, 1.0)
    """
    threshold = check_fraction("threshold", threshold, closed=True)
    return ClassificationTable.of(
        read_predictions(y, proba, sample_weight, weighting, event), threshold
    )
