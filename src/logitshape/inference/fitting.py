"""From the rows of a fit to a `FittedModel`."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from logitshape._arrays import Floats, Ints
from logitshape.errors import ParameterError
from logitshape.inference.cases import Cases
from logitshape.inference.equation import Equation, uncentring
from logitshape.inference.fitted_model import FittedModel, Method
from logitshape.inference.priors import ridge_by_evidence, ridge_penalty, weak_prior
from logitshape.inference.sandwich import with_sandwich
from logitshape.metrics.calibration import HosmerLemeshow
from logitshape.metrics.classification import ClassificationTable
from logitshape.metrics.predictions import Predictions
from logitshape.solver.firth import solve_firth
from logitshape.solver.problem import Problem, Solution
from logitshape.solver.solve import solve
from logitshape.solver.threads import sweeping
from logitshape.solver.whitening import whitened_design


@dataclass(frozen=True)
class Estimation:
    """How to estimate. No `ridge` means that the evidence sets it."""

    firth: bool = False
    shrink: bool = True
    ridge: float | None = 0.0
    robust: bool = False
    clusters: Ints | None = None
    threshold: float = 0.5
    confidence: float = 0.95


class _Estimate(NamedTuple):
    method: Method
    solution: Solution
    equation: Equation
    penalty: Floats | None = None
    ridge: float = 0.0
    profile: Floats | None = None


def fit_cases(cases: Cases, how: Estimation) -> FittedModel:
    """Estimate the model, and work out every table that needs the rows."""
    problem, sample = cases.problem, cases.sample
    with sweeping(len(problem.codes), (len(problem.terms) + 1) * (problem.n_classes - 1)):
        method, solution, equation, penalty, ridge, profile = _estimate(cases, how)
        edf, proba = equation.edf(penalty), equation.probabilities(problem.terms)
        if how.robust:
            equation = with_sandwich(
                equation, problem, proba, sampling=sample.sampling, clusters=how.clusters
            )
    # Firth's null model adds half a row to each class.
    null = sample.totals + 0.5 * how.firth
    weights = None if cases.outcome.weights is None else problem.weights
    predictions = Predictions(sample.classes, problem.codes, proba, weights)
    return FittedModel(
        design=cases.design,
        method=method,
        sample=sample,
        equation=equation,
        edf=edf,
        deviance=abs(2 * float(solution.log_likelihood)),
        null_deviance=-2 * float(sample.totals @ np.log(null / null.sum())),
        converged=bool(solution.converged),
        confidence=how.confidence,
        profile=profile,
        classification=ClassificationTable.of(predictions, how.threshold),
        calibration=HosmerLemeshow.of(predictions),
        ridge=ridge,
        robust=how.robust,
        n_clusters=0 if how.clusters is None else int(how.clusters.max()) + 1,
    )


def _estimate(cases: Cases, how: Estimation) -> _Estimate:
    problem = cases.problem
    if how.firth:
        return _fit_firth(problem, None if how.robust else how.confidence)
    if how.ridge != 0:
        ridge = ridge_by_evidence(problem) if how.ridge is None else how.ridge
        penalty = ridge_penalty(problem, ridge)
        return _Estimate(
            Method.RIDGE, *fit_equation(replace(problem, penalty=penalty)), penalty, ridge
        )
    solution, limit = fit_equation(problem)
    if solution.separation is None or not how.shrink:
        return _Estimate(Method.MAXIMUM_LIKELIHOOD, solution, limit)
    penalty, kept = weak_prior(cases.design, problem, limit.free[:, 1:]), ~limit.aliased
    problem = replace(problem, terms=problem.terms[kept], penalty=penalty[..., kept])
    solution = solve(problem)
    # What has no finite estimate keeps its lack of a standard error.
    shrunk = Equation.of(solution, problem, limit.aliased, limit.centre[kept])
    return _Estimate(Method.WEAK_PRIOR, solution, replace(shrunk, free=limit.free), penalty)


def fit_equation(problem: Problem) -> tuple[Solution, Equation]:
    """Solve a problem, and state the result in its own terms."""
    fit = solve(problem)
    aliased = fit.basis.aliased[0]
    if fit.separation is not None:
        # Terms can be redundant on the rows that are left; aliased are those that are so on all.
        if aliased.any():
            aliased = whitened_design(problem.terms, problem.weights)[1].aliased[0]
        if aliased.any():
            problem = replace(problem, terms=problem.terms[~aliased])
            fit = solve(problem)
    return fit, Equation.of(fit, problem, aliased)


def _fit_firth(problem: Problem, confidence: float | None) -> _Estimate:
    """Fit by Firth's method, with profile limits at the `confidence` if one is given."""
    if (count := problem.n_classes) > 2:
        raise ParameterError(
            f"Only binary classification is supported. firth=True needs two classes, but y has "
            f"{count}: fit each against the reference on their own rows, or use firth=False."
        )
    fit, penalised = solve_firth(problem)
    equation = Equation.of(fit, problem, fit.basis.aliased[0])
    if confidence is None:
        return _Estimate(Method.FIRTH, fit, equation)
    contrasts = uncentring(equation.centre).T @ fit.basis.to_centred(equation.centre)
    z = float(ndtri(0.5 + confidence / 2))
    limits = [
        penalised.interval(fit.coef, contrast, z) if contrast.any() else (np.nan, np.nan)
        for contrast in contrasts
    ]
    return _Estimate(Method.FIRTH, fit, equation, profile=np.array(limits).T)
