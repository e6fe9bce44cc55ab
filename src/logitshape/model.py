"""The logistic regression estimator."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from logitshape.classifier import Classifier
from logitshape.data.codes import read_special
from logitshape.data.lazy import lazy_layout
from logitshape.data.table import Table, is_lazy
from logitshape.design.learning import CodingRules
from logitshape.errors import (
    ParameterError,
    check_choice,
    check_fraction,
)
from logitshape.inference.cases import Cases, cluster_labels, read_cases
from logitshape.inference.equation import uncentring
from logitshape.inference.fitted_model import FittedModel
from logitshape.inference.fitting import Estimation, fit_cases
from logitshape.inference.lazy_cases import LazyCases, read_lazy_cases


class LogisticModel(Classifier):
    """Binary or multinomial logistic regression, with its tests and tables.

    The fit is maximum likelihood, and needs no scaling. Text, category and bool columns are
    dummy-coded against their first level.

    Parameters
    ----------
    reference : label, optional
        The class coded 0; by default the first in sorted or category order.
    threshold : float, default=0.5
        With two classes, `predict` gives the event from this probability up.
    firth : bool, default=False
        Use Firth's penalised likelihood, which is finite under separation and less biased in
        small samples, with profile-likelihood intervals. For two classes.
    missing : {"error", "drop", "indicator"}, default="error"
        With "drop", `fit` uses the complete rows, and `predict_proba` gives NaN for the others.
        With "indicator", a gap in a category is a level, and one in a number takes the median and
        an indicator.
    unknown : {"error", "average"}, default="error"
        With "average", a level that training did not see scores as the average training row.
    special : dict, optional
        Numbers that are codes, by column: ``{"income": [-1, 999]}``. Each gets an indicator.
    separation : {"shrink", "limit"}, default="shrink"
        Terms with no finite estimate get a weak prior, or go to the limit of the likelihood, at
        which some predictions are certain.
    ridge : float or "auto", default=0.0
        A penalty on the standardised terms, as scikit-learn's ``1 / C``. The evidence sets "auto".
    covariance : {"auto", "model", "robust"}, default="auto"
        "robust" is the sandwich (HC0). "auto" takes it under sampling weights or `groups`.
    weighting : {"auto", "frequency", "sampling"}, default="auto"
        What `sample_weight` means. "auto" takes whole numbers as frequencies, and anything else
        as sampling weights, whose scale does not matter.
    confidence : float, default=0.95
        The level of the intervals.

    Attributes
    ----------
    coefficients_ : DataFrame
        One row per event and term: ``outcome``, ``term``, ``coef``, ``std_error``, ``wald``,
        ``p_value``, ``odds_ratio``, ``ci_low``, ``ci_high``.
    covariance_ : DataFrame
        The covariance of the rows of `coefficients_`.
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
    ridge_ : float
        The ridge that was used.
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
        unknown: str = "error",
        special: Mapping[Any, Any] | None = None,
        separation: str = "shrink",
        ridge: float | str = 0.0,
        covariance: str = "auto",
        weighting: str = "auto",
        confidence: float = 0.95,
    ) -> None:
        self.reference = reference
        self.threshold = threshold
        self.firth = firth
        self.missing = missing
        self.unknown = unknown
        self.special = special
        self.separation = separation
        self.ridge = ridge
        self.covariance = covariance
        self.weighting = weighting
        self.confidence = confidence

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Estimate the model.

        Parameters
        ----------
        X : array, sparse matrix, or pandas, polars or Dask DataFrame
        y : array or Series
            Class labels. Rows with none are left out.
        sample_weight : array or Series, optional
            Read as `weighting` says.
        groups : array or Series, optional
            Each row's cluster, such as a patient or a site, for clustered standard errors.
        """
        check_choice("missing", self.missing, ("error", "drop", "indicator"))
        check_choice("unknown", self.unknown, ("error", "average"))
        how = self._estimation()
        cases = (self._lazy_cases if is_lazy(X) else self._cases)(X, y, sample_weight, groups)
        cases.warn_about_coded_terms()
        if self.covariance != "model" and (cases.sample.sampling or groups is not None):
            how = replace(how, robust=True)
        return self._finish(fit_cases(cases, how))

    def _rules(self, table: Table) -> CodingRules:
        return CodingRules(self.missing, self.unknown, read_special(self.special, table))

    def _cases(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> Cases:
        table, outcome = self._read_rows(X, y, sample_weight)
        cases = read_cases(table, outcome, self._reference(outcome), self._rules(table))
        if groups is None:
            return cases
        clusters = cluster_labels(groups, table, cases.outcome)
        return replace(cases, clusters=lambda: clusters)

    def _lazy_cases(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> LazyCases:
        if self.firth:
            raise ParameterError(
                "firth=True needs the rows in memory. Call .compute() first, or pass firth=False: "
                "separated terms then get a weak prior, and many rows leave little bias to remove."
            )
        data, rules = (X, y, sample_weight, groups), self._rules(lazy_layout(X))
        return read_lazy_cases(data, self.weighting, self.reference, rules)

    def _estimation(self) -> Estimation:
        check_choice("separation", self.separation, ("shrink", "limit"))
        check_choice("covariance", self.covariance, ("auto", "model", "robust"))
        if not isinstance(self.firth, bool | np.bool_):
            raise ParameterError(f"firth must be True or False; got {self.firth!r}.")
        ridge: Any = self.ridge
        if not (0 <= float(ridge) < np.inf if isinstance(ridge, Real) else ridge == "auto"):
            raise ParameterError(f"ridge must be 'auto', zero or a positive number; got {ridge!r}.")
        if self.firth and ridge:
            raise ParameterError("firth=True and ridge are two penalties; use one of them.")
        return Estimation(
            firth=bool(self.firth),
            shrink=self.separation == "shrink",
            ridge=None if ridge == "auto" else float(ridge),
            robust=self.covariance == "robust",
            threshold=check_fraction("threshold", self.threshold, closed=True),
            confidence=check_fraction("confidence", self.confidence),
        )

    def _install(self, state: FittedModel) -> Self:
        super()._install(state)
        coef = state.equation.coef @ uncentring(state.equation.centre)
        if len(state.classes) > 2:
            coef = self._by_class(np.vstack((np.zeros(coef.shape[1]), coef)))
        self.intercept_, self.coef_ = coef[:, 0].copy(), coef[:, 1:].copy()
        self.aliased_, self.separated_ = state.aliased, state.separated
        self.n_dropped_, self.ridge_ = state.sample.n_incomplete, state.ridge
        return self

    @property
    def coefficients_(self) -> pd.DataFrame:
        """The estimates, with their tests and odds ratios."""
        return self._fitted.coefficients()

    @property
    def covariance_(self) -> pd.DataFrame:
        """The covariance of the estimates."""
        return self._fitted.covariance()

    @property
    def predictor_tests_(self) -> pd.DataFrame:
        """The joint Wald test of each predictor."""
        return self._fitted.predictor_tests()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = not self.firth
        tags.input_tags.allow_nan = self.missing != "error"
        tags.input_tags.sparse = True
        return tags
