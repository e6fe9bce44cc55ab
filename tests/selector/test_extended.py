"""The extended preset: what it finds, and what it holds back from."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import log_loss
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline

from logitshape import LogisticModel, TransformSelector
from tests import datasets


def recommended():
    return TransformSelector("extended", criterion="bic", adjust=True)


def mixed_columns(rng, rows):
    return pd.DataFrame(
        {
            "normal": rng.normal(50, 10, rows),
            "skewed": rng.lognormal(0, 0.8, rows),
            "uniform": rng.uniform(0, 1, rows),
            "count": rng.poisson(3, rows),
            "signed": rng.normal(size=rows),
            "zeros": rng.exponential(size=rows) * (rng.random(rows) < 0.6),
        }
    )


@pytest.mark.parametrize(
    ("column", "logit", "expected"),
    [
        ("skewed", lambda x: 2 * np.log(x), "ln"),
        ("signed", lambda x: x**2 - 1, "quadratic"),
        ("zeros", lambda x: np.where(x == 0, 1.0, x - 2), "identity+is_zero"),
        ("zeros", lambda x: np.log(np.where(x == 0, 3.0, x)), "ln+is_zero"),
        ("uniform", lambda x: 2 * np.sin(9 * x), "capped_spline5"),
    ],
)
def test_a_known_shape_is_found(column, logit, expected):
    rng = np.random.default_rng(0)
    X = mixed_columns(rng, 20_000)[[column]]
    y = rng.logistic(size=len(X)) < logit(X[column])
    assert recommended().fit(X, y).selected_ == {column: expected}


def test_a_linear_truth_stays_linear_in_95_per_cent_of_columns():
    rng, chosen = np.random.default_rng(0), []
    for rows, slope in 3 * [(n, b) for n in (200, 1000, 4000) for b in (0.0, 0.3, 0.7, 1.5)]:
        X = mixed_columns(rng, rows)
        y = rng.logistic(size=rows) < slope * ((X - X.mean()) / X.std()).sum(axis=1)
        chosen += recommended().fit(X, y).selected_.values()
    assert chosen.count("identity") >= 0.95 * len(chosen)


@settings(max_examples=15, derandomize=True, deadline=None)
@given(
    seed=st.integers(0, 2**32 - 1),
    rows=st.sampled_from([300, 1000, 5000]),
    exponents=st.lists(st.floats(-9, 9), min_size=6, max_size=6),
    adjust=st.booleans(),
)
def test_the_unit_of_a_column_changes_no_choice_and_no_score(seed, rows, exponents, adjust):
    rng = np.random.default_rng(seed)
    X = mixed_columns(rng, rows)
    logit = np.log(X["skewed"]) + X["signed"] ** 2 / 2 - (X["zeros"] > 0) + np.sqrt(X["count"]) - 1
    y = rng.random(rows) < expit(logit)
    selector = TransformSelector("extended", criterion="bic", adjust=adjust)
    before, after = (selector.fit(data, y).report_ for data in (X, X * 10.0 ** np.array(exponents)))
    same = ["feature", "transform", "selected", "status", "bic"]
    pd.testing.assert_frame_equal(before[same], after[same], rtol=0, atol=2e-4)


def test_a_slight_lead_in_a_small_sample_is_set_aside_with_its_reason():
    X, y = datasets.numeric("pima")
    selector = recommended().fit(X, y)
    age = selector.report_.query("feature == 'age'").set_index("transform")
    assert selector.selected_["age"] == "identity"
    assert age.loc["ln", "bic"] < age.loc["identity", "bic"]
    assert age.loc["ln", "status"] == "skipped"
    assert f"needs {3 + 800 / y.sum():.1f}" in age.loc["ln", "note"]
    assert age.loc["identity", "bic"] - age.loc["sqrt", "bic"] < 2
    assert age.loc[["identity", "sqrt"], "near_tie"].all()
    by_name = TransformSelector(["ln"], criterion="bic", columns=["age"], adjust=True)
    assert by_name.fit(X, y).selected_["age"] == "ln"


def test_a_few_zeros_of_one_class_do_not_buy_an_infinite_coefficient():
    rng = np.random.default_rng(0)
    x, y = rng.uniform(0.01, 1, 900), rng.random(900) < 0.5
    x[:22], y[:22] = 0.0, False
    report = recommended().fit(x[:, None], y).report_.set_index("transform")
    assert "a form that separates the classes" in report.loc["identity+is_zero", "note"]
    assert report.loc[report["selected"], "status"].item() == "ok"


@pytest.mark.filterwarnings("ignore::logitshape.errors.RangeWarning")
def test_held_out_log_loss_on_the_eight_public_sets():
    gains = []
    for name in datasets.SOURCES:
        X, y = datasets.numeric(name, complete=True)
        folds = PredefinedSplit(np.random.default_rng(0).permutation(len(y)) % 5)
        linear, shaped = (
            log_loss(y, cross_val_predict(model, X, y, cv=folds, method="predict_proba"))
            for model in (LogisticModel(), make_pipeline(recommended(), LogisticModel()))
        )
        gains.append(100 * (1 - shaped / linear))
    assert np.mean(gains) >= 8.0
    assert min(gains) >= -1.0
