"""Performance on the training rows beside performance on rows that a fit has not seen."""

import warnings
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from logitshape._arrays import Floats, Ints
from logitshape.data.table import Kind, Table
from logitshape.data.training import read_training
from logitshape.errors import (
    DataWarning,
    FitWarning,
    InputError,
    ParameterError,
    counted,
    listing,
    warn,
)
from logitshape.fitted import (
    classes_of,
    fitted,
    leaves,
    require_probabilities,
    setting,
    weighting_of,
)
from logitshape.inference.fitted_model import FittedModel
from logitshape.inspection.performance.retraining import Trainer, recorded_warnings, run_refits
from logitshape.inspection.performance.splits import Subset, Units
from logitshape.metrics.predictions import Predictions, class_probabilities
from logitshape.metrics.scores import scores, warn_about_certain_errors
from logitshape.shape_model import ShapeModel


def validate(
    model: Any,
    X: Any,
    y: Any,
    cv: Any = 5,
    *,
    groups: Any = None,
    sample_weight: Any = None,
    weighting: str = "auto",
    bootstrap: int | None = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> pd.DataFrame:
    """Compare a model's apparent performance with what it will do on new rows.

    A copy of the whole Pipeline is fitted in each fold and resample, so the choice of forms is
    validated too. The held-out predictions of all folds are pooled, and then scored. A level that
    a fold never saw is scored as the average row, and a warning counts those rows.

    Parameters
    ----------
    model : classifier with ``predict_proba``
        Ours or any other, alone or at the end of a Pipeline. Fitted or not; it is left unchanged.
    X : table of shape (rows, columns)
        A fitted `ShapeModel` picks its columns by name, as it does to predict.
    y : array-like of shape (rows,)
    cv : int, splitter or iterable of (train, test) positions, default=5
        A number gives shuffled, stratified folds.
    groups : array-like of shape (rows,), optional
        Each row's cluster. It stays whole in folds and resamples, and is passed to a splitter.
    sample_weight : array-like of shape (rows,), optional
        For the scores, and for every step that takes weights, with or without metadata routing.
    weighting : {"auto", "frequency", "sampling"}, default="auto"
        What `sample_weight` means; "auto" follows the model's setting.
    bootstrap : int, optional
        The number of resamples for Harrell's optimism correction; 200 is usual.
    random_state : int, Generator, RandomState or None, default=0
        For the folds and the resamples.
    n_jobs : int, optional
        The number of processes; -1 for one per core. Results do not depend on it.
    verbose : bool, default=False
        Show a progress bar.

    Returns
    -------
    DataFrame
        Columns ``apparent``, ``cross_validated`` and, with `bootstrap`, ``optimism_corrected``.
        Rows ``accuracy``, ``sensitivity``, ``specificity``, ``ppv``, ``npv``,
        ``mean_predictive_value``, ``auc``, ``log_loss``, ``brier`` and ``calibration_slope``.
        With more than two classes, the rates and the AUC are means over the classes, each against
        the rest.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from logitshape import LogisticModel
    >>> X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    >>> X = X[["mean radius", "mean texture"]]
    >>> validate(LogisticModel(), X, y, bootstrap=20).loc["auc"].round(2)
    apparent              0.95
    cross_validated       0.95
    optimism_corrected    0.95
    Name: auc, dtype: float64
    """
    require_probabilities(model)
    n_resamples = _check_resamples(bootstrap)
    if groups is not None and isinstance(cv, Iterable) and not n_resamples:
        raise ParameterError("Ready-made splits do not use groups. Pass cv=5, or no groups.")
    X = _own_columns(model, X)
    table, outcome = read_training(X, y, sample_weight, weighting_of(model, weighting))
    units, seed = Units.of(table, outcome, groups), _seed(random_state)
    for_folds, for_resamples = np.random.default_rng(seed).spawn(2)
    folds = [fold for fold in units.folds(cv, table, for_folds, seed) if len(fold[1].rows)]
    if not folds:
        raise ParameterError(f"cv={cv!r} gives no fold with test rows that have an outcome.")
    trainer = Trainer.of(model, X, y, None if sample_weight is None else weighting)
    with recorded_warnings() as caught:
        whole = trainer.fit(units.whole)
    for warning in caught:
        warnings.warn(warning.message, stacklevel=2)
    classes, known = classes_of(whole), {str(warning.message) for warning in caught}
    codes, threshold = outcome.labels.recode(classes), setting(model, "threshold", 0.5)
    experiment = _Experiment(trainer, units, classes, codes, threshold)
    proba = experiment.predict(whole, units.whole.rows)
    columns = {"apparent": experiment.score(units.whole, proba)}

    held_out = run_refits(
        experiment.hold_out, list(enumerate(folds, 1)), "fold", known, n_jobs, verbose
    )
    tested = _joined([test for _, test in folds])
    predictions = experiment.predictions(tested, np.hstack(held_out))
    warn_about_certain_errors(predictions)
    _warn_about_unseen_levels(table, folds, units.whole.rows[~np.isnan(proba[0])])
    columns["cross_validated"] = pd.Series(scores(predictions, experiment.threshold))

    if n_resamples:
        streams = for_resamples.spawn(n_resamples)
        optimism = run_refits(experiment.optimism, streams, "resample", known, n_jobs, verbose)
        columns["optimism_corrected"] = columns["apparent"] - _mean_optimism(optimism)
    return pd.DataFrame(columns).rename_axis("metric")


@dataclass(frozen=True)
class _Experiment:
    """What a refit needs to be made and scored. `codes` hold the class of every row of X."""

    trainer: Trainer
    units: Units
    classes: tuple[Hashable, ...]
    codes: Ints
    threshold: float

    def predict(self, model: Any, rows: Ints) -> Floats:
        return class_probabilities(model, self.trainer.rows(rows), self.classes)

    def predictions(self, part: Subset, proba: Floats) -> Predictions:
        # No score depends on the scale of the weights, but the solver's tolerances do.
        weights = None if part.weights is None else part.weights / part.weights.mean()
        paired = Predictions(self.classes, self.codes[part.rows], proba, weights)
        return paired.at(~np.isnan(proba[0]))

    def score(self, part: Subset, proba: Floats) -> pd.Series:
        return pd.Series(scores(self.predictions(part, proba), self.threshold))

    def hold_out(self, fold: tuple[int, tuple[Subset, Subset]]) -> Floats:
        number, (train, test) = fold
        try:
            return self.predict(self.trainer.fit(train), test.rows)
        except ValueError as error:
            raise InputError(
                f"Fold {number} failed, though all rows together can be fitted. {error}"
            ) from error

    def optimism(self, rng: np.random.Generator) -> pd.Series | str:
        """Give by how much a refit's own rows flatter it against all rows, or why it failed."""
        whole, drawn = self.units.whole, self.units.resample(rng)
        try:
            proba = self.predict(self.trainer.fit(drawn), whole.rows)
        except ValueError as error:
            return str(error)
        own = proba.take(whole.rows.searchsorted(drawn.rows), axis=1)
        return self.score(drawn, own) - self.score(whole, proba)


def _own_columns(model: Any, X: Any) -> Any:
    """Keep from a refit the columns that a fitted model passes over, such as the outcome."""
    first = next(leaves(model))[1]
    if not (isinstance(first, ShapeModel) and hasattr(first, "feature_names_in_")):
        return X
    return fitted(first, FittedModel).design.read(X).native


def _check_resamples(bootstrap: Any) -> int:
    count = 0 if bootstrap is None else bootstrap
    if count is True or not isinstance(count, Integral) or int(count) < 0:
        raise ParameterError(
            f"bootstrap must be a number of resamples, such as 200, or None; got {bootstrap!r}."
        )
    return int(count)


def _seed(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        return int(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    return int(check_random_state(random_state).randint(2**31))


def _joined(parts: Sequence[Subset]) -> Subset:
    weights = [part.weights for part in parts if part.weights is not None]
    rows = np.concatenate([part.rows for part in parts])
    return Subset(rows, np.concatenate(weights) if weights else None)


def _mean_optimism(results: Sequence[pd.Series | str]) -> pd.Series:
    if failed := [result for result in results if isinstance(result, str)]:
        message = f"{len(failed)} of {len(results)} resamples could not be fitted"
        if 2 * len(failed) > len(results):
            raise InputError(f"{message}, though all rows together can. The first: {failed[0]}")
        warn(f"{message}, and were left out. The first: {failed[0]}", FitWarning)
    return pd.DataFrame([result for result in results if not isinstance(result, str)]).mean()


def _warn_about_unseen_levels(
    table: Table, folds: Sequence[tuple[Subset, Subset]], used: Ints
) -> None:
    """Count the `used` rows that were tested with a level that their fold had not trained on."""
    unseen, columns = np.zeros(table.n_rows, dtype=bool), []
    for j, name in enumerate(table.names):
        if table.kind(j) not in (Kind.TEXT, Kind.CATEGORY, Kind.BOOL):
            continue
        labels, codes = table.labels(j), np.zeros(table.n_rows, dtype=np.intp)
        codes[used] = labels.codes[used] + 1
        for train, test in folds:
            new = np.bincount(codes[train.rows], minlength=len(labels.levels) + 1) == 0
            new[0] = False
            if len(rows := test.rows[new[codes[test.rows]]]):
                unseen[rows] = True
                columns.append(name)
    if columns:
        positions = np.flatnonzero(unseen).tolist()
        warn(
            f"In {counted(len(positions), 'row')}, {listing(dict.fromkeys(columns))} had a level "
            "that the fold's training rows lacked, so it was scored with no effect of its own. "
            f"Row positions: {listing(positions)}.",
            DataWarning,
        )
