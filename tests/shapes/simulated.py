"""Tables with a known truth."""

from functools import cache

import numpy as np
import pandas as pd

from logitshape import ShapeModel


def draw(log_odds, rng):
    return np.asarray(log_odds + rng.logistic(size=len(log_odds)) > 0).astype(int)


def raw_table(n=1200, seed=0):
    """Numbers, a code, text, a flag and gaps, with age acting together with debt and with job."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.integers(18, 80, n),
            "income": rng.lognormal(10, 0.7, n),
            "debt": rng.normal(size=n),
            "job": rng.choice(["clerk", "farmer", "nurse"], n),
            "owner": rng.random(n) < 0.4,
        }
    )
    age = (X.age - 50) / 18
    log_odds = age * X.debt + age * (X.job == "nurse") * 2 - np.log(X.income) + 10 - X.owner
    X.loc[rng.random(n) < 0.1, "income"] = -1.0
    X.loc[rng.random(n) < 0.1, "income"] = np.nan
    X.loc[rng.random(n) < 0.05, "job"] = None
    return X, draw(log_odds + (X.income == -1), rng)


def three_classes(y, X):
    return np.where(X.debt + np.random.default_rng(1).logistic(size=len(y)) > 1, 2, y)


SPECIAL = {"income": [-1]}


@cache
def raw_model(classes=2):
    X, y = raw_table()
    y = y if classes == 2 else three_classes(y, X)
    return ShapeModel(special=SPECIAL).fit(X, y), X, y


def new_rows():
    """Rows with values beyond the range, an unseen level, and gaps where training had none."""
    X = raw_table(60, seed=5)[0].astype({"age": float})
    X.loc[:2, "age"] = [-1e9, 1e9, np.nan]
    X.loc[2:4, "debt"] = [np.nan, 50.0, -50.0]
    X.loc[4:5, "job"] = "pilot"
    return X
