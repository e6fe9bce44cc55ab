"""Normal priors on the slopes: a ridge, and a weak one on what separation leaves undetermined.

They read only the means and variances of a problem's terms.
"""

from collections.abc import Callable

import numpy as np
from scipy.linalg import orth

from logitshape._arrays import Floats
from logitshape.design.groups import Levels
from logitshape.design.spec import DesignSpec
from logitshape.solver.problem import Problem, Solution

WEAK_PRIOR = 2.5  # the standard deviation of a term's effect over its whole range
_RIDGES = np.log([1e-3, 1e7])
_MAX_ROUNDS = 10


def _between_classes(n_classes: int) -> Floats:
    """Give the root of the sum of squares of all classes' slopes about their mean.

    Unlike that of the events' slopes, it does not depend on which class is the reference.
    """
    return np.asarray(np.linalg.cholesky(np.eye(n_classes - 1) - 1 / n_classes).T)


def weak_prior(design: DesignSpec, problem: Problem, ranges: Floats, free: Floats) -> Floats:
    """Give the penalty on the `free` directions (events, terms, directions), and on no other.

    Its unit is a term's whole range, as a rare dummy's standard deviation is too small to hold
    it. Levels are measured from the commonest, so that a rare baseline is a level like any other.
    """
    effects = np.diag(ranges)
    for group, part in zip(design.groups, design.slices, strict=True):
        if isinstance(group, Levels):
            shares = problem.terms[part] @ problem.weights / problem.weights.sum()
            # Of levels that are equally common the first is taken, whatever the rounding.
            shares = np.append(1 - shares.sum(), shares)
            if commonest := np.argmax(shares > shares.max() - 1e-10):
                effects[part, part.start + commonest - 1] = -1.0
    classes = np.sqrt(2) * _between_classes(problem.n_classes)
    moved = np.tensordot(classes, effects @ free, 1)
    # A direction that moves only intercepts needs no prior, and drops out here.
    directions = orth(moved.reshape(-1, free.shape[2]), rcond=1e-11).T
    return np.asarray(classes.T @ directions.reshape(-1, *free.shape[:2]) @ effects / WEAK_PRIOR)


def ridge_penalty(problem: Problem, ridge: float) -> Floats:
    """Give the penalty of scikit-learn's ``C = 1 / ridge`` on standardised terms."""
    shares = problem.weights / problem.weights.sum()
    centred = problem.terms - (problem.terms @ shares)[:, None]
    # Squares are taken of values near 1, as those of 1e200 would overflow.
    ranges = np.ptp(problem.terms, axis=1)
    deviations = ranges * np.sqrt((centred / (ranges + (ranges == 0))[:, None]) ** 2 @ shares)
    classes = _between_classes(problem.n_classes) if problem.n_classes > 2 else np.ones((1, 1))
    root = np.kron(classes, np.diag(np.sqrt(ridge) * deviations))
    return root.reshape(len(root), len(classes), -1)


def ridge_by_evidence(problem: Problem, solve: Callable[[Floats], Solution]) -> float:
    """Find the ridge under which the data are likeliest, in Laplace's approximation.

    `solve` fits under a penalty.
    """
    ridge, unit = 1.0, ridge_penalty(problem, 1.0)
    for _ in range(_MAX_ROUNDS):
        fit = solve(np.sqrt(ridge) * unit)
        ridge, before = _best_ridge(fit, ridge), ridge
        if abs(np.log(ridge / before)) < 1e-3:
            break
    return ridge


def _best_ridge(fit: Solution, ridge: float) -> float:
    """Maximize the evidence while the likelihood is the parabola that it is at this fit."""
    from scipy.optimize import minimize_scalar

    assert fit.precision is not None
    factor = fit.covariance_factor()
    # In these coordinates, prior and likelihood are both diagonal, and add up to one.
    prior, axes = np.linalg.eigh(factor.T @ fit.precision @ factor)
    position = (factor @ axes).T @ fit.information @ fit.coef
    position, prior = position[prior > 1e-14], prior[prior > 1e-14].clip(max=1.0)

    def loss(log_ridge: float) -> float:
        ratio = np.exp(log_ridge) / ridge
        total = 1 - prior + ratio * prior
        return float((np.log(total / ratio) - position**2 / total).sum())

    return float(np.exp(minimize_scalar(loss, bounds=_RIDGES, method="bounded").x))
