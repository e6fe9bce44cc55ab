"""One SELECT, built from named values that earlier stages of a WITH clause compute."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from sqlglot import exp

from logitshape.export.sql.dialect import Database, Sql, loosely

_LONGEST_NAME = 52  # bytes; with a number added, within the 63 at which PostgreSQL cuts names
_SOURCE = "source"
_WIDTH = 80


class Stage(NamedTuple):
    """A part of the WITH clause. Its values may use those of stages with a lower `order`.

    A database that pastes a value's formula into each of its uses is told not to do so for a
    `shared` stage, where that would multiply the work.
    """

    order: tuple[int, ...]
    title: str
    shared: bool = False


class _Names:
    """Names that stay distinct where case and accents are ignored, and that any database holds."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = set(map(loosely, taken))
        self._counts: dict[str, int] = {}

    def reserve(self, wanted: str) -> str:
        plain = "_".join(re.findall(r"\w+", wanted)) or "value"
        name = stem = plain.encode()[:_LONGEST_NAME].decode(errors="ignore")
        while loosely(name) in self._taken:
            self._counts[stem] = self._counts.get(stem, 1) + 1
            name = f"{stem}_{self._counts[stem]}"
        self._taken.add(loosely(name))
        return name


class Query:
    """Collects the values. `reserved` are the names of the table's columns and of the results."""

    def __init__(self, database: Database, reserved: Iterable[str]) -> None:
        self.database = database
        self._names = _Names(reserved)
        self._stages: dict[Stage, dict[str, Sql]] = {}

    def column(self, name: str) -> Sql:
        """Give a column of the table."""
        column = self._reference(name)
        if name.casefold() in ("true", "false"):
            # SQLite drops these two names from the columns of a subquery, even in quotes.
            return self.define(Stage((-2,), "renamed"), name, exp.paren(column))
        return column

    def _reference(self, name: str) -> Sql:
        return exp.Column(this=self.database.identifier(name))

    def define(self, stage: Stage, name: str, value: Sql) -> Sql:
        """Compute a value once, and give the column that holds it."""
        if isinstance(value, exp.Column):
            return value
        name = self._names.reserve(name)
        self._stages.setdefault(stage, {})[name] = value
        return self._reference(name)

    def write(self, results: Mapping[str, Sql], table: Sequence[str]) -> str:
        """Give the statement. Each stage hands on only what a later one needs."""
        stages, layers = list[Stage](), [results]
        for stage in sorted(self._stages, reverse=True):
            defined = self._stages[stage]
            needed = {c.name: c for value in layers[0].values() for c in _columns(value)}
            if needed.keys() & defined.keys():
                stages.insert(0, stage)
                layers.insert(0, {name: defined.get(name, c) for name, c in needed.items()})

        identifier = self.database.identifier
        parts = dict(zip(("this", "db", "catalog"), map(identifier, table[::-1]), strict=False))
        source = exp.Table(**parts, alias=exp.TableAlias(this=identifier(_SOURCE)))
        # SQLite reads an unknown name in double quotes as text, unless it is qualified.
        layers[0] = {name: value.copy() for name, value in layers[0].items()}
        for column in (c for value in layers[0].values() for c in _columns(value)):
            column.set("table", identifier(_SOURCE))

        titles, clauses = _Names([*table, _SOURCE]), []
        for stage, values in zip(stages, layers, strict=False):
            body, source = (
                self._select(values, source, "  "),
                identifier(titles.reserve(stage.title)),
            )
            body = self.database.traits.fence.format(body) if stage.shared else f"(\n{body}\n)"
            clauses.append(f"{self.database.write(source)} AS {body}")
        opening = f"WITH {', '.join(clauses)}\n" if clauses else ""
        return opening + self._select(layers[-1], source, "")

    # sqlglot's own layout opens a line at every bracket and none between the terms of a sum.
    def _select(self, values: Mapping[str, Sql], source: Sql, margin: str) -> str:
        write, indent, items = self.database.write, f"\n{margin}  ", []
        for name, value in values.items():
            plain = isinstance(value, exp.Column) and value.name == name
            alias = "" if plain else f" AS {write(self.database.identifier(name))}"
            items.append(indent + indent.join(self._lines(value)) + alias)
        return f"{margin}SELECT{','.join(items)}\n{margin}FROM {write(source)}"

    def _lines(self, value: Sql) -> list[str]:
        """Give each branch of a long CASE, and each term of a long sum, a line."""
        write = self.database.write
        if len(text := write(value)) <= _WIDTH:
            return [text]
        if isinstance(value, exp.Case):
            lines = [f"CASE {write(value.this)}" if value.this else "CASE"]
            for branch in value.args["ifs"]:
                lines.append(f"  WHEN {write(branch.this)} THEN {write(branch.args['true'])}")
            default = value.args["default"]
            return [*lines, *([f"  ELSE {write(default)}"] if default else []), "END"]
        if isinstance(value, exp.Paren):
            return ["(", *(f"  {line}" for line in self._lines(value.this)), ")"]
        lines = []
        while isinstance(value, exp.Add | exp.Sub):
            first, *rest = self._lines(value.right)
            sign = "+" if isinstance(value, exp.Add) else "-"
            lines[:0] = [f"  {sign} {first}", *(f"    {line}" for line in rest)]
            value = value.left
        return self._lines(value) + lines if lines else [text]


def _columns(value: Sql) -> list[Sql]:
    return list(value.find_all(exp.Column, bfs=False))
