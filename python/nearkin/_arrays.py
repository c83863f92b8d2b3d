"""Brings the caller's arrays to the library, in place wherever their type and layout allow."""

import sys
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _core

# A NumPy array, nested lists, a SciPy sparse matrix or array, a pandas frame, or a PyTorch or CuPy
# array. Naming their types would mean importing them.
MatrixLike: TypeAlias = Any

_CUDA_DEVICE_TYPES = (2, 13)  # DLPack's numbers for device memory and managed memory.
_CUDA_DEFAULT_STREAM = 1


def is_torch(array: Any) -> bool:
    return "torch" in sys.modules and isinstance(array, sys.modules["torch"].Tensor)


def _is_frame(array: Any) -> bool:
    return "pandas" in sys.modules and isinstance(array, sys.modules["pandas"].DataFrame)


def is_on_cuda(array: Any) -> bool:
    if is_torch(array):
        return bool(array.is_cuda)
    if hasattr(array, "__dlpack_device__"):
        return array.__dlpack_device__()[0] in _CUDA_DEVICE_TYPES
    return False


def export(array: Any) -> Any:
    """What the library takes for `array`. On CUDA, the default stream then waits for it."""
    if not is_on_cuda(array):
        return array
    if is_torch(array):
        with sys.modules["torch"].cuda.device_of(array):
            return array.__dlpack__(stream=_CUDA_DEFAULT_STREAM)
    return array.__dlpack__(stream=_CUDA_DEFAULT_STREAM)


def _frame_values(frame: Any, name: str) -> NDArray[Any]:
    for column, dtype in frame.dtypes.items():
        if dtype.kind not in "biuf":
            raise TypeError(f"column {column!r} of {name} holds {dtype}, not numbers; drop it")
    if len(set(frame.dtypes)) == 1 and isinstance(frame.dtypes.iloc[0], np.dtype):
        return frame.to_numpy()
    for at, (column, dtype) in enumerate(frame.dtypes.items()):
        if dtype.kind in "iu":
            _refuse_rounding(frame.iloc[:, at].dropna().to_numpy(), f"column {column!r} of {name}")
    return frame.to_numpy(dtype=np.float64, na_value=np.nan)


def _refuse_rounding(values: NDArray[Any], name: str) -> None:
    with np.errstate(invalid="ignore", over="ignore"):
        floats = values.astype(np.float64)
        changed = (floats.astype(values.dtype) != values) & ~np.isnan(floats)
    if changed.any():
        raise _core.Error(
            f"{name} holds {values[changed][0]}, which float64 would round; "
            "convert it with astype(float) to allow that"
        )


def _host_values(array: Any, name: str, aligned: bool = True) -> NDArray[Any]:
    if np.ma.is_masked(array):
        raise _core.Error(f"{name} has masked values; fill them in or remove their rows")
    values = np.asarray(array)
    holds_objects = values.dtype == object and not any(
        isinstance(item, str | bytes) for item in values.flat
    )
    if not holds_objects and values.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {values.dtype}")
    if holds_objects or values.itemsize > 8:
        _refuse_rounding(values, name)
        return values.astype(np.float64)
    # A field of a record array can have any offset and strides.
    if not (values.dtype.isnative and (values.flags.aligned or not aligned)) or any(
        stride % values.itemsize for stride in values.strides
    ):
        return values.astype(values.dtype.newbyteorder("="), order="C")
    return values


def numbers(array: Any, name: str, aligned: bool = True) -> Any:
    """A NumPy array of a type that the library takes, or else an array that stays on CUDA."""
    if is_torch(array):
        array = array.detach().resolve_neg()
        if array.dtype == sys.modules["torch"].bfloat16:
            array = array.float()
        if not array.is_cuda:
            array = array.cpu().numpy()
    if is_on_cuda(array):
        return array
    if _is_frame(array):
        array = _frame_values(array, name)
    elif hasattr(array, "__dlpack__") and not hasattr(array, "__array__"):
        array = np.from_dlpack(array)
    return _host_values(array, name, aligned)


def csr_parts(matrix: Any) -> tuple[Any, Any, Any] | None:
    if is_torch(matrix) and matrix.layout != sys.modules["torch"].strided:
        csr = matrix.detach().to_sparse_csr()
        return csr.crow_indices(), csr.col_indices(), csr.values()
    if _is_frame(matrix):
        if {getattr(dtype, "fill_value", None) for dtype in matrix.dtypes} != {0}:
            return None
        matrix = matrix.sparse.to_coo()
    if not hasattr(matrix, "tocsr"):
        return None
    csr = matrix.tocsr()
    return csr.indptr, csr.indices, csr.data


def check_shape(shape: tuple[int, ...], name: str) -> None:
    if len(shape) != 2:
        raise _core.Error(
            f"{name} must be a matrix of rows x columns, but has shape {tuple(shape)}"
            + ("; use reshape(1, -1) for one row, or (-1, 1) for one column" * (len(shape) == 1))
        )


def as_matrix(matrix: MatrixLike, name: str) -> _core.Matrix:
    if parts := csr_parts(matrix):
        check_shape(matrix.shape, name)
        offsets, indices, values = (export(numbers(part, name).ravel()) for part in parts)
        rows, columns = matrix.shape
        return _core.csr(offsets, indices, values, rows, columns, int(parts[0][-1]))
    array = numbers(matrix, name, aligned=False)  # Most blocks that Dask has moved are unaligned.
    check_shape(array.shape, name)
    return _core.dense(export(array))


def column_names(matrix: MatrixLike) -> list[Any] | None:
    """Those of a frame, unless they are only numbers."""
    names = list(getattr(matrix, "columns", []))
    return names if any(isinstance(name, str) for name in names) else None


def check_same_columns(names: list[Any] | None, queries: MatrixLike) -> None:
    for ours, theirs in zip(names or [], column_names(queries) or [], strict=False):
        if ours != theirs:
            raise _core.Error(f"the queries have the column {theirs!r} where the data has {ours!r}")


def as_groups(groups: Any, rows: int) -> NDArray[np.int64] | None:
    """Numbers for labels of any kind that can be compared."""
    if groups is None:
        return None
    labels = groups.tolist() if hasattr(groups, "tolist") else list(groups)
    if len(labels) != rows:
        raise _core.Error(f"there are {len(labels)} group labels for {rows} rows")
    seen: dict[Any, int] = {}
    numbered = np.fromiter((seen.setdefault(label, len(seen)) for label in labels), np.int64, rows)
    for label, number in seen.items():
        # NaN differs from itself, and pandas' NA compares as NA.
        if label is None or str(label == label) != "True":
            raise _core.Error(f"row {np.argmax(numbered == number)} has no group label")
    return numbered
