"""Summaries of chunks of rows: making them, merging them, and searching the result."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from logitshape.data.bins import NO_BINS, Bins, merge, reduce, side_by_side
from logitshape.data.classes import (
    check_classes,
    class_position,
    refuse_stray_classes,
    sorted_classes,
)
from logitshape.data.codes import warn_about_codes
from logitshape.data.profile import Profile
from logitshape.data.ranks import merge_bins
from logitshape.data.table import Kind, Table, read_table
from logitshape.data.training import Outcome, read_outcome
from logitshape.data.weights import Weighting
from logitshape.errors import InputError, ParameterError, listing
from logitshape.selection.column import Column, sorted_amounts, unread
from logitshape.selection.marginal import error_bound, fit_models
from logitshape.selection.results import Selection
from logitshape.selection.search import (
    ColumnResult,
    most_frequent_or,
    numeric_text,
    run_in_groups,
)
from logitshape.selection.settings import Settings

CHUNK_BINS = 4096


@dataclass(frozen=True)
class ColumnSummary:
    """A column's bins by class, or why it is `unread`.

    The `coarse` bins of an in-memory fit stay apart, as a merge would put all later rows on
    their grid.
    """

    name: str
    bins: Mapping[Hashable, Bins]
    n_missing: float
    unread: str | None = None
    coarse: Mapping[Hashable, Bins] = field(default_factory=dict)

    @property
    def parts(self) -> list[Bins]:
        """The bins of every class; at least one, so that they can be stacked."""
        return [NO_BINS, *self.bins.values(), *self.coarse.values()]

    def of_class(self, label: Hashable) -> Bins:
        """Give the bins of all of a class's rows."""
        parts = [held.get(label, NO_BINS) for held in (self.coarse, self.bins)]
        if not len(parts[0].low) or not len(parts[1].low):
            return max(parts, key=lambda part: len(part.low))
        return merge(parts, CHUNK_BINS) if parts[0].moments is None else _interleave(parts)


def _interleave(parts: Sequence[Bins]) -> Bins:
    """Put the bins of several summaries, the first of them not exact, in one order."""
    bins = side_by_side(parts)
    assert bins.moments is not None
    order = bins.high.argsort()
    return Bins(bins.low[order], bins.high[order], bins.count[order], bins.moments[:, order])


@dataclass(frozen=True)
class TableSummary:
    """All that the search needs to know of some rows, and the classes that a user has `listed`.

    Weights stay as they were given, as later rows can change their kind and their scale.
    """

    totals: Mapping[Hashable, float]
    columns: Sequence[ColumnSummary]
    n_unlabelled: int
    numeric_text: dict[str, str]
    weighting: Weighting
    listed: tuple[Hashable, ...] | None = None

    @classmethod
    def of_results(cls, results: Sequence[ColumnResult], outcome: Outcome) -> "TableSummary":
        """Keep what an in-memory search has summarised, so that more rows can join it."""
        given = 1 / outcome.weighting.scale
        columns = [
            ColumnSummary(
                selection.feature,
                {},
                n_missing * given,
                reason,
                {c: part.scaled(given) for c, part in zip(outcome.classes, bins, strict=False)},
            )
            for selection, bins, n_missing, reason in results
        ]
        totals = _totals(replace(outcome, setting="frequency") if given != 1 else outcome)
        return cls(totals, columns, 0, {}, outcome.weighting)


def summarise(table: Table, outcome: Outcome, settings: Settings, size: int) -> TableSummary:
    """Reduce one chunk."""
    outcome = replace(outcome, setting="frequency")

    def one(j: int) -> ColumnSummary:
        name = table.names[j]
        if settings.codes.get(j) and settings.candidates[j] is None:
            raise ParameterError(f"In chunks, special needs its column in columns; add {name!r}.")
        if reason := unread(table, j, settings):
            # A chunk with nothing in this column does not show what the column holds.
            if table.kind(j) is Kind.NUMBER or table.labels(j).levels:
                return ColumnSummary(name, {}, 0.0, reason)
            return ColumnSummary(name, {}, float(outcome.totals.sum()))
        rows, n_missing = sorted_amounts(table, j, outcome, settings)
        bins = {c: reduce(part, size) for c, part in zip(outcome.classes, rows, strict=True)}
        return ColumnSummary(name, bins, n_missing)

    columns = [one(j) for j in range(len(table.names))]
    weighting = replace(outcome.weighting, setting=settings.weighting)
    texts = numeric_text(table, settings)
    return TableSummary(_totals(outcome), columns, outcome.n_unlabelled, texts, weighting)


def combine(parts: Sequence[TableSummary], size: int) -> TableSummary:
    """Merge the summaries of several chunks."""
    totals: dict[Hashable, float] = {}
    for part in parts:
        for label, total in part.totals.items():
            totals[label] = totals.get(label, 0.0) + total
    check_classes(list(totals))
    by_column = zip(*(part.columns for part in parts), strict=True)
    return TableSummary(
        totals,
        [_combine_column(pieces, size) for pieces in by_column],
        sum(part.n_unlabelled for part in parts),
        {name: text for part in parts for name, text in part.numeric_text.items()},
        Weighting.merged(parts[-1].weighting.setting, [part.weighting for part in parts]),
    )


