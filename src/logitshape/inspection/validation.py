"""Performance on the training rows beside performance on rows that a fit has not seen."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from sklearn.base import clone

from logitshape._arrays import Floats, Ints
from logitshape.data.table import read_vector
from logitshape.data.training import read_training
from logitshape.errors import InputError, ParameterError
from logitshape.fitted import fitted, last_step
from logitshape.inference.fitted_model import FittedModel
from logitshape.metrics.classification import ClassificationTable
from logitshape.metrics.predictions import Predictions, class_probabilities
from logitshape.metrics.slope import calibration_slope

_RATES = ("accuracy", "sensitivity", "specificity", "ppv", "npv", "mean_predictive_value")


def validate(model: Any, X: Any, y: Any, cv: Any = 5, *, groups: Any = None) -> pd.DataFrame:
    """Compare a model's apparent performance with its cross-validated performance.

    A copy of the whole Pipeline is fitted in each fold, so the choice of forms is validated too.
    The held-out predictions of all folds are pooled, and then scored.

    Parameters
    ----------
    model : LogisticModel, or Pipeline that ends in one
        Fitted or not; it is left unchanged.
    X : table of shape (rows, columns)
    y : array-like of shape (rows,)
    cv : int, splitter or iterable of (train, test) positions, default=5
        As in scikit-learn: a number gives stratified folds, without shuffling.
    groups : array-like of shape (rows,), optional
        For a splitter such as ``GroupKFold``.

    Returns
    -------
    DataFrame
        Columns ``apparent`` and ``cross_validated``. Rows ``accuracy``, ``sensitivity``,
        ``specificity``, ``ppv``, ``npv``, ``mean_predictive_value``, ``auc``, ``log_loss``,
        ``brier`` and ``calibration_slope``. With more than two classes, the rates and the AUC
        are means over the classes, each against the rest.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from logitshape import LogisticModel
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> validate(LogisticModel(), X[["mean radius", "mean texture"]], y).loc["auc"].round(2)
    apparent           0.95
    cross_validated    0.95
    Name: auc, dtype: float64
    """
    table, outcome = read_training(X, y)
    labelled = np.arange(table.n_rows)[outcome.rows]
    splits = list(_splits(cv, outcome.labels.codes, labelled, groups))

    def fit(rows: Ints) -> Any:
        return clone(model).fit(table.take(rows), _take(y, rows))

    whole = fit(labelled)
    classes, threshold = fitted(whole, FittedModel).classes, last_step(model).threshold
    codes = outcome.labels.recode(classes)
    apparent = class_probabilities(whole, table.take(labelled), classes)
    held_out = []
    for fold, (train, test) in enumerate(splits, 1):
        try:
            held_out.append(class_probabilities(fit(train), table.take(test), classes))
        except InputError as error:
            raise InputError(
                f"Fold {fold} failed, though all rows together can be fitted; merge rare levels "
                f"or classes so that every fold trains on them. {error}"
            ) from error
    tested = np.concatenate([test for _, test in splits])
    scores = {
        "apparent": _score(classes, codes[labelled], apparent, threshold),
        "cross_validated": _score(classes, codes[tested], np.hstack(held_out), threshold),
    }
    return pd.DataFrame(scores).rename_axis("metric")


def _take(y: Any, rows: Ints) -> Any:
    """Give some rows of the outcome as a vector that keeps its dtype and its index."""
    column = read_vector(y, "y").take(rows)
    if isinstance(column, np.ndarray):
        return column[:, 0]
    return nw.from_native(column, eager_only=True)[:, 0].to_native()


def _splits(cv: Any, codes: Ints, labelled: Ints, groups: Any) -> Iterator[tuple[Ints, Ints]]:
    """Give the positions of each fold's training and test rows, among those with an outcome."""
    from sklearn.model_selection import check_cv

    if groups is not None and (len(groups) != len(codes) or not hasattr(cv, "split")):
        raise ParameterError(
            "groups needs one value per row, and a splitter that uses them, such as "
            f"cv=GroupKFold(5); got {len(groups)} values for {len(codes)} rows, and cv={cv!r}."
        )
    splitter = check_cv(cv, codes[labelled], classifier=True)
    # Ready-made splits count all rows; a splitter is shown only those with an outcome.
    rows = np.arange(len(codes)) if isinstance(cv, Iterable) else labelled
    groups = None if groups is None else np.asarray(groups)[rows]
    for parts in splitter.split(rows[:, None], codes[rows], groups):
        train, test = (rows[part][codes[rows[part]] >= 0] for part in parts)
        yield train, test


def _score(
    classes: tuple[Hashable, ...], codes: Ints, proba: Floats, threshold: float
) -> dict[str, float]:
    from sklearn.metrics import roc_auc_score

    complete = ~np.isnan(proba).any(axis=0)
    codes, proba = codes[complete], proba[:, complete]
    table = ClassificationTable.of(Predictions(classes, codes, proba, None), threshold)
    observed = codes == np.arange(len(classes))[:, None]
    scored = slice(1 if len(classes) == 2 else 0, None)
    areas = [
        roc_auc_score(seen, p) if 0 < seen.sum() < len(seen) else np.nan
        for seen, p in zip(observed[scored], proba[scored], strict=True)
    ]
    return {name: float(np.asarray(getattr(table, name)).mean()) for name in _RATES} | {
        "auc": float(np.mean(areas)),
        "log_loss": -float(np.log(proba[observed].clip(np.finfo(float).eps)).mean()),
        "brier": float(((observed - proba)[scored] ** 2).sum(axis=0).mean()),
        "calibration_slope": calibration_slope(codes, proba, np.ones(len(codes))),
    }
