"""New extremes, poles, zeros, codes, copies and weights under default settings."""

import pickle
import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

from logitshape import LogisticModel, TransformSelector, bootstrap_selection
from logitshape.design.shape import Shape
from logitshape.errors import DataWarning, FitWarning, InputError, ParameterError, RangeWarning
from tests.selector.support import assert_same_scores, by_statsmodels, draw, fit, rows, sample
from tests.transforms.support import learn

X, Y = sample()
BY_NAME = ["sqrt", "ln", "log10", "reciprocal", "poly2", "poly3"]
RECOMMENDED = {"candidates": "extended", "criterion": "bic", "adjust": True}


@pytest.mark.parametrize("unit", [1e-9, 1.0, 1e9])
@pytest.mark.parametrize(
    ("name", "low", "high", "goes_down", "goes_up"),
    [
        *((name, 2, 9, True, True) for name in ("identity", "spline4", "capped_spline3")),
        *((name, 2, 9, False, True) for name in ("sqrt", "ln", "reciprocal", "saturating")),
        *((name, 2, 9, False, True) for name in ("fp(-2)", "fp(0.5)")),
        *((name, 2, 9, False, False) for name in ("quadratic", "cubic", "fp(-2,0)", "fp(1,1)")),
        ("reciprocal", -9, -2, True, False),
        ("soft_log", -5, 9, True, True),
    ],
)
def test_beyond_the_range_only_lines_and_flattening_forms_go_on(
    name, low, high, goes_down, goes_up, unit
):
    values = np.linspace(low, high, 200) * unit
    shape = Shape(learn(name, values), values[0], values[-1])
    new = np.array([low - 1, high + 1]) * unit
    wanted = np.where([goes_down, goes_up], new, values[[0, -1]])
    assert_allclose(shape.apply(new, "auto")[0], shape.form.evaluate(wanted))


@pytest.mark.parametrize("name", ["poly2", "poly3"])
def test_a_polynomial_is_held_at_both_ends(name):
    shape = Shape(learn(name, [1, 2, 3]), 1, 3)
    assert_allclose(*(shape.apply(np.array(v), "auto")[0] for v in ([-5.0, 40], [1.0, 3])))


def test_holding_is_silent_and_a_value_with_no_meaning_is_not():
    selector, least = fit(X[["income"]], Y, candidates=["ln"]), X["income"].min()
    assert_allclose(selector.transform(X[["income"]][:1] * 0 + least / 9), np.log(least))
    with pytest.warns(RangeWarning, match="^1 value"):
        assert_allclose(selector.transform(-X[["income"]][:1]), np.log(least))


def test_a_pole_in_the_range_does_not_win_by_chance():
    rng = np.random.default_rng(0)
    noise, y = pd.DataFrame(rng.normal(size=(300, 30))).add_prefix("c"), draw(np.zeros(300))
    guarded, named = fit(noise, y), fit(noise, y, candidates=BY_NAME)
    lucky = [name for name, form in named.selected_.items() if form == "reciprocal"]
    assert len(lucky) > 3
    assert "reciprocal" not in guarded.selected_.values()
    row = rows(guarded, lucky[0]).loc["reciprocal"]
    assert row["aic_rss"] == rows(named, lucky[0]).loc["reciprocal", "aic_rss"]
    assert "pole inside" in row["note"]


def test_a_pole_that_wins_is_held_to_its_training_values():
    x = np.tile([-4, -2, -0.5, 0.25, 1, 3], 100)[:, None]
    selector = fit(x, draw(1 / x[:, 0]))
    assert selector.selected_ == {"x0": "reciprocal"}
    assert_allclose(selector.transform([[-1e-9], [1e-9], [2], [50]]).ravel(), [-2, 4, 0.5, 0.02])


@pytest.mark.parametrize("adjust", [False, True])
@pytest.mark.parametrize(("name", "sign"), [("ln", 1), ("reciprocal", 1), ("reciprocal", -1)])
def test_a_few_zeros_are_kept_in_order(name, sign, adjust):
    x, truth = np.geomspace(0.02, 2, 4000), {"ln": np.log, "reciprocal": lambda v: -0.1 / v}[name]
    y = draw(truth(x) + 1.5)
    x[:2], y[:2] = 0, 0
    selector = fit(sign * x[:, None], y, adjust=adjust)
    assert selector.selected_ == {"x0": f"{name}_floored"}
    _, log_likelihood = by_statsmodels(truth(np.maximum(x, x[2])), y)
    assert rows(selector, "x0").loc[f"{name}_floored", "log_likelihood"] == pytest.approx(
        log_likelihood, abs=1e-4
    )
    assert np.ptp(selector.transform([[0], [sign * x[2]]])) == 0
    assert fit(sign * x[:, None], y, candidates=BY_NAME).selected_ == {"x0": name}
    assert TransformSelector().partial_fit(sign * x[:, None], y).selected_ == selector.selected_


