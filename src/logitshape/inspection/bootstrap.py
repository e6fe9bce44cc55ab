"""How stable a selector's choice is."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import check_random_state

from logitshape.data.table import Table, read_table
from logitshape.data.training import Outcome, read_training
from logitshape.errors import ParameterError, check_count
from logitshape.selection.adjusted import search_adjusted
from logitshape.selection.dropping import drop_marginally
from logitshape.selection.resampling import count_wins, draw
from logitshape.selection.search import (
    map_in_threads,
    numeric_text,
    read_column,
    search_marginal,
    warn_numeric_text,
)
from logitshape.selection.settings import Settings
from logitshape.selector import TransformSelector


def bootstrap_selection(
    selector: TransformSelector,
    X: Any,
    y: Any,
    n_resamples: int = 200,
    random_state: Any = None,
    n_jobs: int | None = None,
    *,
    sample_weight: Any = None,
) -> pd.DataFrame:
    """Repeat the selection on resampled rows, and count how often each form wins.

    Rows are drawn with replacement within each class. Without ``adjust`` or another backend,
    domains, knots, shifts and fences stay those of the whole data.

    Parameters
    ----------
    selector : TransformSelector
        Fitted or not; only its settings are used.
    X, y, sample_weight
        As for `TransformSelector.fit`.
    n_resamples : int, default=200
    random_state : int, Generator or RandomState, optional
    n_jobs : int, optional
        The number of threads. Results do not depend on it.

    Returns
    -------
    DataFrame
        Columns ``feature``, ``transform`` and ``frequency``: each form that won at all, the
        most frequent first. A feature's frequencies add up to 1.

    Examples
    --------
    >>> import numpy as np
    >>> from logitshape import TransformSelector, bootstrap_selection
    >>> rng = np.random.default_rng(0)
    >>> X = rng.lognormal(0, 2, (5000, 1))
    >>> y = rng.logistic(size=5000) < np.log(X[:, 0])
    >>> bootstrap_selection(TransformSelector(), X, y, random_state=0)
      feature transform  frequency
    0      x0        ln        1.0
    """
    if not isinstance(selector, TransformSelector):
        raise ParameterError(
            f"selector must be a TransformSelector; got {type(selector).__name__}. From a "
            "Pipeline, pass that step."
        )
    check_count("n_resamples", n_resamples)
    table, outcome = read_training(X, y, sample_weight, selector.weighting)
    settings = Settings.of(clone(selector).set_params(n_jobs=n_jobs), table)
    warn_numeric_text(numeric_text(table, settings))
    if not isinstance(random_state, np.random.Generator):
        random_state = np.random.default_rng(check_random_state(random_state).randint(2**31))
    together = settings.adjust or settings.drop or settings.external is not None
    count = _search_resampled_rows if together else _search_resampled_columns
    rows = [
        (feature, transform, number / wins.total())
        for feature, wins in zip(
            table.names, count(table, outcome, settings, n_resamples, random_state), strict=True
        )
        for transform, number in wins.most_common()
    ]
    return pd.DataFrame(rows, columns=["feature", "transform", "frequency"])


def _search_resampled_columns(
    table: Table, outcome: Outcome, settings: Settings, count: int, rng: np.random.Generator
) -> list[Counter[str]]:
    streams = rng.spawn(len(table.names))

    def wins(j: int) -> Counter[str]:
        column = read_column(table, j, outcome, settings)
        return Counter() if column.obstacle else count_wins(column, settings, count, streams[j])

    return map_in_threads(wins, range(len(streams)), settings, "column")


def _search_resampled_rows(
    table: Table, outcome: Outcome, settings: Settings, count: int, rng: np.random.Generator
) -> list[Counter[str]]:
    settings.check_weights(outcome.weights is not None)
    streams, quiet = rng.spawn(count), replace(settings, n_jobs=None, verbose=False)

    def winners(i: int) -> list[str]:
        drawn = _resample(table, outcome, quiet, streams[i])
        if settings.adjust:
            selections = search_adjusted(*drawn, quiet, winners_only=True)[0]
        else:
            selections = [result.selection for result in search_marginal(*drawn, quiet)]
            selections = drop_marginally(*drawn, quiet, selections) if settings.drop else selections
        return [selection.chosen or "identity" for selection in selections]

    by_column = zip(*map_in_threads(winners, range(count), settings, "resample"), strict=True)
    return [
        Counter(
            ()
            if read_column(table, j, outcome, settings).obstacle and not settings.may_drop(j)
            else names
        )
        for j, names in enumerate(by_column)
    ]


def _resample(
    table: Table, outcome: Outcome, settings: Settings, rng: np.random.Generator
) -> tuple[Table, Outcome]:
    counts = np.zeros(table.n_rows)
    for rows, weights in zip(outcome.class_rows, outcome.class_weights, strict=True):
        frequencies = np.ones(len(rows)) if weights is None else weights
        counts[rows] = draw(frequencies, 1, rng)[0]
    if settings.external is None or settings.external.supports_weights:
        return table, outcome.repeated(counts)
    rows = np.arange(table.n_rows).repeat(counts.astype(int))
    return read_table(table.take(rows)), replace(outcome, labels=outcome.labels.at(rows))
