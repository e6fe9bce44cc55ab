"""The work of each estimator, as stages of a query."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from sqlglot import exp

from logitshape._arrays import Floats
from logitshape.design.groups import Group, Levels, Shaped
from logitshape.design.shape import Shape
from logitshape.design.spec import DesignSpec
from logitshape.export.dialect import Database, Sql, arithmetic, as_double, case, is_known
from logitshape.export.formula_sql import FormulaWriter, Value, bounds
from logitshape.export.query import Query, Stage
from logitshape.export.steps import exportable
from logitshape.inference.fitted_model import FittedModel
from logitshape.metrics.predictions import sorted_classes
from logitshape.transforms.formula import Formula

_EXP_LIMIT = 700  # some databases raise an error when EXP overflows or underflows, near 709
_RUN = 50  # terms added in a row; SQLite and DuckDB stop at expressions 1,000 levels deep


class Column(NamedTuple):
    """A column on its way through the steps.

    One that a selector `computed` is finite or NULL. Its NULL is a gap only where `gap` holds
    (never, if that is None); elsewhere it marks a value on which Python raises an error.
    """

    name: str
    sql: Sql
    computed: bool = False
    gap: Sql = None


def write_query(obj: object, table: Sequence[str], dialect: str, keep: Sequence[str]) -> str:
    """Give the SELECT that does what `obj` does."""
    state = exportable(obj)
    stages, model = state.design.stages, state if isinstance(state, FittedModel) else None
    database, inputs = Database(dialect, stages[0].schema.durations), stages[0].schema.names
    names = [*keep, *(_probability_names(model) if model else state.design.terms)]
    database.require_distinct(list(dict.fromkeys([*inputs, *keep])), "columns")
    database.require_distinct(names, "results")
    query = Query(database, [*inputs, *names])
    features = [Column(name, query.column(name)) for name in inputs]
    for position, design in enumerate(stages[:-1] if model else stages):
        features = _Shaper(query, position).transform(design, features)
    if model:
        results = _Scorer(query, len(stages)).probabilities(model, features)
    else:
        results = [feature.sql for feature in features]
    values = dict(zip(names, [*map(query.column, keep), *results], strict=True))
    return query.write(values, table)


def _probability_names(model: FittedModel) -> list[str]:
    classes = sorted_classes(model.classes)
    return [f"probability_{c}" for c in classes] if len(classes) > 2 else ["probability"]


class _StepWriter:
    def __init__(self, query: Query, position: int) -> None:
        self.query, self.position = query, position
        self.database = query.database
        self.number = query.database.number

    def define(self, phase: int, title: str, name: str, value: Sql, shared: bool = False) -> Sql:
        return self.query.define(Stage((self.position, phase), title, shared), name, value)

    def read(self, feature: Column, shared: bool = False) -> Column:
        """Put a numeric input into a column of float64."""
        if feature.computed:
            return feature._replace(sql=self.define(0, "terms", feature.name, feature.sql, shared))
        number = self.database.read_number(feature.sql)
        # One stage casts the table's columns for all steps.
        column = self.query.define(Stage((-1,), "numbers"), f"{feature.name}_value", number)
        return feature._replace(sql=column, gap=self.database.is_gap(column))


class _Shaper(_StepWriter):
    def transform(self, design: DesignSpec, features: Sequence[Column]) -> list[Column]:
        """Mirror ``DesignSpec.apply``."""
        results = []
        for group, names in zip(design.groups, design.group_terms, strict=True):
            feature = features[group.columns[0]]
            if isinstance(group, Shaped):
                read = self.read(feature, shared=True)
                results += self._apply(read, group.shape, names, design.out_of_range)
            else:
                results.append(feature)
        return results

    def _apply(
        self, feature: Column, shape: Shape, names: Sequence[str], rule: str
    ) -> list[Column]:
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
        results = [Column(n, c, True, gap) for n, c in zip(names, columns, strict=False)]
        if shape.flagged:
            branches = [(feature.gap, self.number(1))] if feature.gap else []
            flag = case(*branches, (is_known(held), self.number(0)))
            results.append(Column(names[-1], as_double(flag), True))
        return results

    def _held(self, feature: Column, shape: Shape, rule: str) -> Sql:
        """Give the value that the formula is to see: gaps filled, and within its limits."""
        value, (floor, ceiling) = feature.sql, shape.limits(rule)
        branches = []
        if shape.fill is not None and feature.gap:
            branches.append((feature.gap, self.number(shape.fill)))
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


def _hides_null(node: Formula | float) -> bool:
    """Say whether a formula's SQL may give a number for a NULL input."""
    return isinstance(node, Formula) and (
        node.op in ("max", "min", "if_zero") or any(map(_hides_null, node.args))
    )


