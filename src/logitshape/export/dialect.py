"""Names, constants and the few constructs in which databases differ beyond what sqlglot knows."""

import math
import sys
from collections.abc import Sequence
from typing import Any, TypeAlias

from sqlglot import ErrorLevel, UnsupportedError, exp
from sqlglot.dialects import Dialect, Dialects

from logitshape.design.groups import Level
from logitshape.errors import ExportError, ParameterError, listing

Sql: TypeAlias = Any  # a sqlglot expression; their common base class has moved between releases

_NOT_SQL = {"", "dax", "prql", "tableau"}  # sqlglot lists them, but they have no SELECT
_NAN_EQUALS_NAN = {"databricks", "duckdb", "postgres", "redshift", "snowflake", "spark", "spark2"}
_NO_BOOLEANS = {"mysql", "oracle", "sqlite", "tsql"}
_NO_INFINITY = {"mysql", "oracle", "tsql"}
_HAS_ASINH = {"bigquery", "databricks", "duckdb", "postgres", "snowflake", "spark", "sqlite"}
_INLINES_QUERIES = {"postgres", "sqlite"}


def case(*branches: tuple[Sql, Sql], default: Sql = None, of: Sql = None) -> Sql:
    """Build ``CASE``, which is NULL where no branch applies and there is no default."""
    ifs = [exp.If(this=condition.copy(), true=result.copy()) for condition, result in branches]
    return exp.Case(this=of and of.copy(), ifs=ifs, default=default and default.copy())


def is_known(value: Sql) -> Sql:
    """Be true for all but NULL."""
    return value.is_(exp.null()).not_()


def function(name: str, *args: Sql) -> Sql:
    """Call a function by exactly this name."""
    return exp.Anonymous(this=name, expressions=[arg.copy() for arg in args])


def as_double(value: Sql) -> Sql:
    """Cast to float64."""
    return exp.cast(value, exp.DataType.Type.DOUBLE)


def arithmetic(kind: Any, left: Sql, right: Sql) -> Sql:
    """Join two floats, with only the brackets that keep the order of the roundings."""
    tight = kind in (exp.Mul, exp.Div)
    sums, products = (exp.Add, exp.Sub), (exp.Mul, exp.Div)
    if tight and isinstance(left, sums):
        left = exp.paren(left)
    if type(right) in (exp.Neg, *sums, *(products if tight else ())):
        right = exp.paren(right)
    # A typed division is left as it is, where sqlglot would otherwise add a cast.
    options = {"typed": True} if kind is exp.Div else {}
    return kind(this=left.copy(), expression=right.copy(), **options)


class Database:
    """One SQL dialect."""

    def __init__(self, name: str) -> None:
        known = sorted({dialect.value for dialect in Dialects} - _NOT_SQL)
        if not isinstance(name, str) or name not in known:
            raise ParameterError(f"dialect must be one of {listing(known, 50)}; got {name!r}.")
        self.name = name
        self.inlines_queries = name in _INLINES_QUERIES
        self.lacks = {"log1p"} if name in _HAS_ASINH else {"log1p", "asinh"}
        self._dialect = Dialect.get_or_raise(name)

    def write(self, value: Sql) -> str:
        """Give the text of an expression."""
        try:
            return str(value.sql(self._dialect, unsupported_level=ErrorLevel.RAISE))
        except UnsupportedError as error:
            raise ExportError(f"The query cannot be written for {self.name}: {error}") from None

    def identifier(self, name: str) -> Sql:
        """Quote a name."""
        if not name:
            raise ExportError("SQL has no empty names; give every column and the table a name.")
        return exp.to_identifier(_text(name), quoted=True)

    def require_distinct(self, names: Sequence[str], what: str) -> None:
        """Refuse names that this database takes for one."""
        groups: dict[str, list[str]] = {}
        for name in names:
            folded = self._dialect.normalize_identifier(self.identifier(name)).name
            groups.setdefault(folded, []).append(name)
        if clashes := [name for group in groups.values() if len(group) > 1 for name in group]:
            raise ExportError(
                f"{self.name} cannot tell the {what} {listing(clashes)} apart. Rename them so "
                "that they differ in more than case."
            )

    def number(self, value: float) -> Sql:
        """Write a constant so that the database reads the same float64."""
        value = float(value)
        if math.isnan(value):
            return exp.null()
        if value < 0:
            return exp.Neg(this=self.number(-value))
        if math.isinf(value):
            return self._infinity()
        if self.name == "sqlite":
            # SQLite misreads about one shortest form in 5,000 by its last bit. It also types
            # each value on its own, so a whole constant would lead to integer division.
            digits = f"{value:.17g}"
            digits += ".0" * digits.isdigit()
        elif value.is_integer() and value < 1e15:
            digits = str(int(value))
        else:
            # Without an exponent the literal is a DECIMAL, which rounds on its way to a float.
            digits = repr(value) + "e0" * ("e" not in repr(value))
        return exp.Literal(this=digits, is_string=False)

    def _infinity(self) -> Sql:
        if self.name == "sqlite":
            return exp.Literal(this="9e999", is_string=False)
        if self.name in _NO_INFINITY:
            return self.number(sys.float_info.max)
        return as_double(exp.Literal.string("Infinity"))

    def levels(self, name: str, levels: Sequence[Level]) -> list[Sql]:
        """Write the labels of a categorical column."""
        # Only in SQLite can one column hold both text and numbers.
        if self.name != "sqlite" and any(isinstance(level, str) for level in levels):
            levels = [str(level) for level in levels]
        if len(set(levels)) < len(levels):
            raise ExportError(f"Column {name!r} has levels that differ only in type. Rename them.")
        return [self._level(level) for level in levels]

    def _level(self, level: Level) -> Sql:
        if isinstance(level, str):
            return exp.Literal.string(_text(level))
        if isinstance(level, bool) and self.name not in _NO_BOOLEANS:
            return exp.Boolean(this=level)
        return exp.Literal.number(int(level)) if isinstance(level, int) else self.number(level)

    def read_number(self, column: Sql) -> Sql:
        """Read a stored column as float64, so that no integer division or overflow can follow."""
        if self.name != "sqlite":
            return as_double(column)
        # SQLite would cast stray text to 0. As infinity it is refused, as Python refuses it.
        stray = function("TYPEOF", column).isin("text", "blob")
        return case((stray, self._infinity()), default=as_double(column))

    def is_finite(self, value: Sql) -> Sql:
        """Be true for all but NULL, NaN and infinity."""
        return exp.Abs(this=value.copy()) <= self.number(sys.float_info.max)

    def is_gap(self, value: Sql) -> Sql:
        """Be true for NULL and NaN."""
        null = value.is_(exp.null())
        if self.name == "sqlite":  # which stores NaN as NULL
            return null
        if self.name in _NAN_EQUALS_NAN:
            return exp.or_(null, value.eq(as_double(exp.Literal.string("NaN"))))
        return exp.or_(null, value.neq(value))

    def log10(self, value: Sql) -> Sql:
        """Give the common logarithm."""
        if self.name in ("duckdb", "postgres", "sqlite"):
            return function("LOG10", value)
        return exp.Log(this=self.number(10), expression=value.copy())

    def extreme(self, which: str, *values: Sql) -> Sql:
        """Give the ``max`` or ``min``. Some databases skip NULL here, so callers deal with it."""
        name = {"max": "GREATEST", "min": "LEAST"}[which]
        return function(which.upper() if self.name == "sqlite" else name, *values)


def _text(text: str) -> str:
    if "\0" in text:
        raise ExportError(f"SQL cannot hold the NUL character in {text!r}. Remove it.")
    return text
