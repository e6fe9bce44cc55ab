"""A `Formula` as SQL that gives what NumPy gives, with NULL for NaN.

Databases raise, or differ, on the root of a negative number and the like. So each node carries
the range of its values, and only an operation that can meet such a value gets a guard. The
built-in forms, whose input is held within their limits, come out as one would write them.
"""

import math
from collections.abc import Sequence
from copy import copy
from typing import NamedTuple

import numpy as np
from sqlglot import exp

from logitshape._arrays import Floats
from logitshape.errors import ExportError
from logitshape.export.sql.dialect import Sql, arithmetic, as_double, case, function
from logitshape.export.sql.query import Query, Stage
from logitshape.transforms.formula import OPERATIONS, Formula, x

_ARITHMETIC = {"add": exp.Add, "subtract": exp.Sub, "multiply": exp.Mul, "divide": exp.Div}
_FUNCTIONS = {"sqrt": exp.Sqrt, "ln": exp.Ln}
_AROUND_ZERO = np.array([-math.ulp(0.0), 0.0, math.ulp(0.0)])

# Below this, the start of a series is more exact than the logarithm of 1 + x.
_SERIES = 1e-5
# Above this, the 1 under the root of asinh is lost in rounding, and the square may overflow.
_ASYMPTOTE = 1e9


class Value(NamedTuple):
    """An expression, and the `points` that bound its values on either side of zero.

    The points include NaN if it can be NaN. `depth` counts the stages that it builds on. If it
    builds on a `pole`, such as 1/0, a database with no infinity has NULL there.
    """

    sql: Sql
    points: Floats
    depth: int = 0
    pole: bool = False

    @property
    def is_finite(self) -> bool:
        """Whether every value is sure to be finite."""
        return bool(np.isfinite(self.points).all())

    @property
    def is_constant(self) -> bool:
        """Whether it is the same in every row."""
        return self.sql.find(exp.Column) is None


def bounds(values: Floats | Sequence[float]) -> Floats:
    """Give the points that bound the range from the least to the greatest of `values`."""
    values = np.ravel(values)
    known = values[~np.isnan(values)]
    low, high = known.min(initial=np.inf), known.max(initial=-np.inf)
    points = np.append(_AROUND_ZERO, [low, high])
    gap = [np.nan] * (len(known) < len(values))
    return np.append(np.unique(points[(low <= points) & (points <= high)]), gap)


