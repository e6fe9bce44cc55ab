"""Dask input gives the in-memory result, lazily and in one pass."""

from collections import Counter

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask.callbacks import Callback
from dask.utils import key_split
from distributed import Client, LocalCluster

from logitshape import TransformSelector
from logitshape.errors import DataWarning, InputError, ParameterError
from tests.selector.support import assert_same_scores, draw, fit, sample

X, y = sample(2000)
DATA = X.assign(city="Oslo", y=np.where(y, "yes", "no"), w=np.arange(2000) % 3)
FEATURES = [*X, "city"]


@pytest.fixture(autouse=True)
def _one_task_at_a_time():
    with dask.config.set(scheduler="synchronous"):
        yield


class Watch(Callback):
    """Counts the tasks that run, and the most rows that the scheduler holds between them."""

    def __init__(self):
        self.tasks, self.most_rows = Counter(), 0

    def _pretask(self, key, graph, state):
        self.tasks[key_split(key).replace("-", "_")] += 1
        held = [v for v in state["cache"].values() if isinstance(v, pd.DataFrame | pd.Series)]
        self.most_rows = max(self.most_rows, sum(map(len, held)))


def lazy(*parts):
    return dd.from_map(lambda i: parts[i], range(len(parts)), meta=parts[0][:0])


def test_two_worker_processes_agree_with_memory(tmp_path):
    data, outcome = sample(60_000)
    whole = fit(data, outcome)
    dd.from_pandas(data.assign(y=outcome), 10).to_parquet(tmp_path / "rows")
    frame = dd.read_parquet(tmp_path / "rows")
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=str(tmp_path),
    )
    with cluster, Client(cluster) as client:
        selector = fit(frame[list(X)], frame["y"])
        result = selector.transform(frame[list(X)]).compute()
        executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert len(executed) == 2
    assert sum(executed.values()) >= 20
    assert_same_scores(selector, whole, 1e-2)
    pd.testing.assert_frame_equal(result, whole.transform(data))


def test_partitions_may_be_empty_hold_one_class_or_bring_the_first_negative():
    last = DATA[1:2].assign(income=-1.0)
    parts = [DATA[:0], DATA[y == 1], DATA[:0], DATA[y == 0], last]
    frame, whole = lazy(*parts), pd.concat(parts)
    selector = fit(frame[FEATURES], frame["y"], frame["w"])
    assert_same_scores(selector, fit(whole[FEATURES], whole["y"], whole["w"]), 1e-4)
    assert selector.selected_["income"] != "ln"


@pytest.mark.parametrize("outcome", [y, da.from_array(y, chunks=700)], ids=["numpy", "dask"])
def test_an_array_with_any_chunks(outcome):
    array = da.from_array(X.to_numpy(), chunks=(300, 2))
    selector = fit(array, outcome, candidates=["ln", "cubic"])
    whole = fit(X.to_numpy(), y, candidates=["ln", "cubic"])
    assert_same_scores(selector, whole, 1e-4)
    result, expected = selector.transform(array), whole.transform(X.to_numpy())
    assert isinstance(result, da.Array)
    assert result.shape == expected.shape
    np.testing.assert_array_equal(result.compute(), expected)


def test_an_array_of_unknown_length():
    frame = dd.from_pandas(X.assign(y=y), 3)
    assert_same_scores(fit(frame[list(X)].values, frame["y"].values), fit(X.values, y), 1e-4)


@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_files_are_read_once_and_few_at_a_time(kind, tmp_path):
    for part in range(20):
        write = getattr(DATA[100 * part : 100 * (part + 1)], f"to_{kind}")
        write(tmp_path / f"{part}.{kind}", index=False)
    frame = getattr(dd, f"read_{kind}")(str(tmp_path / f"*.{kind}"))
    with Watch() as watch:
        selector = fit(frame[FEATURES], frame["y"], frame["w"])
    assert sum(count for name, count in watch.tasks.items() if name.startswith("read")) == 20
    # X, y and the weights of a partition are three objects of 100 rows.
    assert 0 < watch.most_rows <= 2 * 300
    assert_same_scores(selector, fit(DATA[FEATURES], DATA["y"], DATA["w"]), 1e-4)


