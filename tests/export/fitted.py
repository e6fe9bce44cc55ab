"""Fitted objects that between them use every part of the exports."""

import warnings
from functools import cache

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline, make_pipeline

from logitshape import LogisticModel, Transform, TransformSelector
from logitshape.errors import LogitshapeWarning
from logitshape.transforms import call, x

AWKWARD = ["it's", 'a "b"', "<script>alert(1)</script>", "$1 {x} %s", "é\\", "a\n-- b;", "]`?:c"]


def quietly(function, *args, **kwargs):
    """Call something that is meant to warn about separation or range."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", LogitshapeWarning)
        return function(*args, **kwargs)


def loans(n=400):
    """Skewed, zero-heavy, whole, text and bool columns; an outcome of two classes, and of three."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "income": rng.lognormal(3, 1, n),
            "debt": rng.lognormal(0, 1, n) * (rng.random(n) < 0.7),
            "age": rng.integers(18, 80, n),
            "home": rng.choice(["own", "rent", "other"], n),
            "urban": rng.random(n) < 0.5,
        }
    )
    risk = 3 - np.log(X["income"]) + np.sqrt(X["debt"]) - ((X["age"] - 45) / 20) ** 2
    risk += (X["home"] == "rent") + rng.logistic(size=n)
    grade = pd.cut(risk, [-np.inf, -0.5, 1, np.inf], labels=["low", "mid", "high"])
    return X, pd.Series(np.where(risk > 0, "bad", "good"), name="status"), grade.rename("grade")


def with_gaps(X):
    return X.assign(income=X["income"].mask(np.arange(len(X)) % 9 == 0))


def _cases():
    X, y, grade = loans()
    numbers, gaps, weights = X[["income", "debt", "age"]], with_gaps(X), np.arange(len(X)) % 3 / 2
    leak = X.assign(leak=(y == "bad") + X["age"] / 100)
    capped = Transform("capped", [call("min", x, 65), call("ln", x)], "positive")
    by_column = {"age": [capped, "spline4"], "debt": "fp1", "income": ["ln", "quadratic"]}
    filling = {"missing": "indicator", "out_of_range": "clip"}
    nested = [("forms", make_pipeline(TransformSelector(), "passthrough")), ("off", None)]
    row = np.arange(len(X))
    raw = gaps.assign(debt=X["debt"].mask(row % 8 == 1, -9), home=X["home"].mask(row % 11 == 2))
    planned = {"fixed": {"income": "spline3"}, "special": {"debt": [-9]}, "drop": True}
    planned["interactions"] = [("income", "home"), ("debt", "urban")]
    lenient = {"missing": "indicator", "unknown": "average"}
    return {
        "raw model": (LogisticModel(special={"debt": -9}, ridge="auto", **lenient), raw, grade),
        "clustered": (LogisticModel(), X, y, weights, row % 30),
        "planned": (
            make_pipeline(TransformSelector(**planned, **filling), LogisticModel(**lenient)),
            raw.assign(noise=row % 7),
            y,
        ),
        "gaps for the model": (
            make_pipeline(TransformSelector(**planned), LogisticModel(**lenient)),
            raw,
            y,
        ),
        "selector": (TransformSelector(by_column, criterion="bic", **filling), gaps, y),
        "separated selector": (TransformSelector(outliers=(0.01, 0.99)), leak, y),
        "closed test": (
            TransformSelector("fp2", criterion="closed_test", adjust=True, columns=["age"]),
            X,
            y,
        ),
        "extended": (TransformSelector("extended", criterion="bic"), X, y),
        "screened": (TransformSelector("fp2", criterion="bic", adjust=True), *loans(2500)[:2]),
        "array selector": (TransformSelector(n_jobs=2, min_gain=np.inf), numbers.values, grade),
        "numbered columns": (TransformSelector(columns=7), numbers.set_axis([7, 5, 9], axis=1), y),
        "model": (LogisticModel(reference="good", threshold=0.3, confidence=0.9), X, y),
        "multinomial": (LogisticModel(reference="mid"), X, grade, weights),
        "firth": (LogisticModel(firth=True), leak[["age", "leak"]][:60], y[:60] == "bad"),
        "separated model": (LogisticModel(), leak, y),
        "aliased": (LogisticModel(missing="drop"), gaps.assign(twice=2 * X["age"], lone="a"), y),
        "far scales": (LogisticModel(), numbers * [1e200, 1e-200, 1] + [0, 0, 1e9], y),
        "pipeline": (
            make_pipeline(TransformSelector(by_column, **filling), LogisticModel(reference="good")),
            gaps,
            y,
        ),
        "nested pipeline": (Pipeline([*nested, ("model", LogisticModel())]), X, grade),
        "pandas output": (
            make_pipeline(TransformSelector(), LogisticModel()).set_output(transform="pandas"),
            numbers.values,
            y,
        ),
    }


NAMES = list(_cases())


@cache
def fitted(name):
    """An object that tests must not change, and its training table."""
    obj, X, *rest = _cases()[name]
    return quietly(obj.fit, X, *rest), X
