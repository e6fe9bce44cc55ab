"""The logistic regression estimator."""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import column_or_1d

from logitshape._arrays import Floats
from logitshape.data.table import read_table
from logitshape.data.training import read_training
from logitshape.errors import (
    FitWarning,
    InputError,
    ParameterError,
    check_choice,
    check_fraction,
    warn,
)
from logitshape.evaluation.equation import uncentring
from logitshape.evaluation.fitted import FittedModel
from logitshape.evaluation.fitting import fit_cases, read_cases
from logitshape.evaluation.predictions import class_array, predicted_codes, sorted_classes
from logitshape.evaluation.summary import Summary


class LogisticModel(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Binary or multinomial logistic regression, with its tests and tables.

    The fit is unpenalised maximum likelihood, and needs no scaling. Text, category and bool
    columns are dummy-coded against their first level.

    Parameters
    ----------
    reference : label, optional
        The class coded 0; by default the first in sorted or category order.
    threshold : float, default=0.5
        With two classes, `predict` gives the event from this probability up.
    firth : bool, default=False
        Use Firth's penalised likelihood, which is finite under separation and less biased in
        small samples, with profile-likelihood intervals. For two classes.
    missing : {"error", "drop"}, default="error"
        With "drop", `fit` uses the complete rows, and `predict_proba` gives NaN for the others.
    confidence : float, default=0.95
        The level of the intervals.

    Attributes
    ----------
    coefficients_ : DataFrame
        One row per event and term: ``outcome``, ``term``, ``coef``, ``std_error``, ``wald``,
        ``p_value``, ``odds_ratio``, ``ci_low``, ``ci_high``.
    statistics_ : Series
        ``n``, ``deviance``, ``null_deviance``, ``lr_chi2``, ``lr_df``, ``lr_p_value``,
        ``r2_hosmer_lemeshow``, ``r2_cox_snell``, ``r2_nagelkerke``, ``aic``, ``bic``.
    predictor_tests_ : DataFrame
        One joint test per column of X: ``feature``, ``wald``, ``df``, ``p_value``.
    classes_ : ndarray
        The classes, sorted. `predict_proba` and `decision_function` follow this order.
    reference_ : label
        The reference class.
    coef_ : ndarray of shape (1, terms) or (classes, terms)
        The event's slopes; with more classes a row for each, of zeros for the reference.
    intercept_ : ndarray of shape (1,) or (classes,)
    aliased_, separated_ : list of str
        The terms that are redundant, and those that have no finite estimate.
    n_dropped_ : int
        The rows that ``missing="drop"`` left out.

    Examples
    --------
    >>> import pandas as pd
    >>> X = pd.DataFrame({"smokes": [False] * 5 + [True] * 5})
    >>> y = ["ill", "well", "well", "well", "well", "ill", "ill", "ill", "well", "well"]
    >>> model = LogisticModel(reference="well").fit(X, y)
    >>> model.coefficients_[["outcome", "term", "odds_ratio"]].round(2)
      outcome          term  odds_ratio
    0     ill     intercept        0.25
    1     ill  smokes[True]        6.00
    """

    def __init__(
        self,
        *,
        reference: Hashable = None,
        threshold: float = 0.5,
        firth: bool = False,
        missing: str = "error",
        confidence: float = 0.95,
    ) -> None:
        self.reference = reference
        self.threshold = threshold
        self.firth = firth
        self.missing = missing
        self.confidence = confidence

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Estimate the model. `sample_weight` is a frequency: 3 counts as three rows."""
        threshold = check_fraction("threshold", self.threshold, closed=True)
        confidence = check_fraction("confidence", self.confidence)
        check_choice("missing", self.missing, ("error", "drop"))
        if not isinstance(self.firth, bool | np.bool_):
            raise ParameterError(f"firth must be True or False; got {self.firth!r}.")
        if isinstance(y, np.ndarray) and y.shape[1:] == (1,):
            y = column_or_1d(y, warn=True)
        table, outcome = read_training(X, y, sample_weight)
        cases = read_cases(table, outcome, self.reference, drop=self.missing == "drop")
        state = fit_cases(cases, firth=bool(self.firth), threshold=threshold, confidence=confidence)
        if problems := state.problems():
            warn(" ".join(problems), FitWarning)
        return self._install(state)

    def _install(self, state: FittedModel) -> Self:
        """Become the fitted model that `state` describes."""
        labels = sorted_classes(state.classes)
        self.state_ = state
        self.classes_ = class_array(labels)
        self.reference_ = state.classes[0]
        coef = state.equation.coef @ uncentring(state.equation.centre)
        if len(labels) > 2:
            coef = self._by_class(np.vstack((np.zeros(coef.shape[1]), coef)))
        self.intercept_, self.coef_ = coef[:, 0].copy(), coef[:, 1:].copy()
        self.aliased_, self.separated_ = state.aliased, state.separated
        self.n_dropped_ = state.sample.n_incomplete
        state.schema.publish(self)
        return self

    @property
    def _state(self) -> FittedModel:
        if not hasattr(self, "state_"):
            raise NotFittedError("This LogisticModel is not fitted yet; call fit first.")
        return self.state_

    @property
    def coefficients_(self) -> pd.DataFrame:
        """The estimates, with their tests and odds ratios."""
        return self._state.coefficients()

    @property
    def statistics_(self) -> pd.Series:
        """The measures of the model as a whole."""
        return self._state.statistics()

    @property
    def predictor_tests_(self) -> pd.DataFrame:
        """The joint Wald test of each predictor."""
        return self._state.predictor_tests()

    def summary(self) -> Summary:
        """Give the whole read-out: text when printed, tables in a notebook."""
        return Summary(self._state)

    def predict_proba(self, X: Any) -> Floats:
        """Give each class's probability, in shape (rows, classes)."""
        return self._by_class(self._state.equation.probabilities(self._design(X))).T

    def decision_function(self, X: Any) -> Floats:
        """Give the log-odds of ``classes_[1]``, or of each class against the reference."""
        log_odds = self._state.equation.log_odds(self._design(X))
        reference = np.where(np.isnan(log_odds[0]), np.nan, 0.0)
        scores = self._by_class(np.vstack((reference, log_odds)))
        return np.asarray(scores[1] - scores[0]) if len(scores) == 2 else scores.T

    def predict(self, X: Any) -> NDArray[Any]:
        """Give the event from `threshold` up; of more than two classes, the likeliest."""
        state, threshold = self._state, check_fraction("threshold", self.threshold, closed=True)
        proba = state.equation.probabilities(self._design(X, complete=True))
        positions = np.argsort(self._by_class(np.arange(len(proba))))
        return np.asarray(self.classes_[positions[predicted_codes(proba, threshold)]])

    def _design(self, X: Any, *, complete: bool = False) -> Floats:
        """Give the terms of new rows, in the shape (terms, rows) that the equation takes."""
        state, table = self._state, read_table(X)
        state.schema.check(self, table)
        terms = state.coding.design(table)
        if (complete or self.missing != "drop") and np.isnan(terms).any():
            raise InputError(
                f"{state.coding.describe_gaps(terms)} Such rows have no predicted class. Fill the "
                "gaps or drop the rows; with missing='drop', predict_proba gives NaN for them."
            )
        return terms

    def _by_class(self, rows: NDArray[Any]) -> NDArray[Any]:
        """Reorder rows that start with the reference to follow `classes_`."""
        classes = self.state_.classes
        return rows[[classes.index(label) for label in sorted_classes(classes)]]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = not self.firth
        tags.input_tags.allow_nan = self.missing == "drop"
        return tags
