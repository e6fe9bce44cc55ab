"""Run an exported query on a pandas frame, in a real database."""

import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd

from logitshape import to_sql

DIALECTS = ["sqlite", "duckdb"]

_DUCKDB = duckdb.connect(config={"threads": 1})
_TYPES = {"b": "BOOLEAN", "i": "BIGINT", "f": "DOUBLE"}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def connect(dialect):
    return closing(sqlite3.connect(":memory:") if dialect == "sqlite" else _DUCKDB.cursor())


def run(obj, X, dialect, table="data", types=None):
    """The query's result in the order of `X`. Gaps go in as NULL, but a float's NaN stays NaN."""
    X = X.assign(row_key=range(len(X)))
    types = {name: _TYPES.get(X[name].dtype.kind, "TEXT") for name in X} | (types or {})
    stored = X.astype(object).where(X.notna() | (X.dtypes == "float64"), None)
    with connect(dialect) as database:
        columns = ", ".join(f"{quoted(name)} {types[name]}" for name in X)
        database.execute(f"CREATE TEMP TABLE {quoted(table)} ({columns})")
        if dialect == "sqlite":
            marks = ", ".join("?" * X.shape[1])
            database.executemany(f"INSERT INTO {quoted(table)} VALUES ({marks})", stored.values)
        else:
            # As text, since DuckDB would turn the NaN of a frame into NULL.
            text = stored.map(lambda value: None if value is None else str(value)).astype(object)
            database.from_df(text.set_axis(range(X.shape[1]), axis=1)).create_view("incoming")
            database.execute(f"INSERT INTO {quoted(table)} SELECT * FROM incoming")
        cursor = database.execute(to_sql(obj, table, dialect, keep="row_key"))
        names = [entry[0] for entry in cursor.description]
        result = pd.DataFrame(cursor.fetchall(), columns=names, dtype=object)
    return result.sort_values("row_key").drop(columns="row_key").reset_index(drop=True)


def assert_same(result, expected, atol=0.0):
    """Within 1e-9 relative, with NULL exactly where NaN is expected."""
    expected = np.asarray(expected, dtype=float).reshape(result.shape)
    np.testing.assert_array_equal(np.equal(result.values, None), np.isnan(expected))
    np.testing.assert_allclose(result.to_numpy(float), expected, rtol=1e-9, atol=atol)
