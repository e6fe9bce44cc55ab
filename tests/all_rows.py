"""An independent maximum-likelihood fit: every row, any precision, no shared code."""

import numpy as np


def _log_likelihood(margins, weights):
    return -(weights * np.logaddexp(0, -margins)).sum()


def _newton_step(signed, margins, weights):
    """Give the change in the margins, by Gram-Schmidt under the present curvature."""
    wrong = 1 / (1 + np.exp(margins))
    bend = weights * wrong / (1 + np.exp(-margins))
    directions = []
    for term in signed:
        for other in 2 * directions:
            term = term - (bend * term) @ other * other
        directions.append(term / np.sqrt((bend * term) @ term))
    return sum((weights * wrong) @ direction * direction for direction in directions)


@np.errstate(over="ignore")
def fit(terms, y, weights=None, dtype=np.longdouble):
    """Give the log-likelihood and the residual sum of squares of a model that is not separated."""
    sign = np.where(y, 1, -1).astype(dtype)
    weights = np.ones_like(sign) if weights is None else weights.astype(dtype)
    signed = [sign, *(sign * np.asarray(term, dtype=dtype) for term in terms)]
    margins, value = np.zeros_like(sign), -np.inf
    for _ in range(500):
        step = _newton_step(signed, margins, weights)
        settled = (np.abs(step) < 1e-9 * (1 + np.abs(margins))).all()
        while (reached := _log_likelihood(margins + step, weights)) < value * (1 + 1e-14):
            step /= 2
        margins, value = margins + step, reached
        if settled:
            wrong = 1 / (1 + np.exp(margins))
            return float(value), float(weights @ wrong**2)
    raise AssertionError("the reference fit did not converge")
