"""Contributions add up to the log-odds, and average zero over the training rows."""

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from logitshape import LogisticModel, TransformSelector, contributions
from logitshape.errors import InputError
from tests.credit.support import MODELS, loans, made

X, Y = loans()
NUMBERS = X[["use", "age"]]


@pytest.mark.parametrize("name", MODELS)
def test_a_row_adds_up_to_its_log_odds(name, as_library):
    model, new = made(name)[0], loans(200, seed=2)[0]
    parts = contributions(model, as_library(new.reset_index(drop=True)))
    assert list(parts) == ["baseline", *X]
    np.testing.assert_allclose(parts.sum(axis=1), model.decision_function(new), atol=1e-10)
    assert contributions(model, new).index.equals(new.index)


def test_a_line_contributes_its_slope_times_the_distance_from_the_weighted_mean():
    weights = np.arange(len(X)) % 4
    model = LogisticModel().fit(NUMBERS, Y, weights)
    expected = (NUMBERS - np.average(NUMBERS, axis=0, weights=weights)) * model.coef_[0]
    pd.testing.assert_frame_equal(contributions(model, NUMBERS).iloc[:, 1:], expected)


def test_a_pair_has_a_column():
    selector = TransformSelector(interactions=[("age", "phone")])
    rows = X[["use", "age", "phone"]]
    model = make_pipeline(selector, LogisticModel()).fit(rows, Y)
    parts = contributions(model, rows)
    assert list(parts) == ["baseline", "use", "age", "phone", "age:phone"]
    np.testing.assert_allclose(parts.sum(axis=1), model.decision_function(rows), atol=1e-10)
    np.testing.assert_allclose(parts.mean().iloc[1:], 0, atol=1e-10)


def test_each_of_several_events_has_its_columns():
    model = LogisticModel().fit(NUMBERS, np.array(["a", "b", "c"])[Y + (X["home"] == "own")])
    parts, proba = contributions(model, NUMBERS), model.predict_proba(NUMBERS)
    np.testing.assert_allclose(parts["c"].sum(axis=1), np.log(proba[:, 2] / proba[:, 0]), atol=1e-9)


def test_other_steps_may_come_first_and_a_feature_may_be_called_baseline():
    rows = NUMBERS.rename(columns={"use": "baseline"})
    model = make_pipeline(StandardScaler(), LogisticModel()).fit(rows, Y)
    parts = contributions(model, rows)
    assert list(parts) == ["baseline", "baseline_", "age"]
    np.testing.assert_allclose(parts.sum(axis=1), model.decision_function(rows), atol=1e-10)


def test_gaps_follow_the_models_rule():
    rows = X[["income", "age"]]
    model = LogisticModel(missing="drop").fit(rows, Y)
    assert contributions(model, rows)["age"].isna().equals(rows["income"].isna())
    with pytest.raises(InputError, match=r"'income'.*missing='indicator'"):
        contributions(LogisticModel().fit(rows.fillna(4e4), Y), rows)
