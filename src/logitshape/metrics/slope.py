"""The calibration slope: by how much predicted log-odds have to be stretched to fit."""

import numpy as np

from logitshape._arrays import Floats, Ints
from logitshape.solver.problem import Problem
from logitshape.solver.solve import solve


def calibration_slope(codes: Ints, proba: Floats, weights: Floats) -> float:
    """Refit the outcome on the predicted log-odds, with an intercept per event and one slope."""
    from scipy.optimize import newton
    from scipy.special import softmax

    logs = np.log(proba.clip(1e-300))
    log_odds, rows = logs - logs[0], np.arange(len(codes))
    if len(proba) == 2:
        fit = solve(Problem(log_odds[1:], codes, weights))
        known = fit.converged and fit.separation is None and not fit.basis.aliased.any()
        return float(np.diff(fit.linear(np.array([[0.0, 1.0]])))[0]) if known else np.nan

    def score(slope: float) -> float:
        """Give the derivative of the likelihood by the slope, at the best intercepts."""
        scores, none = slope * log_odds, log_odds[:0]
        scores[1:] += solve(Problem(none, codes, weights, len(proba), scores[1:])).log_odds(none)
        return float(
            (log_odds[codes, rows] - (softmax(scores, axis=0) * log_odds).sum(0)) @ weights
        )

    # Predictions that get every row right would be better at any steeper slope.
    if not np.ptp(log_odds, axis=1).any() or (proba.argmax(axis=0) == codes).all():
        return np.nan
    slope, result = newton(score, 0.9, x1=1.0, full_output=True, disp=False)
    return float(slope) if result.converged else np.nan
