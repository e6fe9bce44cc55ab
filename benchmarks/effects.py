"""How often anova rejects on noise, and how often the intervals of risks cover the truth.

python benchmarks/effects.py
"""

import warnings

import numpy as np
import pandas as pd
from common import mixed_data, table
from scipy.special import expit
from sklearn.pipeline import make_pipeline

from logitshape import LogisticModel, ShapeModel, TransformSelector, anova, risks

RECOMMENDED = {"candidates": "extended", "criterion": "bic", "adjust": True}
DROP = {"drop": True, "fixed": {"kept": "identity"}}  # a model needs one column
SEARCHES = {
    "default": {},
    "recommended": RECOMMENDED,
    "fp2, closed test": {"candidates": "fp2", "criterion": "closed_test", "adjust": True},
    "default, drop=True": DROP,
    "recommended, drop=True": RECOMMENDED | DROP,
    "ShapeModel": None,
}
ROWS = 500


def rejections(samples):
    """Five columns of different kinds, and an outcome that has nothing to do with them."""
    row = table("search", "the model's own test", "anova, overall", "anova, nonlinear")
    for name, settings in SEARCHES.items():
        own, tests = [], []
        for seed in range(samples):
            X, _ = mixed_data(ROWS, 5, seed)
            y = np.random.default_rng([seed, 1]).random(ROWS) < 0.3
            if settings is None:
                model = ShapeModel().fit(X, y)
            else:
                if "fixed" in settings:
                    X["kept"] = np.arange(ROWS) % 2
                model = make_pipeline(TransformSelector(**settings), LogisticModel()).fit(X, y)
                own.append(model[-1].predictor_tests_.query("feature != 'kept'"))
            tests.append(anova(model, X, y).query("feature != 'kept'"))
        by_test = pd.concat(tests).set_index("test")
        rates = (rejected(by_test.loc[test]) for test in ("overall", "nonlinear"))
        row(name, rejected(pd.concat(own)) if own else "-", *rates)


def rejected(tests):
    return f"{(tests['p_value'].dropna() < 0.05).mean():.1%}"


def population(rng, rows):
    age = rng.normal(50, 10, rows)
    return pd.DataFrame({"dose": np.exp(rng.normal(2 + 0.02 * age, 0.5)), "age": age})


def true_risk(X):
    return expit(0.8 * np.log(X["dose"]) + 0.04 * X["age"] - 5.5)


def coverage(samples):
    """Each sample has new rows, and the truth is the risk in the whole population."""
    row, doses = table("rows", "risk", "difference", "ratio"), [20, 8, 50]
    everyone = population(np.random.default_rng(0), 2_000_000)
    risk = np.array([true_risk(everyone.assign(dose=dose)).mean() for dose in doses])
    truth = {"risk": risk, "difference": risk - risk[0], "ratio": risk / risk[0]}
    for name in ("independent", "with sampling weights", "in clusters of five"):
        hits = {measure: [] for measure in truth}
        for seed in range(samples):
            rng = np.random.default_rng([seed, 2])
            X, weights, groups = population(rng, 2 * ROWS), None, None
            chance = rng.random(len(X))
            if "weights" in name:
                weights = rng.lognormal(0, 0.5, len(X))
            if "clusters" in name:
                groups = np.arange(len(X)) // 5
                chance = np.where(rng.random(len(X)) < 0.6, chance[5 * groups], chance)
            selector = TransformSelector(columns=[], fixed={"dose": "ln"})
            model = make_pipeline(selector, LogisticModel())
            options = {"logisticmodel__sample_weight": weights, "logisticmodel__groups": groups}
            model.fit(X, chance < true_risk(X), **options)
            found = risks(model, X, {"dose": doses}, sample_weight=weights)
            for measure, value in truth.items():
                inside = (found[f"{measure}_low"] < value) & (value < found[f"{measure}_high"])
                hits[measure] += inside.tolist()[measure != "risk" :]
        row(name, *(f"{np.mean(found):.1%}" for found in hits.values()))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    coverage(1000)
    rejections(400)
