"""A design's terms, as stages of a query."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from sqlglot import exp

from logitshape._arrays import Floats
from logitshape.design.groups import Group, Levels, Plain, Product, Shaped, Tabled
from logitshape.design.knots import Blend, Knots
from logitshape.design.shape import Shape
from logitshape.design.spec import DesignSpec
from logitshape.export.sql.dialect import Sql, arithmetic, as_double, case, function, is_known
from logitshape.export.sql.formulas import FormulaWriter, Value, bounds
from logitshape.export.sql.query import Query, Stage
from logitshape.transforms.formula import Formula

_RUN = 50  # terms added in a row; SQLite and DuckDB stop at expressions 1,000 levels deep


class SqlColumn(NamedTuple):
    """A column on its way through the steps.

    One that a selector `computed` is finite or NULL. Its NULL is a gap only where `gap` holds
    (never, if that is None); elsewhere it marks a value on which Python raises an error.
    """

    name: str
    sql: Sql
    computed: bool = False
    gap: Sql = None


class Shaper:
    """Writes the terms of one design, whose columns are the `features`."""

    def __init__(
        self, query: Query, position: int, design: DesignSpec, features: Sequence[SqlColumn]
    ) -> None:
        self.query, self.position, self.design, self.features = query, position, design, features
        self.database = query.database
        self.number = query.database.number
        self._numbers: dict[int, SqlColumn] = {}
        self._written: dict[Group, list[SqlColumn]] = {}

    def define(self, phase: int, title: str, name: str, value: Sql, shared: bool = False) -> Sql:
        return self.query.define(Stage((self.position, phase), title, shared), name, value)

    def read(self, feature: SqlColumn, shared: bool = False) -> SqlColumn:
        """Put a numeric input into a column of float64."""
        if feature.computed:
            return feature._replace(sql=self.define(0, "terms", feature.name, feature.sql, shared))
        number = self.database.read_number(feature.sql)
        # One stage casts the table's columns for all steps.
        column = self.query.define(Stage((-1,), "numbers"), f"{feature.name}_value", number)
        return feature._replace(sql=column, gap=self.database.is_gap(column))

    def transform(self) -> list[SqlColumn]:
        """Mirror ``DesignSpec.apply``."""
        return [
            column
            for group in self.design.groups
            for column in (
                [self.features[group.column]] if isinstance(group, Plain) else self.terms(group)
            )
        ]

    def terms(self, group: Group) -> list[SqlColumn]:
        """Mirror ``Group.code``."""
        if group not in self._written:
            self._written[group] = self._code(group, group.term_names(self.design.schema.names))
        return self._written[group]

    def _code(self, group: Group, names: Sequence[str]) -> list[SqlColumn]:
        feature = self.features[group.columns[0]]
        if isinstance(group, Product):
            pairs = group.pairs(self.terms)
            return [
                SqlColumn(name, arithmetic(exp.Mul, a.sql, b.sql), True, _either(a.gap, b.gap))
                for name, (a, b) in zip(names, pairs, strict=True)
            ]
        if isinstance(group, Levels):
            gap = self._is_blank(group) if np.isnan(group.lookup[0, -1]) else None
            rows = zip(names, group.lookup, strict=True)
            return [
                SqlColumn(name, as_double(self.by_level(group, r)), True, gap) for name, r in rows
            ]
        if isinstance(group, Blend):
            curves = zip(names, np.array(group.curves), strict=True)
            values = [
                (name, as_double(self.look_up(group.source, curve))) for name, curve in curves
            ]
            return [
                SqlColumn(name, self.define(1, "curves", name, v, True), True) for name, v in values
            ]
        if isinstance(group, Shaped):
            read = self.read(feature, shared=True)
            return self._apply(read, group.shape, names, self.design.out_of_range)
        read = self.read(feature)
        if not feature.computed:
            finite = case((self.database.is_finite(read.sql), read.sql))
            read = read._replace(sql=self.define(0, "terms", f"{feature.name}_finite", finite))
        return [read._replace(computed=True)]

    def look_up(self, group: Tabled, values: Floats) -> Sql:
        """Mirror ``Tabled.look_up``, for one value in each column of the group's ``lookup``."""
        if isinstance(group, Levels):
            return self.by_level(group, values)
        assert isinstance(group, Knots)
        if group.column not in self._numbers:
            self._numbers[group.column] = self.read(self.features[group.column], shared=True)
        return self._by_knots(self._numbers[group.column], group, values)

    def _by_knots(self, feature: SqlColumn, group: Knots, values: Floats) -> Sql:
        number, column, knots = self.number, feature.sql, group.knots
        branches = [(feature.gap, number(values[-1]))] if feature.gap else []
        branches.append((self.database.is_finite(column).not_(), exp.null()))
        coded = zip(group.codes, values[len(knots) :], strict=False)
        branches += [(column.eq(number(code)), number(value)) for code, value in coded]
        branches += [(column <= number(knot), number(values[0])) for knot in knots[:1]]
        for (low, high), (start, end) in zip(pairwise(knots), pairwise(values), strict=False):
            rise = self._slope((end - start) / (high - low), column, low)
            branches.append((column < number(high), add_up([number(start), rise])))
        return case(*branches, (is_known(column), number(values[len(knots) - 1 if knots else -2])))

    def _slope(self, slope: float, value: Sql, origin: float) -> Sql:
        shift = exp.Add if origin < 0 else exp.Sub
        centred = arithmetic(shift, value, self.number(abs(origin)))
        return arithmetic(exp.Mul, self.number(slope), centred)

    def by_level(self, group: Levels, values: Floats) -> Sql:
        """Give one value for each column of the group's ``lookup``; NULL in the place of NaN."""
        (name, column, *_), (*known, unseen, gap) = self.features[group.column], values
        result = exp.null()
        if known:
            result = self.database.by_level(
                name, column, group.levels, list(map(self.number, known))
            )
        if np.isnan([unseen, gap]).all():
            return result
        if not np.isnan(unseen):
            result = function("COALESCE", result, self.number(unseen))
        return case((self._is_blank(group), self.number(gap)), default=result)

    def _is_blank(self, group: Levels) -> Sql:
        """Be true for what Python reads as a gap among labels: NULL, NaN, or only spaces."""
        column = self.features[group.column].sql
        if group.levels and all(isinstance(level, float) for level in group.levels):
            return self.database.is_gap(column)
        if not any(isinstance(level, str) for level in group.levels):
            return column.is_(exp.null())
        length = exp.Length(this=exp.Trim(this=exp.cast(column, exp.DataType.Type.VARCHAR)))
        return function("COALESCE", length, exp.Literal.number(0)).eq(0)

    def _apply(
        self, feature: SqlColumn, shape: Shape, names: Sequence[str], rule: str
    ) -> list[SqlColumn]:
        """Mirror ``Shape.apply``."""
        held = self.define(1, "held", f"{feature.name}_held", self._held(feature, shape, rule))
        points = bounds(np.nan_to_num(shape.limits(rule)))  # an open end is the largest float
        writer = FormulaWriter(self.query, (self.position, 2), feature.name, Value(held, points))
        formulas = [term for term in shape.form.terms if isinstance(term, Formula)]
        terms = [writer.write(formula) for formula in formulas]
        if all(term.is_finite for term in terms):
            known = is_known(held)
            columns = [
                case((known, term.sql)) if term.is_constant or _hides_null(formula) else term.sql
                for formula, term in zip(formulas, terms, strict=True)
            ]
        else:
            columns = self._mended(feature.name, terms, held, shape)
        gap = feature.gap if shape.fill is None else None
        results = [SqlColumn(n, c, True, gap) for n, c in zip(names, columns, strict=False)]
        marks = [feature.gap] * shape.flagged + [
            feature.sql.eq(self.number(c)) for c in shape.codes
        ]
        for name, mark in zip(names[len(results) :], marks, strict=True):
            branches = [(mark, self.number(1))] if mark else []
            flag = case(*branches, (is_known(held), self.number(0)))
            results.append(SqlColumn(name, as_double(flag), True, gap))
        return results

    def _held(self, feature: SqlColumn, shape: Shape, rule: str) -> Sql:
        """Give the value that the formula is to see: gaps filled, and within its limits."""
        value, (floor, ceiling) = feature.sql, shape.limits(rule)
        branches = []
        if shape.fill is not None and feature.gap:
            branches.append((feature.gap, self.number(shape.fill)))
        if shape.code_fill is not None:
            branches.append(
                (value.isin(*map(self.number, shape.codes)), self.number(shape.code_fill))
            )
        if rule == "error":
            return case(*branches, (value.between(self.number(floor), self.number(ceiling)), value))
        branches.append((self.database.is_finite(value).not_(), exp.null()))
        if math.isfinite(floor):
            branches.append((value < self.number(floor), self.number(shape.low)))
        if math.isfinite(ceiling):
            branches.append((value > self.number(ceiling), self.number(shape.high)))
        return case(*branches, default=value)

    def _mended(self, name: str, terms: Sequence[Value], held: Sql, shape: Shape) -> list[Sql]:
        """Where any term is not finite, give all terms their value at the nearer end."""
        raw = [self.define(3, "unchecked", f"{name}_term", term.sql) for term in terms]
        doubtful = [sql for sql, term in zip(raw, terms, strict=True) if not term.is_finite]
        middle = self.number(shape.low / 2 + shape.high / 2)
        verdict = case(
            (held.is_(exp.null()), exp.null()),
            (exp.and_(*map(self.database.is_finite, doubtful)), exp.Literal.string("finite")),
            (held > middle, exp.Literal.string("high")),
            default=exp.Literal.string("low"),
        )
        verdict = self.define(4, "checked", f"{name}_use", verdict)
        with np.errstate(all="ignore"):
            ends = shape.form.evaluate(np.array([shape.low, shape.high]))
        words = [exp.Literal.string(word) for word in ("finite", "low", "high")]
        return [
            case(*zip(words, [sql, *map(self.number, end)], strict=True), of=verdict)
            for sql, end in zip(raw, ends, strict=True)
        ]


def _either(first: Sql, second: Sql) -> Sql:
    return exp.or_(first, second) if first and second else first or second


def _hides_null(node: Formula | float) -> bool:
    """Say whether a formula's SQL may give a number for a NULL input."""
    return isinstance(node, Formula) and (
        node.op in ("max", "min", "if_zero") or any(map(_hides_null, node.args))
    )


def add_up(parts: Sequence[Sql]) -> Sql:
    """Give the sum, in runs that no database finds too deep."""
    if len(parts) > _RUN:
        runs = [parts[start : start + _RUN] for start in range(0, len(parts), _RUN)]
        return add_up([exp.Paren(this=add_up(run)) for run in runs])
    total = parts[0].copy()
    for part in (part.copy() for part in parts[1:]):
        negative = isinstance(part, exp.Mul) and isinstance(part.this, exp.Neg)
        if negative:
            part.set("this", part.this.this)
        total = (exp.Sub if negative else exp.Add)(this=total, expression=part)
    return total
