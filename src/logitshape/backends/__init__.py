"""The protocol through which another library fits the selector's candidates."""

from logitshape.backends.protocol import Backend, Design, Fit

__all__ = ["Backend", "Design", "Fit"]
