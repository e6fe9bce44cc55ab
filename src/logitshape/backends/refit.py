"""Scoring a user's backend on the rows where a finite fit exists."""

from collections.abc import Sequence

import numpy as np

from logitshape._arrays import Floats
from logitshape.backends.binary import row_losses
from logitshape.backends.estimate import Estimate, whitened_design
from logitshape.backends.protocol import Backend, Design, Fit
from logitshape.errors import ParameterError


def refit(
    backend: Backend, known: Estimate, terms: Floats, sign: Floats, weights: Floats
) -> tuple[float, float, bool]:
    """Give the backend's log-likelihood and RSS, and whether it converged.

    The `known` estimate says which rows are separated, and how high the maximum is.
    """
    terms, sign, weights = terms[:, known.rows], sign[known.rows], weights[known.rows]
    design = whitened_design(terms, weights)[0] if len(sign) else terms[:0]
    if len(design) < 2:
        return known.log_likelihood, known.rss, True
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
    return value, float(wrong**2 @ weights), fit.converged and np.isfinite(value) and not short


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
