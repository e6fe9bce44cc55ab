"""The calibration line: how predicted log-odds have to be shifted and stretched to fit."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from logitshape._arrays import Floats, Mask
from logitshape.metrics.predictions import Predictions
from logitshape.solver.problem import Problem
from logitshape.solver.solve import solve


@dataclass(frozen=True)
class Recalibration:
    """The outcome refitted on the predicted log-odds: an intercept per event, then one slope.

    `coef` is NaN where the predictions are constant, or separate the classes. Only `rows` with
    finite log-odds take part, and `log_odds` holds those, in shape (classes, rows).
    """

    predictions: Predictions
    rows: Mask
    log_odds: Floats
    coef: Floats

    @classmethod
    def of(cls, predictions: Predictions) -> "Recalibration":
        """Fit the line."""
        rows = predictions.uncertain
        finite = predictions.at(rows)
        logs = np.log(finite.proba)
        log_odds, coef = logs - logs[0], np.full(len(logs), np.nan)
        if finite.totals.all() and np.ptp(log_odds, axis=1).max() > 1e-9:
            coef = (_fit_binary if len(logs) == 2 else _fit_common_slope)(finite, log_odds)
        return cls(finite, rows, log_odds, coef)

    def derivatives(self) -> tuple[Floats, Floats]:
        """Give each row's score, in shape (coefficients, rows), and the information."""
        predictions, log_odds = self.predictions, self.log_odds
        proba = softmax(np.append(0.0, self.coef[:-1])[:, None] + self.coef[-1] * log_odds, axis=0)
        centred = log_odds - (proba * log_odds).sum(axis=0)
        scores = np.vstack(((predictions.observed - proba)[1:], predictions.own(centred)))
        weighted = proba * predictions.counts
        information = np.empty((len(proba), len(proba)))
        information[:-1, :-1] = np.diag(weighted[1:].sum(axis=1)) - weighted[1:] @ proba[1:].T
        information[-1, :-1] = information[:-1, -1] = np.vecdot(weighted[1:], centred[1:])
        information[-1, -1] = np.vdot(weighted, centred**2)
        return scores, information


def _fit_binary(predictions: Predictions, log_odds: Floats) -> Floats:
    fit = solve(Problem(log_odds[1:], predictions.codes, predictions.counts))
    if not fit.converged or fit.separation is not None or fit.basis.aliased.any():
        return np.full(2, np.nan)
    return np.diff(fit.linear(np.array([[0.0, 1.0]])), prepend=0.0)


def _fit_common_slope(predictions: Predictions, log_odds: Floats) -> Floats:
    from scipy.optimize import newton

    codes, weights, none = predictions.codes, predictions.counts, log_odds[:0]

    def intercepts(slope: float) -> Floats:
        problem = Problem(none, codes, weights, len(log_odds), slope * log_odds[1:])
        return solve(problem).log_odds(none[:, :1])

    def score(slope: float) -> float:
        """Give the derivative of the likelihood by the slope, at the best intercepts."""
        scores = slope * log_odds
        scores[1:] += intercepts(slope)
        expected = (softmax(scores, axis=0) * log_odds).sum(axis=0)
        return float((predictions.own(log_odds) - expected) @ weights)

    # Predictions that get every row right would be better at any steeper slope.
    if not (log_odds.argmax(axis=0) == codes).all():
        slope, result = newton(score, 0.9, x1=1.0, full_output=True, disp=False)
        if result.converged:
            return np.append(intercepts(slope), slope)
    return np.full(len(log_odds), np.nan)
