"""How one logistic model is fitted, and the protocol for doing it another way."""

from logitshape.backends.protocol import Backend, Design, Fit

__all__ = ["Backend", "Design", "Fit"]
