"""From a table and an outcome to a `FittedModel`."""

import hashlib
from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from logitshape._arrays import Floats
from logitshape.data.table import Table
from logitshape.data.training import Outcome
from logitshape.design.learning import advise_filling, learn_design
from logitshape.design.spec import DesignSpec
from logitshape.errors import InputError, ParameterError
from logitshape.inference.equation import Equation, uncentring
from logitshape.inference.fitted_model import FittedModel, Method, Sample
from logitshape.metrics.calibration import HosmerLemeshow
from logitshape.metrics.classification import ClassificationTable
from logitshape.metrics.predictions import Predictions, reference_first, sorted_classes
from logitshape.solver.firth import solve_firth
from logitshape.solver.problem import Problem, Solution
from logitshape.solver.solve import solve
from logitshape.solver.threads import sweeping
from logitshape.solver.whitening import whitened_design


@dataclass(frozen=True)
class Cases:
    """The rows of a fit, and the unpenalised problem that they pose."""

    design: DesignSpec
    sample: Sample
    outcome: Outcome
    problem: Problem


def read_cases(table: Table, outcome: Outcome, reference: Hashable, *, drop: bool) -> Cases:
    """Code the rows that count. Those with gaps are an error, unless they are to `drop`."""
    design = learn_design(table, outcome.rows)
    terms, weights = design.matrix(table, outcome.rows), outcome.row_weights()
    means, n_incomplete = terms @ (weights / weights.sum()), 0
    if np.isnan(means).any():
        gaps, complete = design.describe_gaps(terms), ~np.isnan(terms).any(axis=0)
        if not drop:
            raise InputError(
                f"{gaps} Pass missing='drop' to fit the complete rows, or fill the gaps first. "
                + advise_filling(design, terms)
            )
        n_incomplete = int(np.count_nonzero(~complete))
        outcome = outcome.restrict(np.arange(table.n_rows)[outcome.rows][complete])
        if len(outcome.classes) < 2:
            raise InputError(
                f"{gaps} The complete rows hold fewer than two classes of y. Leave out the "
                "emptiest columns, or fill their gaps."
            )
        # A level may have gone with the rows.
        design = learn_design(table, outcome.rows)
        terms, weights = design.matrix(table, outcome.rows), outcome.row_weights()
        means = terms @ (weights / weights.sum())
    classes = reference_first(outcome.classes, reference)
    codes = outcome.labels.recode(classes)[outcome.rows]
    totals, digest = np.bincount(codes, weights).astype(float), _digest(outcome, weights)
    sample = Sample(
        outcome.name, classes, totals, len(codes), n_incomplete, outcome.n_unlabelled, digest, means
    )
    return Cases(design, sample, outcome, Problem(terms, codes, weights, len(classes)))


def _digest(outcome: Outcome, weights: Floats) -> str:
    codes = outcome.labels.recode(sorted_classes(outcome.classes))[outcome.rows]
    digest = hashlib.sha256(codes.astype(np.int8).tobytes())
    if outcome.weights is not None and (weights != 1).any():
        digest.update(weights.astype("<f8").tobytes())
    return digest.hexdigest()


def fit_cases(cases: Cases, *, firth: bool, threshold: float, confidence: float) -> FittedModel:
    """Estimate the model, and work out every table that needs the rows."""
    classes, totals, problem, profile = (
        cases.sample.classes,
        cases.sample.totals,
        cases.problem,
        None,
    )
    if firth:
        with sweeping(len(problem.codes), len(problem.terms) + 1):
            fit, equation, profile = _fit_firth(problem, confidence)
    else:
        fit, equation = fit_equation(problem)
    # Firth's null model adds half a row to each class.
    null = totals + 0.5 * firth
    weights = None if cases.outcome.weights is None else problem.weights
    predictions = Predictions(
        classes, problem.codes, equation.probabilities(problem.terms), weights
    )
    return FittedModel(
        design=cases.design,
        method=Method.FIRTH if firth else Method.MAXIMUM_LIKELIHOOD,
        sample=cases.sample,
        equation=equation,
        edf=~equation.aliased * (len(classes) - 1.0),
        deviance=abs(2 * float(fit.log_likelihood)),
        null_deviance=-2 * float(totals @ np.log(null / null.sum())),
        converged=bool(fit.converged),
        confidence=confidence,
        profile=profile,
        classification=ClassificationTable.of(predictions, threshold),
        calibration=HosmerLemeshow.of(predictions),
    )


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
    return fit, Equation.of(fit, problem.terms, problem.codes, aliased)


def _fit_firth(problem: Problem, confidence: float) -> tuple[Solution, Equation, Floats]:
    if (count := problem.n_classes) > 2:
        raise ParameterError(
            f"Only binary classification is supported. firth=True needs two classes, but y has "
            f"{count}: fit each against the reference on their own rows, or use firth=False."
        )
    fit, penalised = solve_firth(problem)
    equation = Equation.of(fit, problem.terms, problem.codes, fit.basis.aliased[0])
    contrasts = uncentring(equation.centre).T @ fit.basis.to_centred(equation.centre)
    z = float(ndtri(0.5 + confidence / 2))
    limits = [
        penalised.interval(fit.coef, contrast, z) if contrast.any() else (np.nan, np.nan)
        for contrast in contrasts
    ]
    return fit, equation, np.array(limits).T
