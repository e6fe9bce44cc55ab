"""From the rows of a fit to a `FittedModel`."""

from dataclasses import dataclass, replace
from functools import partial
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from logitshape._arrays import Floats
from logitshape.errors import ParameterError
from logitshape.inference.cases import Cases, CodedRows, require_clusters
from logitshape.inference.counting import count_tables
from logitshape.inference.equation import Equation, uncentring
from logitshape.inference.fitted_model import FittedModel, Method, Sample
from logitshape.inference.lazy_cases import LazyCases
from logitshape.inference.priors import ridge_by_evidence, ridge_penalty, weak_prior
from logitshape.inference.sandwich import Scores
from logitshape.metrics.distributions import critical_z
from logitshape.metrics.predictions import Predictions
from logitshape.solver.firth import solve_firth
from logitshape.solver.partitioned import Partitioned
from logitshape.solver.problem import Problem, Solution
from logitshape.solver.profile_limits import profile_limits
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
    threshold: float = 0.5
    confidence: float = 0.95


class _Estimate(NamedTuple):
    method: Method
    solution: Solution
    equation: Equation
    penalty: Floats | None = None
    ridge: float = 0.0
    profile: Floats | None = None


def fit_cases(cases: Cases | LazyCases, how: Estimation) -> FittedModel:
    """Estimate the model, and work out every table that needs the rows."""
    sample, n_clusters = cases.sample, 0
    with sweeping(sample.n_rows, (len(sample.means) + 1) * (len(sample.classes) - 1)):
        method, solution, equation, penalty, ridge, profile = _estimate(cases, how)
        edf = equation.edf(penalty)
        predicted = cases.coded.map(partial(_predict, equation, sample))
        if how.robust:
            scores = predicted.reduce(partial(_scores, equation, sample.sampling), Scores.merged)
            require_clusters(n_clusters := scores.n_clusters)
            equation = scores.sandwich(equation)
    tables = count_tables(predicted.map(itemgetter(1)), sample.classes, how.threshold)
    return FittedModel(
        design=cases.design,
        method=method,
        sample=sample,
        equation=equation,
        edf=edf,
        deviance=abs(2 * float(solution.log_likelihood)),
        null_deviance=sample.null_deviance(0.5 * how.firth),  # Firth adds half a row to each class
        converged=bool(solution.converged),
        confidence=how.confidence,
        profile=profile,
        classification=tables[0],
        calibration=tables[1],
        ridge=ridge,
        robust=how.robust,
        n_clusters=n_clusters,
    )


def _predict(equation: Equation, sample: Sample, rows: CodedRows) -> tuple[CodedRows, Predictions]:
    problem = rows.problem
    proba, weights = (
        equation.probabilities(problem.terms),
        problem.weights if rows.weighted else None,
    )
    return rows, Predictions(sample.classes, problem.codes, proba, weights)


def _scores(equation: Equation, sampling: bool, part: tuple[CodedRows, Predictions]) -> Scores:
    (problem, _, read_clusters), predictions = part
    labels = read_clusters and read_clusters()
    clusters = (labels.codes, labels.levels) if labels else None
    return Scores.of(equation, problem, predictions.proba, sampling, clusters)


def _estimate(cases: Cases | LazyCases, how: Estimation) -> _Estimate:
    rows = cases.problem
    moments = rows if isinstance(rows, Problem) else rows.moments
    if how.firth:
        assert isinstance(rows, Problem)
        return _fit_firth(rows, None if how.robust else how.confidence)
    if how.ridge != 0:
        fit_under = partial(_solve_penalised, rows)
        ridge = ridge_by_evidence(moments, fit_under) if how.ridge is None else how.ridge
        solution = fit_under(penalty := ridge_penalty(moments, ridge))
        equation = Equation.of(solution, moments, solution.basis.aliased[0])
        return _Estimate(Method.RIDGE, solution, equation, penalty, ridge)
    solution, limit = fit_equation(rows) if isinstance(rows, Problem) else _fit_parts(rows, how)
    if solution.separation is None or not how.shrink:
        return _Estimate(Method.MAXIMUM_LIKELIHOOD, solution, limit)
    ranges = np.ptp(rows.terms, axis=1) if isinstance(rows, Problem) else rows.outline.ranges
    penalty, kept = weak_prior(cases.design, moments, ranges, limit.free[:, 1:]), ~limit.aliased
    solution = _solve_penalised(rows.with_terms(kept), penalty[..., kept])
    # What has no finite estimate keeps its lack of a standard error.
    shrunk = Equation.of(solution, moments, limit.aliased, limit.centre[kept])
    return _Estimate(Method.WEAK_PRIOR, solution, replace(shrunk, free=limit.free), penalty)


def _solve_penalised(rows: Problem | Partitioned, penalty: Floats) -> Solution:
    return (
        solve(replace(rows, penalty=penalty)) if isinstance(rows, Problem) else rows.solve(penalty)
    )


def _fit_parts(rows: Partitioned, how: Estimation) -> tuple[Solution, Equation]:
    """Fit all partitions; if they are separated, only a sample that shows in which directions."""
    if (sample := rows.separated_sample()) is None:
        fit = rows.solve()
        return fit, Equation.of(fit, rows.moments, fit.basis.aliased[0])
    if not how.shrink:
        raise ParameterError(
            "The classes are separated, and separation='limit' then needs the rows in memory. "
            "Pass separation='shrink', which names the separated terms, or call .compute() first."
        )
    return fit_equation(sample)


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
    z = critical_z(confidence)
    limits = profile_limits(penalised, fit.coef, contrasts, z)
    return _Estimate(Method.FIRTH, fit, equation, profile=limits)
