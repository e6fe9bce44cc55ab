"""The scores of some predictions, each as one number."""

import numpy as np

from logitshape._arrays import Floats
from logitshape.errors import DataWarning, counted, warn
from logitshape.metrics.classification import ClassificationTable
from logitshape.metrics.predictions import Predictions
from logitshape.metrics.recalibration import Recalibration
from logitshape.metrics.roc import Roc

_RATES = ("accuracy", "sensitivity", "specificity", "ppv", "npv", "mean_predictive_value")


def log_losses(predictions: Predictions) -> Floats:
    """Give each row's log-loss, capped as scikit-learn caps it."""
    return np.asarray(-np.log(predictions.own(predictions.proba).clip(np.finfo(float).eps)))


def squared_errors(predictions: Predictions) -> Floats:
    """Give each row's Brier score: for the event of two classes, or else summed over all."""
    errors = (predictions.observed - predictions.proba)[predictions.scored.start :]
    return np.asarray((errors**2).sum(axis=0))


def scores(predictions: Predictions, threshold: float) -> dict[str, float]:
    """Give the rates of the classification table, and the scores of the probabilities."""
    table, weights = ClassificationTable.of(predictions, threshold), predictions.weights
    return {name: float(np.asarray(getattr(table, name)).mean()) for name in _RATES} | {
        "auc": float(np.mean([Roc.of(predictions, code).auc for code in predictions.scored])),
        "log_loss": float(np.average(log_losses(predictions), weights=weights)),
        "brier": float(np.average(squared_errors(predictions), weights=weights)),
        "calibration_slope": float(Recalibration.of(predictions).coef[-1]),
    }


def warn_about_certain_errors(predictions: Predictions) -> None:
    """Count the rows that a score on the log-odds cannot hold against the model in full."""
    if count := int((predictions.own(predictions.proba) == 0).sum()):
        warn(
            f"In {counted(count, 'row')}, the observed class had a probability of exactly 0. The "
            "calibration line leaves out rows with infinite log-odds, and the log-loss is capped "
            "at 36 a row, so both flatter this model.",
            DataWarning,
        )
