import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from pandas.testing import assert_frame_equal
from scipy.special import logit
from sklearn import metrics
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold, KFold, cross_val_predict
from sklearn.pipeline import make_pipeline

from logitshape import LogisticModel, TransformSelector, validate
from logitshape.backends.external import unpenalised_regression
from logitshape.errors import DataWarning, InputError, ParameterError
from tests.model.examples import births, simulated

X, Y = simulated()
PEER = unpenalised_regression(tol=1e-12)


def test_two_classes_against_scikit_learn():
    p = cross_val_predict(PEER, X, Y, method="predict_proba")[:, 1]
    predicted = (p >= 0.4).astype(int)
    expected = {
        "accuracy": metrics.accuracy_score(Y, predicted),
        "sensitivity": metrics.recall_score(Y, predicted),
        "specificity": metrics.recall_score(Y, predicted, pos_label=0),
        "ppv": metrics.precision_score(Y, predicted),
        "npv": metrics.precision_score(Y, predicted, pos_label=0),
        "mean_predictive_value": metrics.precision_score(Y, predicted, average="macro"),
        "auc": metrics.roc_auc_score(Y, p),
        "log_loss": metrics.log_loss(Y, p),
        "brier": metrics.brier_score_loss(Y, p),
        "calibration_slope": sm.Logit(Y, sm.add_constant(logit(p))).fit(disp=False).params.iloc[1],
    }
    model = LogisticModel(threshold=0.4)
    assert validate(model, X, Y)["cross_validated"].to_dict() == pytest.approx(expected)
    assert not hasattr(model, "classes_")


def test_apparent_values_follow_the_event():
    apparent = validate(LogisticModel(reference=1), *births())["apparent"]
    # f <- glm(low ~ age + lwt + race + ftv, binomial, b); pROC::auc(b$low, fitted(f))
    expected = [0.6535, 125 / 130, 222.57291 / 2 / 189, 1]
    names = ["auc", "sensitivity", "log_loss", "calibration_slope"]
    assert apparent[names].tolist() == pytest.approx(expected, abs=5e-5)


def test_three_classes_against_scikit_learn():
    y = Y + (X.index % 4 == 0)
    proba = cross_val_predict(PEER, X, y, method="predict_proba")
    table = validate(LogisticModel(reference=2), X, y)
    expected = {
        "sensitivity": metrics.balanced_accuracy_score(y, proba.argmax(axis=1)),
        "auc": metrics.roc_auc_score(y, proba, multi_class="ovr"),
        "log_loss": metrics.log_loss(y, proba),
        "brier": ((np.eye(3)[y] - proba) ** 2).sum(axis=1).mean(),
    }
    assert table["cross_validated"][list(expected)].to_dict() == pytest.approx(expected)
    assert table.loc["calibration_slope", "apparent"] == pytest.approx(1)


def test_selection_is_repeated_in_each_fold():
    noise = np.random.default_rng(0).normal(size=(400, 1000))
    auc = validate(make_pipeline(SelectKBest(k=15), LogisticModel()), noise, Y).loc["auc"]
    assert auc["cross_validated"] < 0.58 < 0.72 < auc["apparent"]


def test_polars_through_the_selector():
    pipeline = make_pipeline(TransformSelector(["identity", "poly3"]), LogisticModel())
    frame = pl.DataFrame({name: X[name].to_numpy() for name in X})
    assert_frame_equal(validate(pipeline, frame, pl.Series(Y.tolist())), validate(pipeline, X, Y))


def test_groups_and_ready_made_splits():
    groups = np.arange(400) // 7
    grouped = validate(LogisticModel(), X, Y, GroupKFold(3), groups=groups)
    assert_frame_equal(grouped, validate(LogisticModel(), X, Y, GroupKFold(3).split(X, Y, groups)))
    with pytest.raises(ParameterError, match="GroupKFold"):
        validate(LogisticModel(), X, Y, groups=groups)


def test_rows_with_gaps_count_nowhere():
    splits = list(KFold(4).split(X))
    gaps, y = X.assign(a=X["a"].mask(X.index == 0)), Y.mask(X.index == 1)
    with pytest.warns(DataWarning, match="1 row with no outcome") as caught:
        table = validate(LogisticModel(missing="drop"), gaps, y, splits)
    assert len(caught) == 1
    shifted = [(train[train > 1] - 2, test[test > 1] - 2) for train, test in splits]
    assert_frame_equal(table, validate(LogisticModel(), X[2:], Y[2:], shifted))


def test_a_level_that_one_fold_holds_alone():
    site = pd.Series(np.resize(["north", "south"], 400)).mask(
        X.index.isin([Y.idxmin(), Y.idxmax()]), "rare"
    )
    with pytest.raises(InputError, match=r"Fold 1 failed.*'site' holds 'rare'"):
        validate(LogisticModel(firth=True), X.assign(site=site), Y)


def test_other_estimators_are_refused():
    with pytest.raises(ParameterError, match="got LogisticRegression"):
        validate(PEER, X, Y)


@pytest.mark.parametrize("wrap", [list, np.array, pd.Series, pd.Categorical, pl.Series])
def test_folds_take_the_outcome_in_any_container(wrap):
    rng = np.random.default_rng(0)
    data = rng.normal(size=(200, 2))
    y = np.where(rng.logistic(size=200) < data[:, 0], "yes", "no").tolist()
    expected = log_loss(y, cross_val_predict(PEER, data, y, method="predict_proba"))
    result = validate(LogisticModel(), data, wrap(y))
    assert result.loc["log_loss", "cross_validated"] == pytest.approx(expected)
