"""The work of each estimator, as stages of a query."""

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from sqlglot import exp

from logitshape._arrays import Floats
from logitshape.data.coding import Predictor
from logitshape.errors import check_choice
from logitshape.evaluation.fitted import FittedModel
from logitshape.evaluation.predictions import sorted_classes
from logitshape.export.dialect import Database, Sql, arithmetic, as_double, case, is_known
from logitshape.export.formula_sql import FormulaWriter, Value, bounds
from logitshape.export.query import Query, Stage
from logitshape.export.steps import Step, exportable_steps
from logitshape.model import LogisticModel
from logitshape.selection.settings import RANGE_RULES
from logitshape.selection.shape import Shape
from logitshape.selector import TransformSelector
from logitshape.transforms.formula import Formula

_EXP_LIMIT = 700  # some databases raise an error when EXP overflows or underflows, near 709
_RUN = 50  # terms added in a row; SQLite and DuckDB stop at expressions 1,000 levels deep


class Feature(NamedTuple):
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
    database, steps = Database(dialect), exportable_steps(obj)
    inputs, names = steps[0]._state.schema.names, [*keep, *_result_names(steps)]
    database.require_distinct(list(dict.fromkeys([*inputs, *keep])), "columns")
    database.require_distinct(names, "results")
    query = Query(database, [*inputs, *names])
    features = [Feature(name, query.column(name)) for name in inputs]
    for position, step in enumerate(steps):
        if isinstance(step, LogisticModel):
            results = _Scorer(query, position).probabilities(step._state, features)
        else:
            features = _Shaper(query, position).transform(step, features)
            results = [feature.sql for feature in features]
    values = dict(zip(names, [*map(query.column, keep), *results], strict=True))
    return query.write(values, table)


def _result_names(steps: Sequence[Step]) -> list[str]:
    last = steps[-1]
    if isinstance(last, LogisticModel):
        classes = sorted_classes(last._state.classes)
        return [f"probability_{c}" for c in classes] if len(classes) > 2 else ["probability"]
    return last._state.output.flat_names


class _StepWriter:
    def __init__(self, query: Query, position: int) -> None:
        self.query, self.position = query, position
        self.database = query.database
        self.number = query.database.number

    def define(self, phase: int, title: str, name: str, value: Sql, shared: bool = False) -> Sql:
        return self.query.define(Stage((self.position, phase), title, shared), name, value)

    def read(self, feature: Feature, shared: bool = False) -> Feature:
        """Put a numeric input into a column of float64."""
        if feature.computed:
            return feature._replace(sql=self.define(0, "terms", feature.name, feature.sql, shared))
        number = self.database.read_number(feature.sql)
        # One stage casts the table's columns for all steps.
        column = self.query.define(Stage((-1,), "numbers"), f"{feature.name}_value", number)
        return feature._replace(sql=column, gap=self.database.is_gap(column))


class _Shaper(_StepWriter):
    def transform(self, selector: TransformSelector, features: Sequence[Feature]) -> list[Feature]:
        """Mirror ``Output.apply``."""
        check_choice("out_of_range", selector.out_of_range, RANGE_RULES)
        output, results = selector._state.output, []
        for feature, shape, names in zip(features, output.shapes, output.names, strict=True):
            if shape is None:
                results.append(feature)
            else:
                read = self.read(feature, shared=True)
                results += self._apply(read, shape, names, selector.out_of_range)
        return results

    def _apply(
        self, feature: Feature, shape: Shape, names: Sequence[str], rule: str
    ) -> list[Feature]:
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
        results = [Feature(n, c, True, gap) for n, c in zip(names, columns, strict=False)]
        if shape.flagged:
            branches = [(feature.gap, self.number(1))] if feature.gap else []
            flag = case(*branches, (is_known(held), self.number(0)))
            results.append(Feature(names[-1], as_double(flag), True))
        return results

    def _held(self, feature: Feature, shape: Shape, rule: str) -> Sql:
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
    def probabilities(self, model: FittedModel, features: Sequence[Feature]) -> list[Sql]:
        """Mirror ``Equation.probabilities``: the event's, or each class's in sorted order."""
        predictors, equation = model.coding.predictors, model.equation
        columns = [self._input(*pair) for pair in zip(features, predictors, strict=True)]
        binary, log_odds = len(model.classes) == 2, {}
        for event, coef in zip(model.classes[1:], equation.coef, strict=True):
            parts = [
                self._part(predictor, column, equation.centre[terms], coef[1:][terms])
                for predictor, column, terms in zip(
                    predictors, columns, model.coding.slices, strict=True
                )
            ]
            total = _add_up([self.number(coef[0]), *parts])
            name = "log_odds" if binary else f"log_odds_{event}"
            log_odds[event] = self.define(1, "equation", name, total, shared=not binary)
        if binary:
            return [self._logistic(*log_odds.values())]
        shares = self._softmax(model.classes[0], log_odds)
        return [shares[label] for label in sorted_classes(model.classes)]

    def _input(self, feature: Feature, predictor: Predictor) -> Sql:
        if predictor.levels is not None and not feature.computed:
            return feature.sql
        column = self.read(feature).sql
        if feature.computed:
            return column
        finite = case((self.database.is_finite(column), column))
        return self.define(0, "terms", f"{feature.name}_finite", finite)

    def _part(self, predictor: Predictor, column: Sql, centre: Floats, coef: Floats) -> Sql:
        """Give one predictor's share of the log-odds; NULL for a gap or an unseen level."""
        if predictor.levels is None:
            shift = exp.Add if centre[0] < 0 else exp.Sub
            centred = arithmetic(shift, column, self.number(abs(centre[0])))
            return arithmetic(exp.Mul, self.number(coef[0]), centred)
        effects = np.append(0.0, coef)[-len(predictor.levels) :] - centre @ coef
        levels = self.database.levels(predictor.name, predictor.levels)
        return case(*zip(levels, map(self.number, effects), strict=True), of=column)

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
