"""A design's terms as sums of products of symbols, each written in the raw columns.

A symbol that needs the value of a gap or of a code counts as zero. What the design puts there
instead goes to the coefficient of that gap's or that code's indicator.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from logitshape._arrays import Floats
from logitshape.data.schema import unique_name
from logitshape.design.groups import Group, Levels, Plain, Product, Shaped
from logitshape.design.shape import Shape
from logitshape.design.spec import DesignSpec
from logitshape.display.equation.notation import Math, fill, formula, joined, name, number, words
from logitshape.errors import ExportError
from logitshape.transforms.form import IS_ZERO
from logitshape.transforms.formula import Formula, call, x
from logitshape.transforms.spline import spline_terms

_GRID = 200
_TOLERANCE = 2e-6  # of a term's range and of the log-odds, for the rounding of its constants
_ASTRONOMIC = 1e30


class Symbol(NamedTuple):
    """A factor, and the largest size that it takes; NaN where only its `column` is known."""

    math: Math
    size: float = 1.0
    column: str = ""


Sum = dict[tuple[Symbol, ...], float]


class WrittenColumn(NamedTuple):
    """A column of some stage. It is missing where one of the raw columns in `gaps` is."""

    value: Sum
    gaps: tuple[str, ...] = ()
    raw: str | None = None  # the raw column that it is, if it is one


def linear_combination(parts: Iterable[tuple[float, Sum]]) -> Sum:
    """Add up multiples of sums."""
    total: Sum = {}
    for multiple, part in parts:
        for product, coef in part.items():
            total[product] = total.get(product, 0.0) + multiple * coef
    return total


def _bracket(column: str, value: Math) -> Sum:
    return {(Symbol(fill("[{0} = {1}]", None, name(column), value)),): 1.0}


def _missing(columns: tuple[str, ...]) -> Sum:
    either = joined(words(" or "), map(name, columns))
    return {(Symbol(fill("[{0}{1}]", None, either, words(" is missing"))),): 1.0}


@dataclass
class Algebra:
    """Writes terms, with the `definitions` and `notes` they need.

    `slopes` has each raw column's largest coefficient, by which a rounded constant is magnified.
    The terms of `repeated` columns stand in several places, so that their knots get names.
    """

    slopes: dict[str, float]
    repeated: set[str]
    definitions: dict[Math, Math] = field(default_factory=dict)
    notes: dict[str, None] = field(default_factory=dict)

    def terms(self, design: DesignSpec) -> list[Sum]:
        """Give each of the design's terms."""
        columns = [
            WrittenColumn({(Symbol(name(n), np.nan, n),): 1.0}, (n,), n) for n in self.slopes
        ]
        for stage in design.stages:
            columns = [term for group in stage.groups for term in self._code(group, columns, stage)]
        return [column.value for column in columns]

    def _code(
        self, group: Group, columns: list[WrittenColumn], stage: DesignSpec
    ) -> list[WrittenColumn]:
        if isinstance(group, Product):
            return [
                WrittenColumn(
                    {s + t: u * v for s, u in a.value.items() for t, v in b.value.items()},
                    a.gaps + b.gaps,
                )
                for a, b in group.pairs(lambda side: self._code(side, columns, stage))
            ]
        source = columns[group.columns[0]]
        if isinstance(group, Plain):
            return [source]
        if isinstance(group, Shaped):
            return self._shaped(group.shape, source, stage.out_of_range)
        assert isinstance(group, Levels)
        assert source.raw is not None
        gaps = () if group.flagged or group.gap else source.gaps
        dummies = [
            WrittenColumn(_bracket(source.raw, words(level)), gaps) for level in group.dummies
        ]
        return dummies + [WrittenColumn(_missing(source.gaps))] * group.flagged

    def _shaped(
        self, shape: Shape, source: WrittenColumn, out_of_range: str
    ) -> list[WrittenColumn]:
        linear = shape.form.terms in ((), (x,)) and out_of_range in ("auto", "extrapolate")
        if source.raw is None and (shape.codes or not linear):
            raise ExportError(
                "equation cannot write a form or a special code of a column that an earlier "
                "selector has changed. Give all forms and codes to one selector."
            )
        if source.raw is None:
            values = [source.value] * len(shape.form.terms)
        else:
            values = self._form(shape, source.raw, out_of_range)
        flags = [(shape.fill, _missing(source.gaps))] if shape.flagged else []
        flags += [(shape.code_fill, _bracket(source.raw or "", number(c))) for c in shape.codes]
        for stand_in, flag in flags:
            there = shape.form.evaluate(np.array([stand_in], dtype=float))
            values = [
                linear_combination([(1.0, value), (float(term[0]), flag)])
                for value, term in zip(values, there, strict=True)
            ]
            self.notes["A term that needs the value of a gap or of a special code is 0."] = None
        gaps = source.gaps if shape.fill is None else ()
        raw = source.raw if linear and not flags else None
        return [WrittenColumn(value, gaps, raw) for value in values] + [
            WrittenColumn(f, gaps) for _, f in flags
        ]

    def _form(self, shape: Shape, column: str, out_of_range: str) -> list[Sum]:
        """Write a form's terms, with the caps of its own and those of the training range."""
        terms = [term for term in shape.form.terms if term != IS_ZERO]
        spline = spline_knots(terms)
        own = terms[0] if spline or (len(terms) == 1 and _is_cap(terms[0])) else x
        assert isinstance(own, Formula)
        grid = np.linspace(shape.low, shape.high, _GRID)
        held = _tightest(own.of(self._limits(shape, column, out_of_range)))
        variable = name(column)
        if held != x:
            capped = formula(held, variable, _digits(held, grid, self.slopes[column]))
            variable = self._define(fill("{0}'", "{{{0}'}}", variable), capped)
        if spline:
            values = self._cubes(spline, variable, column, own(grid))
        else:
            terms = [x] if own != x else terms
            values = [
                self._term(term, shape, variable, own(grid), self.slopes[column]) for term in terms
            ]
        return values + [_bracket(column, number(0))] * (len(shape.form.terms) - len(values))

    def _limits(self, shape: Shape, column: str, out_of_range: str) -> Formula:
        """Cap the column where its form is held, and note where it only lacks a meaning."""
        (floor, ceiling), held = shape.limits(out_of_range), x
        sides = ("max", "below", floor, shape.low), ("min", "above", ceiling, shape.high)
        for op, side, limit, end in sides:
            if limit == end:
                held = call(op, held, end)
            elif abs(limit) < _ASTRONOMIC:
                edge = f"{limit:.12g}" if abs(limit) > 1e-299 else "0"
                where = f"{side} {edge}" if float(edge) == limit else f"of {edge} or {side}"
                self.notes[f"A value of {column} {where} counts as {end:.7g}."] = None
        return held

    def _define(self, symbol: Math, meaning: Math) -> Math:
        self.definitions[symbol] = meaning
        return symbol

    def _term(
        self,
        term: Callable[[Floats], Floats],
        shape: Shape,
        variable: Math,
        grid: Floats,
        slope: float,
    ) -> Sum:
        with np.errstate(all="ignore"):
            values = np.abs(replace(shape.form, terms=(term,)).evaluate(grid)[0])
        size = float(values[np.isfinite(values)].max(initial=1e-300))
        if isinstance(term, Formula):
            # Next to a coefficient, 2 * 1 / x would be hard to read.
            least = 3 if term.op == "divide" else 2
            return {
                (Symbol(formula(term, variable, _digits(term, grid, slope), least), size),): 1.0
            }
        terms = shape.form.terms
        function = shape.form.name + f"_{terms.index(term) + 1}" * (len(terms) > 1)
        return {(Symbol(fill("{0}({1})", None, name(function), variable), size),): 1.0}

    def _cubes(self, knots: list[float], variable: Math, column: str, grid: Floats) -> list[Sum]:
        """Write a spline's terms with one truncated cube for each knot."""
        span = knots[-1] - knots[0]
        digits = 7 + int(np.log10(np.abs(knots).max() / np.diff(knots).min()))
        # The weights come from the knots as printed, so that the cubes still cancel to a line.
        knots = [float(number(knot, digits).text) for knot in knots]
        cubes: list[tuple[Symbol, ...]] = []
        for i, knot in enumerate(knots, 1):
            shifted = formula(x - knot, variable, digits)
            cube = fill("max({0}, 0)^3", "({0})_+^3", shifted)
            if column in self.repeated:
                text = name(unique_name(f"{column}_{i}", set(self.slopes))).text
                cube = self._define(Math(text, f"{{{name(column).latex}}}_{{{i}}}"), cube)
            cubes.append((Symbol(cube, max(grid[-1] - knot, span / 10) ** 3),))
        values: list[Sum] = [{(Symbol(variable, float(np.abs(grid).max())),): 1.0}]
        for knot, own in zip(knots[:-2], cubes, strict=False):
            ratio = (knots[-1] - knot) / (knots[-1] - knots[-2])
            weights: Sum = dict.fromkeys(cubes, 0.0)  # in the order of the knots
            weights |= {own: 1.0, cubes[-2]: -ratio, cubes[-1]: ratio - 1}
            values.append(linear_combination([(span**-2, weights)]))
        return values


