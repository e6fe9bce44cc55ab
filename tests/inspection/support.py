"""Models with counterparts in R, where d is birthwt with race and smoke as factors."""

from functools import cache

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

from logitshape import LogisticModel, TransformSelector
from tests import datasets

Z = 1.959963985


def births():
    data = datasets.frame("MASS", "birthwt")
    X = data[["lwt", "smoke", "age", "race", "ptl"]]
    return X.astype({"race": "category", "smoke": "category"}), data["low"]


def planned(**model):
    """f <- lrm(low ~ rcs(lwt, 4) * smoke + rcs(age, 3) + race + ptl, d, eps=1e-12, x=T, y=T)."""
    forms = {"lwt": "spline4", "age": "spline3"}
    selector = TransformSelector(columns=[], fixed=forms, interactions=[("lwt", "smoke")])
    return make_pipeline(selector, LogisticModel(**model))


@cache
def births_model():
    return planned().fit(*births()), *births()


def women():
    data = datasets.frame("carData", "Womenlf")
    return data[["hincome", "children"]], data["partic"]


def messy(rows=1200, seed=0):
    """Gaps that matter in a number and in a label, and a code."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "pay": rng.lognormal(3, 0.7, rows),
            "age": rng.normal(50, 10, rows),
            "job": rng.choice(["a", "b", "c"], rows),
        }
    )
    y = pd.Series(rng.logistic(size=rows) < np.log(X["pay"]) - 3 + 0.05 * (X["age"] - 50))
    X.loc[rng.random(rows) < np.where(y, 0.2, 0.05), "pay"] = np.nan
    X.loc[rng.random(rows) < np.where(y, 0.03, 0.1), "pay"] = -999
    X.loc[rng.random(rows) < np.where(y, 0.15, 0.05), "job"] = None
    return X, y


def messy_model(**selector):
    settings = {"columns": [], "fixed": {"pay": "ln"}, "special": {"pay": [-999]}}
    settings |= {"missing": "indicator"} | selector
    return make_pipeline(TransformSelector(**settings), LogisticModel(missing="indicator"))
