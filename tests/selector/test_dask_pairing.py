"""Dask's X, y and weights are paired rightly, or refused."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from logitshape.errors import InputError
from tests.selector.support import assert_same_scores, fit, sample

X, y = sample(600)
DATA = X[["income"]].assign(y=y, w=1 + np.arange(600) % 2, id=range(600), day=np.arange(600) % 7)
REORDERINGS = {
    "merge": lambda frame: frame.merge(
        dd.from_pandas(pd.DataFrame({"id": range(600), "other": 0}), 3), on="id", broadcast=False
    ),
    "set_index": lambda frame: frame.set_index("day"),
}


@pytest.fixture(autouse=True)
def _one_task_at_a_time():
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture(params=REORDERINGS)
def reordered(request):
    return REORDERINGS[request.param](dd.from_pandas(DATA, 3))


def assert_as_in_memory(features, outcome):
    assert_same_scores(fit(features, outcome), fit(DATA[["income"]], y), 1e-4)


def test_columns_of_one_frame_pair(reordered):
    for frame in (reordered, reordered.persist()):
        assert_as_in_memory(frame[["income"]], frame["y"])


def test_arrays_of_one_persisted_frame_pair(reordered):
    frame = reordered.persist()
    result = fit(frame[["income"]].values, frame["y"].values)
    assert_same_scores(result, fit(DATA[["income"]].values, y), 1e-4)


def test_separate_computations_are_refused(reordered):
    features, outcome = reordered[["income"]], reordered["y"]
    # Whether the two computations happen to differ is up to Dask's scheduler.
    refusal = "(come from separate computations|have different index labels)"
    for pair in [
        (features.persist(), outcome.persist()),
        (features.persist(), outcome),
        (features.values, outcome.values),
        (features, outcome.values),
    ]:
        with pytest.raises(InputError, match=f"X and y {refusal}"):
            fit(*pair)
    with pytest.raises(InputError, match=f"X and sample_weight {refusal}"):
        fit(features, outcome, reordered["w"].persist())


@pytest.mark.parametrize("partitions", [1, 3])
def test_an_index_that_tells_the_rows_apart_is_enough(partitions):
    frame = dd.from_pandas(DATA, partitions)
    assert_as_in_memory(frame[["income"]].persist(), frame["y"].persist())


@pytest.mark.parametrize("change", [lambda part: part[::-1], lambda part: part.rename(abs)])
def test_another_index_in_a_partition_is_refused(change):
    frame = dd.from_pandas(DATA.set_axis(range(-600, 0)), 3)
    with pytest.raises(InputError, match="same index labels in another order"):
        fit(frame[["income"]], frame["y"].map_partitions(change))
