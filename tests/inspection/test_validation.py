import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from joblib import parallel_config
from pandas.testing import assert_frame_equal
from scipy.special import logit
from sklearn import config_context, metrics
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import AdaBoostClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import log_loss
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    PredefinedSplit,
    StratifiedKFold,
    cross_val_predict,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC

from logitshape import LogisticModel, ShapeModel, TransformSelector, scorecard, validate
from logitshape.backends.external import unpenalised_regression
from logitshape.errors import DataWarning, FitWarning, InputError, ParameterError
from tests.model.examples import births, simulated

X, Y = simulated()
PEER = unpenalised_regression(tol=1e-12)
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)


def test_two_classes_against_scikit_learn():
    p = cross_val_predict(PEER, X, Y, cv=FOLDS, method="predict_proba")[:, 1]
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
    proba = cross_val_predict(PEER, X, y, cv=FOLDS, method="predict_proba")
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
    with pytest.raises(ParameterError, match="do not use groups"):
        validate(LogisticModel(), X, Y, FOLDS.split(X, Y), groups=groups)


class Spy(ClassifierMixin, TransformerMixin, BaseEstimator):
    """Keeps the first column and the weights of every fit."""

    fits = None

    def fit(self, X, y, sample_weight=None):
        self.classes_ = np.unique(y)
        self.fits.append((np.asarray(X)[:, 0], sample_weight))
        return self

    def transform(self, X):
        return X

    def predict_proba(self, X):
        return np.full((len(X), 2), 0.5)


@pytest.fixture
def fits(monkeypatch):
    monkeypatch.setattr(Spy, "fits", [])
    return Spy.fits


def test_groups_stay_whole_in_folds_and_resamples(fits):
    groups = np.arange(400) // 8
    validate(Spy(), np.arange(400)[:, None], Y, groups=groups, bootstrap=3)
    counts = np.array([np.bincount(rows, minlength=400).reshape(50, 8) for rows, _ in fits])
    assert (counts == counts[..., :1]).all()
    assert (counts[1:6].sum(axis=0) == 4).all()
    assert (counts[6:].sum(axis=(1, 2)) == 400).all()
    assert counts[6:].max() > 1


@pytest.mark.parametrize("routing", [False, True])
def test_weights_reach_every_step(fits, routing):
    weights = np.linspace(0.5, 2, 400)
    model = make_pipeline(make_column_transformer((Spy(), [0])), make_pipeline(Spy(), Spy()))
    with config_context(enable_metadata_routing=routing):
        validate(model, weights[:, None], Y, sample_weight=weights, bootstrap=2)
    assert len(fits) == 3 * (1 + 5 + 2)
    assert all(np.array_equal(column, given) for column, given in fits)


def test_a_step_may_decline_the_weights(fits):
    with config_context(enable_metadata_routing=True):
        model = make_pipeline(Spy().set_fit_request(sample_weight=False), Spy())
        validate(model, X, Y, sample_weight=np.linspace(0.5, 2, 400))
    assert [given is None for _, given in fits] == [True, False] * 6


def test_sampling_weights_against_scikit_learn_at_any_scale():
    w = np.random.default_rng(1).lognormal(size=400)
    p = cross_val_predict(PEER, X, Y, cv=FOLDS, method="predict_proba", params={"sample_weight": w})
    table = validate(LogisticModel(), X, Y, sample_weight=w, bootstrap=3)
    expected = [metrics.roc_auc_score(Y, p[:, 1], sample_weight=w), log_loss(Y, p, sample_weight=w)]
    assert table["cross_validated"][["auc", "log_loss"]].tolist() == pytest.approx(expected)
    assert_frame_equal(validate(LogisticModel(), X, Y, sample_weight=w / 1e9, bootstrap=3), table)


def test_whole_survey_weights_are_read_as_the_model_or_the_caller_says():
    w = np.random.default_rng(1).integers(100, 900, 400)
    expected = validate(LogisticModel(), X, Y, sample_weight=w / 7.7)
    steps = make_pipeline(TransformSelector([], weighting="sampling"), LogisticModel())
    assert_frame_equal(validate(steps, X, Y, sample_weight=w), expected)
    assert_frame_equal(
        validate(LogisticModel(), X, Y, sample_weight=w, weighting="sampling"), expected
    )


