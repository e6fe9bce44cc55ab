"""The smooth calibration curve: the observed rate as a spline of the predicted log-odds."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from logitshape._arrays import Floats
from logitshape.data.values import SortedValues
from logitshape.inference.fitting import fit_equation
from logitshape.inference.sandwich import Scores
from logitshape.metrics.distributions import critical_z
from logitshape.metrics.predictions import Predictions
from logitshape.solver.problem import Problem
from logitshape.transforms.spline import place_knots, spline_terms
from logitshape.transforms.transform import NotApplicable

_LEAST_EVENTS = {5: 500, 4: 50, 3: 10}  # rows of the rarer class, by number of knots
_LEAST_DISTINCT = 10  # fewer probabilities are shown in full by their groups


class CalibrationCurve(NamedTuple):
    """Observed rates with their 95% limits, over the central 98% of the `predicted` ones."""

    predicted: Floats
    rate: Floats
    low: Floats
    high: Floats


def calibration_curve(predictions: Predictions) -> CalibrationCurve | None:
    """Fit the curve of two classes, unless the rows are too few, too tied or separated."""
    finite = predictions.at(predictions.uncertain)
    log_odds = np.log(finite.proba[1]) - np.log(finite.proba[0])
    counts = [knots for knots, least in _LEAST_EVENTS.items() if finite.totals.min() >= least]
    if not counts:
        return None
    # Knots lean to where the outcome varies, or a rare event's would lie where hardly any occur.
    shares = finite.counts * np.sqrt(finite.proba.prod(axis=0))
    shares *= finite.totals.sum() / shares.sum()
    spread = SortedValues.of(log_odds.copy(), shares).distinct()
    if len(spread.values) < _LEAST_DISTINCT:
        return None
    try:
        formulas = spline_terms(place_knots(spread, counts[0]))
    except NotApplicable:
        return None
    low, high = SortedValues.of(log_odds.copy(), finite.weights).quantile([0.01, 0.99])
    grid = np.linspace(low, high, 200)
    terms, at = (np.array([formula(values) for formula in formulas]) for values in (log_odds, grid))
    problem = Problem(terms, finite.codes, finite.counts)
    fit, equation = fit_equation(problem)
    if not fit.converged or fit.separation is not None:
        return None
    if finite.sampling:
        proba = equation.probabilities(terms)
        equation = Scores.of(equation, problem, proba, True, None).sandwich(equation)
    (value,), (error,) = equation.at(at)
    margin = critical_z(0.95) * error
    return CalibrationCurve(*expit([grid, value, value - margin, value + margin]))
