"""What one pass over partitions learns of each column and of the outcome.

A column's census unfolds into a short weighted column with the same levels, codes, gaps and
quantiles. Whatever learns from rows in memory can learn from that stand-in.
"""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from logitshape._arrays import Floats
from logitshape.data.bins import NO_BINS, Bins
from logitshape.data.classes import label_order
from logitshape.data.codes import amounts
from logitshape.data.labels import Labels
from logitshape.data.ranks import condensed, in_bins, merge_bins
from logitshape.data.table import Kind, Table, read_table
from logitshape.data.training import Outcome
from logitshape.errors import InputError

_MAX_LEVELS = 100_000


@dataclass(frozen=True)
class ColumnCensus:
    """The weight of each level or code, of the gaps, and of the other numbers in `bins`.

    A column with nothing in it has no `kind`. Categories have an `order`, unless parts disagree.
    """

    name: str
    kind: Kind | None
    counts: Mapping[Hashable, float]
    gaps: float = 0.0
    order: tuple[Hashable, ...] = ()
    bins: Bins = field(default=NO_BINS)

    @classmethod
    def of_labels(cls, column: Table, j: int, labels: Labels, weights: Floats) -> "ColumnCensus":
        """Count the `labels` that were read from column `j`."""
        _require_few(column.names[j], len(labels.levels))
        gaps, *counts = np.bincount(labels.codes + 1, weights, len(labels.levels) + 1).tolist()
        native = column.native
        dtype = native.dtypes.iloc[j] if isinstance(native, pd.DataFrame) else None
        order = tuple(dtype.categories.tolist()) if isinstance(dtype, pd.CategoricalDtype) else ()
        kind = column.kind(j) if counts else None
        return cls(
            column.names[j], kind, dict(zip(labels.levels, counts, strict=True)), gaps, order
        )

    @classmethod
    def of(
        cls, table: Table, j: int, outcome: Outcome, codes: tuple[float, ...] | None
    ) -> "ColumnCensus":
        """Count the rows that have an outcome. Numbers are binned unless `codes` is None."""
        weights = outcome.row_weights()
        if table.kind(j) is not Kind.NUMBER:
            return cls.of_labels(table, j, table.labels(j).at(outcome.rows), weights)
        values = table.numbers(j)[outcome.rows]
        gaps = np.isnan(values)
        counts = {code: count for code in codes or () if (count := weights[values == code].sum())}
        bins = NO_BINS if codes is None else in_bins(amounts(values, outcome, codes))
        kind = None if gaps.all() else Kind.NUMBER
        return cls(table.names[j], kind, dict(counts.items()), weights[gaps].sum(), bins=bins)

    @classmethod
    def merged(cls, parts: Sequence["ColumnCensus"]) -> "ColumnCensus":
        """Count the rows of several parts together."""
        name, filled = parts[0].name, [part for part in parts if part.kind] or parts[:1]
        if len(kinds := {str(part.kind) for part in filled}) > 1:
            raise InputError(
                f"Column {name!r} holds {' values in one partition, and '.join(sorted(kinds)[:2])} "
                "values in another. Give it one type, with astype or the reader's dtype=."
            )
        counts: dict[Hashable, float] = defaultdict(float)
        for part in filled:
            for level, count in part.counts.items():
                counts[level] += count
        _require_few(name, len(counts))
        order = filled[0].order if len({part.order for part in filled}) == 1 else ()
        gaps, bins = sum(part.gaps for part in parts), merge_bins([part.bins for part in parts])
        return cls(name, filled[0].kind, dict(counts), gaps, order, bins)

    @property
    def levels(self) -> list[Hashable]:
        """The labels that were seen, in category order or else sorted."""
        declared = [level for level in self.order if level in self.counts]
        return declared or sorted(self.counts, key=label_order)

    def scaled(self, factor: float) -> "ColumnCensus":
        """Multiply every row's weight."""
        counts = {level: count * factor for level, count in self.counts.items()}
        return replace(self, counts=counts, gaps=self.gaps * factor, bins=self.bins.scaled(factor))

    def stand_in(self) -> tuple[Table, Outcome]:
        """Give a table of this one column, and an outcome that holds only its rows' weights."""
        levels, numbers = self.levels, condensed(self.bins)
        values = [*numbers.values, *levels, *[None] * bool(self.gaps)]
        weights = np.array([*numbers.row_weights, *(self.counts[v] for v in levels), self.gaps])
        dtype = float if self.kind in (Kind.NUMBER, None) else object
        stated = pd.CategoricalDtype(levels) if self.kind is Kind.CATEGORY else dtype
        table = read_table(pd.Series(values, dtype=stated, name=self.name))
        one_class = Labels(np.zeros(len(values), dtype=np.int8), (0,))
        return table, Outcome("y", one_class, weights[: len(values)], 0, setting="frequency")


def _require_few(name: str, n_levels: int) -> None:
    if n_levels > _MAX_LEVELS:
        raise InputError(
            f"Column {name!r} has more than {_MAX_LEVELS:,} levels. If it is an identifier, leave "
            "it out; if it holds numbers as text, convert it."
        )
