"""Scoring a user's backend on the rows where a finite fit exists."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from logitshape._arrays import Floats
from logitshape.backends.protocol import Backend, Design, Fit
from logitshape.errors import ParameterError
from logitshape.solver.binary import row_losses
from logitshape.solver.problem import Problem, Solution
from logitshape.solver.solve import solve
from logitshape.solver.whitening import whitened_design


def solve_with(backend: Backend, problem: Problem) -> Solution:
    """Give a solution with the backend's scores, and its word on convergence.

    Our solver is the judge: it says which rows are separated, and how high the maximum is.
    """
    known = solve(problem)
    if not (known.converged and known.rows.any()):
        return known
    problem = problem.at(known.rows)
    sign, weights = problem.sign, problem.weights
    design = whitened_design(problem.terms, weights)[0]
    if len(design) < 2:
        return known
    frequencies = None if (weights == 1).all() else weights
    answer = backend.fit([Design(design.T.copy(), (sign > 0).astype(float), frequencies)])
    if not (isinstance(answer, Sequence) and len(answer) == 1 and isinstance(answer[0], Fit)):
        raise ParameterError(
            f"A backend's fit must return a list with one Fit per design; got {answer!r:.200}."
        )
    fit = answer[0]
    loss, _, wrong = row_losses(_log_odds(fit, design) * sign)
    value = -float(loss @ weights)
    short = fit.coef is not None and value < known.log_likelihood - 1e-7 * (1 - value / 1e3)
    converged = fit.converged and bool(np.isfinite(value)) and not short
    return replace(known, log_likelihood=value, rss=float(wrong**2 @ weights), converged=converged)


def _log_odds(fit: Fit, design: Floats) -> Floats:
    size, rows = design.shape
    coef, chance = np.asarray(fit.coef, dtype=float), np.asarray(fit.probabilities, dtype=float)
    if coef.shape == (size,):
        return np.asarray(coef @ design)
    if chance.shape == (rows,):
        if (outside := (chance < 0) | (chance > 1)).any():
            raise ParameterError(
                f"A backend's probabilities must lie between 0 and 1; got {chance[outside][0]}."
            )
        # A certain and wrong prediction would make the likelihood zero.
        chance = chance.clip(1e-16, 1 - 1e-16)
        return np.asarray(np.log(chance) - np.log1p(-chance))
    raise ParameterError(
        f"A backend's Fit needs coef of shape ({size},) or probabilities of shape ({rows},); "
        f"got shapes {coef.shape} and {chance.shape}."
    )
