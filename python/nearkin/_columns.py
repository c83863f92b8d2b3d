"""One column of pandas, polars or Arrow as a NumPy array, in place where its layout allows.

Each library only lays its column out as `_Cells`. The checks are the same for all of them.
"""

import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import as_float64, is_instance, numbers


class _Cells(NamedTuple):
    values: NDArray[Any]  # Flat. They mean nothing if any is null.
    nulls: NDArray[np.intp]  # The places in `values` that are null.
    lengths: NDArray[np.integer[Any]] | None = None  # Of the vectors, with -1 for a null one.


def _is_arrow(column: Any) -> bool:
    return is_instance(column, "pyarrow", "Array", "ChunkedArray")


def is_column(thing: Any) -> bool:
    return (
        _is_arrow(thing)
        or is_instance(thing, "pandas", "Series")
        or is_instance(thing, "polars", "Series")
    )


def _arrow_cells(column: Any) -> _Cells:
    import pyarrow as pa
    import pyarrow.compute as pc

    if isinstance(column, pa.Array):
        column = pa.chunked_array([column])
    if isinstance(column.type, pa.BaseExtensionType):  # Such as Arrow's own tensors.
        column = pa.chunked_array(
            [part.storage for part in column.chunks], column.type.storage_type
        )
    lengths = None
    if hasattr(column.type, "value_field"):
        lengths = pc.list_value_length(column).fill_null(-1).to_numpy()
        column = pc.list_flatten(column)
    if pa.types.is_dictionary(column.type):
        raise TypeError("categories")
    nulls = np.flatnonzero(column.is_null().to_numpy() if column.null_count else [])
    return _Cells(column.to_numpy(), nulls, lengths)


def _polars_cells(column: Any) -> _Cells:
    polars, lengths = sys.modules["polars"], None
    if isinstance(column.dtype, polars.List | polars.Array):
        vectors = column.list if isinstance(column.dtype, polars.List) else column.arr
        lengths = vectors.len().cast(polars.Int64).fill_null(-1).to_numpy()
        column = column.explode()
    nulls = np.flatnonzero(column.is_null().to_numpy() if column.null_count() else [])
    return _Cells(column.to_numpy(), nulls, lengths)


def _pandas_cells(column: Any, name: str) -> _Cells:
    if is_instance(column.dtype, "pandas", "CategoricalDtype"):
        raise TypeError("categories")
    if is_instance(column.dtype, "pandas", "ArrowDtype"):
        cells = _arrow_cells(sys.modules["pyarrow"].array(column))
    elif isinstance(column.dtype, np.dtype) and column.dtype != object:
        return _Cells(column.to_numpy(), np.flatnonzero([]))
    else:
        is_null = column.isna().to_numpy()
        cells = _Cells(column.to_numpy(), np.flatnonzero(is_null))
        if column.dtype == object and any(np.ndim(cell) for cell in cells.values[~is_null][:1]):
            lengths = np.where(is_null, -1, [np.size(cell) for cell in cells.values])
            _check_lengths(lengths, name)
            rows = numbers(list(cells.values), name)
            return _Cells(rows.reshape(-1, *rows.shape[2:]), cells.nulls, lengths)
    # The type is in the fingerprint of a Dask checkpoint, so it has to stay float64.
    is_masked = cells.lengths is None and not isinstance(column.dtype, np.dtype)
    if is_masked and cells.values.dtype.kind in "biuf":
        return cells._replace(values=as_float64(cells.values, name))
    return cells


def _check_lengths(
    lengths: NDArray[np.integer[Any]], name: str, first_row: int = 0, width: int | None = None
) -> None:
    if (lengths < 0).any():
        raise _core.Error(f"row {first_row + np.argmax(lengths < 0)} of {name} has no vector")
    if (differs := lengths != (lengths[:1] if width is None else width)).any():
        row = np.argmax(differs)
        other = f"row 0 has {lengths[0]}" if width is None else f"the first has {width}"
        raise _core.Error(f"row {first_row + row} of {name} has {lengths[row]} values, but {other}")


def column_values(
    column: Any, name: str, first_row: int = 0, width: int | None = None
) -> NDArray[Any]:
    """A number for each row, or from a column of vectors a matrix.

    A piece of a longer column starts at `first_row`, and its vectors must have a known `width`.
    """
    try:
        if is_instance(column, "pandas", "Series"):
            values, nulls, lengths = _pandas_cells(column, name)
        else:
            values, nulls, lengths = (_arrow_cells if _is_arrow(column) else _polars_cells)(column)
        if values.ndim > 1:  # From vectors of vectors, or a struct of polars.
            raise TypeError("nested values")
        if lengths is not None:
            _check_lengths(lengths, name, first_row, width)
        width = 1 if lengths is None else int(lengths.max(initial=0))
        if width == 0 and len(column) > 0:
            raise _core.Error(f"the vectors of {name} are empty")
        if values.dtype == object and len(nulls):  # Text is refused as text, nulls or not.
            values = np.delete(values, nulls)
        values = numbers(values, name)
    except _core.Error:
        raise
    except (TypeError, ValueError):
        kind = column.type if _is_arrow(column) else column.dtype
        raise TypeError(
            f"{name} holds {kind}, not numbers; name the features with use_columns="
        ) from None
    if len(nulls):
        raise _core.Error(f"row {first_row + nulls[0] // width} of {name} has a missing value")
    return values if lengths is None else values.reshape(len(lengths), width)
