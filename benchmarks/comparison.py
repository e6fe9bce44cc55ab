"""The ways in against EBM, LightGBM and mgcv, on raw tables that played no part in tuning.

``python benchmarks/comparison.py [MODEL...]``; by default all of `MODELS`. EBM needs
``pip install interpret-core``, and mgcv needs R. Each model is fitted once to 60% of a table's
rows, as EBM is slow, and scored on the rest. Times are CPU seconds on one core.
"""

import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import duration, table
from lightgbm import LGBMClassifier
from raw_tables import folds
from shapes import UNSEEN_SETS, encoder, load_unseen, timed
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from logitshape import LogisticModel, ShapeModel, TransformSelector

MOST_CELLS = 100_000  # EBM takes minutes on each larger table

# A shrinking cubic spline for each column of ten values or more, and one ridge on all others.
MGCV = """
suppressMessages(library(mgcv))
file <- commandArgs(TRUE)
d <- read.csv(file); x <- d[-(1:2)]; train <- !d$test
curved <- sapply(x[train, ], function(v) length(unique(v)) >= 10)
d <- as.list(d); d$rest <- as.matrix(x[!curved])
terms <- c(sprintf("s(%s, bs = 'cr')", names(x)[curved]), if (any(!curved)) "rest")
ridge <- if (any(!curved)) list(rest = list(diag(sum(!curved))))
part <- function(rows) lapply(d, function(v) if (is.matrix(v)) v[rows, , drop = FALSE] else v[rows])
time <- system.time(fit <- bam(
  reformulate(terms, "y"), binomial, part(train),
  select = TRUE, discrete = any(curved), paraPen = ridge
))
write(c(time[1] + time[2], predict(fit, part(!train), type = "response")), file, 1)
"""


def held_out(model, X, y, encode):
    """Give the log-loss on two rows in five, and the time of the fit to the others."""
    test = folds(y) < 2
    terms = encoder().fit(X[~test]).transform(X) if encode else X
    seconds = timed(model, terms[~test], y[~test])
    return log_loss(y[test], model.predict_proba(terms[test])), seconds


def mgcv(X, y):
    """Score R's bam in the same way."""
    test = folds(y) < 2
    terms = pd.DataFrame(encoder().fit(X[~test]).transform(X)).add_prefix("x")
    with tempfile.TemporaryDirectory() as folder:
        script, file = Path(folder, "fit.R"), Path(folder, "rows.csv")
        script.write_text(MGCV)
        pd.DataFrame({"y": y, "test": test * 1}).join(terms).to_csv(file, index=False)
        subprocess.run(["Rscript", script, file], check=True, capture_output=True)
        seconds, *proba = np.loadtxt(file)
    return log_loss(y[test], proba), seconds


def ebm(X, y):
    """Score interpret's boosting machine with its defaults."""
    from interpret.glassbox import ExplainableBoostingClassifier

    return held_out(ExplainableBoostingClassifier(n_jobs=1), X, y, encode=False)


def formula(X, y):
    """Score the recommended search before a model."""
    selector = TransformSelector("extended", criterion="bic", adjust=True, missing="indicator")
    model = LogisticModel(missing="indicator", unknown="average")
    return held_out(make_pipeline(selector, model), X, y, encode=False)


def lightgbm(X, y):
    """Score 200 small trees at a slow rate."""
    model = LGBMClassifier(
        n_estimators=200, num_leaves=8, learning_rate=0.025, n_jobs=1, verbose=-1
    )
    return held_out(model, X, y, encode=True)


MODELS = {
    "ShapeModel": lambda X, y: held_out(ShapeModel(), X, y, encode=False),
    "formula": formula,
    "EBM": ebm,
    "LightGBM": lightgbm,
    "mgcv": mgcv,
}


def main(models):
    """Print the per cent of a ridge model's held-out log-loss that each model saves."""
    row, saved, times = table("Table", "Rows", "Columns", *models), [], []
    tables = {name: load_unseen(name) for name in UNSEEN_SETS}
    for name, (X, y) in sorted(tables.items(), key=lambda item: item[1][0].size):
        if X.size <= MOST_CELLS:
            ridge, _ = held_out(LogisticRegression(max_iter=1000), X, y, encode=True)
            losses, seconds = np.array([MODELS[model](X, y) for model in models]).T
            saved.append(100 * (1 - losses / ridge))
            times.append(seconds)
            row(name, f"{len(y):,}", X.shape[1], *(f"{value:z.1f}" for value in saved[-1]))
    for label, summary in {"Mean": np.mean, "Median": np.median, "Worst": np.min}.items():
        row(label, "", "", *(f"{value:z.1f}" for value in summary(saved, axis=0)))
    row("One fit of each", "", "", *map(duration, np.sum(times, axis=0)))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        main(sys.argv[1:] or list(MODELS))
