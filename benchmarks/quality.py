"""Held-out log-loss saved against the all-linear model: python benchmarks/quality.py"""

import warnings

import numpy as np
from common import table
from public_data import PEER_SETS, TUNING_SETS, UNSEEN_SETS, load
from sklearn.metrics import log_loss
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline

from logitshape import LogisticModel, TransformSelector

CALLS = {
    "defaults": TransformSelector(),
    "fp2, closed test, adjusted": TransformSelector("fp2", criterion="closed_test", adjust=True),
    "extended, BIC": TransformSelector("extended", criterion="bic"),
    "extended, AIC, adjusted": TransformSelector("extended", criterion="aic_loglik", adjust=True),
    "extended, BIC, adjusted": TransformSelector("extended", criterion="bic", adjust=True),
}


def held_out_loss(model, X, y):
    folds = PredefinedSplit(np.random.default_rng(0).permutation(len(y)) % 5)
    with warnings.catch_warnings(action="ignore"):
        return log_loss(y, cross_val_predict(model, X, y, cv=folds, method="predict_proba"))


def main():
    for title, names in [("peer", PEER_SETS), ("tuning", TUNING_SETS), ("unseen", UNSEEN_SETS)]:
        row, gains = table(f"{title} sets", "rows", *CALLS), []
        for name in names:
            X, y = load(name)
            linear = held_out_loss(LogisticModel(), X, y)
            models = (make_pipeline(call, LogisticModel()) for call in CALLS.values())
            gains.append([100 * (1 - held_out_loss(model, X, y) / linear) for model in models])
            row(name, f"{len(y):,}", *(f"{gain:z.1f}" for gain in gains[-1]))
        row("**mean**", "", *(f"**{gain:z.2f}**" for gain in np.mean(gains, axis=0)))
        row("**worst**", "", *(f"**{gain:z.2f}**" for gain in np.min(gains, axis=0)))


if __name__ == "__main__":
    main()
