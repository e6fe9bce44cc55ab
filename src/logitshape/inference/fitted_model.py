"""All that a fitted model remembers, and the tables that follow from it."""

from collections.abc import Hashable
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, cached_property

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from logitshape._arrays import Floats
from logitshape.data.classes import class_array
from logitshape.data.schema import unique_name
from logitshape.design.groups import Levels
from logitshape.design.spec import DesignSpec
from logitshape.errors import counted, listing
from logitshape.inference.equation import Equation, uncentring
from logitshape.metrics.calibration import HosmerLemeshow
from logitshape.metrics.classification import ClassificationTable
from logitshape.metrics.distributions import chi_square_p, critical_z

_SMALL_SLOPE, _LARGE_SLOPE = 1e-3, 10.0


@cache
def _coefficient_columns() -> pd.Index:
    names = ["coef", "std_error", "wald", "p_value", "odds_ratio", "ci_low", "ci_high"]
    return pd.Index(["outcome", "term", *names])


class Method(StrEnum):
    """How the coefficients were estimated, in the words of the summary."""

    MAXIMUM_LIKELIHOOD = "maximum likelihood"
    WEAK_PRIOR = "maximum likelihood with a weak prior on the separated terms"
    FIRTH = "Firth's penalised likelihood"
    RIDGE = "ridge-penalised likelihood"
    SHAPES = "penalised likelihood, with each curve shrunk by the evidence"


@dataclass(frozen=True)
class Sample:
    """The rows of a fit, in brief.

    `classes` start with the reference, and `totals` count their rows, weights included. `digest`
    and the terms' `means` tell whether two models saw the same rows. `weighting` is the setting,
    and `sampling` the kind of weights that came of it; `totals` then add up to the effective size.
    """

    outcome: str
    classes: tuple[Hashable, ...]
    totals: Floats
    n_rows: int
    n_incomplete: int
    n_unlabelled: int
    digest: str
    means: Floats
    weighting: str = "auto"
    sampling: bool = False

    def null_deviance(self, added: float = 0.0) -> float:
        """Give the deviance of the classes' shares, with so many rows `added` to each."""
        null = self.totals + added
        return -2 * float(self.totals @ np.log(null / null.sum()))


