"""How often the 95% intervals of `evaluate` hold the truth: python benchmarks/intervals.py [runs].

The model is somewhat miscalibrated. The truth is its score on four million rows.
"""

import sys

import numpy as np
from common import table
from scipy.special import expit

from logitshape import evaluate


class Given:
    """A classifier whose one column is the probability."""

    classes_ = (False, True)

    def predict_proba(self, X):
        return np.hstack((1 - X, X))


def population(rng, rows, slope=1.0, level=-1.0, step=None, cluster=1):
    """Give predictions, outcomes, and clusters that share a part of both."""
    groups = np.arange(rows) // cluster
    shared = rng.normal(size=(2, rows))[:, groups] * (cluster > 1)
    x = rng.normal(size=rows) + shared[0] / 2
    y = rng.logistic(size=rows) < slope * x + level + shared[1]
    x = x if step is None else (x / step).round().clip(-2, 2) * step
    return expit(1.2 * slope * x + level + 0.2)[:, None], y, groups


def plain(rng, rows, **kind):
    X, y, groups = population(rng, rows, **kind)
    return X, y, {"groups": groups} if "cluster" in kind else {}


def lognormal_weights(rng, rows, **kind):
    return *population(rng, rows, **kind)[:2], {"sample_weight": rng.lognormal(0, 1, rows)}


def oversampled(rng, rows, **kind):
    """Keep events and high risks more often, and weight each row by the inverse of its chance."""
    X, y, _ = population(rng, 4 * rows, **kind)
    chance = 0.12 + 0.25 * y + 0.25 * X[:, 0]
    kept = rng.random(len(y)) < chance
    return X[kept], y[kept], {"sample_weight": 1 / chance[kept]}


CASES = {
    "300 rows": (plain, 300, {}),
    "2,000 rows": (plain, 2000, {}),
    "2,000 rows, 5% events": (plain, 2000, {"level": -3.3}),
    "1,000 rows, weak model": (plain, 1000, {"slope": 0.4}),
    "1,000 rows, strong model": (plain, 1000, {"slope": 2.5}),
    "1,000 rows, five distinct risks": (plain, 1000, {"step": 1.0}),
    "1,000 rows, log-normal weights": (lognormal_weights, 1000, {}),
    "1,000 rows, oversampled events": (oversampled, 1000, {}),
    "100 clusters of 10": (plain, 1000, {"cluster": 10}),
}


def main(runs):
    row = None
    for name, (draw, rows, kind) in CASES.items():
        rng = np.random.default_rng(0)
        truth = evaluate(Given(), *population(rng, 4_000_000, **kind)[:2])["value"].drop("gini")
        covered = []
        for _ in range(runs):
            X, y, options = draw(rng, rows, **kind)
            found = evaluate(Given(), X, y, **options).drop("gini")
            covered.append(truth.between(found["ci_low"], found["ci_high"]))
        row = row or table("Sample", *truth.index)
        row(name, *(f"{share:.1%}" for share in np.mean(covered, axis=0)))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 1000)
