"""The likelihood-ratio test of two nested models."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from logitshape.errors import FitWarning, InputError, ParameterError, listing, warn
from logitshape.fitted import fitted, last_step
from logitshape.inference.fitted_model import FittedModel, Method
from logitshape.metrics.distributions import chi_square_p

_SAME_ROWS = "Fit both on the same rows in the same order; drop rows with gaps before either fit."


@dataclass(frozen=True)
class LikelihoodRatioTest:
    """The fall in -2 log-likelihood, the coefficients that it took, and its p-value."""

    statistic: float
    df: int
    p_value: float


def likelihood_ratio_test(reduced: Any, full: Any) -> LikelihoodRatioTest:
    """Test whether the further terms of `full` improve on `reduced`.

    Parameters
    ----------
    reduced, full : LogisticModel, or Pipeline that ends in one
        Fitted to the same rows, outcome and weights. A warning says if `full` seems to lack a
        term of `reduced`.

    Returns
    -------
    LikelihoodRatioTest
        With ``statistic``, ``df`` and ``p_value``.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from logitshape import LogisticModel
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> reduced = LogisticModel().fit(X[["mean radius"]], y)
    >>> full = LogisticModel().fit(X[["mean radius", "mean texture"]], y)
    >>> test = likelihood_ratio_test(reduced, full)
    >>> round(test.statistic, 2), test.df
    (38.89, 1)
    """
    small, large = (
        fitted(last_step(m), FittedModel, r) for m, r in ((reduced, "reduced"), (full, "full"))
    )
    _require_same_rows(small, large)
    if (small.method is Method.FIRTH) != (large.method is Method.FIRTH):
        raise ParameterError("Only one of the models has firth=True. Fit both in the same way.")
    for model in (small, large):
        if model.method is Method.SHAPES:
            raise ParameterError(
                "A fall in deviance is no chi-square for a ShapeModel, whose curves are shrunk. "
                "Use anova, or compare the models with validate."
            )
        if model.ridge or not model.tests_by_likelihood:
            why = "a ridge" if model.ridge else f"standard errors that are {model.covariance_words}"
            raise ParameterError(
                f"A fall in deviance is no chi-square for a model with {why}. Use the Wald tests "
                "in predictor_tests_ of the full model."
            )
    df = _n_coefficients(large) - _n_coefficients(small)
    if df <= 0:
        raise InputError(
            f"full must have more coefficients than reduced, but has {_n_coefficients(large)} "
            f"against {_n_coefficients(small)}. Pass the smaller model first, or compare "
            "statistics_['aic']."
        )
    statistic = small.deviance - large.deviance
    lacking = _lacking(small, large)
    if lacking or (
        statistic < -1e-9 * small.null_deviance and large.method is Method.MAXIMUM_LIKELIHOOD
    ):
        reason = f"lacks {listing(lacking)}" if lacking else "fits worse than reduced"
        warn(
            f"The models do not look nested: full {reason}. The p-value holds only if full can "
            "reproduce reduced; otherwise compare statistics_['aic'].",
            FitWarning,
        )
    statistic = max(statistic, 0.0)
    return LikelihoodRatioTest(statistic, df, float(chi_square_p(statistic, df)))


def _n_coefficients(model: FittedModel) -> int:
    return (len(model.classes) - 1) * (len(model.terms) - len(model.aliased))


def _require_same_rows(small: FittedModel, large: FittedModel) -> None:
    ours, theirs = small.sample, large.sample
    if ours.n_rows != theirs.n_rows:
        raise InputError(
            f"The models were fitted on different rows: reduced on {ours.n_rows:,}, and full on "
            f"{theirs.n_rows:,}. {_SAME_ROWS}"
        )
    if ours.digest != theirs.digest:
        raise InputError(
            f"The models were fitted on different rows, outcomes or weights. {_SAME_ROWS}"
        )
    # In an array, x0 is a position, and need not be the same column in both models.
    if small.design.schema.named and large.design.schema.named:
        means = dict(zip(large.terms[1:], theirs.means, strict=True))
        for term, mean in zip(small.terms[1:], ours.means, strict=True):
            if not np.isclose(mean, means.get(term, mean), rtol=1e-9, atol=1e-12):
                raise InputError(
                    f"The models were fitted on different rows or values: {term!r} has a mean of "
                    f"{mean:.10g} in reduced, and {means[term]:.10g} in full. {_SAME_ROWS}"
                )


def _lacking(small: FittedModel, large: FittedModel) -> list[str]:
    """Find the terms that `large` has neither by name nor, going by their means, renamed."""
    names = large.terms[1:] if small.design.schema.named else ()
    return [
        term
        for term, mean in zip(small.terms[1:], small.sample.means, strict=True)
        if term not in (*names, *small.aliased)
        and not np.isclose(mean, large.sample.means, rtol=1e-9, atol=1e-12).any()
    ]
