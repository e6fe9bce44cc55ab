"""Likelihood ratios of many models that add terms to one fit or drop some, from one Hessian.

Each is fitted by Newton's method with that Hessian held fixed, so a step costs rows times terms.
Where that does not settle fast, the Hessian is not to be trusted, and no answer is given.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from logitshape._arrays import Floats, Mask
from logitshape.solver.binary import row_losses
from logitshape.solver.problem import Problem
from logitshape.solver.solve import likelihood_of
from logitshape.solver.whitening import row_blocks

_ZERO, _READABLE = 1e-13, 1e-9  # eigenvalues of a Hessian with a unit diagonal
# A far-out row that is leaving the fit makes the decrement fall by e squared, and then by less.
_FAST = 0.12
_ERROR = 1e-9
_DECISIVE = 1600.0  # plus three times the degrees of freedom: a chi-square whose p-value underflows
_BATCH = 32


class Ratio(NamedTuple):
    """Twice the difference in log-likelihood. One whose p-value underflows may be too small."""

    statistic: float
    df: int


def likelihood_ratios(
    problem: Problem, coef: Floats, fitted: Mask, rank: int, models: Sequence[Mask]
) -> Iterator[Ratio | None]:
    """Compare the maximum over the `fitted` terms, which have a known `rank`, with other `models`.

    `coef`, in shape (events, 1 + terms), is zero for the other terms. The problem's terms start
    with a row of ones, and are centred and of a like size.
    """
    at = likelihood_of(problem).derivatives(coef.reshape(1, -1))
    value, gradient, information = (entry[0] for entry in at)

    def root_of(model: Mask) -> Floats | None:
        return _inverse_root(information, np.tile(np.append(True, model), len(coef)))

    own = root_of(fitted) if np.isfinite(information).all() else None
    readable = own is not None and own.shape[1] == rank
    for first in range(0, len(models), _BATCH):
        roots = [root_of(model) if readable else None for model in models[first:][:_BATCH]]
        yield from _settle(problem, (coef.ravel(), value, gradient, information), rank, roots)


def _inverse_root(information: Floats, kept: Mask) -> Floats | None:
    """Give R, with ``R @ R.T`` the inverse of the kept part, unless its rank is unclear."""
    scale = 1 / np.sqrt(information.diagonal()[kept] + 1e-300)
    values, vectors = np.linalg.eigh(information[np.ix_(kept, kept)] * scale * scale[:, None])
    if ((real := values > _READABLE) != (values > _ZERO)).any():
        return None
    root = np.zeros((len(kept), np.count_nonzero(real)))
    root[kept] = scale[:, None] * vectors[:, real] / np.sqrt(values[real])
    return root


def _settle(
    problem: Problem,
    maximum: tuple[Floats, float, Floats, Floats],
    rank: int,
    roots: Sequence[Floats | None],
) -> list[Ratio | None]:
    coef, top, gradient, information = maximum
    found: list[Ratio | None] = [None] * len(roots)
    going = []
    for member, root in enumerate(roots):
        if root is not None and root.shape[1] != rank:
            guess = root @ ((information @ coef + gradient) @ root)
            going.append((member, root, guess, (guess - coef) @ information @ (guess - coef)))
    while going:
        values, gradients = _values_and_gradients(problem, np.array([entry[2] for entry in going]))
        tried, going = zip(going, values, gradients, strict=True), []
        for (member, root, guess, before), value, gradient in tried:
            turned, added = gradient @ root, root.shape[1] - rank
            decrement, gain = turned @ turned, 2 * (value - top)
            # More terms gain at least what they have gained so far.
            least = gain if added > 0 else -gain - 10 * decrement
            fast = decrement < _FAST * before
            if (added > 0 or fast) and least > _DECISIVE + 3 * abs(added):
                found[member] = Ratio(least, abs(added))
            elif fast and decrement * np.sqrt(decrement / before) < _ERROR:
                found[member] = Ratio(abs(gain + decrement), abs(added))
            elif fast:
                going.append((member, root, guess + root @ turned, decrement))
    return found


def _values_and_gradients(problem: Problem, coef: Floats) -> tuple[Floats, Floats]:
    """Give the log-likelihood and its gradient for each row of `coef`."""
    count, slopes = len(coef), coef.reshape(-1, len(problem.terms))
    values, gradients = np.zeros(count), np.zeros(slopes.shape)
    for rows in row_blocks(len(problem.codes), len(slopes)):
        terms, codes, weights = problem.terms[:, rows], problem.codes[rows], problem.weights[rows]
        log_odds = slopes @ terms
        if problem.n_classes == 2:
            sign = 2.0 * codes - 1.0
            loss, _, residuals = row_losses(np.multiply(log_odds, sign, out=log_odds))
            residuals *= sign * weights
        else:
            log_odds = log_odds.reshape(count, -1, len(codes))
            observed = codes == np.arange(1, problem.n_classes)[:, None]
            peak = np.maximum(log_odds.max(axis=1), 0.0)
            shares = np.exp(log_odds - peak[:, None])
            total = shares.sum(axis=1) + np.exp(-peak)
            loss = peak + np.log(total) - (log_odds * observed).sum(axis=1)
            residuals = ((observed - shares / total[:, None]) * weights).reshape(len(slopes), -1)
        values -= loss @ weights
        gradients += residuals @ terms.T
    return values, gradients.reshape(coef.shape)
