"""Chunks give what the rows give together."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st

from logitshape import Transform, TransformSelector
from logitshape.errors import FitWarning, InputError, ParameterError
from tests.selector.support import assert_same_scores, draw, fit, rows, sample

X, y = sample()
LARGE = sample(60_000)
# The first few rows of a stream are often separated.
early = pytest.mark.filterwarnings("ignore:The winning form")


def stream(data, outcome, chunks, weights=None, **options):
    selector = TransformSelector(**options)
    for part in chunks:
        some = None if weights is None else weights[part]
        selector.partial_fit(data.iloc[part], outcome[part], sample_weight=some)
    return selector


@early
@settings(max_examples=10, derandomize=True, deadline=None, database=None)
@given(st.lists(st.integers(0, 400), max_size=4), st.integers(0, 1000))
def test_any_cuts_with_gaps_weights_and_three_classes(cuts, seed):
    rng = np.random.default_rng(seed)
    data = X.mask(rng.random(X.shape) < 0.1).assign(city="Oslo")
    outcome, weights = y * rng.integers(1, 3, 400), rng.integers(0, 3, 400)
    chunked = stream(data, outcome, np.split(rng.permutation(400), sorted(cuts)), weights)
    whole = fit(data, outcome, weights)
    assert_same_scores(chunked, whole, 1e-4)
    pd.testing.assert_series_equal(chunked.report_["n_missing"], whole.report_["n_missing"])
    pd.testing.assert_frame_equal(
        chunked.transform(X.assign(city="")), whole.transform(X.assign(city=""))
    )


@pytest.mark.parametrize("by", ["row", "outcome", "income", "change"])
def test_large_data_in_any_order(by):
    data, outcome = LARGE
    # Falling values of change bring its first negative in a late chunk.
    key = {"row": data.index, "outcome": outcome, **data}[by]
    chunks = np.array_split(np.argsort(-np.asarray(key), kind="stable"), 3)
    assert_same_scores(stream(data, outcome, chunks), fit(data, outcome), 1e-2)


def test_empty_chunks_add_nothing():
    selector = TransformSelector().partial_fit(pd.DataFrame(columns=X.columns), [])
    assert selector.selected_ == {}
    selector.partial_fit(X, y).partial_fit(X[:0], y[:0])
    assert_same_scores(selector, fit(X, y), 1e-4)


def test_a_chunk_may_hold_one_class():
    selector = TransformSelector().partial_fit(X[y == 1], y[y == 1])
    assert selector.report_["note"].str.contains("only one class").all()
    assert_same_scores(selector.partial_fit(X[y == 0], y[y == 0]), fit(X, y), 1e-4)
    assert selector.classes_.tolist() == [0, 1]


def test_the_first_negative_value_withdraws_the_logarithm():
    selector = TransformSelector().partial_fit(X, y)
    assert selector.selected_["income"] == "ln"
    last = X[:1].assign(income=-1.0)
    selector.partial_fit(last, [0])
    assert rows(selector, "income").loc["ln", "status"] == "skipped"
    assert_same_scores(selector, fit(pd.concat([X, last]), [*y, 0]), 1e-4)


def test_a_column_may_be_empty_in_a_chunk():
    data = X.assign(debt=X["debt"].mask(X.index < 200), city=[None] * 200 + ["Oslo"] * 200)
    selector = TransformSelector().partial_fit(X[:200].assign(debt=None, city=np.nan), y[:200])
    assert_same_scores(selector.partial_fit(data[200:], y[200:]), fit(data, y), 1e-4)


def test_it_continues_after_fit_and_after_a_pickle():
    restored = pickle.loads(pickle.dumps(fit(X[:100], y[:100]).partial_fit(X[100:200], y[100:200])))
    assert_same_scores(restored.partial_fit(X[200:], y[200:]), fit(X, y), 1e-4)


@pytest.mark.parametrize("later", [1, 58_500])
def test_the_coarse_summary_of_a_small_fit_does_not_blur_later_rows(later):
    data, outcome = (part[: 1500 + later] for part in LARGE)
    selector = fit(data[:1500], outcome[:1500]).partial_fit(data[1500:], outcome[1500:])
    assert_same_scores(selector, fit(data, outcome), 1e-3)
    selector.set_params(out_of_range="error").transform(data)


def test_fractional_polynomials_of_a_positive_column():
    data, outcome = LARGE[0][["income"]], LARGE[1]
    options = {"candidates": "fp1", "criterion": "closed_test"}
    chunked = stream(data, outcome, np.array_split(data.index, 2), **options)
    assert_same_scores(chunked, fit(data, outcome, **options), 1e-2)


def test_a_near_step_warns_with_a_bound_that_holds():
    x = pd.Series(np.random.default_rng(0).random(40_000), name="x")
    outcome = draw(3000 * (x - 0.7), 1)
    with pytest.warns(FitWarning, match="'x' may be off") as caught:
        chunked = TransformSelector(["identity"]).partial_fit(x, outcome)
    bound = float(re.search(r"up to (\S+):", str(caught[0].message))[1])
    error = chunked.report_["aic_rss"] - fit(x, outcome, candidates=[]).report_["aic_rss"]
    assert abs(error.item()) < bound


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"adjust": True}, "adjust=True"),
        ({"outliers": "iqr"}, "outliers"),
        ({"special": {"change": -1}, "columns": []}, "special needs its column"),
        ({"backend": "sklearn"}, "backend"),
        ({"candidates": [Transform("cbrt", np.cbrt)]}, "candidates 'cbrt'"),
        ({"candidates": "fp1"}, "column 'change'.*shift"),
    ],
)
def test_options_that_need_all_rows_are_refused_by_name(options, named):
    with pytest.raises(ParameterError, match=named):
        TransformSelector(**options).partial_fit(*LARGE)


def test_scikit_learn_sees_partial_fit_only_where_it_works():
    assert hasattr(TransformSelector(), "partial_fit")
    assert hasattr(TransformSelector(), "set_partial_fit_request")
    assert not hasattr(TransformSelector(adjust=True), "partial_fit")


def test_a_fit_that_kept_no_summary_cannot_be_continued():
    selector = fit(X, y, outliers="iqr").set_params(outliers=None)
    with pytest.raises(InputError, match="keeps no summary"):
        selector.partial_fit(X, y)


@pytest.mark.parametrize(
    ("data", "outcome", "message"),
    [
        (X, y.astype(str), "differ only"),
        (X.assign(debt="none"), y, "'debt' is numeric in one chunk"),
        (X.iloc[:, ::-1], y, "same order"),
    ],
)
@pytest.mark.parametrize("first", ["fit", "partial_fit"])
def test_a_chunk_must_fit_the_earlier_ones(first, data, outcome, message):
    with pytest.raises(ValueError, match=message):
        getattr(TransformSelector(), first)(X, y).partial_fit(data, outcome)


def test_classes_hold_for_later_chunks():
    selector = TransformSelector().partial_fit(X, y, classes=[0, 1]).partial_fit(X, y)
    with pytest.raises(InputError, match="holds 2, which classes does not list"):
        selector.partial_fit(X, y + 1)


def test_the_reference_class_may_come_last():
    outcome = np.where(X.index < 300, y, 2)
    selector = TransformSelector(reference=2).partial_fit(X[:300], y[:300], classes=[0, 1, 2])
    selector.partial_fit(X[300:], outcome[300:])
    assert_same_scores(selector, fit(X, outcome, reference=2), 1e-4)


def test_a_reference_that_may_never_come_is_named():
    with pytest.warns(FitWarning, match="reference='1' is not among"):
        TransformSelector(reference="1").partial_fit(X, y)
    with pytest.raises(ParameterError, match="reference='1' is not a class"):
        TransformSelector(reference="1").partial_fit(X, y, classes=[0, 1])


def coded_table(size):
    """A curve with a code and gaps, a spike at zero, and a flag with a code."""
    rng = np.random.default_rng(0)
    age, debt = rng.normal(50, 12, size), rng.exponential(30, size) * (rng.random(size) < 0.5)
    outcome = draw(np.sin(age / 8) + np.sqrt(debt) / 5 - (debt == 0), 1)
    age[::20], age[1::20] = -1, np.nan
    flag = rng.choice([0.0, 1.0, 9.0, np.nan], size)
    return pd.DataFrame({"age": age, "debt": debt, "flag": flag}), outcome


CODED = {"special": {"age": -1, "flag": 9}, "missing": "indicator", "criterion": "bic"}


@pytest.mark.parametrize("options", [{"candidates": "extended"}, {"fixed": {"age": "spline4"}}])
def test_knots_codes_and_gaps_of_small_chunks_are_those_of_the_rows(options):
    data, outcome = coded_table(900)
    chunked = stream(data, outcome, np.array_split(np.arange(900), 3), **CODED, **options)
    whole = fit(data, outcome, **CODED, **options)
    assert_same_scores(chunked, whole, 1e-4)
    pd.testing.assert_frame_equal(chunked.transform(data), whole.transform(data))


def test_knots_from_bins_lie_near_the_quantiles_and_are_scored_as_on_the_rows():
    data, outcome = coded_table(80_000)
    options = {"candidates": "extended", **CODED}
    chunked = stream(data, outcome, np.array_split(np.arange(80_000), 3), **options)
    whole = fit(data, outcome, **options)
    assert chunked.selected_ == whole.selected_
    ours, exact = chunked.transform(data), whole.transform(data)
    assert ((ours - exact).abs().max() < 0.01 * exact.std()).all()
    seen = data["age"].fillna(-1) != -1
    terms = ours.loc[seen].filter(like="age_capped_spline")
    expected = sm.Logit(outcome[seen], sm.add_constant(terms)).fit(disp=0).llf
    winner = chunked.report_.query("selected and feature == 'age'")
    assert winner["log_likelihood"].item() == pytest.approx(expected, abs=0.005)
