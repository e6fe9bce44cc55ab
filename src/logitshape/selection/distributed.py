"""The search on Dask input: a summary per partition, merged in a tree."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any

import pandas as pd

from logitshape.data.classes import require_two_classes, sorted_classes
from logitshape.data.lazy import Partition, read_partitions
from logitshape.data.training import read_outcome, warn_unlabelled
from logitshape.selection.chunks import (
    CHUNK_BINS,
    TableSummary,
    combine,
    refuse_strays,
    search_summary,
    summarise,
)
from logitshape.selection.column import refuse_unfixable
from logitshape.selection.results import Selection
from logitshape.selection.settings import Settings

_PASSES = (CHUNK_BINS, 16 * CHUNK_BINS, 128 * CHUNK_BINS)


def search_lazy(
    X: Any, y: Any, sample_weight: Any, settings: Settings
) -> tuple[TableSummary, Sequence[Hashable], list[Selection], dict[str, float]]:
    """Search in one pass, and in finer ones for as long as some column is in doubt."""
    partitions = read_partitions(X, y, sample_weight)
    for size in _PASSES:
        summary = partitions.reduce(
            partial(_summarise, settings, size), partial(combine, size=size)
        )
        classes = sorted_classes(summary.totals)
        require_two_classes(classes)
        if not isinstance(getattr(y, "dtype", None), pd.CategoricalDtype):
            refuse_strays(summary)
        selections, error_bounds = search_summary(summary, classes, settings)
        if not error_bounds:
            break
    for j, selection in enumerate(selections):
        refuse_unfixable(selection, j, settings)
    warn_unlabelled(summary.n_unlabelled)
    return summary, classes, selections, error_bounds


def _summarise(settings: Settings, size: int, part: Partition) -> TableSummary:
    outcome = read_outcome(part.y, part.sample_weight, settings.weighting, beside=part.table)
    return summarise(part.table, outcome, settings, size)
