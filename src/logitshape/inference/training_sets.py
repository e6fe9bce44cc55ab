"""A training set as parts: in memory, or in Dask partitions after the pass that counts them."""

import hashlib
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from logitshape._arrays import Floats, Ints
from logitshape.data.census import ColumnCensus
from logitshape.data.classes import check_classes, refuse_stray_classes, require_two_classes
from logitshape.data.codes import amounts
from logitshape.data.labels import Labels
from logitshape.data.lazy import Partition, lazy_layout, read_partitions
from logitshape.data.parts import Partitions, Whole
from logitshape.data.ranks import Picker, crowded, evened, sharpen
from logitshape.data.table import Kind, Table, read_table, read_vector
from logitshape.data.training import Outcome, read_outcome, warn_unlabelled
from logitshape.data.values import SortedValues
from logitshape.data.weights import WEIGHTINGS, Weighting
from logitshape.design.groups import Group
from logitshape.design.learning import unreadable
from logitshape.errors import InputError, check_choice, counted
from logitshape.inference.cases import TOO_FEW_COMPLETE, complete_cases, describe_sample
from logitshape.inference.fitted_model import Sample

Codes = Mapping[int, tuple[float, ...]]
OneColumn = TypeVar("OneColumn", bound=Group)


class Observed(NamedTuple):
    """A partition with its outcome read. Weights are as given: their scale needs all rows."""

    partition: Partition
    outcome: Outcome
    n_incomplete: int

    def classes_and_weights(
        self, classes: Sequence[Hashable], weighting: Weighting
    ) -> tuple[Ints, Floats]:
        """Give the class and the weight of each row that counts."""
        codes = self.outcome.labels.recode(classes)[self.outcome.rows]
        return codes, weighting.counts(self.outcome.row_weights())


@dataclass(frozen=True)
class Census:
    """Some partitions in sum. `tally` counts their rows: used, incomplete and unlabelled."""

    y: ColumnCensus
    class_rows: ColumnCensus
    columns: list[ColumnCensus]
    weighting: Weighting
    tally: Ints


@dataclass(frozen=True)
class HeldTraining:
    """A training set in memory, with the methods of one in partitions."""

    table: Table
    outcome: Outcome

    @property
    def layout(self) -> Table:
        """The columns, as they are declared."""
        return self.table

    @property
    def parts(self) -> Whole[Observed]:
        """The rows as one part."""
        as_given = replace(self.outcome, setting="frequency")
        return Whole(Observed(Partition(self.table, None, None, None), as_given, 0))

    @property
    def weighting(self) -> Weighting:
        """The kind and the scale of the weights."""
        return self.outcome.weighting

    def learn(self, j: int, learn: Callable[[Table, int, Outcome], OneColumn]) -> OneColumn:
        """Give column `j` its group."""
        return learn(self.table, j, self.outcome)

    def sample(self, classes: tuple[Hashable, ...], means: Floats) -> Sample:
        """Sum up the rows, whose `classes` start with the reference."""
        return describe_sample(self.outcome, classes, means)


