"""What effect, forest and calibration draw. In R, f is the model of `pima_model`."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, logit, softmax
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from statsmodels.tools.numdiff import approx_fprime

from logitshape import LogisticModel, TransformSelector, plots
from logitshape.errors import FitWarning, InputError, ParameterError
from tests import datasets
from tests.display.support import all_lines, axes, band_at, legend_of, limits, parts, pima_model, xy
from tests.inspection import support
from tests.inspection.support import Z, births_model, messy, messy_model


@pytest.fixture(scope="module")
def women():
    data = datasets.frame("carData", "Womenlf")
    X, y = data[["hincome"]], data["partic"]
    return LogisticModel(reference="not.work").fit(X, y), X, y


@pytest.fixture(scope="module")
def table():
    """Two groups of twenty, with 3 and 12 events."""
    X, y = pd.DataFrame({"arm": np.repeat(["a", "b"], 20)}), np.repeat([1, 0] * 2, [3, 17, 12, 8])
    return LogisticModel().fit(X, y), X, y


@pytest.mark.parametrize(
    ("scale", "first", "last"),
    [
        # Predict(f, glu=c(65, 197), fun=plogis)
        (
            "probability",
            [0.01872315117, 0.002048642456, 0.1506310099],
            [0.92626630185, 0.712422209659, 0.9845446856],
        ),
        # Predict(f, glu=c(65, 197), ref.zero=TRUE, fun=exp)
        (
            "odds_ratio",
            [0.06789718478, 0.00588504711, 0.78334593],
            [44.70274830868, 8.36145934966, 238.99365204],
        ),
    ],
)
def test_the_effect_and_its_band_are_those_of_rms(scale, first, last):
    model, X, _ = pima_model()
    ax = plots.effect(model, X, "glu", scale=scale, range=(65, 197), ax=axes())
    x, height = xy(ax, "effect")
    assert_array_equal(x[[0, -1]], [65, 197])
    assert_allclose([height[0], *band_at(ax, 65)], first, rtol=1e-6)
    assert_allclose([height[-1], *band_at(ax, 197)], last, rtol=1e-6)
    assert_allclose(xy(ax, "rug")[0], np.percentile(X["glu"], range(1, 100)))


def test_a_baseline_has_the_ratio_one():
    model, X, _ = pima_model()
    ax = plots.effect(model, X, "glu", scale="odds_ratio", baseline=65, range=(65, 197), ax=axes())
    assert_allclose(xy(ax, "effect")[1, [0, -1]], [1, 44.70274830868 / 0.06789718478], rtol=1e-6)
    assert (ax.get_yscale(), ax.get_ylabel()) == ("log", "Odds ratio against 65")


def test_levels_get_points_with_intervals(table):
    model, X, _ = table
    ax = plots.effect(model, X, "arm", scale="logit", ax=axes())
    value, error = np.log([3 / 17, 12 / 8]), np.sqrt([1 / 3 + 1 / 17, 1 / 12 + 1 / 8])
    assert_allclose(xy(ax, "effect")[1], value)
    assert_allclose(limits(ax, "effect"), [value - Z * error, value + Z * error], rtol=1e-6)
    assert [label.get_text() for label in ax.get_xticklabels()] == ["a", "b"]


def test_bands_of_several_classes_follow_the_delta_method(women):
    model, X, y = women
    ax = plots.effect(model, X, "hincome", range=(1, 45), ax=axes())
    assert legend_of(ax) == ["fulltime", "parttime", "not.work"]
    codes = y.map({"not.work": 0, "fulltime": 1, "parttime": 2}).to_numpy(dtype=int)
    fit = sm.MNLogit(codes, sm.add_constant(X.to_numpy(dtype=float))).fit(disp=0)

    def logits(coef):
        return logit(softmax([*(coef.reshape(2, 2) @ [1, 45]), 0]))

    coef = fit.params.T.ravel()
    slopes = approx_fprime(coef, logits, centered=True)
    errors = np.sqrt(np.diag(slopes @ fit.cov_params() @ slopes.T))
    for i, (value, error) in enumerate(zip(logits(coef), errors, strict=True)):
        found = [xy(ax, "effect", i)[1, -1], *band_at(ax, 45, i)]
        assert_allclose(found, expit(value + np.array([0, -Z, Z]) * error), rtol=1e-5)


def test_an_effect_breaks_at_a_spike():
    X, y = datasets.numeric("credit", complete=True)
    X = X[["Assets"]]
    model = make_pipeline(TransformSelector(["ln+is_zero"]), LogisticModel()).fit(X, y)
    ax = plots.effect(model, X, "Assets", ax=axes())
    assert_allclose(xy(ax, "effect at zero"), [[0], [y[X["Assets"] == 0].mean()]])
    assert np.nanmin(xy(ax, "effect")[0]) == X["Assets"][X["Assets"] > 0].min()


def test_the_forest_of_terms_is_the_table_worked_by_hand(table):
    ax = plots.forest(table[0], ax=axes())
    half = Z * np.sqrt(1 / 3 + 1 / 17 + 1 / 12 + 1 / 8)
    assert_allclose(xy(ax, "ratios"), [[8.5], [0]])
    ends = parts(ax, "intervals")[0].get_segments()[0][:, 0]
    assert_allclose(ends, 8.5 * np.exp([-half, half]), rtol=1e-6)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["arm[b]"]
    assert [text.get_text() for text in ax.texts] == ["8.50 (1.86 to 38.82)"]


def test_the_forest_in_original_units_is_that_of_rms():
    # summary(f, glu=c(100, 180), age=c(23, 37))
    model, X, _ = pima_model()
    ax = plots.forest(model, X, {"glu": (100, 180), "age": (23, 37)}, ax=axes())
    expected = [22.2421065933, 4.5833170156, 1.8344759199, 2.1793244456, 1.4293508966]
    assert_allclose(xy(ax, "ratios"), [expected, range(5)], rtol=1e-6)
    assert ax.get_yticklabels()[0].get_text() == "glu: 180 vs 100"


def test_the_forest_has_a_series_for_each_event(women):
    model, X, y = women
    ax = plots.forest(model, ax=axes())
    assert legend_of(ax) == ["fulltime", "parttime"]
    codes = y.map({"not.work": 0, "fulltime": 1, "parttime": 2}).to_numpy(dtype=int)
    slopes = sm.MNLogit(codes, sm.add_constant(X.to_numpy(dtype=float))).fit(disp=0).params[1]
    assert_allclose([xy(ax, "ratios", i)[0, 0] for i in (0, 1)], np.exp(slopes), rtol=1e-6)


def test_ratios_that_are_huge_or_not_finite_get_no_false_point():
    X, y = datasets.numeric("pima")
    X = pd.DataFrame({"tiny": X["glu"] * 1e-9, "leak": (y == 1) & (X["age"] > 50), "bp": X["bp"]})
    with pytest.warns(FitWarning):
        model = LogisticModel().fit(X, y)
    ax = plots.forest(model, ax=axes())
    assert ax.get_yticklabels()[0].get_text() == "tiny, per 1e-08"
    assert xy(ax, "ratios")[0][0] == pytest.approx(np.exp(1e-8 * model.coef_[0, 0]))
    ax = plots.forest(model, X, {"tiny": (0, 1)}, ax=axes())
    ax.figure.draw_without_rendering()
    assert_array_equal(np.isnan(xy(ax, "ratios")[0]), [True, True, False])
    assert [text.get_text() for text in ax.texts][:2] == ["∞ (∞ to ∞)", "not estimable"]
    assert "No interval" in plots.effect(model, X, "leak", ax=axes()).get_title()


def test_calibration_and_roc_by_hand(table):
    left, right = plots.calibration(*table, ax=axes(2)).axes
    assert_allclose(xy(left, "rates"), [[0.15, 0.6], [0.15, 0.6]])
    # prop.test(3, 20, correct=FALSE); prop.test(12, 20, correct=FALSE)
    expected = [[0.0523687459, 0.3865815008], [0.3604188647, 0.7811934676]]
    assert_allclose(limits(left, "rates"), expected)
    assert_allclose(xy(right, "roc"), [[0, 8 / 25, 1], [0, 12 / 15, 1]])
    assert legend_of(right) == ["AUC 0.740"]


def test_calibration_on_new_rows_shows_the_miss(table):
    model, X, y = table
    left = plots.calibration(model, X, 1 - y, ax=axes(2)).axes[0]
    assert_allclose(xy(left, "rates"), [[0.15, 0.6], [0.85, 0.4]])


def test_each_class_has_its_own_roc_even_if_one_is_absent(women):
    model, X, y = women
    X, y = X[y != "parttime"], y[y != "parttime"]
    right = plots.calibration(model, X, y, ax=axes(2)).axes[1]
    proba = pd.DataFrame(model.predict_proba(X), columns=model.classes_)
    names = ["fulltime", "not.work"]
    assert legend_of(right) == [f"{c}: AUC {roc_auc_score(y == c, proba[c]):.3f}" for c in names]


@pytest.mark.parametrize("kind", ["array", "polars", "weights"])
def test_other_inputs_draw_the_same(kind):
    X, y = datasets.numeric("birthwt")
    X, counts = X[["lwt", "age"]], np.arange(len(X)) % 3
    rows = X.index.repeat(counts)
    long, outcome = X.loc[rows], y.loc[rows].to_numpy()

    def lines(X, y, weights):
        model, panels = LogisticModel().fit(X, y, weights), axes(4)
        plots.effect(model, X, 0, sample_weight=weights, ax=panels[0])
        plots.forest(model, X, sample_weight=weights, ax=panels[1])
        return all_lines(plots.calibration(model, X, y, sample_weight=weights, ax=panels[2:]))

    other = {
        "array": (long.to_numpy(), outcome, None),
        "polars": (pl.DataFrame(long.to_dict("list")), pl.Series(outcome), None),
        "weights": (X, y, counts),
    }[kind]
    assert_allclose(lines(*other), lines(long, outcome, None), atol=1e-7)


def test_bad_input_is_named(table):
    model, X, y = table
    with pytest.raises(InputError, match="fewer than two distinct values"):
        plots.effect(model, X[:5], "arm")
    with pytest.raises(ParameterError, match="add scale='odds_ratio'"):
        plots.effect(model, X, "arm", baseline="b")
    with pytest.raises(ParameterError, match="baseline names 'c'"):
        plots.effect(model, X, "arm", scale="odds_ratio", baseline="c")
    with pytest.raises(ParameterError, match="pass X too"):
        plots.forest(model, at={"arm": ("b", "a")})
    with pytest.raises(InputError, match="y holds 2"):
        plots.calibration(model, X, y + 1)
    with pytest.raises(InputError, match="fewer than two classes"):
        plots.calibration(model, X, y * 0)
    with pytest.raises(ParameterError, match="2 Axes"):
        plots.calibration(model, X, y, ax=axes())


def footnote(ax):
    return " ".join(parts(ax, "footnote")[0].get_text().split())


def test_an_effect_starts_on_the_central_rows_and_says_what_is_held():
    model, X, _ = births_model()
    ax = plots.effect(model, X, "lwt", ax=axes())
    assert_allclose(xy(ax, "effect")[0, [0, -1]], np.percentile(X["lwt"], [1, 99]))
    assert footnote(ax).endswith("Held at smoke = 0, age = 23, race = 1, ptl = 0.")
    ax = plots.effect(model, X, "lwt", scale="odds_ratio", ax=axes())
    assert footnote(ax).endswith("Held at smoke = 0. Adjusted for age, race, ptl.")


def test_by_draws_each_level_s_curve_as_in_rms():
    # contrast(f, list(lwt=180, smoke="0"), list(lwt=120, smoke="0")), with f of `planned`
    model, X, _ = births_model()
    settings = {"scale": "odds_ratio", "baseline": 120, "range": (100, 180)}
    ax = plots.effect(model, X, "lwt", by="smoke", **settings, ax=axes())
    assert legend_of(ax) == ["smoke = 0", "smoke = 1"]
    found = [[xy(ax, "effect", i)[1, -1], *band_at(ax, 180, i)] for i in (0, 1)]
    expected = [[0.571103933, 0.109226584, 2.986083516], [0.828755585, 0.218696698, 3.140586142]]
    assert_allclose(found, expected, rtol=1e-6)
    assert "smoke" not in footnote(ax)


def test_a_gap_and_a_code_are_drawn_beside_the_curve_and_in_the_forest():
    X, y = messy()
    model = messy_model().fit(X, y)
    ax = plots.effect(model, X, "pay", ax=axes())
    (side,) = ax.child_axes
    rows = pd.DataFrame(
        {"pay": [-999, np.nan], "age": X["age"].median(), "job": X["job"].mode()[0]}
    )
    assert_allclose(xy(side, "effect")[1], model.predict_proba(rows)[:, 1])
    assert [label.get_text() for label in side.get_xticklabels()] == ["-999\n(code)", "missing"]
    assert xy(ax, "effect")[0, 0] > 0
    assert plots.effect(model, X, "job", ax=axes()).get_xticklabels()[-1].get_text() == "missing"
    assert plots.forest(model, X, ax=axes()).get_yticklabels()[-1].get_text() == "job: missing vs a"


def test_the_forest_marks_a_turn_a_partner_and_a_flat_stretch():
    model, X, y = births_model()
    ax = plots.forest(model, X, {"lwt": (120, 100)}, "smoke", ax=axes())
    assert ax.get_yticklabels()[1].get_text() == "lwt†: 100 vs 120, at smoke = 1"
    assert "not monotone" in footnote(ax)
    capped = make_pipeline(TransformSelector(fixed={"lwt": "capped"}), LogisticModel()).fit(X, y)
    ax = plots.forest(capped, X, {"lwt": (240, 250)}, ax=axes())
    assert ax.texts[0].get_text() == "1.00 (no interval)"


@pytest.mark.parametrize(
    "settings", [{"range": (150, 100)}, {"range": 100}, {"by": "lwt"}, {"by": {"age": range(20)}}]
)
def test_a_bad_range_or_by_is_named(settings):
    with pytest.raises(ParameterError, match=f"{next(iter(settings))} must be"):
        plots.effect(*births_model()[:2], "lwt", **settings)


def test_classes_and_strata_share_a_legend_beside_the_curves():
    X, y = support.women()
    ax = plots.effect(LogisticModel().fit(X, y), X, "hincome", by="children", ax=axes())
    assert legend_of(ax)[2:] == ["fulltime", "children = absent", "children = present"]
    assert [line.get_linestyle() for line in parts(ax, "effect")] == ["-"] * 3 + ["--"] * 3


def test_a_band_of_no_width_is_explained():
    _, X, y = births_model()
    model = make_pipeline(TransformSelector(fixed={"lwt": "capped"}), LogisticModel()).fit(X, y)
    for baseline, flat in ((250, True), (120, False)):
        ax = plots.effect(model, X, "lwt", scale="odds_ratio", baseline=baseline, ax=axes())
        assert ("flat by construction" in footnote(ax)) == flat
