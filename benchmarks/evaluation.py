"""`evaluate` and `validate` against scikit-learn: python benchmarks/evaluation.py.

scikit-learn gives the AUC, log-loss and Brier score alone, with no interval and no calibration.
"""

import polars as pl
from common import best_time, duration, mixed_data, table
from sklearn import metrics
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from logitshape import LogisticModel, evaluate, validate

FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


def three_scores(y, proba):
    scores = metrics.roc_auc_score, metrics.log_loss, metrics.brier_score_loss
    return [score(y, proba[:, 1]) for score in scores]


def jobs(X, y):
    model = LogisticModel().fit(X, y)
    yield "evaluate", lambda: evaluate(model, X, y), lambda: three_scores(y, model.predict_proba(X))
    yield (
        "validate",
        lambda: validate(model, X, y),
        lambda: three_scores(y, cross_val_predict(model, X, y, cv=FOLDS, method="predict_proba")),
    )


def main():
    row = table("Function", "Rows", "Input", "Ours", "scikit-learn's three scores", "Ratio")
    for rows in (1000, 1_000_000):
        frame, y = mixed_data(rows, 5)
        inputs = {"array": frame.to_numpy(), "pandas": frame, "polars": pl.from_pandas(frame)}
        for kind, X in inputs.items():
            for name, *runs in jobs(X, y):
                ours, theirs = (best_time(run, 0.3, 1) for run in runs)
                row(
                    name,
                    f"{rows:,}",
                    kind,
                    duration(ours),
                    duration(theirs),
                    f"{ours / theirs:.2f}",
                )


if __name__ == "__main__":
    main()