def test_a_shape_model_and_its_scorecard():
    model = ShapeModel(interactions=None)
    p = cross_val_predict(model, X, Y, cv=FOLDS, method="predict_proba")
    assert validate(model, X, Y).loc["log_loss", "cross_validated"] == pytest.approx(log_loss(Y, p))
    with pytest.raises(ParameterError, match="Scorecard cannot be refitted"):
        validate(scorecard(model.fit(X, Y), X), X, Y)


def test_counted_rows_validate_like_the_rows_that_they_count():
    dose, cured = np.repeat([[1.0], [2], [3], [4]], 2, axis=0), np.tile([0, 1], 4)
    counts = np.array([400, 100, 300, 200, 220, 280, 100, 400])
    counted = validate(LogisticModel(), dose, cured, sample_weight=counts, bootstrap=5)
    rows = validate(LogisticModel(), dose.repeat(counts, axis=0), cured.repeat(counts), bootstrap=5)
    assert_frame_equal(counted[["apparent"]], rows[["apparent"]])
    assert_frame_equal(counted[-4:], rows[-4:], atol=0.03)


@pytest.mark.filterwarnings("ignore::logitshape.errors.FitWarning")
def test_optimism_against_rms():
    table = validate(LogisticModel(), *births(), bootstrap=100)["optimism_corrected"]
    # validate(lrm(low ~ age + lwt + race + ftv, b, x = TRUE, y = TRUE), B = 3000): Dxy, B, Slope.
    # Each tolerance is three Monte Carlo standard errors of 100 resamples.
    assert 2 * table["auc"] - 1 == pytest.approx(0.21768, abs=0.025)
    assert table["brier"] == pytest.approx(0.21510, abs=0.004)
    assert table["calibration_slope"] == pytest.approx(0.74029, abs=0.07)


def test_the_seed_alone_sets_the_result(capsys):
    first = validate(LogisticModel(), X, Y, bootstrap=4)
    with parallel_config(backend="threading"):
        again = validate(LogisticModel(), X, Y, bootstrap=4, n_jobs=2, verbose=True)
    assert_frame_equal(again, first)
    assert "4/4" in capsys.readouterr().err
    other = validate(LogisticModel(), X, Y, bootstrap=4, random_state=1)
    assert (other != first).loc["log_loss"].tolist() == [False, True, True]


def test_sorted_rows_are_shuffled():
    order = X["a"].argsort()
    auc = validate(LogisticModel(), X.iloc[order], Y.iloc[order]).loc["auc"]
    assert auc["cross_validated"] == pytest.approx(auc["apparent"], abs=0.015)


def test_resamples_that_lose_a_class_are_counted():
    y = X.index.isin([3, 30])[:40]
    with pytest.warns(FitWarning) as caught:
        table = validate(LogisticModel(ridge=1), X[:40], y, cv=2, bootstrap=30)
    assert any("of 30 resamples could not be fitted" in str(w.message) for w in caught)
    assert np.isfinite(table.loc["brier"]).all()


