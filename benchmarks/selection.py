"""The default fit against the loops that a user would write: python benchmarks/selection.py"""

import warnings
from functools import partial

import numpy as np
import statsmodels.api as sm
from common import best_time, duration, mixed_data, table
from glum import GeneralizedLinearRegressor

from logitshape import TransformSelector
from logitshape.backends.external import unpenalised_regression
from logitshape.transforms.classic import CLASSIC

SIZES = [(500, 10), (10_000, 20), (100_000, 10), (1_000_000, 5)]


def classic_terms(x):
    """The classic candidates, with one logarithm standing for both."""
    safe = np.where(x == 0, 1.0, x)
    yield "identity", x
    if x.min() >= 0:
        yield "sqrt", np.sqrt(x)
        yield "ln", np.log(safe)
    yield "reciprocal", (x != 0) / safe
    square = x * x
    yield "poly2", x + square
    yield "poly3", x + square + square * x


def with_statsmodels(z, y):
    design = np.column_stack([np.ones(len(z)), z])
    return sm.Logit(y, design, check_rank=False).fit(disp=0).predict()


def with_sklearn(z, y):
    model = unpenalised_regression(tol=1e-8)
    return model.fit(z[:, None], y).predict_proba(z[:, None])[:, 1]


def with_glum(z, y):
    model = GeneralizedLinearRegressor(family="binomial", alpha=0, gradient_tol=1e-8)
    return model.fit(z[:, None], y).predict(z[:, None])


def loop(fit, X, y):
    """Give each column's winner."""
    winners = {}
    for name, column in X.items():
        scores = {}
        for transform, term in classic_terms(column.to_numpy(dtype=float)):
            rss = np.sum((y - fit((term - term.mean()) / term.std(), y)) ** 2)
            scores[transform] = len(y) * np.log(rss / len(y)) + 4
        winners[name] = min(scores, key=scores.get)
    return winners


def main():
    peers = {"statsmodels": with_statsmodels, "scikit-learn": with_sklearn, "glum": with_glum}
    row = table("rows x columns", "logitshape", *peers, "ratio to the fastest", "same winners")
    for rows, columns in SIZES:
        X, y = mixed_data(rows, columns, seed=rows)
        ours = best_time(lambda X=X, y=y: TransformSelector().fit(X, y).report_, 2.0)
        with warnings.catch_warnings(action="ignore"):
            theirs = [best_time(partial(loop, fit, X, y), least=1) for fit in peers.values()]
            # Named one by one, the forms compete without the preset's guards, as in the loops.
            same = loop(with_sklearn, X, y) == TransformSelector(CLASSIC).fit(X, y).selected_
        times = map(duration, [ours, *theirs])
        row(f"{rows:,} x {columns}", *times, f"{min(theirs) / ours:.1f}x", "yes" if same else "no")


if __name__ == "__main__":
    main()