class _Scorer(_StepWriter):
    def probabilities(self, model: FittedModel, features: Sequence[Column]) -> list[Sql]:
        """Mirror ``Equation.probabilities``: the event's, or each class's in sorted order."""
        groups, equation = model.design.groups, model.equation
        columns = [self._input(*pair) for pair in zip(features, groups, strict=True)]
        binary, log_odds = len(model.classes) == 2, {}
        for event, coef in zip(model.classes[1:], equation.coef, strict=True):
            parts = [
                self._part(feature.name, group, column, equation.centre[terms], coef[1:][terms])
                for feature, group, column, terms in zip(
                    features, groups, columns, model.design.slices, strict=True
                )
            ]
            total = _add_up([self.number(coef[0]), *parts])
            name = "log_odds" if binary else f"log_odds_{event}"
            log_odds[event] = self.define(1, "equation", name, total, shared=not binary)
        if binary:
            return [self._logistic(*log_odds.values())]
        shares = self._softmax(model.classes[0], log_odds)
        return [shares[label] for label in sorted_classes(model.classes)]

    def _input(self, feature: Column, group: Group) -> Sql:
        if isinstance(group, Levels) and not feature.computed:
            return feature.sql
        column = self.read(feature).sql
        if feature.computed:
            return column
        finite = case((self.database.is_finite(column), column))
        return self.define(0, "terms", f"{feature.name}_finite", finite)

    def _part(self, name: str, group: Group, column: Sql, centre: Floats, coef: Floats) -> Sql:
        """Give one predictor's share of the log-odds; NULL for a gap or an unseen level."""
        if not isinstance(group, Levels):
            shift = exp.Add if centre[0] < 0 else exp.Sub
            centred = arithmetic(shift, column, self.number(abs(centre[0])))
            return arithmetic(exp.Mul, self.number(coef[0]), centred)
        effects = coef @ group.lookup[:, :-1] - centre @ coef
        return self.database.by_level(name, column, group.levels, list(map(self.number, effects)))

    def _logistic(self, log_odds: Sql) -> Sql:
        one, limit = self.number(1), self.number(_EXP_LIMIT)
        odds_against = exp.Exp(this=exp.Neg(this=log_odds.copy()))
        return case(
            (self.database.is_gap(log_odds), exp.null()),
            (log_odds < self.number(-_EXP_LIMIT), self.number(0)),
            (log_odds > limit, one),
            default=arithmetic(exp.Div, one, arithmetic(exp.Add, one, odds_against)),
        )

    def _softmax(self, reference: Hashable, log_odds: dict[Hashable, Sql]) -> dict[Hashable, Sql]:
        zero = self.number(0)
        finite = exp.and_(*map(self.database.is_finite, log_odds.values()))
        top = case((finite, self.database.extreme("max", zero, *log_odds.values())))
        top = self.define(2, "largest", "top", top, shared=True)
        weights = {}
        for label, value in {reference: zero, **log_odds}.items():
            below = arithmetic(exp.Sub, value, top)
            weight = case((below < self.number(-_EXP_LIMIT), zero), default=exp.Exp(this=below))
            weights[label] = self.define(3, "weights", f"weight_{label}", weight, shared=True)
        total = self.define(4, "totals", "total", _add_up(list(weights.values())))
        return {label: arithmetic(exp.Div, weight, total) for label, weight in weights.items()}


def _add_up(parts: Sequence[Sql]) -> Sql:
    if len(parts) > _RUN:
        runs = [parts[start : start + _RUN] for start in range(0, len(parts), _RUN)]
        return _add_up([exp.Paren(this=_add_up(run)) for run in runs])
    total = parts[0].copy()
    for part in (part.copy() for part in parts[1:]):
        negative = isinstance(part, exp.Mul) and isinstance(part.this, exp.Neg)
        if negative:
            part.set("this", part.this.this)
        total = (exp.Sub if negative else exp.Add)(this=total, expression=part)
    return total