def test_rows_with_gaps_count_nowhere():
    splits = list(KFold(4).split(X))
    gaps, y = X.assign(a=X["a"].mask(X.index == 0)), Y.mask(X.index == 1)
    with pytest.warns(DataWarning, match="1 row with no outcome") as caught:
        table = validate(LogisticModel(missing="drop"), gaps, y, splits)
    assert len(caught) == 1
    shifted = [(train[train > 1] - 2, test[test > 1] - 2) for train, test in splits]
    assert_frame_equal(table, validate(LogisticModel(), X[2:], Y[2:], shifted))
    with pytest.warns(DataWarning, match="1 row with no outcome"):
        predefined = validate(
            LogisticModel(missing="drop"), gaps, y, PredefinedSplit(X.index // 100)
        )
    assert_frame_equal(predefined, table)


def test_a_level_of_dropped_rows_changes_nothing():
    data = X.assign(job=np.resize(["a", "b"], 400))
    gaps = data.assign(job=data["job"].mask(X.index < 10, "c"), a=X["a"].mask(X.index < 10))
    table = validate(LogisticModel(missing="drop"), gaps, Y, PredefinedSplit(X.index % 3))
    clean = validate(LogisticModel(), data[10:], Y[10:], PredefinedSplit(X.index[10:] % 3))
    assert_frame_equal(table, clean)


@pytest.mark.parametrize(
    "model",
    [
        LogisticModel(ridge=1),
        make_pipeline(TransformSelector(interactions=[("a", "site")]), LogisticModel(ridge=1)),
        make_pipeline(
            make_column_transformer((OneHotEncoder(drop="first"), ["site"])), LogisticModel(ridge=1)
        ),
    ],
)
@pytest.mark.filterwarnings("ignore::logitshape.errors.FitWarning")
def test_a_level_that_one_fold_holds_alone(model):
    site = pd.Series(np.resize(["north", "south"], 400)).mask(X.index == 7, "rare")
    with pytest.warns(DataWarning, match=r"In 1 row, 'site' had a level.*positions: 7\."):
        table = validate(model, X.assign(site=site), Y)
    assert np.isfinite(table.loc["log_loss"]).all()


def test_any_classifier_with_probabilities():
    assert_frame_equal(validate(PEER, X, Y), validate(LogisticModel(), X, Y))
    w = np.linspace(0.5, 2, 400)
    plain = validate(LogisticModel(), X, Y, 2, sample_weight=w)
    for scoring in (None, "neg_log_loss"):
        search = GridSearchCV(LogisticModel(), {"ridge": [0.0]}, cv=2, scoring=scoring)
        assert_frame_equal(validate(search, X, Y, 2, sample_weight=w), plain)
    with pytest.warns(DataWarning, match="no outcome"):
        gaps = validate(PEER, X, (Y == 1).mask(X.index == 0))
    assert_frame_equal(gaps, validate(PEER, X[1:], Y[1:]))
    boosted = validate(AdaBoostClassifier(n_estimators=3), X, Y, 2, sample_weight=w)
    assert boosted.loc["auc", "cross_validated"] > 0.6


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (LinearSVC(), {}, "predict_proba.*got LinearSVC"),
        (KNeighborsClassifier(), {"sample_weight": np.ones(400)}, "does not take sample_weight"),
        (LogisticModel(), {"bootstrap": True}, "number of resamples"),
        (LogisticModel(), {"bootstrap": -1}, "number of resamples"),
        (LogisticModel(), {"cv": 1}, "at least 2"),
        (LogisticModel(), {"cv": []}, "no fold"),
        (LogisticModel(), {"groups": np.arange(400) % 3}, "as many groups"),
    ],
)
def test_bad_settings(model, options, message):
    with pytest.raises(ParameterError, match=message):
        validate(model, X, Y, **options)


def test_a_fold_that_cannot_be_fitted_is_named():
    with pytest.raises(InputError, match=r"Fold 1 failed.*only one class"):
        validate(LogisticModel(), X, Y, PredefinedSplit(Y))


@pytest.mark.parametrize("wrap", [list, np.array, pd.Series, pd.Categorical, pl.Series])
def test_folds_take_the_outcome_in_any_container(wrap):
    rng = np.random.default_rng(0)
    data = rng.normal(size=(200, 2))
    y = np.where(rng.logistic(size=200) < data[:, 0], "yes", "no").tolist()
    expected = log_loss(y, cross_val_predict(PEER, data, y, cv=FOLDS, method="predict_proba"))
    result = validate(LogisticModel(), data, wrap(y))
    assert result.loc["log_loss", "cross_validated"] == pytest.approx(expected)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_fitted_shape_model_is_not_refitted_on_other_columns(frame):
    rng = np.random.default_rng(0)
    own, y = {"a": rng.normal(size=200), "b": rng.normal(size=200)}, rng.integers(2, size=200)
    model = ShapeModel(interactions=None).fit(frame(own), y)
    whole = validate(model, frame({"outcome": y, **own}), y, 2)
    assert_frame_equal(whole, validate(model, frame(own), y, 2))
