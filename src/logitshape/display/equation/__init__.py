"""A model written out as a journal prints it."""

from logitshape.display.equation.lines import PrintedEquation, equation

__all__ = ["PrintedEquation", "equation"]
