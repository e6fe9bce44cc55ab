"""Scorecards against optbinning's, on held-out rows: python benchmarks/scorecards.py"""

import time
import warnings

import numpy as np
from common import duration, table
from optbinning import BinningProcess, Scorecard
from raw_tables import RAW_SETS, folds, load_raw
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from threadpoolctl import threadpool_limits

from logitshape import ShapeModel, scorecard


def ours(X, y):
    """Give the card, its number of lines, and the model that it bands."""
    model = ShapeModel(interactions=None).fit(X, y)
    card = scorecard(model, X)
    return card, len(card.table), model


def theirs(X, y):
    """optbinning's defaults, but gaps get their own weight of evidence in place of zero."""
    labels = [name for name in X if X[name].dtype.kind not in "iuf"]
    card = Scorecard(
        BinningProcess(list(X), categorical_variables=labels),
        LogisticRegression(max_iter=1000),
        scaling_method="pdo_odds",
        scaling_method_params={"pdo": 20, "odds": 50, "scorecard_points": 600},
    )
    card.fit(X, y, metric_missing="empirical", metric_special="empirical")
    # Every feature has a line for special codes, of which there are none here.
    return card, len(card.table()) - X.shape[1], card


def held_out(build, X, y):
    """Give log-loss, AUC, the AUC that banding costs, lines, and the CPU seconds of one build."""
    fold, risks, lines, seconds = folds(y), np.empty((2, len(y))), [], []
    for k in range(5):
        start = time.process_time()
        card, size, model = build(X[fold != k], y[fold != k])
        seconds.append(time.process_time() - start)
        lines.append(size)
        risks[:, fold == k] = [scorer.predict_proba(X[fold == k])[:, 1] for scorer in (card, model)]
    banded, exact = (roc_auc_score(y, risk) for risk in risks)
    return log_loss(y, risks[0]), banded, exact - banded, np.mean(lines), np.mean(seconds)


def cells(our, their):
    return [
        *(f"{our[k]:.4f} / {their[k]:.4f}" for k in (0, 1)),
        f"{our[2]:z.4f}",
        f"{our[3]:.0f} / {their[3]:.0f}",
        f"{duration(our[4])} / {duration(their[4])}",
    ]


def main():
    print("Each pair is logitshape / optbinning.")
    row, results = table("table", "log-loss", "AUC", "AUC lost to banding", "lines", "time"), []
    for name in RAW_SETS:
        X, y = load_raw(name)
        X = X.astype({column: object for column in X if X[column].dtype.kind not in "iuf"})
        results.append([held_out(build, X, y) for build in (ours, theirs)])
        row(name, *cells(*results[-1]))
    row("**mean**", *cells(*np.mean(results, axis=0)))
    lower, higher = (sum(s * a[k] > s * b[k] for a, b in results) for k, s in ((0, -1), (1, 1)))
    print(
        f"\nOf {len(results)} tables, the log-loss is lower on {lower}, the AUC higher on {higher}."
    )


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        main()
