"""Predictors as the numeric terms of a model: numbers as they are, labels as dummies."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from logitshape._arrays import Floats, Ints
from logitshape.data.labels import Labels, numeric_text_message, spelling_variants
from logitshape.data.schema import unique_name
from logitshape.data.table import Kind, Table
from logitshape.errors import InputError, counted, listing

MAX_LEVELS = 200
_BLOCK = 1 << 15  # values that are transposed at a time, within the processor's cache

Level = str | bool | int | float


@dataclass(frozen=True)
class Predictor:
    """A numeric column, or with `levels` a categorical one whose first level is the baseline."""

    name: str
    levels: tuple[Level, ...] | None = None

    @property
    def dummies(self) -> tuple[Level, ...]:
        """The levels that have a term. A lone level keeps one, to be reported as aliased."""
        return () if self.levels is None else self.levels[1:] or self.levels

    @property
    def terms(self) -> list[str]:
        """The names of this column's terms."""
        return [f"{self.name}[{level}]" for level in self.dummies] or [self.name]


@dataclass(frozen=True)
class Coding:
    """How each column of a table becomes terms."""

    predictors: tuple[Predictor, ...]

    @classmethod
    def learn(cls, table: Table, rows: Ints | slice) -> "Coding":
        """Take the levels from `rows`, and refuse columns that cannot be predictors."""
        if _is_numeric_array(table):
            return cls(tuple(map(Predictor, table.names)))
        return cls(tuple(read_predictor(table, j, rows) for j in range(len(table.names))))

    @cached_property
    def terms(self) -> tuple[str, ...]:
        """Unique names for all terms. None is ``intercept``, which the model keeps for itself."""
        taken = {"intercept"}
        return tuple(unique_name(term, taken) for p in self.predictors for term in p.terms)

    @cached_property
    def slices(self) -> list[slice]:
        """The positions of each predictor's terms."""
        slices, start = [], 0
        for predictor in self.predictors:
            slices.append(slice(start, start := start + (len(predictor.dummies) or 1)))
        return slices

    def design(self, table: Table, rows: Ints | slice = slice(None)) -> Floats:
        """Give the terms, in shape (terms, rows), with NaN for gaps."""
        if _is_numeric_array(table) and all(p.levels is None for p in self.predictors):
            terms = _transposed(table.native[rows])
            if terms is not None:
                return terms
        count = len(range(table.n_rows)[rows]) if isinstance(rows, slice) else len(rows)
        terms = np.empty((len(self.terms), count))
        for j, (predictor, part) in enumerate(zip(self.predictors, self.slices, strict=True)):
            if predictor.levels is None:
                terms[part] = table.numbers(j)[rows]
            else:
                codes = _codes(predictor.name, predictor.levels, _labels(table, j, rows))
                last = len(predictor.levels)
                terms[part] = codes == np.arange(last - len(predictor.dummies), last)[:, None]
                terms[part, codes < 0] = np.nan
        return terms

    def describe_gaps(self, terms: Floats) -> str:
        """Name the columns that have gaps in a design, with their counts."""
        counts = [int(np.isnan(terms[part.start]).sum()) for part in self.slices]
        found = [(p.name, n) for p, n in zip(self.predictors, counts, strict=True) if n]
        named = ", ".join(f"{name!r} ({counted(n, 'row')})" for name, n in found[:10])
        more = f" and {len(found) - 10} more columns" if len(found) > 10 else ""
        return f"X has missing values (NaN) in {named}{more}."

    def advise_filling(self, terms: Floats) -> str:
        """Say how to fill the gaps in a design. The selector fills only continuous columns."""
        continuous, empty, commonest = [], [], {}
        for predictor, part in zip(self.predictors, self.slices, strict=True):
            if not (gaps := np.isnan(terms[part.start])).any():
                continue
            seen = terms[part][:, ~gaps]
            values, counts = np.unique(seen[0], return_counts=True)
            if predictor.levels is not None:
                # The baseline has no term; a lone level has one, and is then the only choice.
                counts = np.append(seen.shape[1] - seen.sum(), seen.sum(axis=1))
                commonest[predictor.name] = predictor.levels[
                    counts[-len(predictor.levels) :].argmax()
                ]
            elif len(values) > 2:
                continuous.append(predictor.name)
            elif len(values):
                commonest[predictor.name] = values[counts.argmax()].item()
            else:
                empty.append(predictor.name)
        advice = [f"Leave out {listing(empty)}, with no value at all."] if empty else []
        if continuous:
            advice.append(f"TransformSelector(missing='indicator') can fill {listing(continuous)}.")
        if commonest:
            advice.append(
                "TransformSelector leaves the gaps in two-valued and categorical columns: give "
                "those a level of their own, or the most frequent value, as with "
                f"X.fillna({dict(islice(commonest.items(), 10))})."
            )
        return " ".join(advice)


def _is_numeric_array(table: Table) -> bool:
    return isinstance(table.native, np.ndarray) and table.native.dtype.kind in "iuf"


def _transposed(array: Floats) -> Floats | None:
    """Read a row-major array in one sweep instead of one per column; None if it holds infinity."""
    terms, step = np.empty(array.shape[::-1]), _BLOCK // array.shape[1] + 1
    for start in range(0, len(array), step):
        block = array[start : start + step]
        if np.isinf(block).any():
            return None
        terms[:, start : start + step] = block.T
    return terms


def _labels(table: Table, j: int, rows: Ints | slice) -> Labels:
    """Read labels as plain values; intervals and the like go by their text."""
    labels = table.labels(j).at(rows)
    return Labels(labels.codes, tuple(map(_plain, labels.levels)))


def _plain(level: Hashable) -> Level:
    return level if isinstance(level, str | int | float) else str(level)


def read_predictor(table: Table, j: int, rows: Ints | slice) -> Predictor:
    """Describe column `j` from some rows, or say why it cannot be a predictor."""
    name, kind = table.names[j], table.kind(j)
    if kind is Kind.NUMBER:
        return Predictor(name)
    if kind is Kind.DATE:
        raise InputError(
            f"Column {name!r} holds dates or times. Convert it to a number, such as the days "
            "since a start date, or leave it out."
        )
    if kind is Kind.OTHER:
        raise InputError(
            f"Column {name!r} holds neither numbers, text, booleans nor categories. "
            "Convert it to one of these, or leave it out."
        )
    if (example := table.numeric_text(j)) is not None:
        raise InputError(numeric_text_message({name: example}))
    levels = table.labels(j).at(rows).levels
    if len(levels) > MAX_LEVELS:
        raise InputError(
            f"Column {name!r} has {len(levels):,} levels ({listing(levels, 3)}), and the limit is "
            f"{MAX_LEVELS}. If it is an identifier, leave it out; otherwise merge the rare levels."
        )
    if kind is Kind.TEXT and (variants := spelling_variants(levels)):
        raise InputError(
            f"Column {name!r} has labels that differ only in case, spaces or type: "
            f"{listing(variants)}. Spell each in one way, for example with "
            ".str.strip().str.lower(), or use the category dtype if they are distinct."
        )
    return Predictor(name, tuple(map(_plain, levels)) or None)


def _codes(name: str, levels: Sequence[Level], labels: Labels) -> Ints:
    known = set(levels)
    if unseen := [level for level in labels.levels if level not in known]:
        raise InputError(
            f"Column {name!r} holds {listing(unseen)}, which the model did not see in training; "
            f"it knows {listing(levels)}. Map new levels to known ones, or refit with them."
        )
    return labels.recode(levels)
