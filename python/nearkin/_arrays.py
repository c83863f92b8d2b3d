"""Brings the caller's arrays to the library, in place wherever their type and layout allow."""

import copy
import sys
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _core

# A NumPy array, nested lists, a SciPy sparse matrix or array, a PyTorch or CuPy array, a frame,
# or a frame's column of vectors. Naming their types would mean importing them.
MatrixLike: TypeAlias = Any

# DLPack's numbers for CUDA's device memory and managed memory, and for the memory of an AMD GPU.
_CUDA_DEVICE_TYPES = (2, 13)
_ROCM_DEVICE_TYPE = 10
_CUDA_DEFAULT_STREAM = 1
_EXACT = 2.0**53  # float64 holds every integer up to here.


def is_instance(thing: Any, module: str, *classes: str) -> bool:
    """Without importing `module`, which the caller has done if `thing` comes from it."""
    found = sys.modules.get(module)
    return found is not None and isinstance(thing, tuple(getattr(found, name) for name in classes))


def is_torch(array: Any) -> bool:
    return is_instance(array, "torch", "Tensor")


def _device_type(array: Any) -> int | None:
    # Arrow's arrays have the method too, but it fails for most of their types.
    if not hasattr(array, "__dlpack_device__") or is_instance(array, "pyarrow", "Array"):
        return None
    return int(array.__dlpack_device__()[0])


def is_on_cuda(array: Any) -> bool:
    if is_torch(array):  # PyTorch calls an AMD GPU "cuda" too.
        return bool(array.is_cuda) and sys.modules["torch"].version.hip is None
    return _device_type(array) in _CUDA_DEVICE_TYPES


def export(array: Any) -> Any:
    """What the library takes for `array`. On CUDA, the default stream then waits for it."""
    if type(array) is np.ndarray or not is_on_cuda(array):
        return array
    if is_torch(array):
        with sys.modules["torch"].cuda.device_of(array):
            return array.__dlpack__(stream=_CUDA_DEFAULT_STREAM)
    return array.__dlpack__(stream=_CUDA_DEFAULT_STREAM)


def as_float64(values: NDArray[Any], name: str) -> NDArray[np.float64]:
    """Refuses a value that would change."""
    if values.dtype == object:  # NumPy's own integers would be rounded for the comparison too.
        plain = (int(item) if isinstance(item, np.integer) else item for item in values.flat)
        values = np.fromiter(plain, object, values.size).reshape(values.shape)
    with np.errstate(invalid="ignore", over="ignore"):
        try:
            floats = values.astype(np.float64)
        except OverflowError:
            raise _core.Error(f"{name} holds a number that is too large for float64") from None
        except (TypeError, ValueError) as error:
            raise TypeError(f"{name} must hold real numbers: {error}") from None
        changed = (floats.astype(values.dtype) != values) & ~np.isnan(floats)
    if changed.any():
        raise _core.Error(
            f"{name} holds {values[changed][0]}, which float64 would round; "
            "convert it to floats to allow that"
        )
    return floats


def _host_values(array: Any, name: str, aligned: bool = True) -> NDArray[Any]:
    if np.ma.is_masked(array):
        raise _core.Error(f"{name} has masked values; fill them in or remove their rows")
    values = np.asarray(array)
    # NumPy rounds the integers of a list that also holds floats.
    if isinstance(array, Sequence) and values.dtype == np.float64 and (abs(values) >= _EXACT).any():
        values = np.array(array, dtype=object)
    holds_objects = values.dtype == object and not any(
        isinstance(item, str | bytes) for item in values.flat
    )
    if not holds_objects and values.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {values.dtype}")
    if holds_objects or values.itemsize > 8:
        return as_float64(values, name)
    # A field of a record array can have any offset and strides.
    if not (values.dtype.isnative and (values.flags.aligned or not aligned)) or any(
        stride % values.itemsize for stride in values.strides
    ):
        return values.astype(values.dtype.newbyteorder("="), order="C")
    return values


def numbers(array: Any, name: str, aligned: bool = True) -> Any:
    """A NumPy array of a type that the library takes, or else an array that stays on CUDA."""
    if type(array) is np.ndarray:
        return _host_values(array, name, aligned)
    if is_torch(array):
        array = array.detach().resolve_neg()
        if array.dtype == sys.modules["torch"].bfloat16:
            array = array.float()
        if not is_on_cuda(array):
            array = array.cpu().numpy()
    if is_on_cuda(array):
        return array
    if _device_type(array) == _ROCM_DEVICE_TYPE and hasattr(array, "get"):  # CuPy's way out.
        array = array.get()
    elif hasattr(array, "__dlpack__") and not hasattr(array, "__array__"):
        array = np.from_dlpack(array)
    return _host_values(array, name, aligned)