def _nodes(node: object) -> Iterable[Formula]:
    if isinstance(node, Formula):
        yield node
        for arg in node.args:
            yield from _nodes(arg)


def _is_cap(term: object) -> bool:
    return term != x and {node.op for node in _nodes(term)} - {"min", "max"} == {"x"}


def _tightest(cap: Formula) -> Formula:
    """Merge a nest of caps into one floor and one ceiling."""
    low, high = cap(np.array([-np.inf, np.inf])).tolist()
    floored = call("max", x, low) if low > -np.inf else x
    return call("min", floored, high) if high < np.inf else floored


def spline_knots(terms: list[Callable[[Floats], Floats]]) -> list[float] | None:
    """Give the knots, if these are the terms of a restricted cubic spline."""
    if len(terms) < 2 or not isinstance(variable := terms[0], Formula):
        return None
    # Each knot is subtracted once inside max(..., 0), unless it is zero.
    hinges = (n.args[0] for t in terms[1:] for n in _nodes(t) if n.op == "max" and n.args[1] == 0)
    shifts = [hinge for hinge in hinges if isinstance(hinge, Formula) and hinge != x]
    found = {
        (-1 if shift.op == "add" else 1) * arg
        for shift in shifts
        if shift.op in ("add", "subtract") and isinstance(arg := shift.args[1], float)
    }
    for knots in (sorted(found), sorted({*found, 0.0})):
        if len(knots) == len(terms) + 1 and list(spline_terms(knots, variable)) == terms:
            return knots
    return None


def _digits(term: Formula, grid: Floats, slope: float) -> int:
    """Give the fewest digits, from six up, with which a formula's constants keep its values."""

    def rounded(node: Formula, digits: int) -> Formula:
        args = (
            rounded(arg, digits) if isinstance(arg, Formula) else float(number(arg, digits).text)
            for arg in node.args
        )
        return Formula(node.op, tuple(args))

    with np.errstate(all="ignore"):
        exact = term(grid)
        finite = np.isfinite(exact)
        allowed = _TOLERANCE * min(float(np.ptp(exact[finite])), 10 / slope)
        close = (
            digits
            for digits in range(6, 17)
            if (np.abs(rounded(term, digits)(grid) - exact)[finite] <= allowed).all()
        )
        return next(close, 17)
