"""How large each block's effects may be: its prior variance, set by the evidence.

Near a fit the likelihood is all but normal. The evidence for any variance of one block, with the
other blocks integrated out, then has a closed form, which is evaluated on a grid.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import cholesky, lapack

from logitshape._arrays import Floats
from logitshape.smoothing.bases import BlockKind

_STEP = 0.5
LOG_VARIANCES = np.arange(-13, 6 + _STEP, _STEP)
_VARIANCES = np.exp(LOG_VARIANCES)

# The log variance that is typical of a kind before any data, and how unsure that is.
TYPICAL = {
    BlockKind.TREND: -2.5,
    BlockKind.LEVELS: -3.0,
    BlockKind.BENDS: -4.0,
    BlockKind.PAIR: -3.0,
    BlockKind.FLAG: -3.0,
}
_PRIOR_SD = 2.0
_SPREAD = 1.5  # of the blocks' log variances around that of their kind
_GENEROUS = 0.8  # the quantile at which bands cover about as often as they say


@dataclass(frozen=True)
class Posterior:
    """A normal distribution of the coefficients, with covariance ``factor @ factor.T``."""

    mean: Floats
    factor: Floats

    @classmethod
    def of(cls, information: Floats, score: Floats, precision: Floats) -> "Posterior":
        """Join a normal likelihood, whose gradient at zero is `score`, and a diagonal prior."""
        matrix = information.copy()
        matrix.flat[:: len(matrix) + 1] += precision
        root = cholesky(matrix.T, lower=True, overwrite_a=True, check_finite=False)
        factor = lapack.dtrtri(root, lower=True, overwrite_c=True)[0].T
        return cls(factor @ (score @ factor), factor)

    def evidence(self, block: slice, variance: float) -> "Evidence":
        """Take a block's own prior out again, and see what the data say of it."""
        rows = self.factor[block, block.start :]
        spread, directions = np.linalg.eigh(rows @ rows.T)
        return Evidence.of(1 / spread - 1 / variance, self.mean[block] @ directions / spread)


class Evidence(NamedTuple):
    """For each variance of the grid: the log Bayes factor against no effect, and the fit's gain."""

    log_factor: Floats
    gain: Floats

    @classmethod
    def of(cls, information: Floats, score: Floats) -> "Evidence":
        """Weigh independent directions, each with its information and its score at zero."""
        growth = 1 + _VARIANCES[:, None] * np.maximum(information, 0)
        gain = _VARIANCES * (score**2 / growth).sum(axis=1)
        return cls((gain - np.log(growth).sum(axis=1)) / 2, gain)

    @property
    def best_variance(self) -> float:
        """The variance with the most evidence."""
        return float(_VARIANCES[self.log_factor.argmax()])

    def for_pair(self) -> float:
        """Give the log Bayes factor, averaged over the sizes that a pair may have."""
        top = self.log_factor.max()
        return float(
            top
            + np.log(_normal(TYPICAL[BlockKind.PAIR], _PRIOR_SD) @ np.exp(self.log_factor - top))
        )


def variance_posteriors(kinds: Sequence[BlockKind], evidence: Sequence[Evidence]) -> Floats:
    """Give each block's probabilities over the grid, in shape (blocks, variances)."""
    weights = _relative(np.reshape([each.log_factor for each in evidence], (-1, len(_VARIANCES))))
    around = _normal(LOG_VARIANCES[:, None], _SPREAD)
    for kind in set(kinds):
        members = [other is kind for other in kinds]
        # What each block says of its kind's typical variance; it is judged by what the others say.
        votes = np.log(weights[members] @ around.T)
        others = np.log(_normal(TYPICAL[kind], _PRIOR_SD)) + votes.sum(axis=0) - votes
        weights[members] *= _relative(others) @ around
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def fitting_variances(kinds: Sequence[BlockKind], evidence: Sequence[Evidence]) -> Floats:
    """Give each block the one variance that fits as the average over all variances does.

    The single best variance is often zero or far too large; the average is neither.
    """
    # The small slope keeps a block with no score at all from being a tie.
    gains = [each.gain + 1e-9 * LOG_VARIANCES for each in evidence]
    pairs = zip(variance_posteriors(kinds, evidence), gains, strict=True)
    return np.exp([np.interp(weights @ gain, gain, LOG_VARIANCES) for weights, gain in pairs])


def generous_variances(kinds: Sequence[BlockKind], evidence: Sequence[Evidence]) -> Floats:
    """Give each block a variance near the top of what is plausible, which its bands allow for."""
    below = np.cumsum(variance_posteriors(kinds, evidence), axis=1)
    return np.exp([np.interp(_GENEROUS, shares, LOG_VARIANCES + _STEP / 2) for shares in below])


def _normal(centre: Floats | float, spread: float) -> Floats:
    density = np.exp(-(((LOG_VARIANCES - centre) / spread) ** 2) / 2)
    return np.asarray(density / density.sum(axis=-1, keepdims=True))


def _relative(logs: Floats) -> Floats:
    return np.asarray(np.exp(np.maximum(logs - logs.max(axis=-1, keepdims=True), -200)))
