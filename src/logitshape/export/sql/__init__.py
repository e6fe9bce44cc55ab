"""The public face of the SQL export. What needs sqlglot is imported on first use."""

from collections.abc import Sequence
from typing import Any

from logitshape.credit.card import reason_columns
from logitshape.errors import ParameterError, require_extra


def to_sql(
    obj: Any,
    table: str | Sequence[str],
    dialect: str = "duckdb",
    *,
    keep: str | Sequence[str] = (),
    reasons: int = 0,
) -> str:
    """Write one SELECT that does in a database what a fitted object does in Python.

    Where Python would raise an error for a value, the query gives NULL.

    Parameters
    ----------
    obj : TransformSelector, LogisticModel, ShapeModel, a Pipeline of them, or a Scorecard
    table : str or sequence of str
        The table or view that has the training columns; an array's are ``x0``, ``x1``, ...
        Text is one name, dots and all. Give a qualified name in parts: ``("risk", "loans")``.
    dialect : str, default="duckdb"
        Or ``"athena"``, ``"bigquery"``, ``"databricks"``, ``"mysql"`` (also for MariaDB),
        ``"oracle"``, ``"postgres"``, ``"presto"``, ``"snowflake"``, ``"spark"``, ``"sqlite"``,
        ``"trino"`` or ``"tsql"``.
    keep : str or sequence of str, optional
        Columns of the table to put before the results, such as a key: SQL rows have no order.
    reasons : int, default=0
        Adds ``reason_1``, ``reason_2``, ...: the features that cost a row most on a scorecard, or
        that have the largest positive `contributions` in a model of two classes.

    Returns
    -------
    str
        It selects a selector's transformed columns, a scorecard's ``points``, the event's
        ``probability`` for a binary model, and otherwise ``probability_<class>`` for each class.

    Raises
    ------
    ExportError
        Naming the step or function that has no SQL, or the names that the database would confuse.

    Examples
    --------
    >>> import sqlite3
    >>> from logitshape import LogisticModel, to_sql
    >>> model = LogisticModel().fit([[1], [2], [3], [4]], ["no", "yes", "no", "yes"])
    >>> database = sqlite3.connect(":memory:")
    >>> _ = database.execute("CREATE TABLE visits AS SELECT 7 AS id, 4 AS x0")
    >>> database.execute(to_sql(model, "visits", "sqlite", keep="id")).fetchall()
    [(7, 0.796...)]
    >>> database.close()
    """
    parts = _names("table", table)
    if not 1 <= len(parts) <= 3:
        raise ParameterError(f"table must be a name, or up to three parts of one; got {table!r}.")
    require_extra("sql", "sqlglot")
    from logitshape.export.sql.statement import write_query

    return write_query(
        obj, parts, dialect, _names("keep", keep), reason_columns(reasons, "reasons", 0)
    )


def _names(parameter: str, given: object) -> list[str]:
    names: list[Any] = list(given) if isinstance(given, list | tuple) else [given]
    if not all(isinstance(name, str) for name in names):
        raise ParameterError(f"{parameter} must be text, or a list of it; got {given!r}.")
    return names
