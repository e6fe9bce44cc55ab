"""Run an exported query on a pandas frame, in a real database."""

import sqlite3
from contextlib import closing, contextmanager

import duckdb
import numpy as np
import pandas as pd
import pytest

from logitshape import to_sql
from tests.export import servers

SERVERS = {"postgres": servers.postgres, "mysql": servers.mysql}
DIALECTS = ["sqlite", "duckdb", *(pytest.param(d, marks=pytest.mark.server) for d in SERVERS)]

_DUCKDB = duckdb.connect(config={"threads": 1})
_LARGEST = np.finfo(float).max
_TYPES = {"b": "BOOLEAN", "i": "BIGINT", "f": "DOUBLE PRECISION"}


def quoted(name, dialect):
    mark = "`" if dialect == "mysql" else '"'
    return mark + name.replace(mark, 2 * mark) + mark


@contextmanager
def connect(dialect):
    """A cursor whose temporary tables and settings end with it."""
    if dialect == "duckdb":
        with closing(_DUCKDB.cursor()) as cursor:
            yield cursor
    else:
        connection = SERVERS[dialect]()() if dialect in SERVERS else sqlite3.connect(":memory:")
        with closing(connection):
            yield connection.cursor()


def run(obj, X, dialect, table="data", types=None, setup=(), **settings):
    """The query's result in the order of `X`. Gaps go in as NULL, but a float's NaN stays NaN.

    The statements of `setup` run first.
    """
    X = X.assign(row_key=range(len(X)))
    types = {name: _TYPES.get(X[name].dtype.kind, "TEXT") for name in X} | (types or {})
    stored = X.astype(object).where(X.notna() | (X.dtypes == "float64"), None)
    if dialect == "mysql":  # which stores neither NaN nor infinity
        stored = stored.where(X.notna(), None).replace({np.inf: _LARGEST, -np.inf: -_LARGEST})
    with connect(dialect) as database:
        for statement in setup:
            database.execute(statement)
        columns = ", ".join(f"{quoted(name, dialect)} {types[name]}" for name in X)
        database.execute(f"CREATE TEMPORARY TABLE {quoted(table, dialect)} ({columns})")
        insert = f"INSERT INTO {quoted(table, dialect)}"
        if dialect == "duckdb":
            # As text, since DuckDB would turn the NaN of a frame into NULL.
            text = stored.map(lambda value: None if value is None else str(value)).astype(object)
            database.from_df(text.set_axis(range(X.shape[1]), axis=1)).create_view("incoming")
            database.execute(f"{insert} SELECT * FROM incoming")
        else:
            marks = ", ".join(["?" if dialect == "sqlite" else "%s"] * X.shape[1])
            database.executemany(f"{insert} VALUES ({marks})", stored.values.tolist())
        database.execute(to_sql(obj, table, dialect, keep="row_key", **settings))
        names = [entry[0] for entry in database.description]
        result = pd.DataFrame(list(database.fetchall()), columns=names, dtype=object)
    return result.sort_values("row_key").drop(columns="row_key").reset_index(drop=True)


def within_range(values, dialect):
    """Servers stop the query where a product leaves float64, so far values become 1 for them."""
    size = np.abs(values)
    far = np.isfinite(values) & (size > 0) & ((size < 1e-30) | (size > 1e30))
    return np.where(far & (dialect in SERVERS), 1.0, values)


def assert_same(result, expected, atol=0.0):
    """Within 1e-9 relative, with NULL exactly where NaN is expected."""
    expected = np.asarray(expected, dtype=float).reshape(result.shape)
    np.testing.assert_array_equal(np.equal(result.values, None), np.isnan(expected))
    np.testing.assert_allclose(result.to_numpy(float), expected, rtol=1e-9, atol=atol)
