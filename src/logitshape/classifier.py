"""What the package's classifiers share: predictions and a summary from one `FittedModel`."""

from collections.abc import Hashable
from copy import copy
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import column_or_1d

from logitshape._arrays import Floats
from logitshape.data.classes import class_array, sorted_classes
from logitshape.data.lazy import Partition, map_tables, read_partitions
from logitshape.data.table import Table, is_lazy, read_table
from logitshape.data.training import Outcome, read_outcome, read_training
from logitshape.design.spec import describe_gaps
from logitshape.errors import FitWarning, InputError, ParameterError, check_fraction, listing, warn
from logitshape.inference.equation import probabilities
from logitshape.inference.fitted_model import FittedModel
from logitshape.inference.summary import Summary
from logitshape.metrics.predictions import predicted_codes


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A subclass fits a `FittedModel`, and installs it.

    Predictions for Dask data are lazy. Those for a Dask DataFrame are a frame with its index.
    """

    threshold: float
    reference: Hashable
    weighting: str

    def _reference(self, outcome: Outcome) -> Hashable:
        """Give the reference class. A recoding may lose it, if no setting is about the event."""
        # After a recoding, even a label that is still there may be another class's number.
        if outcome.recoded and self.reference not in (None, 0) and self._needs_event():
            raise ParameterError(
                f"reference={self.reference!r} is lost where scikit-learn recodes y to "
                f"{listing(outcome.classes)}, and threshold or monotone has to know the event. "
                "Pass a y in which the reference is 0 or False, and leave reference out."
            )
        return outcome.reference(self.reference)

    def _needs_event(self) -> bool:
        return self.threshold != 0.5

    def _read_rows(self, X: Any, y: Any, sample_weight: Any) -> tuple[Table, Outcome]:
        """Read a training set in memory."""
        if isinstance(y, np.ndarray) and y.shape[1:] == (1,):
            y = column_or_1d(y, warn=True)
        return read_training(X, y, sample_weight, self.weighting)

    def _finish(self, state: FittedModel) -> Self:
        """Install a new fit, after warning about its problems."""
        if problems := state.problems():
            warn(" ".join(problems), FitWarning)
        return self._install(state)

    def _install(self, state: FittedModel) -> Self:
        """Become the fitted model that `state` describes."""
        self._state = state
        self.classes_ = class_array(sorted_classes(state.classes))
        self.reference_ = state.classes[0]
        state.design.schema.publish(self)
        return self

    @property
    def _fitted(self) -> FittedModel:
        if not hasattr(self, "_state"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first.")
        return self._state

    @property
    def statistics_(self) -> pd.Series:
        """The measures of the model as a whole."""
        return self._fitted.statistics()

    def summary(self) -> Summary:
        """Give the whole read-out: text when printed, tables in a notebook."""
        return Summary(self._fitted)

    def predict_proba(self, X: Any) -> Any:
        """Give each class's probability, in shape (rows, classes)."""
        if is_lazy(X):
            return self._lazily("predict_proba", X)
        return self._by_class(probabilities(self._read(X))).T

    def decision_function(self, X: Any) -> Any:
        """Give the log-odds of ``classes_[1]``, or of each class against the reference."""
        if is_lazy(X):
            return self._lazily("decision_function", X)
        log_odds = self._read(X)
        reference = np.where(np.isnan(log_odds[0]), np.nan, 0.0)
        scores = self._by_class(np.vstack((reference, log_odds)))
        return np.asarray(scores[1] - scores[0]) if len(scores) == 2 else scores.T

    def predict(self, X: Any) -> Any:
        """Give the event from `threshold` up; of more than two classes, the likeliest."""
        if is_lazy(X):
            return self._lazily("predict", X)
        proba = probabilities(self._read(X, complete=True))
        threshold = check_fraction("threshold", self.threshold, closed=True)
        positions = np.argsort(self._by_class(np.arange(len(proba))))
        return np.asarray(self.classes_[positions[predicted_codes(proba, threshold)]])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give the share of rows whose class is predicted."""
        if not is_lazy(X):
            return float(super().score(X, y, sample_weight))
        right, total = read_partitions(X, y, sample_weight).total(partial(_hits, self))
        return float(right / total)

    def _lazily(self, method: str, X: Any) -> Any:
        # A later fit must not change what has been asked of this one.
        return map_tables(X, partial(_predicted, copy(self), method))

    def _read(self, X: Any, *, complete: bool = False) -> Floats:
        design = self._fitted.design
        return self._log_odds(design.checked(read_table(X), self), complete=complete)

    def _log_odds(self, table: Table, *, complete: bool) -> Floats:
        """Give the events' log-odds, in shape (events, rows). If `complete`, none may be NaN."""
        state = self._fitted
        terms = state.design.matrix(table)
        if (complete or not state.design.complete_only) and np.isnan(terms).any():
            raise InputError(
                f"{describe_gaps(table)} Such rows have no predicted class. Refit with "
                "missing='indicator' to score them; with missing='drop', predict_proba gives NaN."
            )
        return state.equation.log_odds(terms)

    def _by_class(self, rows: NDArray[Any]) -> NDArray[Any]:
        """Reorder rows that start with the reference to follow `classes_`."""
        classes = self._state.classes
        return rows[[classes.index(label) for label in sorted_classes(classes)]]


def _predicted(model: Classifier, method: str, table: Table) -> Any:
    values = getattr(model, method)(table.native)
    if not isinstance(table.native, pd.DataFrame):
        return values
    # Dask can reorder rows between two computations, and only the index then pairs them.
    if values.ndim == 1:
        return pd.Series(values, table.native.index, values.dtype)
    return pd.DataFrame(values, table.native.index, model.classes_)


def _hits(model: Classifier, part: Partition) -> tuple[float, float]:
    outcome = read_outcome(part.y, part.sample_weight, "frequency", beside=part.table)
    observed = class_array(outcome.classes)[outcome.labels.codes[outcome.rows]]
    right = model.predict(part.table.native)[outcome.rows] == observed
    return float(outcome.row_weights() @ right), float(outcome.totals.sum())
