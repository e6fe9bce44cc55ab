"""A model fitted on Dask partitions equals the one fitted in memory."""

import warnings

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from logitshape import LogisticModel, ShapeModel, TransformSelector
from logitshape.data import ranks
from logitshape.errors import DataWarning, InputError, ParameterError
from logitshape.fitted import fitted
from logitshape.inference.fitted_model import FittedModel
from logitshape.solver import outline

ROWS = 1500


@pytest.fixture(autouse=True)
def _as_if_large(monkeypatch):
    """Summaries and samples hold only a small share of the rows, as they do at scale."""
    monkeypatch.setattr(ranks, "_BINS", 64)
    monkeypatch.setattr(outline, "_SAMPLE_ROWS", 60)
    with dask.config.set(scheduler="synchronous"):
        yield


def loans():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(
        {
            "income": rng.lognormal(3, 1, ROWS),
            "year": rng.integers(1990, 2020, ROWS),
            # Sorted, so that no partition holds every level.
            "region": np.sort(rng.choice(["east", "north", "west"], ROWS))[::-1],
            "grade": pd.Categorical(rng.choice(["high", "low"], ROWS), ["low", "none", "high"]),
            "owner": rng.random(ROWS) < 0.4,
        }
    )
    score = np.log(data.income) - 3 + (data.region == "west") + rng.logistic(size=ROWS)
    return data.assign(
        y=np.where(score > 0, "good", "bad"),
        three=pd.cut(score, [-np.inf, -1, 1, np.inf], labels=["low", "middle", "high"]),
        gappy=data.income.mask(rng.random(ROWS) < 0.2).mask(rng.random(ROWS) < 0.1, -1),
        job=pd.Series(rng.choice(["clerk", "cook"], ROWS)).mask(data.index % 700 < 520),
        count=rng.integers(0, 4, ROWS),
        share=rng.uniform(0.1, 3, ROWS) * 1e-4,
        site=rng.integers(0, 40, ROWS),
    )


DATA = loans()
COLUMNS = ["income", "year", "region", "grade", "owner"]
GAPPY = ["gappy", "job", "year"]


