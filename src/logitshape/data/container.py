"""What ``set_output`` asks for, and the conversions that scikit-learn cannot make itself."""

from importlib.util import find_spec
from typing import Any

import narwhals.stable.v2 as nw
import pandas as pd
from scipy import sparse
from sklearn import get_config

from logitshape.data.table import Kind, Table, is_lazy, read_table


def own_container(estimator: Any) -> Any:
    """Give what the estimator's ``set_output`` was given, or None."""
    # There is no public way to read it, and an attribute of ours would not survive `clone`.
    return getattr(estimator, "_sklearn_output_config", {}).get("transform")


def for_container(estimator: Any, result: Any) -> Any:
    """Prepare a result for scikit-learn, which would pass a foreign frame through one array."""
    container = own_container(estimator) or get_config()["transform_output"]
    if container == "default":
        return result
    if is_lazy(result):
        result = result.compute()
    if sparse.issparse(result):
        return result.toarray()
    frame = nw.from_native(result, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame) or frame.implementation.value == container:
        return result
    if container == "polars":
        return _as_polars(read_table(result))
    return _as_pandas(frame) if container == "pandas" else result


def _as_pandas(frame: nw.DataFrame[Any]) -> pd.DataFrame:
    if find_spec("pyarrow"):  # which polars needs for this
        result = frame.to_pandas()
    else:
        result = pd.DataFrame({series.name: series.to_numpy() for series in frame.iter_columns()})
    table = read_table(frame.to_native())
    for j, name in enumerate(table.names):
        # The conversion gives the levels in their order of appearance, which moves the baseline.
        if table.kind(j) is Kind.CATEGORY and not getattr(result[name].dtype, "ordered", False):
            labels = table.labels(j)
            result[name] = pd.Categorical.from_codes(labels.codes, list(labels.levels))
    return result


def _as_polars(table: Table) -> Any:
    """Left to itself, polars makes numbers of integer categories, and sorts the others."""
    import polars as pl

    def column(j: int) -> pl.Series:
        alone = table.assemble({"values": j})
        kind = table.kind(j)
        # Partly labelled numbers are text in a category's dtype, and polars cannot mix types.
        if kind is not Kind.CATEGORY and getattr(alone["values"], "dtype", None) != "category":
            return pl.DataFrame(alone).to_series()
        labels = table.labels(j)
        texts = [str(level) for level in labels.levels]
        dtype = pl.Enum(list(dict.fromkeys(texts))) if kind is Kind.CATEGORY else pl.String
        return pl.Series([*texts, None], dtype=dtype).gather(labels.codes)

    return pl.DataFrame({name: column(j) for j, name in enumerate(table.names)})