def test_the_plain_zero_rule_stays_where_it_is_clearly_right_or_in_order():
    x = np.geomspace(0.02, 2, 3000)
    x[::10] = 0
    y = draw(np.log(np.where(x > 0, x, 1)) + 1.5)
    selector = fit(x[:, None], y)
    assert selector.selected_ == {"x0": "ln"}
    assert rows(selector, "x0").loc["ln_floored", "delta"] > 6
    counts = np.arange(3000) % 50
    report = rows(fit(counts[:, None], draw(np.log(counts.clip(1)) - 2.5)), "x0")
    assert report.index[0] == "ln"
    assert not report.index.str.endswith("_floored").any()


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (np.geomspace(1, 1e6, 400), [-999]),
        (np.arange(400) % 48 + 18, [99]),
        (np.arange(400) % 90, [-9, -8, -7]),
        (np.linspace(-3, 3, 400), [998, 999]),
        (np.arange(400) % 100, []),
        (np.arange(400) % 7 - 2, []),
        (np.arange(400) % 150 - 99, []),
    ],
)
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_a_value_that_looks_like_a_code_gets_one_warning(values, codes, method):
    values = np.append(values, np.repeat(codes, 5))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DataWarning)
        getattr(TransformSelector(), method)(values[:, None], np.arange(len(values)) % 3 == 0)
    assert [f"special={{'x0': {codes}}}" in str(w.message) for w in caught] == [True] * bool(codes)


@pytest.mark.parametrize("settings", [{}, {"criterion": "bic", "adjust": True}])
def test_codes_stay_out_of_the_form_and_get_indicators(settings):
    coded = np.arange(400) % 10
    data = X.assign(income=X["income"].mask(coded == 0, -999).mask(coded == 1, 1e7))
    data["yes"] = np.where(coded == 2, -1, coded % 2)
    y = draw(2 * np.log(X["income"]) - 2)
    selector = fit(data, y, special={"income": [-999, 1e7], "yes": -1}, **settings)
    assert selector.selected_["income"] == "ln"
    assert rows(selector, "income").loc["ln", ["n", "n_missing"]].tolist() == [320, 0]
    found = selector.set_params(out_of_range="error").transform(data)
    assert list(found)[:3] == ["income_ln", "income_is_-999", "income_is_10000000"]
    assert list(found)[-2:] == ["yes", "yes_is_-1"]
    median = X["income"][coded > 1].median()
    assert_allclose(found["income_ln"], np.log(X["income"].where(coded > 1, median)))
    assert_allclose(found.iloc[:, [1, 2, -1]], coded[:, None] == [0, 1, 2])


@pytest.mark.parametrize("special", [[-1], {"income": ["n/a"]}, {"income": np.nan}, {"job": [1]}])
def test_bad_codes_are_named(special):
    with pytest.raises(ParameterError, match="special"):
        fit(X.assign(job="a"), Y, special=special)


@pytest.mark.parametrize(("slope", "shift"), [(1 / 2.54, 0), (1.8, 32), (-1, 2030)])
def test_a_copy_in_other_units_is_seen_by_the_model(slope, shift):
    data = X.assign(copy=slope * X["income"] + shift)
    pipeline = make_pipeline(TransformSelector(**RECOMMENDED), LogisticModel())
    with pytest.warns(FitWarning, match="Aliased"):
        assert pipeline.fit(data, Y)[-1].aliased_ == ["copy_ln"]
    proba = pipeline.predict_proba(data)
    assert_allclose(proba, pipeline.fit(X, Y).predict_proba(X))


@pytest.mark.parametrize("settings", [{}, RECOMMENDED, {"missing": "indicator", "outliers": "iqr"}])
def test_sampling_weights_count_as_their_effective_size_at_any_scale(settings):
    weights = np.random.default_rng(0).lognormal(0, 0.5, 400)
    selector = fit(X, Y, weights, **settings)
    assert_same_scores(fit(X, Y, weights * 1e-7, **settings), selector)
    size = weights.sum() ** 2 / (weights**2).sum()
    counts = weights * size / weights.sum()
    assert_same_scores(fit(X, Y, counts, weighting="frequency", **settings), selector)
    assert_same_scores(fit(X, Y, np.full(400, 1 / 400), **settings), fit(X, Y, **settings))
    whole = fit(X, Y, np.full(400, 50), weighting="sampling", **settings)
    assert_same_scores(whole, fit(X, Y, **settings))


def test_chunks_take_the_kind_and_the_size_of_all_weights_together():
    weights = np.r_[np.full(150, 3.0), np.random.default_rng(0).lognormal(2, 0.5, 250)]
    expected = fit(X, Y, weights)
    for start in (TransformSelector().fit, TransformSelector().partial_fit):
        selector = start(X[:200], Y[:200], sample_weight=weights[:200])
        assert_same_scores(selector.partial_fit(X[200:], Y[200:], None, weights[200:]), expected)
    lazy = dd.from_pandas(X.assign(y=Y, w=weights), npartitions=4)
    assert_same_scores(fit(lazy[list(X)], lazy["y"], lazy["w"]), expected)


def test_the_bootstrap_does_not_depend_on_the_scale_of_weights():
    weights = np.random.default_rng(0).lognormal(0, 0.5, 400)
    first, second = (
        bootstrap_selection(TransformSelector(), X, Y, 20, 0, sample_weight=weights * factor)
        for factor in (1, 2**20)
    )
    pd.testing.assert_frame_equal(first, second)


def test_a_pickle_after_fit_holds_no_rows():
    selector = fit(X, Y)
    stored = pickle.dumps(selector)
    assert sum(value.tobytes() in stored for value in X["income"].to_numpy()) <= 2
    pd.testing.assert_frame_equal(pickle.loads(stored).transform(X), selector.transform(X))
    with pytest.raises(InputError, match="pickle after fit"):
        pickle.loads(stored).partial_fit(X, Y)


def test_partial_fit_refuses_the_stray_class_that_fit_refuses():
    y = np.where(Y, "yes", "no")
    selector = TransformSelector().partial_fit(X, y)
    with pytest.raises(InputError, match="typing error for 'yes'"):
        selector.partial_fit(X[:3], ["no", "yse", "yes"])
    assert selector.classes_.tolist() == ["no", "yes"]