def csr_parts(matrix: Any) -> tuple[Any, Any, Any] | None:
    if is_torch(matrix) and matrix.layout != sys.modules["torch"].strided:
        csr = matrix.detach().to_sparse_csr()
        return csr.crow_indices(), csr.col_indices(), csr.values()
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


def from_arrays(arrays: tuple[NDArray[Any], ...], shape: tuple[int, int]) -> MatrixLike:
    """The matrix of the one or three arrays that the library gives for it."""
    if len(arrays) == 1:
        return arrays[0]

    from scipy.sparse import csr_matrix

    values, indices, indptr = arrays
    if values.dtype == np.float16:  # SciPy does not have it.
        values = values.astype(np.float32)
    return csr_matrix((values, indices, indptr), shape=shape)


def on_host(array: Any) -> NDArray[Any]:
    if is_torch(array):
        return np.asarray(array.detach().cpu())
    return np.asarray(array.get() if is_on_cuda(array) else array)


def as_mask(allow: Any) -> NDArray[np.uint8] | None:
    if allow is None:
        return None
    mask = on_host(allow)
    if np.ma.is_masked(allow) or (mask.dtype != bool and mask.size > 0):
        kind = "masked values" if mask.dtype == bool else mask.dtype
        raise TypeError(f"allow must hold True or False for each row of the index, not {kind}")
    if mask.ndim != 1:
        raise _core.Error(f"allow must have one dimension, but has shape {mask.shape}")
    return np.ascontiguousarray(mask, bool).view(np.uint8)


def as_tables(out: Any) -> tuple[Any, Any] | None:
    """What the library takes for `out`. It checks the types and shapes."""
    if out is None:
        return None
    if not isinstance(out, tuple | list) or len(out) != 2:
        raise TypeError("out must be a pair of tables: (indices, distances)")
    return _writable(out[0], "the indices of out"), _writable(out[1], "the distances of out")


def _writable(table: Any, name: str) -> Any:
    if is_torch(table) and table.requires_grad:
        raise _core.Error(f"{name} require a gradient, so they cannot be written to")
    if is_on_cuda(table):
        return export(table)
    if is_torch(table) and table.device.type == "cpu":
        table = table.numpy()
    if not isinstance(table, np.ndarray):
        kind = type(table).__name__
        raise TypeError(f"{name} must be an array on the host or a CUDA GPU, not a {kind}")
    if table.dtype not in (np.int64, np.float64):
        raise TypeError(f"out must be int64 indices and float64 distances, not {table.dtype}")
    if not table.flags.writeable:
        raise _core.Error(f"{name} are read-only")
    if not table.flags.c_contiguous:
        raise _core.Error(f"{name} must be contiguous, in row order")
    return table


def _is_mapped_read_only(array: NDArray[Any]) -> bool:
    """The flag alone is not enough, since a read-only view may be of an array that changes."""
    owner: Any = array
    while isinstance(owner, np.ndarray | memoryview):
        owner = owner.base if isinstance(owner, np.ndarray) else owner.obj
    # The second is what `load` returns.
    is_file = is_instance(owner, "mmap", "mmap") or type(owner).__module__ == "nanobind"
    return is_file and memoryview(owner).readonly


def snapshot(matrix: MatrixLike, name: str) -> MatrixLike:
    """The matrix as it is now, on the same device. Sparse rows are in CSR."""
    if is_torch(matrix) and (is_on_cuda(matrix) or matrix.layout != sys.modules["torch"].strided):
        return matrix.detach().clone()
    if hasattr(matrix, "tocsr"):
        csr = copy.copy(matrix.tocsr())
        for part in "indptr", "indices", "data":
            setattr(csr, part, _copy_of(getattr(csr, part)))
        return csr
    return _copy_of(numbers(matrix, name, aligned=False))


def _copy_of(array: Any) -> Any:
    if isinstance(array, np.ndarray):
        return array if _is_mapped_read_only(array) else array.copy()
    return copy.deepcopy(array)
