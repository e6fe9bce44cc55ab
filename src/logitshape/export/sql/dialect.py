"""Names, constants and comparisons, written so that each database reads them as Python does."""

import math
import re
import sys
import unicodedata
from collections.abc import Collection, Sequence
from functools import cache
from typing import Any, TypeAlias

from sqlglot import ErrorLevel, UnsupportedError, exp, parse_one
from sqlglot.dialects import Dialect

from logitshape.design.groups import Level
from logitshape.errors import ExportError, ParameterError, listing
from logitshape.export.sql.traits import TRAITS

Sql: TypeAlias = Any  # a sqlglot expression; their common base class has moved between releases

# What a setting of the server, or its substitution of variables, can read as more than text.
_FRAGILE = re.compile(r"[\\\x00-\x1f]|\$[{(]")
_MOST_ARGUMENTS = 100  # of a function; SQLite and Trino stop at 127
_OWN_TYPE = exp.DataType.Type.USERDEFINED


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


def loosely(name: str) -> str:
    """Give what is left of a name where case, accents and trailing spaces are ignored."""
    letters = unicodedata.normalize("NFKD", name.casefold().rstrip())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


class Database:
    """One SQL dialect. `durations` names the columns of the table that hold intervals."""

    def __init__(self, name: str, durations: Collection[str] = ()) -> None:
        if not isinstance(name, str) or name not in TRAITS:
            raise ParameterError(f"dialect must be one of {listing(TRAITS, 50)}; got {name!r}.")
        self.name, self.traits = name, TRAITS[name]
        self.lacks = {"log1p"} if self.traits.asinh else {"log1p", "asinh"}
        self._dialect, self._durations = Dialect.get_or_raise(name), durations

    def write(self, value: Sql) -> str:
        """Give the text of an expression."""
        if self.traits.double:
            value = value.copy()
            for cast in value.find_all(exp.Cast):
                if cast.to.is_type(exp.DataType.Type.DOUBLE):
                    cast.set("to", exp.DataType(this=_OWN_TYPE, kind=self.traits.double))
        try:
            return str(value.sql(self._dialect, unsupported_level=ErrorLevel.RAISE))
        except UnsupportedError as error:
            raise ExportError(f"The query cannot be written for {self.name}: {error}") from None

    def _fill(self, template: str, argument: Sql = None) -> Sql:
        def put(node: Sql) -> Sql:
            return argument.copy() if isinstance(node, exp.Column) and node.name == "x" else node

        return _parse(template, self.name).transform(put)

    def identifier(self, name: str) -> Sql:
        """Quote a name."""
        if not name:
            raise ExportError("SQL has no empty names; give every column and the table a name.")
        if found := re.search(self.traits.bad_name, _text(name)):
            raise ExportError(
                f"{self.name} cannot hold {found[0]!r} in the name {name!r}. Rename it."
            )
        return exp.to_identifier(name, quoted=True)

    def require_distinct(self, names: Sequence[str], what: str) -> None:
        """Refuse names that this database takes for one."""
        groups: dict[bytes, list[str]] = {}
        for name in names:
            folded = self._dialect.normalize_identifier(self.identifier(name)).name
            folded = loosely(folded) if self.traits.loose_names else folded
            groups.setdefault(folded.encode()[: self.traits.name_bytes], []).append(name)
        if clashes := [name for group in groups.values() if len(group) > 1 for name in group]:
            limit = self.traits.name_bytes
            how = f"within their first {limit} bytes" if limit else "in more than case and accents"
            raise ExportError(
                f"{self.name} cannot tell the {what} {listing(clashes)} apart. Rename them so "
                f"that they differ {how}."
            )

    def number(self, value: float) -> Sql:
        """Write a constant so that the database reads the same float64, or NULL if it has none."""
        value = float(value)
        if math.isnan(value) or (math.isinf(value) and not self.traits.infinity):
            return exp.null()
        if value < 0:
            return exp.Neg(this=self.number(-value))
        if math.isinf(value):
            return self._beyond_finite()
        if self.traits.far_constant and value and not 1e-100 < value < 1e100:
            # With no decimal mark, which is a setting of the session.
            mantissa, exponent = f"{value:.16e}".replace(".", "").split("e")
            text = exp.Literal.string(f"{mantissa}e{int(exponent) - 16}")
            return self._fill(self.traits.far_constant, text)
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

    def _beyond_finite(self) -> Sql:
        """Give infinity, or the largest float where there is none."""
        infinity = self.traits.infinity
        return self._fill(infinity) if infinity else self.number(sys.float_info.max)

    def by_level(
        self, name: str, column: Sql, levels: Sequence[Level], results: Sequence[Sql]
    ) -> Sql:
        """Give the result of the level that `column` holds exactly, and NULL for any other."""
        texts = [level for level in levels if isinstance(level, str)]
        # Only in SQLite can one column hold both text and numbers.
        if texts and self.name != "sqlite":
            levels = [str(level) for level in levels]
        if len(set(levels)) < len(levels):
            raise ExportError(f"Column {name!r} has levels that differ only in type. Rename them.")
        if self.name == "postgres" and any(text.endswith(" ") for text in texts):
            column = function("CONCAT", column)  # a cast would drop the padding of a CHAR(n)
        if texts:
            column = self._fill(self.traits.exact_column, column)
        result = case(*zip(map(self._level, levels), results, strict=True), of=column)
        return as_double(result) if self.traits.far_constant else result

    def _level(self, level: Level) -> Sql:
        if isinstance(level, str):
            return self._label(_text(level))
        if isinstance(level, bool) and self.traits.booleans:
            return exp.Boolean(this=level)
        return exp.Literal.number(int(level)) if isinstance(level, int) else self.number(level)

    def _label(self, text: str) -> Sql:
        return self._in_hex(text) or self._fill(self.traits.exact_label, self._literal(text))

    def text(self, text: str) -> Sql:
        """Write text that the query is to give back."""
        coded = self._in_hex(_text(text))
        return self._fill(self.traits.label_text, coded) if coded else self._literal(text)

    def _literal(self, text: str) -> Sql:
        return exp.National(this=text) if self.traits.prefix else exp.Literal.string(text)

    def _in_hex(self, text: str) -> Sql:
        """Give the label from its bytes, if a server could read its text as something else."""
        # Oracle passes the text of a query through the database's own character set.
        fragile = _FRAGILE.search(text) or (self.name == "oracle" and not text.isascii())
        if not (fragile and self.traits.hex_label):
            return None
        digits = text.encode(self.traits.encoding).hex()
        return self._fill(self.traits.hex_label, exp.Literal.string(digits))

    def read_number(self, column: Sql) -> Sql:
        """Read a stored column as float64, so that no integer division or overflow can follow."""
        if column.name in self._durations:
            if not self.traits.days:
                raise ExportError(
                    f"Column {column.name!r} held durations, and their unit in {self.name} is not "
                    "known. Store it as a number, and fit on that number."
                )
            return self._fill(self.traits.days, column)
        if not self.traits.stray_text:
            return as_double(column)
        # The cast would make it 0. As infinity it is refused, as Python refuses it.
        stray = self._fill(self.traits.stray_text, column)
        return case((stray, self._beyond_finite()), default=as_double(column))

    def is_finite(self, value: Sql) -> Sql:
        """Be true for all but NULL, NaN and infinity."""
        return exp.Abs(this=value.copy()) < self._beyond_finite()

    def is_gap(self, value: Sql) -> Sql:
        """Be true for NULL and NaN."""
        null, nan = value.is_(exp.null()), self.traits.nan
        if not self.traits.stores_nan:
            return null
        return exp.or_(null, value.eq(self._fill(nan)) if nan else value.neq(value))

    def log10(self, value: Sql) -> Sql:
        """Give the common logarithm."""
        if self.traits.log10:
            return function("LOG10", value)
        return exp.Log(this=self.number(10), expression=value.copy())

    def extreme(self, which: str, *values: Sql) -> Sql:
        """Give the ``max`` or ``min``. Some databases skip NULL here, so callers deal with it."""
        if len(values) > _MOST_ARGUMENTS:
            half = len(values) // 2
            values = (self.extreme(which, *values[:half]), self.extreme(which, *values[half:]))
        name = {"max": "GREATEST", "min": "LEAST"}[which]
        return function(which.upper() if self.name == "sqlite" else name, *values)


@cache
def _parse(template: str, dialect: str) -> Sql:
    # The words of a template must not be taken for columns of the table.
    def word(node: Sql) -> Sql:
        is_word = isinstance(node, exp.Column) and node.name != "x"
        return exp.var(node.sql(dialect)) if is_word else node

    return parse_one(template, dialect).transform(word)


def _text(text: str) -> str:
    if "\0" in text:
        raise ExportError(f"SQL cannot hold the NUL character in {text!r}. Remove it.")
    return text
