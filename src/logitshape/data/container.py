"""What ``set_output`` asks for, and the conversions that scikit-learn cannot make itself."""

from importlib.util import find_spec
from typing import Any

import narwhals.stable.v2 as nw
import pandas as pd
from sklearn import get_config

from logitshape.data.table import is_lazy


def own_container(estimator: Any) -> Any:
    """Give what the estimator's ``set_output`` was given, or None."""
    # There is no public way to read it, and an attribute of ours would not survive `clone`.
    return getattr(estimator, "_sklearn_output_config", {}).get("transform")


def for_container(estimator: Any, result: Any) -> Any:
    """Prepare a result for scikit-learn, which would pass a foreign frame through one array."""
    container = own_container(estimator) or get_config()["transform_output"]
    if container != "default" and is_lazy(result):
        return result.compute()
    if container != "pandas" or isinstance(result, pd.DataFrame):
        return result
    frame = nw.from_native(result, eager_only=True, pass_through=True)
    if not isinstance(frame, nw.DataFrame):
        return result
    if find_spec("pyarrow"):  # which polars needs for this
        return frame.to_pandas()
    return pd.DataFrame({series.name: series.to_numpy() for series in frame.iter_columns()})
