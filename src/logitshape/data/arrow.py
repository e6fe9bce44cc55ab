"""Arrow's own types, in an Arrow table or behind pandas, as the columns that the rest reads."""

from typing import Any

import numpy as np
import pandas as pd


def _without_views(dtype: Any) -> Any:
    """Give the Arrow type to cast to: Arrow can neither sort nor take rows of its view types."""
    import pyarrow as pa

    if pa.types.is_dictionary(dtype):
        return pa.dictionary(dtype.index_type, _without_views(dtype.value_type), dtype.ordered)
    views = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}
    return views.get(dtype, dtype)


def table_without_views(table: Any) -> Any:
    """Cast the views of an Arrow table."""
    for j, field in enumerate(table.schema):
        if (plain := _without_views(field.type)) != field.type:
            table = table.set_column(j, field.name, table.column(j).cast(plain))
    return table


def frame_without_views(frame: pd.DataFrame) -> pd.DataFrame:
    """Cast the Arrow views of a pandas frame, and leave the given frame as it is."""
    for j, dtype in enumerate(frame.dtypes):
        if isinstance(dtype, pd.ArrowDtype):
            plain = _without_views(dtype.pyarrow_dtype)
            if plain != dtype.pyarrow_dtype:
                values = arrow_values(frame.iloc[:, j]).cast(plain)
                frame = frame.copy(deep=False)
                frame.isetitem(j, pd.arrays.ArrowExtensionArray(values))
    return frame


def arrow_values(series: pd.Series) -> Any:
    """Give the chunked array behind a Series."""
    return series.array.__arrow_array__()


def as_series(values: Any) -> pd.Series:
    """Wrap a chunked array. A dictionary becomes a category, whose levels keep their type."""
    import pyarrow as pa

    if not pa.types.is_dictionary(values.type):
        return pd.Series(pd.arrays.ArrowExtensionArray(values))
    parts = [_as_category(chunk) for chunk in values.chunks]
    # Unless it is ordered, a dictionary lists its values as they first appeared.
    whole = pd.api.types.union_categoricals(parts or [pd.Categorical([])], not values.type.ordered)
    return pd.Series(whole)


def _as_category(chunk: Any) -> pd.Categorical:
    # A dictionary may hold a null, or a value twice.
    codes, levels = pd.factorize(np.array(chunk.dictionary.tolist(), dtype=object))
    positions = chunk.indices.cast("int64").fill_null(-1).to_numpy()
    return pd.Categorical.from_codes(
        np.append(codes, -1)[positions], pd.Index(levels, dtype=object)
    )
