"""The logistic regression estimator."""

from collections.abc import Hashable
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d

from logitshape.classifier import Classifier
from logitshape.data.training import read_training
from logitshape.errors import (
    FitWarning,
    ParameterError,
    check_choice,
    check_fraction,
    warn,
)
from logitshape.inference.equation import uncentring
from logitshape.inference.fitted_model import FittedModel
from logitshape.inference.fitting import fit_cases, read_cases


class LogisticModel(Classifier):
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
        super()._install(state)
        coef = state.equation.coef @ uncentring(state.equation.centre)
        if len(state.classes) > 2:
            coef = self._by_class(np.vstack((np.zeros(coef.shape[1]), coef)))
        self.intercept_, self.coef_ = coef[:, 0].copy(), coef[:, 1:].copy()
        self.aliased_, self.separated_ = state.aliased, state.separated
        self.n_dropped_ = state.sample.n_incomplete
        return self

    @property
    def coefficients_(self) -> pd.DataFrame:
        """The estimates, with their tests and odds ratios."""
        return self._fitted.coefficients()

    @property
    def statistics_(self) -> pd.Series:
        """The measures of the model as a whole."""
        return self._fitted.statistics()

    @property
    def predictor_tests_(self) -> pd.DataFrame:
        """The joint Wald test of each predictor."""
        return self._fitted.predictor_tests()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = not self.firth
        tags.input_tags.allow_nan = self.missing == "drop"
        tags.input_tags.sparse = True
        return tags
