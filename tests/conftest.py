"""Fixtures that several folders of tests share."""

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

_LIBRARIES = {
    "pandas": lambda frame: frame,
    "pandas-arrow": lambda frame: pa.table(frame).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.from_pandas,
    "pyarrow": lambda frame: pa.Table.from_pandas(frame, preserve_index=False),
}


def pytest_collection_modifyitems(config, items):
    """Leave out the tests on database servers, unless ``-m server`` asks for them."""
    if "server" not in config.getoption("markexpr"):
        items[:] = [item for item in items if not item.get_closest_marker("server")]


@pytest.fixture(params=_LIBRARIES)
def as_library(request):
    """Turn a pandas frame into each frame library's own."""
    return _LIBRARIES[request.param]
