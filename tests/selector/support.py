"""Simulated data, and comparisons of fitted selectors."""

import numpy as np
import pandas as pd
import statsmodels.api as sm

from logitshape import TransformSelector

SCORES = ["aic_rss", "rss", "n", "k", "log_likelihood", "aic_loglik", "bic"]


def draw(log_odds, seed=0):
    """Draw an outcome of 0 and 1."""
    noise = np.random.default_rng(seed).logistic(size=len(log_odds))
    return (noise < np.asarray(log_odds)).astype(int)


def sample(rows=400, seed=0):
    """A skewed, a signed and a zero-heavy column, and an outcome that depends on all three."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "income": rng.lognormal(1, 1.5, rows),
            "change": rng.normal(size=rows),
            "debt": rng.exponential(5, rows) * (rng.random(rows) < 0.7),
        }
    )
    return X, draw(1.5 * np.log(X["income"]) + X["change"] - np.sqrt(X["debt"]), seed + 1)


def fit(X, y, sample_weight=None, **settings):
    return TransformSelector(**settings).fit(X, y, sample_weight)


def rows(selector, feature):
    """One feature's part of the report, by transform."""
    report = selector.report_
    return report[report["feature"] == feature].set_index("transform")


def forced(name, x, **settings):
    """A selector fitted to an outcome that follows one transform of the column ``x`` closely."""
    x = np.tile(np.asarray(x, dtype=float), 100)
    with np.errstate(all="ignore"):
        shape = {"sqrt": np.sqrt(x), "ln": np.log(x), "reciprocal": 1 / x, "poly3": x + x**2 + x**3}
    term = np.where(np.isfinite(shape[name]), shape[name], 0)
    y = draw(2 * (term - term.mean()) / term.std())
    selector = fit(pd.DataFrame({"x": x}), y, candidates=[name], **settings)
    assert selector.selected_ == {"x": name}
    return selector


def assert_same_scores(ours, theirs, tolerance=1e-6):
    """Two selectors chose alike, and scored every candidate alike."""
    assert ours.selected_ == theirs.selected_
    first, second = (
        selector.report_.set_index(["feature", "transform"]).sort_index()
        for selector in (ours, theirs)
    )
    pd.testing.assert_series_equal(first["status"], second["status"])
    pd.testing.assert_frame_equal(first[SCORES], second[SCORES], rtol=0, atol=tolerance)


def by_statsmodels(terms, y):
    """The RSS and the log-likelihood of a plain logistic regression."""
    result = sm.Logit(np.asarray(y, dtype=float), sm.add_constant(np.asarray(terms))).fit(disp=0)
    return (result.resid_response**2).sum(), result.llf
