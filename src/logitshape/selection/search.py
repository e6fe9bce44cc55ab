"""The search over a table in memory."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from logitshape.data.bins import Bins
from logitshape.data.classes import class_position, sorted_classes
from logitshape.data.codes import looks_like_code, warn_about_codes, without_codes
from logitshape.data.labels import numeric_text_message
from logitshape.data.table import Table
from logitshape.data.training import Outcome
from logitshape.errors import DataWarning, warn
from logitshape.selection.column import Column, refuse_unfixable
from logitshape.selection.marginal import bins_for, score_in_memory
from logitshape.selection.progress import progress
from logitshape.selection.results import Selection
from logitshape.selection.settings import Settings
from logitshape.solver.threads import one_blas_thread

S = TypeVar("S")
T = TypeVar("T")

_GROUP_VALUES = 400_000
_GROUP_COLUMNS = 32


def most_frequent_or(classes: Sequence[Hashable], totals: Iterable[float], wanted: Hashable) -> int:
    """Find the class that the others are fitted against: by default the most frequent."""
    if wanted is None:
        sizes = dict(zip(classes, totals, strict=True))
        wanted = max(sorted_classes(classes), key=sizes.__getitem__)
    return class_position(classes, wanted, "reference")


def reference_position(outcome: Outcome, settings: Settings) -> int:
    """Find the reference among the classes of an outcome in memory."""
    return most_frequent_or(outcome.classes, outcome.totals, outcome.reference(settings.reference))


def numeric_text(table: Table, settings: Settings) -> dict[str, str]:
    """Give a telling value for each wanted column that holds numbers as text."""
    wanted = (j for j, group in enumerate(settings.candidates) if group or settings.adjust)
    found = {table.names[j]: table.numeric_text(j) for j in wanted}
    return {name: example for name, example in found.items() if example is not None}


def warn_numeric_text(examples: dict[str, str]) -> None:
    """Warn about columns that were passed over although they look numeric."""
    if examples:
        warn(numeric_text_message(examples), DataWarning)


def warn_about_coded_columns(
    table: Table, outcome: Outcome, selections: Sequence[Selection]
) -> None:
    """Warn about the examined columns that seem to hold a code, such as -999."""
    for j, shape in enumerate(selection.shape for selection in selections):
        if shape and (looks_like_code(shape.low) or looks_like_code(shape.high)):
            values = without_codes(table.floats(j)[outcome.rows], shape.codes)
            warn_about_codes(table.names[j], values, outcome.row_weights())


def run_in_groups(
    work: Callable[[range], list[T]], width: int, n_rows: int, settings: Settings
) -> list[T]:
    """Do `work` on runs of columns. The runs do not depend on ``n_jobs``, so nor do the results."""
    size = min(max(_GROUP_VALUES // max(n_rows, 1), 1), _GROUP_COLUMNS)
    groups = [range(start, min(start + size, width)) for start in range(0, width, size)]
    return [
        result for group in map_in_threads(work, groups, settings, "column") for result in group
    ]


def map_in_threads(
    work: Callable[[S], T], tasks: Sequence[S], settings: Settings, unit: str
) -> list[T]:
    """Do the tasks on ``n_jobs`` threads. On the progress bar, a range counts as its length."""
    finished: Iterable[T] = map(work, tasks)
    if settings.n_jobs not in (None, 1) and len(tasks) > 1:
        from joblib import Parallel, delayed

        threads = Parallel(settings.n_jobs, require="sharedmem", return_as="generator")
        finished = threads(map(delayed(work), tasks))
    steps = [len(task) if isinstance(task, range) else 1 for task in tasks]
    results = []
    with one_blas_thread(), progress(settings.verbose, sum(steps), unit) as advance:
        for result, step in zip(finished, steps, strict=True):
            results.append(result)
            advance(step)
    return results


class ColumnResult(NamedTuple):
    """A column's selection, and its bins by class or why it is `unread`."""

    selection: Selection
    bins: Sequence[Bins] = ()
    n_missing: float = 0.0
    unread: str | None = None


def read_column(table: Table, j: int, outcome: Outcome, settings: Settings) -> Column:
    """Prepare column `j` for the search."""
    reference = reference_position(outcome, settings)
    column = Column.read(table, j, outcome, settings, reference, bins_for(table.n_rows))
    if column.obstacle:
        refuse_unfixable(column.select({}, settings), j, settings)
    return column


def search_marginal(table: Table, outcome: Outcome, settings: Settings) -> list[ColumnResult]:
    """Choose each column's form from that column alone."""

    def work(group: range) -> list[ColumnResult]:
        read = [read_column(table, j, outcome, settings) for j in group]
        trials = iter(score_in_memory([c for c in read if not c.obstacle], settings, table.n_rows))
        selections = [c.select({} if c.obstacle else next(trials), settings) for c in read]
        pairs = zip(selections, read, strict=True)
        return [ColumnResult(selection, c.bins, c.n_missing, c.unread) for selection, c in pairs]

    return run_in_groups(work, len(table.names), table.n_rows, settings)