@dataclass(frozen=True)
class FittedModel:
    """A model's whole fit: plain values, and no training rows.

    `edf` holds each term's effective degrees of freedom, over all events. `profile` holds the
    profile-likelihood limits of the raw coefficients, in shape (2, 1 + terms), if there are any.
    The covariance is the sandwich's if `robust`, and then clustered if there are clusters.
    A model of shapes has each group's `importance`: the standard deviation of its log-odds.
    """

    design: DesignSpec
    method: Method
    sample: Sample
    equation: Equation
    edf: Floats
    deviance: float
    null_deviance: float
    converged: bool
    confidence: float
    profile: Floats | None
    classification: ClassificationTable
    calibration: HosmerLemeshow
    ridge: float = 0.0
    robust: bool = False
    n_clusters: int = 0
    importance: Floats | None = None

    @property
    def classes(self) -> tuple[Hashable, ...]:
        """The reference, then the events in the order of the equation's rows."""
        return self.sample.classes

    @cached_property
    def terms(self) -> tuple[str, ...]:
        """The names of the coefficients."""
        taken = {"intercept"}
        return ("intercept", *(unique_name(term, taken) for term in self.design.terms))

    @property
    def z(self) -> float:
        """The half-width of a Wald interval, in standard errors."""
        return critical_z(self.confidence)

    @property
    def n_parameters(self) -> float:
        """The effective number of coefficients; a whole number where none is penalised."""
        count = len(self.classes) - 1 + float(self.edf.sum())
        return int(count) if count.is_integer() else count

    @property
    def tests_by_likelihood(self) -> bool:
        """Whether a fall in deviance is a chi-square. If not, only Wald's tests hold."""
        return not self.n_clusters and (not self.robust or self.sample.sampling)

    @property
    def covariance_words(self) -> str:
        """Which standard errors these are."""
        if self.n_clusters:
            return f"robust, in {counted(self.n_clusters, 'cluster')}"
        return "robust (sandwich)" if self.robust else "model-based"

    @property
    def baselines(self) -> dict[str, Hashable]:
        """The level against which each categorical column is coded."""
        coded = (g for g in self.design.groups if isinstance(g, Levels) and g.levels)
        return {self.design.schema.names[group.column]: group.levels[0] for group in coded}

    @property
    def aliased(self) -> list[str]:
        """The terms that earlier ones make redundant."""
        return [self.terms[1 + j] for j in np.flatnonzero(self.equation.aliased)]

    @property
    def shared_gaps(self) -> list[str]:
        """The aliased terms that only mark gaps again, as each term of a spline does."""
        return [self.terms[1 + j] for j in self.design.gap_indicators if self.equation.aliased[j]]

    @property
    def redundant(self) -> list[str]:
        """The other aliased terms: those that the user put in, and can take out."""
        shared = set(self.shared_gaps)
        return [term for term in self.aliased if term not in shared]

    @property
    def separated(self) -> list[str]:
        """The terms that have no finite estimate, for at least one event."""
        if not self.equation.free.size:
            return []
        lost = np.isnan(self.equation.raw().std_error).any(axis=0)
        return [self.terms[j] for j in np.flatnonzero(lost)]

    def coefficients(self) -> pd.DataFrame:
        """Give one row per event and term."""
        coef, error = self._estimates()
        wald, ratios = (coef / error) ** 2, self._ratios(coef, error)
        events = self.classes[1:]
        labels = class_array(events).repeat(len(self.terms)), list(self.terms) * len(events)
        columns = (*labels, coef, error, wald, chdtrc(1, wald), *ratios)
        # Naming the columns afterwards spares pandas a third of the time of a small table.
        table = pd.DataFrame(dict(enumerate(columns)), pd.RangeIndex(len(coef)), copy=False)
        table.columns = _coefficient_columns().copy()
        return table

    def readable_coefficients(self) -> pd.DataFrame:
        """Give `coefficients` with each odds ratio ``per`` a step of its term that suits print.

        The step is 1 unless the ratio is then astronomic, as for 1/x, or all but 1, as for a cube.
        """
        table, events = self.coefficients(), len(self.classes) - 1
        size = np.maximum(table["coef"].abs(), table["std_error"]).to_numpy()
        size = np.fmax.reduce(size.reshape(events, -1))
        groups = zip(self.design.groups, self.design.group_terms, strict=True)
        numeric = [False, *(not isinstance(g, Levels) for g, terms in groups for _ in terms)]
        awkward = numeric & ((size < _SMALL_SLOPE) | (size > _LARGE_SLOPE))
        per = np.tile(10 ** -np.ceil(np.log10(np.where(awkward, size, 1.0))), events)
        table[["odds_ratio", "ci_low", "ci_high"]] = self._ratios(*self._estimates(), per).T
        return table.assign(per=per)

    def _estimates(self) -> tuple[Floats, Floats]:
        coef, error = self.equation.raw()
        coef[:, 1:][:, self.equation.aliased] = error[error == 0] = np.nan
        return coef.ravel(), error.ravel()

    def _ratios(self, coef: Floats, error: Floats, per: Floats | float = 1.0) -> Floats:
        """Give the odds ratios and their limits; NaN where there is no standard error."""
        logs = coef + np.array([[0.0], [-self.z], [self.z]]) * error
        if self.profile is not None:
            logs[1:] = self.profile
        with np.errstate(over="ignore"):
            return np.asarray(np.exp(logs * per))

    def covariance(self) -> pd.DataFrame:
        """Give the covariance of the rows of `coefficients`; NaN where there is no estimate."""
        factor = np.concatenate(uncentring(self.equation.centre).T @ self.equation.factor)
        factor[np.isnan(self._estimates()[1])] = np.nan
        labels = pd.Index(self.terms, name="term")
        if len(self.classes) > 2:
            labels = pd.MultiIndex.from_product(
                (self.classes[1:], labels), names=("outcome", "term")
            )
        return pd.DataFrame(factor @ factor.T, labels, labels)

    def predictor_tests(self) -> pd.DataFrame:
        """Give one Wald test per predictor, over all its terms and all events."""
        features = self.design.features
        wald, df = zip(*(self.equation.joint_wald(f.terms) for f in features), strict=True)
        columns = {"feature": [f.name for f in features], "wald": wald, "df": df}
        return pd.DataFrame(columns | {"p_value": chi_square_p(wald, df)})

    def statistics(self) -> pd.Series:
        """Give the measures of the model as a whole."""
        n, size = float(self.sample.totals.sum()), self.n_parameters
        gain, df = max(self.null_deviance - self.deviance, 0.0), size - len(self.classes) + 1
        cox_snell = -np.expm1(-gain / n)
        values = {
            "n": n,
            "deviance": self.deviance,
            "null_deviance": self.null_deviance,
            "lr_chi2": gain,
            "lr_df": df,
            "lr_p_value": float(chi_square_p(gain, df)) if self.tests_by_likelihood else np.nan,
            "r2_hosmer_lemeshow": gain / self.null_deviance,
            "r2_cox_snell": cox_snell,
            "r2_nagelkerke": cox_snell / -np.expm1(-self.null_deviance / n),
            "aic": self.deviance + 2 * size,
            "bic": self.deviance + np.log(n) * size,
        }
        return pd.Series(values, dtype=float)

    def problems(self) -> list[str]:
        """Say what a reader of the coefficients has to know."""
        found = []
        if aliased := self.redundant:
            found.append(
                f"Aliased, and so left out: {listing(aliased)}. Such a term is constant, or an "
                "exact combination of earlier terms; remove it or one of those."
            )
        if separated := self.separated:
            remedy = "Use firth=True" if len(self.classes) == 2 else "Merge rare classes"
            held = "A weak prior keeps their predictions short of certainty. "
            found.append(
                "Separation: some rows of the training data can be predicted with certainty, so "
                f"there is no finite estimate, standard error or p-value for "
                f"{listing(separated)}. "
                f"{held * (self.method is Method.WEAK_PRIOR)}{remedy}, merge rare levels, or "
                "remove a predictor that gives the outcome away."
            )
        if not self.converged:
            found.append(
                "The fit did not converge, so its estimates are unreliable. Look for extreme "
                "values and for predictors that nearly repeat each other."
            )
        return found
