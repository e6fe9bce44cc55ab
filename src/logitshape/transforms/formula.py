"""A formula of one variable, stated once. Values, text, JSON and SQL all walk this tree."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from logitshape._arrays import Floats
from logitshape.errors import ParameterError

_BLOCK = 1 << 13  # values whose intermediate results stay in the processor's cache


class Operation(NamedTuple):
    """How one kind of node is computed and printed. Higher `precedence` binds tighter."""

    compute: Callable[..., Any]
    template: str
    precedence: int = 4

    @property
    def arity(self) -> int:
        """The number of arguments."""
        return self.template.count("{")


def _power(base: Any, exponent: float) -> Any:
    # NumPy's general power is many times slower than a product, most of all on negative values.
    if exponent == 3:
        return base * base * base
    if exponent in (-2, -0.5):
        return (1 / base) ** -exponent
    return base**exponent


OPERATIONS = {
    "add": Operation(np.add, "{0} + {1}", 1),
    "subtract": Operation(np.subtract, "{0} - {1}", 1),
    "multiply": Operation(np.multiply, "{0} * {1}", 2),
    "divide": Operation(np.divide, "{0} / {1}", 2),
    "power": Operation(_power, "{0}^{1}", 3),
    "sqrt": Operation(np.sqrt, "sqrt({0})"),
    "ln": Operation(np.log, "ln({0})"),
    "log10": Operation(np.log10, "log10({0})"),
    "log1p": Operation(np.log1p, "ln(1 + {0})"),
    "asinh": Operation(np.arcsinh, "asinh({0})"),
    "max": Operation(np.maximum, "max({0}, {1})"),
    "min": Operation(np.minimum, "min({0}, {1})"),
    "if_zero": Operation(lambda a, b, c: np.where(a == 0, b, c), "{1} if {0} = 0, else {2}", 0),
}


@dataclass(frozen=True)
class Formula:
    """The variable (``op="x"``), or one of `OPERATIONS` on formulas and numbers.

    Examples
    --------
    >>> from logitshape.transforms import x
    >>> str((x - 3) ** 2 / 10)
    '(x - 3)^2 / 10'
    """

    op: str
    args: tuple["Formula | float", ...] = ()

    def __call__(self, values: Floats) -> Floats:
        """Compute the formula. Floating-point warnings are the caller's to silence."""
        if self.op == "x":
            return values
        args = [arg(values) if isinstance(arg, Formula) else arg for arg in self.args]
        result: Floats = OPERATIONS[self.op].compute(*args)
        return result

    def of(self, inner: "Formula") -> "Formula":
        """Put another formula in the place of the variable."""
        args = tuple(arg.of(inner) if isinstance(arg, Formula) else arg for arg in self.args)
        return inner if self.op == "x" else Formula(self.op, args)

    def __str__(self) -> str:
        return self._text

    @cached_property
    def _text(self) -> str:
        if self.op == "x":
            return "x"
        _, template, precedence = OPERATIONS[self.op]
        if precedence == 4:
            return template.format(*(_bracket(arg, 1) for arg in self.args))
        first, *rest = self.args
        return template.format(
            _bracket(first, precedence + (self.op == "power")),
            *(_bracket(arg, precedence + 1) for arg in rest),
        )

    def __add__(self, other: "Formula | float") -> "Formula":
        if not isinstance(other, Formula) and other <= 0:
            return call("subtract", self, -other) if other else self
        return call("add", self, other)

    def __sub__(self, other: "Formula | float") -> "Formula":
        return call("subtract", self, other) if isinstance(other, Formula) else self + -other

    def __mul__(self, other: "Formula | float") -> "Formula":
        return call("multiply", self, other)

    def __truediv__(self, other: "Formula | float") -> "Formula":
        return call("divide", self, other)

    def __pow__(self, exponent: float) -> "Formula":
        return self if exponent == 1 else call("power", self, exponent)

    def __neg__(self) -> "Formula":
        return -1 * self

    def __radd__(self, other: float) -> "Formula":
        return call("add", other, self)

    def __rsub__(self, other: float) -> "Formula":
        return call("subtract", other, self)

    def __rmul__(self, other: float) -> "Formula":
        return call("multiply", other, self)

    def __rtruediv__(self, other: float) -> "Formula":
        return call("divide", other, self)


class Program:
    """Several formulas, with each part that they share computed once."""

    def __init__(self, formulas: Sequence[Formula]) -> None:
        # Steps and their arguments are numbered. Number 0 is the variable.
        self._steps: dict[tuple[str, tuple[int | tuple[float], ...]], int] = {}
        seen: dict[int, int] = {}
        self._results = [self._number(formula, seen) for formula in formulas]

    def _number(self, formula: Formula, seen: dict[int, int]) -> int:
        if formula.op == "x":
            return 0
        if id(formula) not in seen:
            args = [self._number(a, seen) if isinstance(a, Formula) else (a,) for a in formula.args]
            step = formula.op, tuple(args)
            seen[id(formula)] = self._steps.setdefault(step, len(self._steps) + 1)
        return seen[id(formula)]

    def __call__(self, values: Floats) -> list[Floats]:
        """Compute each formula."""
        if len(values) <= 2 * _BLOCK or len(self._steps) < 2:
            return self._run(values)
        results: list[Floats] = [np.empty(len(values)) for _ in self._results]
        for start in range(0, len(values), _BLOCK):
            for result, part in zip(
                results, self._run(values[start : start + _BLOCK]), strict=True
            ):
                result[start : start + _BLOCK] = part
        return results

    def _run(self, values: Floats) -> list[Floats]:
        known = [values]
        for op, args in self._steps:
            operands = [a[0] if isinstance(a, tuple) else known[a] for a in args]
            known.append(OPERATIONS[op].compute(*operands))
        return [known[number] for number in self._results]


def _bracket(arg: Formula | float, least_precedence: int) -> str:
    if not isinstance(arg, Formula):
        return f"{arg:.7g}"
    loose = arg.op != "x" and OPERATIONS[arg.op].precedence < least_precedence
    return f"({arg})" if loose else str(arg)


def call(op: str, *args: Formula | float) -> Formula:
    """Apply one of `OPERATIONS` by name.

    Examples
    --------
    >>> from logitshape.transforms import call, x
    >>> str(call("min", x, 65))
    'min(x, 65)'
    """
    if op not in OPERATIONS or len(args) != OPERATIONS[op].arity:
        known = ", ".join(f"{name} ({entry.arity})" for name, entry in OPERATIONS.items())
        raise ParameterError(f"No operation {op!r} takes {len(args)} arguments. Known: {known}.")
    if op == "power" and isinstance(args[1], Formula):
        raise ParameterError("An exponent must be a number. For 2^x, wrap a function instead.")
    return Formula(op, tuple(arg if isinstance(arg, Formula) else float(arg) for arg in args))


x = Formula("x")
