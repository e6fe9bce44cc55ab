"""What the package's classifiers share: predictions and a summary from one `FittedModel`."""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from logitshape._arrays import Floats
from logitshape.data.table import Table, read_table
from logitshape.data.training import Outcome
from logitshape.design.spec import describe_gaps
from logitshape.errors import InputError, check_fraction
from logitshape.inference.equation import probabilities
from logitshape.inference.fitted_model import FittedModel
from logitshape.inference.summary import Summary
from logitshape.metrics.predictions import class_array, predicted_codes, sorted_classes


class Classifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A subclass fits a `FittedModel`, and installs it."""

    threshold: float
    reference: Hashable

    def _reference(self, outcome: Outcome) -> Hashable:
        """Give the reference class. No probability depends on it, so a recoding may lose it."""
        # Any other threshold has to know which class is the event.
        return outcome.reference(self.reference) if self.threshold == 0.5 else self.reference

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

    def summary(self) -> Summary:
        """Give the whole read-out: text when printed, tables in a notebook."""
        return Summary(self._fitted)

    def predict_proba(self, X: Any) -> Floats:
        """Give each class's probability, in shape (rows, classes)."""
        return self._by_class(probabilities(self._read(X))).T

    def decision_function(self, X: Any) -> Floats:
        """Give the log-odds of ``classes_[1]``, or of each class against the reference."""
        log_odds = self._read(X)
        reference = np.where(np.isnan(log_odds[0]), np.nan, 0.0)
        scores = self._by_class(np.vstack((reference, log_odds)))
        return np.asarray(scores[1] - scores[0]) if len(scores) == 2 else scores.T

    def predict(self, X: Any) -> NDArray[Any]:
        """Give the event from `threshold` up; of more than two classes, the likeliest."""
        proba = probabilities(self._read(X, complete=True))
        threshold = check_fraction("threshold", self.threshold, closed=True)
        positions = np.argsort(self._by_class(np.arange(len(proba))))
        return np.asarray(self.classes_[positions[predicted_codes(proba, threshold)]])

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
