"""The data sets that the tests of the model and its evaluation share."""

import numpy as np
import pandas as pd
from scipy.special import expit

from tests.datasets import frame


def births():
    """In R: b <- MASS::birthwt; b$race <- factor(b$race, labels = c("white", "black", "other"))."""
    data = frame("MASS", "birthwt")
    data["race"] = pd.Categorical.from_codes(data["race"] - 1, ["white", "black", "other"])
    return data[["age", "lwt", "race", "ftv"]], data["low"]


def housing():
    """MASS::housing with R's order of levels: predictors, satisfaction and frequencies."""
    data = frame("MASS", "housing")
    ordered = pd.CategoricalDtype(["Low", "Medium", "High"])
    data = data.astype({"Sat": ordered, "Infl": ordered, "Cont": ordered})
    return data[["Infl", "Cont"]], data["Sat"], data["Freq"]


def simulated(rows=400, seed=0):
    """Two normal predictors, and an outcome that is linear in the logit."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["a", "b"])
    return X, pd.Series(rng.random(rows) < expit(X["a"] - 0.7 * X["b"]), name="y").astype(int)
