"""The selector among scikit-learn's tools."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils import estimator_checks

from logitshape import Transform, TransformSelector
from logitshape.errors import RangeWarning
from tests.selector.support import assert_same_scores, fit, sample

X, y = sample()
# scikit-learn's checks fit tiny sets, many of them separated.
separated = pytest.mark.filterwarnings("ignore::logitshape.errors.FitWarning")


def pipeline(**settings):
    return make_pipeline(TransformSelector(**settings), StandardScaler(), LogisticRegression())


@separated
@estimator_checks.parametrize_with_checks(
    [TransformSelector(), TransformSelector("extended", criterion="bic", adjust=True)]
)
def test_estimator_checks(estimator, check):
    check(estimator)


@separated
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        "check_set_output_transform",
        "check_set_output_transform_pandas",
        "check_set_output_transform_polars",
        "check_global_output_transform_pandas",
        "check_global_set_output_transform_polars",
        "check_get_feature_names_out_error",
        "check_transformer_get_feature_names_out",
        "check_transformer_get_feature_names_out_pandas",
        "check_dataframe_column_names_consistency",
    ],
)
def test_checks_that_check_estimator_leaves_out(check):
    getattr(estimator_checks, check)("TransformSelector", TransformSelector())


def test_grid_search_prefers_the_selector_to_a_line():
    grid = {"transformselector__candidates": [["identity"], "classic"]}
    search = GridSearchCV(pipeline(), grid, scoring="neg_log_loss", cv=3, error_score="raise")
    assert search.fit(X, y).best_params_ == {"transformselector__candidates": "classic"}
    assert search.best_estimator_[:-1].get_feature_names_out()[0] == "income_ln"


def test_a_fold_may_hold_the_only_zero_and_negative():
    odd = X.assign(income=[0, -1, *X["income"][2:]])
    with pytest.warns(RangeWarning, match="^2 values"):
        scores = cross_val_score(pipeline(), odd, y, cv=KFold(3), scoring="neg_log_loss")
    assert np.isfinite(scores).all()


@pytest.mark.parametrize("columns", [["income"], [0]])
def test_inside_a_column_transformer(columns):
    frame = X.assign(city=np.tile(["Oslo", "Rome"], 200)).set_axis(np.arange(400)[::-1])
    steps = [
        ("shape", TransformSelector(), columns),
        ("code", OneHotEncoder(sparse_output=False), ["city"]),
    ]
    result = ColumnTransformer(steps).set_output(transform="pandas").fit_transform(frame, y)
    assert list(result) == ["shape__income_ln", "code__city_Oslo", "code__city_Rome"]
    expected = np.log(frame["income"]).rename("shape__income_ln")
    pd.testing.assert_series_equal(result["shape__income_ln"], expected)


def test_weights_reach_the_selector_by_routing():
    weights = np.arange(400) % 4
    with sklearn.config_context(enable_metadata_routing=True):
        model = pipeline()
        for _, step in model.steps:
            step.set_fit_request(sample_weight=True)
        model.fit(X, y, sample_weight=weights)
    assert_same_scores(model[0], fit(X, y, weights))
    assert model[0].report_["n"].max() == 600


def test_set_output_overrides_the_input_type():
    selector = fit(X.to_numpy(), y).set_output(transform="polars")
    assert selector.transform(X.to_numpy()).schema["x0_ln"] == pl.Float64


def test_clone_and_pickle():
    selector = fit(X, y, candidates=["classic", "spline3", Transform("cbrt", np.cbrt)])
    restored = pickle.loads(pickle.dumps(selector))
    pd.testing.assert_frame_equal(restored.report_, selector.report_)
    pd.testing.assert_frame_equal(restored.transform(X), selector.transform(X))
    copy = clone(selector)
    with pytest.raises(NotFittedError):
        copy.transform(X)
    assert_same_scores(copy.fit(X, y), selector, 0)


def test_a_second_fit_forgets_the_first():
    selector = fit(X, y).fit(X.to_numpy()[:100, :2], y[:100])
    assert not hasattr(selector, "feature_names_in_")
    assert_same_scores(selector, fit(X.to_numpy()[:100, :2], y[:100]), 0)