def test_transform_is_lazy():
    selector, frame = fit(DATA[FEATURES], y), lazy(DATA[:900], DATA[:0], DATA[900:])[FEATURES]
    with Watch() as watch:
        result = selector.transform(frame)
    assert not watch.tasks
    assert list(result.columns) == selector.get_feature_names_out().tolist()
    pd.testing.assert_frame_equal(result.compute(), selector.transform(frame.compute()))


def test_a_near_step_gets_a_finer_pass():
    x = np.random.default_rng(0).random((40_000, 1))
    outcome = draw(3000 * (x[:, 0] - 0.7), 1)
    selector = fit(da.from_array(x, chunks=20_000), outcome, candidates=[])
    assert_same_scores(selector, fit(x, outcome, candidates=[]), 1e-2)


def test_partial_fit_continues_a_dask_fit():
    frame = dd.from_pandas(DATA[:1500], 2)
    selector = fit(frame[list(X)], frame["y"]).partial_fit(X[1500:], DATA["y"][1500:])
    assert_same_scores(selector, fit(X, y), 1e-4)


def test_warnings_are_given_once_for_all_partitions():
    gappy = DATA.assign(y=DATA["y"].mask(DATA.index % 500 == 0), debt=X["debt"].astype(str))
    frame = dd.from_pandas(gappy, 4)
    with pytest.warns(DataWarning, match="Left out 4 rows|'debt' looks numeric") as caught:
        fit(frame[FEATURES], frame["y"])
    assert len(caught) == 2


@pytest.mark.parametrize(
    ("last", "message"),
    [(DATA[:1].assign(y="Yes"), "differ only"), (DATA[:1].assign(y="Total"), "single row")],
)
def test_labels_are_checked_across_partitions(last, message):
    frame = lazy(DATA, last)
    with pytest.raises(InputError, match=message):
        fit(frame[FEATURES], frame["y"])


def test_partitions_must_have_the_declared_columns():
    frame = dd.from_pandas(X.assign(y=y), 2)
    swapped = frame[list(X)].map_partitions(
        lambda part: part.iloc[:, ::-1], meta=X[:0], enforce_metadata=False
    )
    with pytest.raises(InputError, match="partition has the columns 'debt'"):
        fit(swapped, frame["y"])


def test_misuse_is_named():
    frame = dd.from_pandas(DATA, 4)
    with pytest.raises(ParameterError, match=r"Dask data .* adjust=True or outliers"):
        fit(frame[FEATURES], frame["y"], adjust=True, outliers="iqr")
    with pytest.raises(InputError, match="same 4 partitions"):
        fit(frame[FEATURES], y)
    with pytest.raises(InputError, match="1999 rows where X has 2000"):
        fit(da.from_array(X.to_numpy()), y[1:])
    with pytest.raises(InputError, match="in memory"):
        TransformSelector().partial_fit(frame[FEATURES], frame["y"])


def test_a_column_called_chunks_does_not_make_an_array():
    data = DATA.rename(columns={"income": "chunks"})
    frame = lazy(data)
    selector = fit(frame[["chunks"]], frame["y"])
    assert list(selector.transform(frame[["chunks"]]).compute()) == ["chunks_ln"]


def test_other_dask_objects_are_refused():
    with pytest.raises(InputError, match="Dask DataFrame, Series or array; got Delayed"):
        fit(dask.delayed(X), y)


def test_splines_codes_and_gaps_are_those_of_the_rows():
    data = X.assign(rating=np.resize([1, 2, 9, np.nan], len(X)))
    options = {"candidates": "extended", "missing": "indicator", "special": {"rating": 9}}
    lazy = dd.from_pandas(data.assign(y=y), npartitions=3)
    selector, whole = fit(lazy[list(data)], lazy["y"], **options), fit(data, y, **options)
    assert_same_scores(selector, whole, 1e-4)
    pd.testing.assert_frame_equal(selector.transform(data), whole.transform(data))
    with pytest.raises(InputError, match="'rating' cannot take a form, as it has only two"):
        fit(lazy[list(data)], lazy["y"], fixed={"rating": "ln"}, **options)
