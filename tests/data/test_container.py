"""``set_output`` gives the frame that was asked for, whatever came in."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import config_context

from logitshape import TransformSelector
from tests.selector.support import sample

X, y = sample(300)
X = X[["income"]].assign(city=np.where(X.index % 2, "Oslo", "Rome"))


@pytest.mark.parametrize(("name", "kind"), [("pandas", pd.DataFrame), ("polars", pl.DataFrame)])
def test_numbers_beside_text_stay_numbers(as_library, name, kind):
    selector = TransformSelector().fit(X, y)
    expected = selector.transform(X)
    selector.set_output(transform=name)
    for given in (as_library(X), dd.from_pandas(X, 2)):
        result = selector.transform(given)
        assert type(result) is kind
        for column in expected:
            assert list(result[column]) == list(expected[column])
        assert result[expected.columns[0]].to_numpy().dtype == np.float64


def test_the_global_setting_counts_too():
    frame = pl.from_pandas(X)
    with config_context(transform_output="pandas"):
        assert TransformSelector().fit_transform(frame, y).dtypes.iloc[0] == np.float64
