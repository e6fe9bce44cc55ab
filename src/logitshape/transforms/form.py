"""A transform with its constants learned: what is fitted, applied and exported."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from logitshape._arrays import Floats
from logitshape.errors import ParameterError
from logitshape.transforms.formula import Formula, Program, call, x

IS_ZERO = call("if_zero", x, 1, 0)

_LADDER = np.append(10.0 ** np.arange(-300, 301), np.finfo(float).max)


@dataclass(frozen=True)
class Barrier:
    """A value that a formula cannot be carried across: a pole, or the foot of a root."""

    at: float
    kind: Literal["pole", "root"]


@dataclass(frozen=True)
class Form:
    """The terms that replace a column.

    `searched` counts the degrees of freedom spent on choosing the shape, beside one
    coefficient per term. Forms with the same `model` span the same fits, and are fitted once.
    """

    name: str
    terms: tuple[Callable[[Floats], Floats], ...]
    barrier: Barrier | None = None
    searched: int = 0
    model: str = ""

    @property
    def is_formula(self) -> bool:
        """Whether every term is a `Formula`, and so can be printed and exported."""
        return all(isinstance(term, Formula) for term in self.terms)

    @cached_property
    def text(self) -> str:
        """The terms as a reader would write them."""
        return "; ".join(
            str(term) if isinstance(term, Formula) else f"{self.name}(x)" for term in self.terms
        )

    @cached_property
    def corners(self) -> frozenset[float]:
        """The values at which a term caps the column, and so is not smooth."""
        found: set[float] = set()
        nodes: list[object] = [*self.terms]
        while nodes:
            if isinstance(node := nodes.pop(), Formula):
                nodes += node.args
                if node.op in ("min", "max"):
                    found.update(arg for arg in node.args if isinstance(arg, float))
        return frozenset(found)

    def evaluate(self, values: Floats) -> list[Floats]:
        """Compute each term. Floating-point warnings are the caller's to silence."""
        computed = iter(self._program(values))
        return [
            next(computed) if isinstance(term, Formula) else self._run_function(term, values)
            for term in self.terms
        ]

    @cached_property
    def _program(self) -> Program:
        return Program([term for term in self.terms if isinstance(term, Formula)])

    def _run_function(self, function: Callable[[Floats], Floats], values: Floats) -> Floats:
        result = np.array(function(values.copy()), dtype=np.float64)
        if result.shape != values.shape:
            raise ParameterError(
                f"The function of transform {self.name!r} must return one value per row: expected "
                f"shape {values.shape}, got {result.shape}. For several terms, pass a list of "
                "functions."
            )
        return result

    def suffixes(self) -> list[str]:
        """Give the ending of each term's column name."""
        shaped = [term for term in self.terms if term != IS_ZERO]
        stem = self.name.removesuffix("+is_zero")
        if len(shaped) == 1:
            endings = iter(["" if stem == "identity" else f"_{stem}"])
        else:
            endings = (f"_{stem}_{number}" for number in range(1, len(shaped) + 1))
        return ["_is_zero" if term == IS_ZERO else next(endings) for term in self.terms]

    def reach(self, low: float, high: float) -> tuple[float, float]:
        """Give the interval around a training range in which the terms have a meaning."""
        floor, ceiling = -np.inf, np.inf
        if self.barrier is not None:
            at = self.barrier.at
            # The margin survives a database's rounding of the literal.
            margin = max(abs(at) * 1e-13, 1e-300) if self.barrier.kind == "pole" else 0.0
            if low >= at:
                floor = min(at + margin, low)
            elif high <= at:
                ceiling = max(at - margin, high)
        if not self.is_formula or self.terms in ((), (x,)):
            return floor, ceiling
        below = np.concatenate((_LADDER[::-1], -_LADDER))
        below = below[(below < low) & (below >= floor)]
        above = np.concatenate((-_LADDER[::-1], _LADDER))
        above = above[(above > high) & (above <= ceiling)]
        return self._last_finite(low, below, floor), self._last_finite(high, above, ceiling)

    def only_flattens(self, edge: float, step: float, limit: float) -> bool:
        """Say whether no fit of the terms can steepen or turn between `edge` and `limit`.

        That holds if all terms go straight on, or if only one moves and its slope dies away.
        `step` gives the direction, and the scale on which to look.
        """
        with np.errstate(all="ignore"):
            points = edge + step * np.append(0.0, 2.0 ** np.arange(-6, 40))
            points = np.unique(points[np.isfinite(points) & (step * (limit - points) >= 0)])
            points = points if step > 0 else points[::-1]
            if len(points) < 3 or not self.terms:
                return self.terms == (x,)
            terms, runs = np.array(self.evaluate(points)), np.abs(np.diff(points))
            slopes = np.diff(terms) / runs
            noise = 1e-14 * (np.abs(terms[:, 1:]) + np.abs(terms[:, :-1])) / runs
            allowed = noise[:, 1:] + noise[:, :-1] + 1e-9 * np.abs(slopes[:, :1])
            if (np.abs(np.diff(slopes)) <= allowed).all():
                return True
            moving = slopes.any(axis=1)
            slopes *= np.sign(slopes.sum(axis=1, keepdims=True))
            gentle = (np.diff(slopes) <= allowed).all() and (slopes >= -noise).all()
        return bool(gentle and moving.sum() == 1)

    def _last_finite(self, start: float, outwards: Floats, limit: float) -> float:
        with np.errstate(all="ignore"):
            finite = np.isfinite(self.evaluate(outwards)).all(axis=0)
        return limit if finite.all() else float([start, *outwards][finite.argmin()])
