"""ShapeModel as an estimator: its inputs, settings, invariances and tables."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.interpolate import RegularGridInterpolator
from sklearn.datasets import load_iris
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_predict
from sklearn.utils.estimator_checks import parametrize_with_checks

from logitshape import ShapeModel, likelihood_ratio_test
from logitshape.errors import DataWarning, InputError, ParameterError
from logitshape.fitted import fitted
from logitshape.inference.fitted_model import FittedModel
from tests.shapes.simulated import SPECIAL, draw, new_rows, raw_model, raw_table


def refit(X, y, sample_weight=None, **settings):
    return ShapeModel(**{"special": SPECIAL} | settings).fit(X, y, sample_weight)


@parametrize_with_checks([ShapeModel()])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("classes", [2, 3])
def test_row_order_and_units_do_not_matter(classes):
    model, X, y = raw_model(classes)
    order = np.random.default_rng(0).permutation(len(y))
    other = X.assign(age=(X.age + 1950).astype("int32"), debt=X.debt * 1e-9)
    again = refit(other.iloc[order], y[order])
    assert_allclose(again.predict_proba(other), model.predict_proba(X), atol=1e-9)


def test_whole_weights_are_repeated_rows():
    X, y = raw_table(500)
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    rows = np.arange(len(y)).repeat(weights)
    weighted, repeated = refit(X, y, weights), refit(X.iloc[rows], y[rows])
    for table in ("shapes_", "pairs_", "report_"):
        pd.testing.assert_frame_equal(getattr(weighted, table), getattr(repeated, table), rtol=1e-7)


def test_sampling_weights_have_no_scale():
    X, y = raw_table(500)
    weights = np.random.default_rng(0).lognormal(0, 0.5, len(y))
    small, large = refit(X, y, weights * 1e-6), refit(X, y, weights * 1e6)
    pd.testing.assert_frame_equal(small.shapes_, large.shapes_, rtol=1e-7)
    assert "sandwich" in str(small.summary())


def test_no_probability_depends_on_the_reference():
    model, X, y = raw_model(3)
    other = refit(X, y, reference=2)
    assert_allclose(other.predict_proba(X), model.predict_proba(X), atol=1e-6)
    assert set(other.shapes_.outcome) == {0, 1}


def test_other_containers_give_the_same_model():
    model, X, y = raw_model()
    for other in (pl.from_pandas(X), X.convert_dtypes(), X.astype({"job": "category"})):
        assert_allclose(refit(other, y).predict_proba(other), model.predict_proba(X), atol=1e-9)
    array = X[["age", "debt"]].to_numpy()
    dense, thin = (
        ShapeModel().fit(a, y).predict_proba(a) for a in (array, sparse.csr_array(array))
    )
    assert_allclose(thin, dense, atol=1e-12)


def test_the_tables_are_the_whole_model():
    X, y = raw_table()
    X = X[["age", "debt"]]
    model, new = ShapeModel().fit(X, y), X * 1.5
    shapes = dict(list(model.shapes_.groupby("feature")))
    grid = model.pairs_.pivot(index="first", columns="second", values="log_odds")
    held = new.clip([grid.index[0], grid.columns[0]], [grid.index[-1], grid.columns[-1]], axis=1)
    expected = model.baseline_ + RegularGridInterpolator(grid.axes, grid.to_numpy())(held)
    expected += sum(np.interp(new[c], shapes[c].value, shapes[c].log_odds) for c in X)
    assert_allclose(model.decision_function(new), expected, atol=1e-12)


@pytest.mark.parametrize("classes", [2, 3])
def test_importance_and_deviance_are_those_of_the_rows(classes):
    model, X, y = raw_model(classes)
    state = fitted(model, FittedModel)
    parts = np.array(list(state.equation.parts(state.design, state.design.read(X))))
    assert_allclose(parts.mean(axis=2), 0, atol=1e-12)
    assert_allclose(
        parts.sum(axis=0),
        state.equation.log_odds(state.design.matrix(state.design.read(X)))
        - model.baseline_[:, None],
        atol=1e-12,
    )
    versus = parts if classes == 2 else np.hstack((parts, parts[:, :1] - parts[:, 1:]))
    assert_allclose(
        model.report_.importance, np.sort(np.sqrt(versus.var(axis=2).mean(axis=1)))[::-1]
    )
    deviance = 2 * log_loss(y, model.predict_proba(X), normalize=False)
    assert model.statistics_["deviance"] == pytest.approx(deviance)


def test_shapes_list_every_level_code_and_gap():
    shapes = raw_model()[0].shapes_.set_index("feature")
    assert list(shapes) == ["value", "log_odds", "ci_low", "ci_high"]
    assert shapes.value["job"].fillna("gap").tolist() == ["clerk", "farmer", "nurse", "gap"]
    *knots, code, gap = shapes.value["income"]
    assert (min(knots) > 0, code, np.isnan(gap)) == (True, -1, True)
    assert shapes.ci_low["income"].iloc[-2] > 0


@pytest.mark.parametrize(("column", "value"), [("job", "pilot"), ("debt", np.nan), ("owner", None)])
def test_an_unseen_value_adds_the_average_effect(column, value):
    model, X, _ = raw_model()
    with_each = X.iloc[[7] * len(X)].assign(**{column: X[column].to_numpy()})
    unseen = model.decision_function(X.iloc[[7]].assign(**{column: value}))
    assert unseen == pytest.approx(model.decision_function(with_each).mean())


@pytest.mark.parametrize("classes", [2, 3])
def test_one_row_is_scored_as_in_a_batch(classes):
    model, X = raw_model(classes)[0], new_rows()
    assert_array_equal(
        [model.predict_proba(X[i : i + 1])[0] for i in range(8)], model.predict_proba(X)[:8]
    )


def test_columns_are_picked_by_name():
    model, X, _ = raw_model()
    wider = X.assign(seen=pd.Timestamp("2020-01-01")).iloc[:, ::-1]
    for other in (wider, pl.from_pandas(wider)):
        assert_array_equal(model.predict_proba(other), model.predict_proba(X))
    with pytest.raises(InputError, match="lacks 'debt'"):
        model.predict(wider.drop(columns="debt"))


def test_idle_columns_change_nothing():
    model, X, y = raw_model()
    idle = X.assign(constant=3.0, empty=np.nan, one_level="a", no_text=None)
    other = refit(idle, y)
    assert_allclose(other.predict_proba(idle), model.predict_proba(X), atol=1e-9)
    assert set(other.report_.tail(4).direction) == {"flat"}
    alone = ShapeModel().fit(idle.iloc[:, -4:], y)
    assert_allclose(alone.predict_proba(idle)[:, 1], y.mean())


def test_awkward_columns_give_a_sane_model():
    model, X, y = raw_model()
    awkward = X.assign(copy=X.debt, half=X.debt.where(y == 0).iloc[:9], huge=X.age.astype(float))
    awkward.loc[0, "huge"] = 1e200
    difference = refit(awkward, y).predict_proba(awkward) - model.predict_proba(X)
    assert np.abs(difference).mean() < 0.02


def test_separation_gives_no_certainty():
    X, y = load_iris(return_X_y=True)
    model = ShapeModel().fit(X, y)
    assert model.score(X, y) > 0.95
    assert model.predict_proba(X).max() < 1 - 1e-9


def test_a_pair_that_separates_converges():
    X = np.random.default_rng(0).normal(size=(3000, 2))
    assert ShapeModel().fit(X, X.prod(axis=1) > 0).score(X, X.prod(axis=1) > 0) > 0.97


def test_more_columns_than_rows():
    rng = np.random.default_rng(0)
    X = (rng.random((1100, 150)) < 0.5).astype(float)
    y = draw(4 * (X[:, 0] - X[:, 1]), rng)
    model = ShapeModel().fit(X[:100], y[:100])
    assert set(model.report_.feature[:2]) == {"x0", "x1"}
    assert log_loss(y[100:], model.predict_proba(X[100:])) < 0.6


def test_interactions_can_be_named_or_ruled_out():
    X, y = raw_table(400)
    assert refit(X, y, interactions=None).pairs_.empty
    named = refit(X, y, interactions=[("owner", "job"), ("job", "owner"), (1, "debt")])
    assert set(named.pairs_.feature) == {"owner:job", "income:debt"}


def test_an_undeclared_code_is_named():
    X, y = raw_table(300)
    with pytest.warns(DataWarning, match="'income' repeats -1"):
        ShapeModel().fit(X, y)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"monotone": ["age"]}, "must be a dict"),
        ({"monotone": {"age": "up"}}, "must be 1"),
        ({"monotone": {"job": 1}}, "Map its levels"),
        ({"monotone": {"height": 1}}, "no column 'height'"),
        ({"interactions": "all"}, "list of pairs"),
        ({"interactions": iter([("age", "job")])}, "list of pairs"),
        ({"interactions": ("age", "job")}, "list of pairs"),
        ({"interactions": [("age", 0)]}, "with itself"),
        ({"confidence": 95}, "confidence"),
    ],
)
def test_a_bad_setting_leaves_the_model_as_it_was(settings, message):
    model, X, y = raw_model()
    copy = pickle.loads(pickle.dumps(model)).set_params(**settings)
    with pytest.raises((ParameterError, InputError), match=message):
        copy.fit(X, y)
    assert_array_equal(copy.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (np.r_[np.inf, np.ones(299)], "holds inf"),
        ([-1e308, 1e308] * 150, "Rescale"),
        ([f"id{i}" for i in range(300)], "identifier"),
        ([f"{i},5" for i in range(300)], "numeric"),
        (pd.date_range("2020", periods=300), "dates"),
    ],
)
def test_a_bad_column_is_named(values, message):
    X, y = raw_table(300)
    with pytest.raises(InputError, match=f"(?s)(?=.*'bad').*{message}"):
        refit(X.assign(bad=values), y)


def test_too_wide_a_table_is_refused():
    with pytest.raises(InputError, match="limit is 5,000"):
        ShapeModel().fit(np.eye(2).repeat(2600, axis=1), [0, 1])


def test_no_likelihood_ratio_test_is_offered():
    with pytest.raises(ParameterError, match="Use anova"):
        likelihood_ratio_test(raw_model()[0], raw_model()[0])


def test_verbose_shows_progress(capsys):
    refit(*raw_table(200), verbose=True)
    assert "Fitting shapes" in capsys.readouterr().err


def test_monotone_is_never_turned_round_by_a_recoded_outcome():
    rng = np.random.default_rng(0)
    debt = rng.normal(size=(200, 1))
    status = np.where(rng.logistic(size=200) < 2 * debt[:, 0], "bad", "good")
    model = ShapeModel(monotone={0: 1}, reference="good")
    with pytest.raises(ParameterError, match="reference='good' is lost"):
        cross_val_predict(model, debt, status, cv=2, method="predict_proba")
    model.set_params(reference=None)
    risk = cross_val_predict(model, debt, status == "bad", cv=2, method="predict_proba")[:, 1]
    assert np.corrcoef(risk, debt[:, 0])[0, 1] > 0.9


def test_a_range_too_small_for_a_float_is_refused_by_name():
    table = pd.DataFrame({"reading": np.linspace(-1, 1, 60) * 1e-320})
    with pytest.raises(InputError, match=r"'reading' runs from .* Rescale it"):
        ShapeModel().fit(table, np.arange(60) % 2)


def test_values_that_barely_differ_from_zero_count_as_zero():
    p_values = np.r_[np.arange(30) * 5e-324, np.linspace(0.01, 1, 70)][:, None]
    found = np.random.default_rng(0).random(100) > p_values[:, 0]
    risk = ShapeModel().fit(p_values, found).predict_proba(p_values)[:, 1]
    assert np.ptp(risk[:30]) < 1e-12
    assert risk[0] > 0.7 > 0.3 > risk[-1]