def fit(model, data, columns, y="y", **beside):
    """Fit, and give the warnings too."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        named = {role: data[name] for role, name in beside.items()}
        return clone(model).fit(data[columns], data[y], **named), [str(w.message) for w in caught]


def assert_same_model(ours, theirs):
    for name in ("coefficients_", "covariance_", "predictor_tests_"):
        found, expected = getattr(ours, name), getattr(theirs, name)
        pd.testing.assert_frame_equal(found, expected, rtol=1e-7, atol=1e-9)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, rtol=1e-8, atol=1e-10)
    pd.testing.assert_series_equal(ours.statistics_, theirs.statistics_, rtol=1e-8)
    found, expected = (fitted(model, FittedModel).calibration for model in (ours, theirs))
    pd.testing.assert_frame_equal(found.table, expected.table, rtol=1e-8)
    assert str(ours.summary()) == str(theirs.summary())


def assert_as_in_memory(model, data, *args, **beside):
    ours, our_warnings = fit(model, dd.from_pandas(data, 3), *args, **beside)
    theirs, their_warnings = fit(model, data, *args, **beside)
    assert_same_model(ours, theirs)
    assert our_warnings == their_warnings
    return ours, our_warnings


@pytest.mark.parametrize(
    ("settings", "columns", "beside"),
    [
        ({"reference": "good", "threshold": 0.3}, COLUMNS, {}),
        ({"covariance": "robust"}, COLUMNS, {"y": "three", "sample_weight": "count"}),
        ({"missing": "drop"}, GAPPY, {"sample_weight": "share", "groups": "site"}),
        ({"missing": "indicator", "special": {"gappy": -1}, "unknown": "average"}, GAPPY, {}),
        ({"missing": "indicator", "ridge": 5.0}, GAPPY, {"y": "three", "sample_weight": "share"}),
        ({"ridge": "auto"}, ["income", "owner"], {}),
    ],
)
def test_every_table_is_as_in_memory(settings, columns, beside):
    assert_as_in_memory(LogisticModel(**settings), DATA, columns, **beside)


def test_empty_partitions_and_rows_with_no_outcome():
    data = DATA.assign(y=(DATA.y == "good").astype(float).mask(DATA.index < 600))
    frame = dd.from_pandas(data, 10)
    ours, (warning,) = fit(LogisticModel(), frame[frame.index.to_series() >= 300], ["income"])
    assert_same_model(ours, fit(LogisticModel(), data[300:], ["income"])[0])
    assert warning == "Left out 300 rows with no outcome."


@pytest.mark.parametrize("y", ["y", "three"])
def test_separation_in_rows_that_no_sample_holds(y):
    data = DATA.assign(flag=0.0, copy=DATA.year * 2.0)
    # One rare level is separated, and the other only looks so until all its rows are seen.
    data.loc[data.index[data.three == "high"][:3], "region"] = "isle"
    data.loc[data.index[data.three == "high"][50:150], "flag"] = 1.0
    data.loc[[data.index[data.three == label][-1] for label in ("low", "middle")], "flag"] = 1.0
    model, _ = assert_as_in_memory(LogisticModel(), data, ["year", "copy", "region", "flag"], y)
    assert (model.separated_, model.aliased_) == (["region[isle]"], ["copy"])


def test_complete_separation_and_its_one_exception():
    data = DATA.assign(y=DATA.income > DATA.year - 1980)
    assert assert_as_in_memory(LogisticModel(), data, ["income", "year"])[0].separated_
    with pytest.raises(ParameterError, match="Pass separation='shrink'"):
        fit(LogisticModel(separation="limit"), dd.from_pandas(data, 3), ["income", "year"])
    data.loc[777, "y"] = not data.y[777]
    model = LogisticModel(separation="limit")
    assert not assert_as_in_memory(model, data, ["income", "year"])[0].separated_


def test_a_far_out_row_does_not_hide_the_slope():
    data = DATA.copy()
    data.loc[data.index[data.y == "good"][7], "income"] = 1e14
    assert assert_as_in_memory(LogisticModel(), data, ["income", "year"])[1] == []


def test_arrays_after_a_selector():
    X, y = DATA[["income", "year"]].to_numpy(), DATA.y.to_numpy(dtype=str)
    pipeline = make_pipeline(TransformSelector(), LogisticModel())
    ours = clone(pipeline).fit(da.from_array(X, (400, 1)), y)
    assert_same_model(ours[-1], pipeline.fit(X, y)[-1])


@pytest.mark.parametrize(
    ("settings", "beside"),
    [
        ({"special": {"gappy": -1}, "monotone": {"year": 1}}, {}),
        ({"interactions": [("owner", "year")]}, {"y": "three", "sample_weight": "share"}),
    ],
)
def test_shapes_are_close_to_those_in_memory(settings, beside):
    model, columns = ShapeModel(**settings), [*GAPPY, "region", "owner"]
    frame = dd.from_pandas(DATA, 4)
    frame = frame[frame.index.to_series() >= 400]  # which empties a partition
    ours, theirs = (fit(model, data, columns, **beside)[0] for data in (frame, DATA[400:]))
    gaps = ours.predict_proba(frame[columns]).compute() - theirs.predict_proba(DATA[400:][columns])
    assert np.abs(gaps.to_numpy()).mean() < 0.002
    assert ours.report_["feature"][0] == theirs.report_["feature"][0] == "gappy"
    assert ours.statistics_["n"] == pytest.approx(theirs.statistics_["n"])


@pytest.mark.parametrize("y", ["y", "three", "owner"])
def test_predictions_are_lazy_and_keep_the_index(y):
    columns, frame = ["income", "region"], dd.from_pandas(DATA, 3).shuffle("year")
    pipeline = make_pipeline(TransformSelector(), LogisticModel()).fit(DATA[columns], DATA[y])
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed too early")):
        proba, labels = pipeline.predict_proba(frame[columns]), pipeline.predict(frame[columns])
    scored = frame.assign(risk=proba[pipeline.classes_[1]], label=labels).compute().sort_index()
    np.testing.assert_allclose(scored["risk"], pipeline.predict_proba(DATA[columns])[:, 1])
    assert scored["label"].tolist() == pipeline.predict(DATA[columns]).tolist()
    ours, theirs = (
        pipeline.score(d[columns], d[y], sample_weight=d["count"]) for d in (frame, DATA)
    )
    assert ours == pytest.approx(theirs)


@pytest.mark.parametrize("method", ["predict", "predict_proba", "decision_function"])
def test_predictions_for_an_array_outlast_a_refit(method):
    X = DATA[["income", "year"]].to_numpy()
    model = LogisticModel().fit(X, DATA.y)
    lazy, expected = (getattr(model, method)(data) for data in (da.from_array(X, (400, 1)), X))
    model.fit(X, DATA.three)
    assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_array_equal(lazy.compute(), expected)


def test_a_code_is_pointed_out():
    data = DATA.assign(income=DATA.income.mask(DATA.index % 50 == 0, -999))
    with pytest.warns(DataWarning, match="'income' repeats -999"):
        LogisticModel().fit(dd.from_pandas(data[["income"]], 2), dd.from_pandas(data.y, 2))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x": DATA.gappy}, r"missing values \(NaN\) in 'x'"),
        ({"x": DATA.income.astype(str)}, "looks numeric but is text"),
        ({"x": [f"id{i}" for i in range(ROWS)]}, "1,500 levels"),
        ({"x": pd.Timestamp(0)}, "holds dates"),
        ({"x": DATA.region.replace("west", "East")}, "differ only in case"),
        ({"y": "good"}, "only one class"),
        ({"y": DATA.y.mask(DATA.index == 9, "goodd")}, "a typing error"),
        ({"site": 1}, "one cluster"),
    ],
)
def test_bad_input_is_refused_as_in_memory(change, message):
    frame = dd.from_pandas(DATA.assign(x=DATA.year).assign(**change), 2)
    with pytest.raises(InputError, match=message):
        fit(LogisticModel(), frame, ["x"], groups="site")


def test_firth_is_refused():
    with pytest.raises(ParameterError, match="firth=True needs the rows in memory"):
        fit(LogisticModel(firth=True), dd.from_pandas(DATA, 2), ["year"])