@dataclass(frozen=True)
class LazyTraining:
    """The `parts` of a training set, and their census with weights counted as rows."""

    layout: Table
    parts: Partitions[Observed]
    census: Census
    binned: Codes

    @classmethod
    def read(
        cls, data: tuple[Any, ...], weighting: str, binned: Codes, *, complete_only: bool = False
    ) -> "LazyTraining":
        """Count X, y, weights and any groups. The `binned` columns' quantiles omit their codes."""
        check_choice("weighting", weighting, WEIGHTINGS)
        parts = read_partitions(*data).map(partial(_observe, complete_only))
        census = parts.reduce(partial(_census, weighting, binned), _merged)
        y, (_, n_incomplete, n_unlabelled) = census.y, census.tally.tolist()
        if n_incomplete and len(y.counts) < 2:
            raise InputError(f"X has gaps in {counted(n_incomplete, 'row')}. {TOO_FEW_COMPLETE}")
        require_two_classes(y.levels)
        if y.kind is not Kind.CATEGORY:
            sizes = census.class_rows if census.weighting.sampling else y
            refuse_stray_classes(y.levels, [sizes.counts[label] for label in y.levels])
        warn_unlabelled(n_unlabelled)
        y, *columns = (column.scaled(census.weighting.scale) for column in (y, *census.columns))
        return cls(lazy_layout(data[0]), parts, replace(census, y=y, columns=columns), binned)

    @property
    def table(self) -> Table:
        """One row whose columns are of the kinds that the partitions showed."""
        firsts = [column.stand_in()[0].native[:1] for column in self.census.columns]
        return read_table(
            pd.concat(firsts, axis=1).set_axis(self.layout.headers or range(len(firsts)), axis=1)
        )

    @property
    def weighting(self) -> Weighting:
        """The kind and the scale of the weights."""
        return self.census.weighting

    @property
    def classes(self) -> tuple[Hashable, ...]:
        """The observed classes, in sorted or category order."""
        levels: list[Any] = self.census.y.levels
        # As in memory, where one gap turns a column of integers into floats.
        with_gaps = self.census.y.kind is Kind.NUMBER and self.census.tally[2]
        return tuple(map(int, levels) if with_gaps else levels)

    def exact_at(self, rule: Picker) -> "LazyTraining":
        """Make the bins so fine that the `rule` picks what it would from the rows."""
        columns = list(self.census.columns)
        binned = {j: codes for j, codes in self.binned.items() if len(columns[j].bins.low)}
        samples = self.parts.map(partial(_amounts, binned, self.weighting))
        finer = sharpen(samples, [columns[j].bins for j in binned], rule)
        for j, bins in zip(binned, finer, strict=True):
            columns[j] = replace(columns[j], bins=bins)
        return replace(self, census=replace(self.census, columns=columns))

    def evened(self) -> "LazyTraining":
        """Let each column's numbers stand for equal shares of the rows, as a sample's would."""
        columns = [replace(c, bins=evened(c.bins)) for c in self.exact_at(crowded).census.columns]
        return replace(self, census=replace(self.census, columns=columns))

    def learn(self, j: int, learn: Callable[[Table, int, Outcome], OneColumn]) -> OneColumn:
        """Give column `j` the group that its stand-in gets."""
        table, outcome = self.census.columns[j].stand_in()
        return replace(learn(table, 0, outcome), column=j)  # type: ignore[type-var]

    def sample(self, classes: tuple[Hashable, ...], means: Floats) -> Sample:
        """Sum up the rows, whose `classes` start with the reference."""
        y, weighting = self.census.y, self.weighting
        n_rows, n_incomplete, n_unlabelled = self.census.tally.tolist()
        # Dask need not keep the order of the rows, so only their sums can identify them.
        sums = " ".join(f"{total:.10g}" for total in sorted(y.counts.values()))
        digest, totals = hashlib.sha256(sums.encode()).hexdigest(), [y.counts[c] for c in classes]
        rows = (np.array(totals), n_rows, n_incomplete, n_unlabelled, digest, means)
        return Sample(y.name, classes, *rows, weighting.setting, weighting.sampling)


Training = HeldTraining | LazyTraining


def _observe(complete_only: bool, part: Partition) -> Observed:
    outcome = read_outcome(part.y, part.sample_weight, "frequency", beside=part.table)
    return Observed(part, *(complete_cases(part.table, outcome) if complete_only else (outcome, 0)))


def _census(setting: str, binned: Codes, part: Observed) -> Census:
    table, outcome = part.partition.table, part.outcome
    columns = [_column(table, j, outcome, binned.get(j)) for j in range(len(table.names))]
    y, weights = read_vector(part.partition.y, "y"), outcome.row_weights()
    labels = Labels(outcome.labels.codes[outcome.rows], outcome.classes)
    totals = ColumnCensus.of_labels(y, 0, labels, weights)
    rows = ColumnCensus.of_labels(y, 0, labels, np.ones(len(weights)))
    tally = np.array([len(weights), part.n_incomplete, outcome.n_unlabelled])
    return Census(totals, rows, columns, replace(outcome.weighting, setting=setting), tally)


def _column(
    table: Table, j: int, outcome: Outcome, codes: tuple[float, ...] | None
) -> ColumnCensus:
    if table.kind(j) in (Kind.DATE, Kind.OTHER):
        raise InputError(unreadable(table, j))
    return ColumnCensus.of(table, j, outcome, codes)


def _merged(parts: Sequence[Census]) -> Census:
    y = ColumnCensus.merged([part.y for part in parts])
    check_classes(y.levels, y.kind)
    return Census(
        y,
        ColumnCensus.merged([part.class_rows for part in parts]),
        [ColumnCensus.merged(pieces) for pieces in zip(*(p.columns for p in parts), strict=True)],
        Weighting.merged(parts[0].weighting.setting, [part.weighting for part in parts]),
        np.sum([part.tally for part in parts], axis=0),
    )


def _amounts(binned: Codes, weighting: Weighting, part: Observed) -> Sequence[SortedValues]:
    table, outcome = part.partition.table, part.outcome
    found = (amounts(table.numbers(j)[outcome.rows], outcome, c) for j, c in binned.items())
    return [replace(each, weights=weighting.counts(each.row_weights)) for each in found]