class FormulaWriter:
    """Writes the terms of one feature. An argument that is used twice gets a column."""

    def __init__(self, query: Query, order: tuple[int, ...], name: str, variable: Value) -> None:
        self._query, self._order, self._name = query, order, name
        self._variable, self._zero_excluded = variable, False
        self._database = query.database
        self._number = query.database.number

    def write(self, node: Formula | float) -> Value:
        """Translate a formula. It is left open what a NULL input gives."""
        if not isinstance(node, Formula):
            return Value(self._number(node), np.array([node], dtype=float), pole=math.isinf(node))
        if node == x:
            return self._variable
        if node.op == "if_zero":
            return self._if_zero(*node.args)
        args = [self.write(arg) for arg in node.args]
        if node.op == "power" and args[1].is_constant and args[1].points[0] == 0:
            return self.write(1.0)  # also for NaN
        with np.errstate(all="ignore"):
            points = self._results(node.op, args)
        if all(arg.is_constant for arg in args):
            return self.write(float(points[0]))
        if not self._database.traits.infinity and _absorbs_a_pole(node.op, *args):
            raise ExportError(
                f"The form of {self._name!r} can pass through infinity on its way to a finite "
                f"value, and {self._database.name} has no infinity. Keep the argument of its "
                "logarithm or division away from zero, for example with call('max', x, 1e-9)."
            )
        guarded = _needs_guard(node.op, *args)
        pole = any(arg.pole for arg in args) or (guarded and bool(np.isinf(points).any()))
        if guarded or node.op in self._database.lacks:
            args = [self._shared(arg) for arg in args]
            sql = self._guarded(node.op, *args)
        else:
            sql = self._plain(node.op, *(arg.sql for arg in args))
        return Value(sql, points, max(arg.depth for arg in args), pole)

    def _results(self, op: str, args: Sequence[Value]) -> Floats:
        """Bound an operation. Each is monotonic while its arguments keep their signs."""
        if op == "power":
            results = np.power.outer(args[0].points, args[1].points)
            if not args[1].is_constant and (args[0].points < 0).any():
                results = np.array([-np.inf, np.inf, np.nan])
        else:
            results = OPERATIONS[op].compute(*np.meshgrid(*(arg.points for arg in args)))
        if op == "log1p" and (args[0].points < -1).any():
            results = np.append(results, -np.inf)
        return bounds(results)

    def _if_zero(self, test: Formula | float, *branches: Formula | float) -> Value:
        tested, zero = self.write(test), self.write(branches[0])
        if tested.is_constant:
            return zero if tested.points[0] == 0 else self.write(branches[1])
        writer = copy(self)
        if test == x:
            writer._variable = tested._replace(points=tested.points[tested.points != 0])
            writer._zero_excluded = True
        other = writer.write(branches[1])
        sql = case((tested.sql.eq(0), zero.sql), default=other.sql)
        points = bounds(np.append(zero.points, other.points))
        depth = max(tested.depth, zero.depth, other.depth)
        sql = as_double(sql) if zero.is_constant and other.is_constant else sql
        return Value(sql, points, depth, zero.pole or other.pole)

    def _shared(self, value: Value) -> Value:
        if value.is_constant or isinstance(value.sql, exp.Column):
            return value
        # A stage is computed for every row, also for those that do not take this branch.
        sql = case((self._variable.sql.neq(0), value.sql)) if self._zero_excluded else value.sql
        stage = Stage((*self._order, value.depth), "parts", shared=True)
        column = self._query.define(stage, f"{self._name}_part", sql)
        return value._replace(sql=column, depth=value.depth + 1)

    def _plain(self, op: str, a: Sql, b: Sql = None) -> Sql:
        if op in _ARITHMETIC:
            return arithmetic(_ARITHMETIC[op], a, b)
        if op in ("max", "min"):
            return self._database.extreme(op, a, b)
        if op in ("log10", "asinh"):
            return self._database.log10(a) if op == "log10" else function(op, a)
        if op != "power":
            return _FUNCTIONS[op](this=a.copy())
        if isinstance(a, exp.Column) and b == self._number(3):
            # Rounded as in Python: a model of raw cubes cancels most of their digits.
            return arithmetic(exp.Mul, arithmetic(exp.Mul, a, a), a)
        return exp.Pow(this=a.copy(), expression=b.copy())

    def _guarded(self, op: str, first: Value, second: Value | None = None) -> Sql:
        a, b, infinity = first.sql, second and second.sql, self._number(math.inf)
        if op == "log1p":
            return self._log1p(first)
        if op == "asinh":
            return self._asinh(a)
        result = self._plain(op, a, b)
        if op == "sqrt":
            return case((a >= 0, result))
        if op in ("ln", "log10"):
            return case((a > 0, result), (a.eq(0), self._number(-math.inf)))
        assert b is not None
        if op == "divide":
            return case((b.neq(0), result), (b.eq(0), arithmetic(exp.Mul, a, infinity)))
        if op == "power":
            real = exp.or_(a >= 0, exp.Floor(this=b.copy()).eq(b))
            return case((exp.and_(a.eq(0), b < 0), infinity), (real, result))
        gaps = [self._database.is_gap(v.sql) for v in (first, second) if v and not v.is_constant]
        return case((exp.or_(*gaps), exp.null()), default=result)

    def _log1p(self, value: Value) -> Sql:
        a, one = value.sql, self._number(1)
        factor = arithmetic(exp.Sub, one, arithmetic(exp.Div, a, self._number(2)))
        small = (exp.Abs(this=a.copy()) < self._number(_SERIES), arithmetic(exp.Mul, a, factor))
        result = exp.Ln(this=arithmetic(exp.Add, one, a))
        if (value.points > -1).all():
            return case(small, default=result)
        return case(small, (a > -1, result), (a.eq(-1), self._number(-math.inf)))

    def _asinh(self, a: Sql) -> Sql:
        size = exp.Abs(this=a.copy())
        root = exp.Sqrt(this=arithmetic(exp.Add, arithmetic(exp.Mul, a, a), self._number(1)))
        near = exp.Ln(this=arithmetic(exp.Add, size, root))
        far = arithmetic(exp.Add, exp.Ln(this=size.copy()), self._number(math.log(2)))
        value = case((size < self._number(_ASYMPTOTE), near), default=far)
        signed = arithmetic(exp.Mul, exp.Sign(this=a.copy()), value)
        return case((size < self._number(_SERIES), a), default=signed)


def _absorbs_a_pole(op: str, first: Value, second: Value | None = None) -> bool:
    """Say whether an infinite argument can give a finite result."""
    if second is None or op in ("add", "subtract", "multiply"):
        return False
    if op == "power":
        return second.pole or (first.pole and bool((second.points <= 0).any()))
    return second.pole or (first.pole and op != "divide")


def _needs_guard(op: str, first: Value, second: Value | None = None) -> bool:
    a = first.points
    if second is None:
        return op != "asinh" and bool((a < 0).any() or (op != "sqrt" and (a == 0).any()))
    b = second.points
    if op == "power":
        whole = second.is_constant and b[0] % 1 == 0
        return bool(((a == 0).any() and (b < 0).any()) or ((a < 0).any() and not whole))
    if op == "divide":
        return bool((b == 0).any())
    return op in ("max", "min") and bool(np.isnan(a).any() or np.isnan(b).any())
