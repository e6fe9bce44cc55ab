"""What a backend receives and returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from logitshape._arrays import Floats


@dataclass(frozen=True)
class Design:
    """One logistic model to fit.

    Attributes
    ----------
    X : ndarray of shape (rows, k)
        A column of ones, then centred, uncorrelated columns of unit variance.
    y : ndarray of shape (rows,)
        1.0 for the event and 0.0 otherwise. Both occur.
    weights : ndarray of shape (rows,), or None
        Positive frequencies; None if every row counts once.
    """

    X: Floats
    y: Floats
    weights: Floats | None


@dataclass(frozen=True)
class Fit:
    """The answer for one `Design`: either `coef` or `probabilities`.

    Attributes
    ----------
    coef : ndarray of shape (k,), optional
        Maximum-likelihood coefficients. They count as not converged if they miss the maximum.
    probabilities : ndarray of shape (rows,), optional
        Each row's probability of the event, from any kind of model.
    converged : bool, default=True
        False keeps the candidate from winning.
    """

    coef: Floats | None = None
    probabilities: Floats | None = None
    converged: bool = True


@runtime_checkable
class Backend(Protocol):
    """Fits logistic models. With ``n_jobs``, `fit` is called from several threads."""

    supports_weights: bool

    def fit(self, designs: Sequence[Design]) -> Sequence[Fit]:
        """Give one `Fit` per design, in order."""
        ...
