"""A raw table of loans, models of it, and a score worked out from the printed table."""

import re
from functools import cache

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline

from logitshape import LogisticModel, ShapeModel, TransformSelector, scorecard

CODES = {"months": [-1, 999]}


def loans(n=1500, seed=0):
    """Skewed, zero-heavy and whole numbers, codes, gaps, a rare level and a flag."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "income": rng.lognormal(10.5, 0.6, n).round(),
            "use": (rng.beta(2, 3, n) * (rng.random(n) < 0.8)).round(2),
            "age": rng.integers(18, 80, n),
            "months": rng.choice([*range(1, 61), *[-1] * 12, *[999] * 6], n),
            "home": rng.choice(["own", "rent", "boat", None], n, p=[0.5, 0.38, 0.02, 0.1]),
            "phone": rng.random(n) < 0.7,
        },
        index=pd.RangeIndex(n)[::-1] * 3,
    )
    risk = 9 - np.log(X["income"]) + 2 * X["use"] + ((X["age"] - 50) / 25) ** 2 - 0.6 * X["phone"]
    risk += np.select([X["months"] < 0, X["months"] > 60], [-1, 0.8], -X["months"] / 50)
    risk += 0.7 * (X["home"] == "rent") + rng.logistic(size=n)
    X["income"] = X["income"].mask(rng.random(n) < 0.08)
    return X, (risk > 0).astype(int)


_GENTLE = {"missing": "indicator", "unknown": "average"}
MODELS = {
    "shapes": lambda: ShapeModel(monotone={"use": 1}, interactions=None, special=CODES),
    "linear": lambda: LogisticModel(special=CODES, **_GENTLE),
    "pipeline": lambda: make_pipeline(
        TransformSelector(fixed={"age": "quadratic", "use": "sqrt"}, special=CODES),
        LogisticModel(**_GENTLE),
    ),
}


@cache
def made(name):
    """A model and its card, which tests must not change."""
    X, y = loans()
    model = MODELS[name]().fit(X, y)
    return model, scorecard(model, X)


def awkward_rows(card):
    """New rows with values on and beside every edge, far values, first gaps and a new level."""
    X = loans(300, seed=1)[0].astype({"age": float, "months": float})
    for name, lines in card.table.query("kind == 'band'").groupby("feature"):
        edges = lines["low"].to_numpy()[1:]
        values = [*edges, *np.nextafter(edges, -np.inf), -1e12, 1e12, np.nan]
        X.iloc[: len(values), X.columns.get_loc(name)] = values
    X.iloc[40:50, X.columns.get_loc("home")] = ["tent", "", " "] * 3 + ["any other"]
    return X


def by_pencil(table, X):
    """Give each row's points by feature, reading only the words and the points of the table."""
    found = {}
    for name, lines in table.iloc[1:].groupby("feature", sort=False):
        points = dict(zip(lines["band"], lines["points"], strict=True))
        found[name] = [_look_up(points, value) for value in X[name]]
    return pd.DataFrame(found, X.index)


def _look_up(points, value):
    if pd.isna(value) or not str(value).strip():
        return points["(missing)"]
    if isinstance(value, str | bool):
        return points.get(str(value), points.get("any other"))
    if value % 1 == 0 and f"code {int(value)}" in points:
        return points[f"code {int(value)}"]
    (line,) = (band for band in points if _holds(band.replace(",", ""), value))
    return points[line]


def _holds(band, value):
    if not (words := re.fullmatch(r"(?:(\S+) to )?under (\S+)|(\S+) or more|any value", band)):
        return False
    return float(words[1] or words[3] or "-inf") <= value < float(words[2] or "inf")
