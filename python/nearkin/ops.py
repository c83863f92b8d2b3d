"""Parallel array operations on the CPU, CUDA and OpenCL.

Each takes an array of any shape, read in row order, so that positions are flat. Each also takes
`backend`, `device` and `threads`; by default it runs where the values are.
"""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _arrays, _core, _options, _tables
from ._options import Place, takes

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = [
    "Extremes",
    "Histogram",
    "Outer",
    "Top",
    "histogram",
    "minmax",
    "outer",
    "scan",
    "sum",
    "topk",
]

_WIDER = {"float16": "float32", "uint32": "int64", "uint64": "int64"} | dict.fromkeys(
    ("bool", "int8", "uint8", "int16", "uint16"), "int32"
)


class Extremes(NamedTuple):
    min: float
    max: float
    argmin: int
    argmax: int


class Histogram(NamedTuple):
    counts: NDArray[np.int64]
    edges: NDArray[np.float64]


class Top(NamedTuple):
    values: NDArray[Any]
    indices: NDArray[np.int64]


class Outer(NamedTuple):
    min: float
    max: float
    argmin: int
    argmax: int
    norm: float


def _flat(values: Any) -> Any:
    if _tables.is_frame(values):
        values = _tables.features(values, "the array", questions=False).values
    array = _arrays.numbers(values.toarray() if hasattr(values, "toarray") else values, "the array")
    dtype = str(array.dtype).removeprefix("torch.")
    if wider := _WIDER.get(dtype):
        is_torch = _arrays.is_torch(array)
        array = array.to(getattr(sys.modules["torch"], wider)) if is_torch else array.astype(wider)
    if dtype == "uint64" and (array < 0).any():
        raise _core.Error("the array holds an integer too large for int64")
    return _arrays.export(array.ravel())


def _output(out: Any) -> Any:
    return None if out is None else _arrays.export(out)


@takes(Place)
def sum(values: Any, **place: Unpack[Place]) -> float:
    """The sum: exact for integers, and accumulated in float64 for floats."""
    return _core.sum(_flat(values), _options.place(**place))


@takes(Place)
def minmax(values: Any, **place: Unpack[Place]) -> Extremes:
    """Both extremes, and the first position of each, from one pass."""
    return Extremes(*_core.minmax(_flat(values), _options.place(**place)))


@takes(Place)
def histogram(
    values: Any,
    bins: int | None = None,
    range: tuple[float, float] | None = None,
    **place: Unpack[Place],
) -> Histogram:
    """As `numpy.histogram`, or with neither `bins` nor `range` a count of each integer from 0."""
    count = None if bins is None else _options.integer("bins", bins, bits=64)
    return Histogram(*_core.histogram(_flat(values), count, range, _options.place(**place)))


@takes(Place)
def scan(values: Any, *, exclusive: bool = False, out: Any = None, **place: Unpack[Place]) -> Any:
    """The running sums, as int64 or float64.

    They go to a new NumPy array, or to `out`, which is contiguous and may be on a CUDA device.
    """
    sums = _core.scan(_flat(values), bool(exclusive), _output(out), _options.place(**place))
    return sums if out is None else out


@takes(Place)
def topk(values: Any, k: int, *, smallest: bool = False, **place: Unpack[Place]) -> Top:
    """The k largest or smallest values and their positions, best first."""
    k = _options.integer("k", k, bits=64)
    return Top(*_core.topk(_flat(values), k, bool(smallest), _options.place(**place)))


@takes(Place)
def outer(
    values: Any, *, divide_by_norm: bool = False, out: Any = None, **place: Unpack[Place]
) -> Outer:
    """The norm of v, and the extremes of `v[i] * v[j]` or `v[i] * v[j] / norm`.

    The matrix itself is stored only in `out`: contiguous float64, which may be on a CUDA device.
    """
    where = _options.place(**place)
    return Outer(*_core.outer(_flat(values), bool(divide_by_norm), _output(out), where))
