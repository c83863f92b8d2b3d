"""A matrix as row blocks on a Dask cluster, and what a worker does with a pair of them."""

from __future__ import annotations

import asyncio
import hashlib
import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from distributed import Client, Future
from numpy.typing import NDArray
from scipy import sparse

from . import _core
from ._arrays import MatrixLike, as_matrix, check_shape, csr_parts, is_on_cuda, numbers
from ._graph import search
from ._options import search_options

# The offsets, neighbours and distances that one block's rows found in another.
Edges = tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]
# The edges of each side that asked, and from a block's join with itself, the order in which later
# tasks should take its rows. Dask copies arrays that are in anything but plain lists and tuples.
Result = tuple[list[Edges], NDArray[np.int32] | None]
Box = NDArray[np.float64]  # The least and the greatest value of each column.


class Block(NamedTuple):
    begin: int
    end: int
    rows: Future
    skipped: int = 0  # How many of `rows` come before `begin`.

    def halves(self) -> list[Block]:
        middle = (self.begin + self.end) // 2
        parts = self._replace(end=middle), self._replace(begin=middle, skipped=middle - self.begin)
        return [part for part in parts if part.begin < part.end]


@dataclass
class Side:
    """What a task needs of a block besides its rows."""

    part: slice
    groups: NDArray[np.int64] | None
    thresholds: NDArray[np.float64] | None
    positions: NDArray[np.int32] | None


def large_graphs() -> Any:
    """Keeps Dask from warning of the arrays that are sent with tasks on purpose."""
    return dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"})


def sliceable(matrix: MatrixLike, name: str) -> Any:
    """A Dask array whose blocks have known sizes, or else a NumPy array or a CSR matrix."""
    if dask.is_dask_collection(matrix):
        array = matrix if isinstance(matrix, da.Array) else matrix.to_dask_array(lengths=True)
        check_shape(array.shape, name)
        return array.copy().compute_chunk_sizes() if np.isnan(array.shape).any() else array
    if is_on_cuda(matrix):
        raise TypeError(f"{name} is on a GPU; pass it from the host, or as a Dask array")
    if parts := csr_parts(matrix):
        check_shape(matrix.shape, name)
        offsets, indices, values = (numbers(part, name) for part in parts)
        return sparse.csr_matrix((values, indices, offsets), shape=matrix.shape)
    array = numbers(matrix, name)
    check_shape(array.shape, name)
    return array


def _whole_rows(pieces: list[Any]) -> Any:
    """Joins the pieces of a block."""
    if not any(map(sparse.issparse, pieces)):
        return pieces[0] if len(pieces) == 1 else np.hstack(pieces)
    return pieces[0].tocsr() if len(pieces) == 1 else sparse.hstack(pieces, format="csr")


def _scatter(client: Client, blocks: Iterable[Any]) -> list[Future] | None:
    """None if there is no worker yet, or one dies meanwhile. The scheduler can wait for one."""
    if not client.nthreads():
        return None
    try:
        # One at a time, since Dask loses track of all that a failed call has delivered.
        return [client.scatter([rows], direct=True, hash=False)[0] for rows in blocks]
    except (OSError, KeyError, asyncio.TimeoutError):
        return None


def spread(client: Client, matrix: Any, block_rows: int, direct: bool) -> list[Block]:
    """A Dask array keeps its own blocks. Dask can make each again if its worker is lost.

    The exception is a matrix in memory that goes `direct` to the workers, past the scheduler.
    """
    if isinstance(matrix, da.Array):
        cuts = [0, *itertools.accumulate(matrix.chunks[0])]
        pieces = [list(row) for row in matrix.to_delayed()]
    else:
        count = max(-(-matrix.shape[0] // block_rows), 1)
        cuts = [matrix.shape[0] * at // count for at in range(count + 1)]
        pieces = [[matrix[begin:end]] for begin, end in itertools.pairwise(cuts)]
    spans = [(at, *span) for at, span in enumerate(itertools.pairwise(cuts)) if span[0] < span[1]]
    futures = None
    if direct and not isinstance(matrix, da.Array):
        futures = _scatter(client, (_whole_rows(pieces[at]) for at, _, _ in spans))
    if futures is None:
        make = dask.delayed(_whole_rows, name="nearkin-block", pure=False)
        with large_graphs():
            futures = client.compute([make(pieces[at]) for at, _, _ in spans])
    return [Block(begin, end, rows) for (_, begin, end), rows in zip(spans, futures, strict=True)]


def digest(rows: Any) -> bytes:
    found = hashlib.sha256(repr(rows.shape).encode())
    for part in csr_parts(rows) or [rows]:
        values = numbers(part, "the data", aligned=False)
        values = np.ascontiguousarray(values.get() if is_on_cuda(values) else values)
        found.update(values.dtype.str.encode())
        found.update(values.data)
    return found.digest()


def box_of(rows: Any) -> Box | None:
    """None unless the rows are dense, on the host, and within the range that a job accepts."""
    if not isinstance(rows, np.ndarray) or rows.size == 0 or rows.dtype.kind not in "biuf":
        return None
    box = np.array([rows.min(axis=0), rows.max(axis=0)], np.float64)
    return box if np.abs(box).max() <= 1e69 else None


def distance_between(a: Box, b: Box, metric: str) -> float:
    """At most the distance that is reported for any row in one box and any in the other.

    It is computed by the same operations from no larger differences, and rounding keeps order.
    """
    gaps = np.maximum(a[0] - b[1], b[0] - a[1])[None]
    gaps[gaps < 1e-69] = 0
    if not gaps.any():
        return 0.0
    found = search(gaps, np.zeros_like(gaps), 1, metric=metric, backend="cpu", threads=1)
    return float(found.distances[0, 0])


def fetch(inputs: list[Any]) -> list[Any]:
    """Dask brings a task's arguments to its worker while that is still busy.

    It soon drops copies that no task waits for, but not a result.
    """
    return inputs


def aligned(array: Any) -> Any:
    """Dask puts the first array of a message just behind its header."""
    return None if array is None else np.require(array, requirements="A")


def _part(rows: Any, side: Side, name: str) -> _core.Part:
    is_whole = side.part == slice(0, rows.shape[0])  # Slicing would copy a sparse block.
    matrix = as_matrix(rows if is_whole else rows[side.part], name)
    groups, thresholds, positions = map(aligned, (side.groups, side.thresholds, side.positions))
    return _core.Part(matrix, groups, thresholds, positions)


def _edges(found: _core.Found) -> Edges:
    offsets, neighbors, distances, *_ = found
    return offsets, neighbors, distances


# The `inputs` of a join are the rows of its two blocks.


def join_within(inputs: list[Any], side: Side, options: dict[str, Any]) -> Result:
    part = _part(inputs[0], side, "the data")
    found, positions = _core.join_within(part, search_options(**options))
    return [_edges(found)], positions


def join_between(inputs: list[Any], a: Side, b: Side, options: dict[str, Any]) -> Result:
    a_rows, b_rows = inputs
    parts = _part(a_rows, a, "the data"), _part(b_rows, b, "the data")
    return [_edges(found) for found in _core.join_between(*parts, search_options(**options))], None


def join_search(inputs: list[Any], a: Side, b: Side, options: dict[str, Any]) -> Result:
    a_rows, b_rows = inputs
    parts = _part(a_rows, a, "the queries"), _part(b_rows, b, "the data")
    return [_edges(_core.join_search(*parts, search_options(**options)))], None