def extend(
    earlier: TableSummary | None, latest: TableSummary, listed: Iterable[Hashable] | None
) -> TableSummary:
    """Add a chunk. Classes that were `listed` once hold for later chunks too."""
    summary = combine([earlier, latest], CHUNK_BINS) if earlier else latest
    if listed is None and earlier:
        listed = earlier.listed
    if listed is None:
        return summary
    listed = tuple(listed)
    if stray := [label for label in summary.totals if label not in listed]:
        raise InputError(f"y holds {listing(stray)}, which classes does not list.")
    return replace(summary, listed=listed)


def search_so_far(summary: TableSummary, settings: Settings) -> tuple[list[Selection], list[str]]:
    """Choose the forms while more chunks may come. Also gives the remarks to warn with."""
    classes, wanted, remarks = sorted_classes(summary.totals), settings.reference, []
    if wanted is not None and wanted not in classes:
        if summary.listed is not None:
            class_position(summary.listed, wanted, "reference")
        elif len(classes) > 1:
            remarks.append(
                f"reference={wanted!r} is not among the classes so far, {listing(classes)}, so "
                "no column is examined yet. If it is still to come, list it in classes."
            )
        classes.append(wanted)
    selections, error_bounds = search_summary(summary, classes, settings)
    return selections, remarks + accuracy_remarks(error_bounds)


def _combine_column(pieces: Sequence[ColumnSummary], size: int) -> ColumnSummary:
    by_class: dict[Hashable, list[Bins]] = {}
    for piece in pieces:
        for label, bins in piece.bins.items():
            if len(bins.low):
                by_class.setdefault(label, []).append(bins)
    name, reason = pieces[0].name, next((p.unread for p in pieces if p.unread), None)
    coarse = pieces[0].coarse  # only the first rows can come from a fit
    if reason and (by_class or any(len(bins.low) for bins in coarse.values())):
        raise InputError(
            f"Column {name!r} is numeric in one chunk, but in another {reason}. "
            "Keep its type, and the columns setting, the same for every chunk."
        )
    merged = {c: merge_bins(held, size) for c, held in by_class.items()}
    return ColumnSummary(name, merged, sum(piece.n_missing for piece in pieces), reason, coarse)


def _totals(outcome: Outcome) -> dict[Hashable, float]:
    return dict(zip(outcome.classes, outcome.totals.tolist(), strict=True))


def search_summary(
    summary: TableSummary, classes: Sequence[Hashable], settings: Settings
) -> tuple[list[Selection], dict[str, float]]:
    """Choose the forms. Also gives the error bound of each column that misses the promise."""
    scale = summary.weighting.scale
    totals = [scale * summary.totals.get(label, 0.0) for label in classes]
    reference = most_frequent_or(classes, totals, settings.reference) if classes else 0
    allowed = max(1e-2, 1e-8 * sum(totals))
    error_bounds: dict[str, float] = {}

    def one(j: int) -> Selection:
        held = summary.columns[j]
        bins = [held.of_class(label).scaled(scale) for label in classes]
        column = Column.of(
            Profile(held.name, bins), j, settings, bins, reference, scale * held.n_missing
        )
        column = replace(column, unread=held.unread)
        if column.obstacle:
            return column.select({}, settings)
        (trials,) = fit_models([(column, column.models, bins)])
        if (bound := max(error_bound(column, parts) for parts in trials.values())) > allowed:
            error_bounds[held.name] = bound
        return column.select(trials, settings)

    width = len(summary.columns)
    return run_in_groups(
        lambda group: list(map(one, group)), width, CHUNK_BINS, settings
    ), error_bounds


def stand_in(summary: TableSummary, j: int) -> tuple[Table, int, Outcome]:
    """Give a table of one column, with weights, that stands for the numbers in column `j`."""
    held = summary.columns[j]
    values, counts = np.hstack(
        [*((part.high, part.count) for part in held.parts), [[np.nan], [held.n_missing]]]
    )
    table, counts = read_table(values[:, None]), counts * summary.weighting.scale
    # Two classes are never needed of it, and a column of nothing but codes needs a row.
    return (
        table,
        0,
        read_outcome(
            np.zeros(len(values)), counts if counts.any() else None, "frequency", beside=table
        ),
    )


def refuse_strays(summary: TableSummary) -> None:
    """Refuse what a fit on all these rows would take for a slip in the outcome."""
    classes = sorted_classes(summary.totals)
    refuse_stray_classes(classes, [summary.totals[label] for label in classes])


def warn_about_coded_bins(summary: TableSummary) -> None:
    """Warn about the columns that seem to hold a code, such as -999."""
    for column in summary.columns:
        values, counts = np.hstack([(part.low, part.count) for part in column.parts])
        warn_about_codes(column.name, values, counts * summary.weighting.scale)


def accuracy_remarks(bounds: Mapping[str, float]) -> list[str]:
    """Word the warning about columns whose summaries were too coarse."""
    if not bounds:
        return []
    return [
        f"The scores of {listing(sorted(bounds))} may be off by up to {max(bounds.values()):.2g}: "
        "the summary of the rows is too coarse for how sharply the outcome changes. Call fit on "
        "all rows in memory, or on a sample of them, for exact scores."
    ]
