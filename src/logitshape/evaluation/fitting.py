"""From a table and an outcome to a `FittedModel`."""

import hashlib
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from logitshape._arrays import Floats, Ints
from logitshape.backends.estimate import Estimate, estimate_classes, whitened_design
from logitshape.backends.firth import estimate_firth
from logitshape.backends.threads import sweeping
from logitshape.data.coding import Coding
from logitshape.data.schema import Schema
from logitshape.data.table import Table
from logitshape.data.training import Outcome
from logitshape.errors import InputError, ParameterError
from logitshape.evaluation.calibration import HosmerLemeshow
from logitshape.evaluation.classification import ClassificationTable
from logitshape.evaluation.equation import Equation, to_centred, uncentring
from logitshape.evaluation.fitted import FittedModel, Sample
from logitshape.evaluation.predictions import Predictions, reference_first, sorted_classes


@dataclass(frozen=True)
class Cases:
    """The rows of a fit: their `terms` (terms, rows), and `codes` with the reference as 0."""

    schema: Schema
    coding: Coding
    sample: Sample
    outcome: Outcome
    terms: Floats
    codes: Ints
    weights: Floats


def read_cases(table: Table, outcome: Outcome, reference: Hashable, *, drop: bool) -> Cases:
    """Code the rows that count. Those with gaps are an error, unless they are to `drop`."""
    coding = Coding.learn(table, outcome.rows)
    terms, weights = coding.design(table, outcome.rows), outcome.row_weights()
    means, n_incomplete = terms @ (weights / weights.sum()), 0
    if np.isnan(means).any():
        gaps, complete = coding.describe_gaps(terms), ~np.isnan(terms).any(axis=0)
        if not drop:
            raise InputError(
                f"{gaps} Pass missing='drop' to fit the complete rows, or fill the gaps first. "
                + coding.advise_filling(terms)
            )
        n_incomplete = int(np.count_nonzero(~complete))
        outcome = outcome.restrict(np.arange(table.n_rows)[outcome.rows][complete])
        if len(outcome.classes) < 2:
            raise InputError(
                f"{gaps} The complete rows hold fewer than two classes of y. Leave out the "
                "emptiest columns, or fill their gaps."
            )
        # A level may have gone with the rows.
        coding = Coding.learn(table, outcome.rows)
        terms, weights = coding.design(table, outcome.rows), outcome.row_weights()
        means = terms @ (weights / weights.sum())
    classes = reference_first(outcome.classes, reference)
    codes = outcome.labels.recode(classes)[outcome.rows]
    totals, digest = np.bincount(codes, weights).astype(float), _digest(outcome, weights)
    sample = Sample(
        outcome.name, classes, totals, len(codes), n_incomplete, outcome.n_unlabelled, digest, means
    )
    return Cases(Schema.of(table), coding, sample, outcome, terms, codes, weights)


def _digest(outcome: Outcome, weights: Floats) -> str:
    codes = outcome.labels.recode(sorted_classes(outcome.classes))[outcome.rows]
    digest = hashlib.sha256(codes.astype(np.int8).tobytes())
    if outcome.weights is not None and (weights != 1).any():
        digest.update(weights.astype("<f8").tobytes())
    return digest.hexdigest()


def fit_cases(cases: Cases, *, firth: bool, threshold: float, confidence: float) -> FittedModel:
    """Estimate the model, and work out every table that needs the rows."""
    classes, totals, profile = cases.sample.classes, cases.sample.totals, None
    if firth:
        with sweeping(len(cases.codes), len(cases.terms) + 1):
            fit, equation, profile = _fit_firth(cases, confidence)
    else:
        fit, equation = fit_equation(cases.terms, cases.codes, len(classes), cases.weights)
    # Firth's null model adds half a row to each class.
    null = totals + 0.5 * firth
    weights = None if cases.outcome.weights is None else cases.weights
    predictions = Predictions(classes, cases.codes, equation.probabilities(cases.terms), weights)
    return FittedModel(
        schema=cases.schema,
        coding=cases.coding,
        sample=cases.sample,
        equation=equation,
        deviance=abs(2 * float(fit.log_likelihood)),
        null_deviance=-2 * float(totals @ np.log(null / null.sum())),
        converged=bool(fit.converged),
        confidence=confidence,
        profile=profile,
        classification=ClassificationTable.of(predictions, threshold),
        calibration=HosmerLemeshow.of(predictions),
    )


def fit_equation(
    terms: Floats, codes: Ints, n_classes: int, weights: Floats
) -> tuple[Estimate, Equation]:
    """Fit by maximum likelihood."""
    fit = estimate_classes(terms, codes, n_classes, weights)
    aliased = fit.basis.aliased[0]
    if fit.separation is not None:
        # Terms can be redundant on the rows that are left; aliased are those that are so on all.
        if aliased.any():
            aliased = whitened_design(terms, weights)[1].aliased[0]
        if aliased.any():
            terms = terms[~aliased]
            fit = estimate_classes(terms, codes, n_classes, weights)
    return fit, Equation.of(fit, terms, codes, aliased)


def _fit_firth(cases: Cases, confidence: float) -> tuple[Estimate, Equation, Floats]:
    if (count := len(cases.sample.classes)) > 2:
        raise ParameterError(
            f"Only binary classification is supported. firth=True needs two classes, but y has "
            f"{count}: fit each against the reference on their own rows, or use firth=False."
        )
    fit, penalised = estimate_firth(cases.terms, 2.0 * cases.codes - 1.0, cases.weights)
    equation = Equation.of(fit, cases.terms, cases.codes, fit.basis.aliased[0])
    contrasts = uncentring(equation.centre).T @ to_centred(fit.basis, equation.centre)
    z = float(ndtri(0.5 + confidence / 2))
    limits = [
        penalised.interval(fit.coef, contrast, z) if contrast.any() else (np.nan, np.nan)
        for contrast in contrasts
    ]
    return fit, equation, np.array(limits).T
