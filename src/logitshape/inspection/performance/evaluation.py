"""The performance of a fitted classifier on the rows given, with no refit."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from logitshape._arrays import Floats
from logitshape.data.classes import check_classes_known, class_position
from logitshape.data.table import Table, read_table
from logitshape.data.training import Outcome, read_outcome, warn_unlabelled
from logitshape.errors import InputError, check_fraction
from logitshape.fitted import (
    classes_of,
    require_probabilities,
    setting,
    weighting_of,
)
from logitshape.inference.cases import read_clusters
from logitshape.metrics.intervals import score_table
from logitshape.metrics.predictions import Predictions, class_probabilities, pair, warn_unscored
from logitshape.metrics.scores import warn_about_certain_errors


def evaluate(
    model: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    event: Hashable = None,
    weighting: str = "auto",
    confidence: float | None = None,
) -> pd.DataFrame:
    """Score a fitted model on other rows: its discrimination, accuracy and calibration.

    Nothing is refitted, so the intervals show only the uncertainty that these rows leave.

    Parameters
    ----------
    model : classifier with ``predict_proba``
        Fitted; ours or any other, alone or at the end of a Pipeline.
    X, y : as for ``model.fit``
        Rows that get no probability, under ``missing="drop"``, are left out.
    sample_weight : array or Series, optional
    groups : array or Series, optional
        Each row's cluster, such as a patient or a site, for clustered intervals.
    event : label, optional
        The class to score against all others. By default the model's own event or, for another
        library's model, the second of two classes.
    weighting : {"auto", "frequency", "sampling"}, default="auto"
        What `sample_weight` means; "auto" follows the model's setting.
    confidence : float, optional
        The level of the intervals; by default the model's, or 0.95.

    Returns
    -------
    DataFrame
        Columns ``value``, ``ci_low`` and ``ci_high``. Rows ``auc``, ``gini``, ``ks``,
        ``log_loss``, ``brier``, ``calibration_intercept``, ``calibration_slope`` and
        ``observed_over_expected``. The intercept and the slope are fitted together, as in rms's
        ``val.prob``. With more than two classes, the first three are means over the classes, each
        against the rest, and the intercept and the ratio have a row for each class.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from logitshape import LogisticModel
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> X = X[["mean radius", "mean texture"]]
    >>> model = LogisticModel().fit(X[::2], y[::2])
    >>> evaluate(model, X[1::2], y[1::2]).loc["auc"].round(2).tolist()
    [0.93, 0.89, 0.96]
    """
    table, outcome, classes, proba = _predict(model, X, y, sample_weight, weighting)
    predictions = _with_event(pair(outcome, classes, proba), event)
    confidence = setting(model, "confidence", 0.95) if confidence is None else confidence
    clusters = None
    if groups is not None:
        scored = outcome.restrict(np.flatnonzero(~np.isnan(proba).any(axis=0)))
        clusters = read_clusters(groups, table, scored)
    warn_unscored(outcome, proba)
    warn_about_certain_errors(predictions)
    return score_table(predictions, clusters, check_fraction("confidence", confidence))


def predictions_of(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    event: Hashable = None,
    weighting: str = "auto",
) -> Predictions:
    """Pair the outcomes with a fitted model's probabilities. Some classes may be absent."""
    return _with_event(pair(*_predict(model, X, y, sample_weight, weighting)[1:]), event)


def _predict(
    model: Any, X: Any, y: Any, sample_weight: Any, weighting: str
) -> tuple[Table, Outcome, tuple[Hashable, ...], Floats]:
    require_probabilities(model)
    classes, table = classes_of(model), read_table(X)
    outcome = read_outcome(y, sample_weight, weighting_of(model, weighting), beside=table)
    check_classes_known(outcome.classes, classes)
    warn_unlabelled(outcome.n_unlabelled)
    # Rows that do not count may hold gaps or levels that the model refuses.
    rows, proba = outcome.rows, np.full((len(classes), table.n_rows), np.nan)
    if outcome.classes:
        counting = X if isinstance(rows, slice) else table.take(rows)
        proba[:, rows] = class_probabilities(model, counting, classes)
    return table, outcome, classes, proba


def _with_event(predictions: Predictions, event: Hashable) -> Predictions:
    if event is not None:
        predictions = predictions.against_rest(class_position(predictions.classes, event, "event"))
    if np.count_nonzero(predictions.totals) < 2:
        raise InputError("The rows with a probability hold fewer than two classes; pass more rows.")
    return predictions
