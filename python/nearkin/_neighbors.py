"""The result of a search."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._options import FilePath

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


@dataclass(frozen=True)
class Stats:
    """How a search ran. The fields are those of the command's `--stats`."""

    backend: str
    device: str
    kernel: str
    route: str
    sketch_width: int
    block_rows: int
    candidates_per_row: float
    tiled_pairs_per_row: float
    empty_rows: int
    repeated_rows: int
    peak_memory_bytes: int
    startup_seconds: float
    compute_seconds: float


@dataclass(frozen=True, eq=False)
class Neighbors:
    """Each row's neighbours, by rising (distance, row index); for "dot", by falling product.

    Attributes:
        indices, distances: int64 and float64 tables of rows x k. After a search with a radius
            they are flat, and `k` is None.
        indptr: row i has the flat entries from `indptr[i]` up to `indptr[i + 1]`.
        shape: that of `to_csr()`: the rows that asked, and the rows that they chose from.
        stats: how the search ran, or None if it ran on Dask.
    """

    indptr: NDArray[np.int64] = field(repr=False)
    indices: NDArray[np.int64] = field(repr=False)
    distances: NDArray[np.float64] = field(repr=False)
    shape: tuple[int, int]
    k: int | None
    metric: str
    stats: Stats | None = field(repr=False)
    _is_graph: bool = field(default=False, repr=False)

    def to_csr(self) -> csr_matrix:
        """A copy as a SciPy matrix, with each row in distance order and zero distances stored."""
        from scipy.sparse import csr_matrix

        parts = self.distances.ravel(), self.indices.ravel(), self.indptr
        return csr_matrix(parts, shape=self.shape, copy=True)

    def edges(self) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]:
        """Three flat arrays with the row, the neighbour and the distance of every entry."""
        rows = np.repeat(np.arange(self.shape[0]), np.diff(self.indptr))
        return rows, self.indices.ravel(), self.distances.ravel()

    def save(
        self,
        path: FilePath,
        *,
        ids: Iterable[object] | None = None,
        query_ids: Iterable[object] | None = None,
    ) -> None:
        """Writes `.npz`, `.mtx`, `.ibin` or an edge list (`.tsv`, `.csv`), as the command does.

        An edge list names the rows of the data by `ids`, and the rows that asked by `query_ids`.
        In a graph, `ids` serves for both.
        """
        names = [] if ids is None else [str(name) for name in ids]
        own_names = names if self._is_graph else []
        if query_ids is not None:
            own_names = [str(name) for name in query_ids]
        _core.write(
            path,
            self.indptr,
            self.indices.ravel(),
            self.distances.ravel(),
            self.shape[1],
            self.k,
            self.metric,
            own_names,
            names,
        )


def from_core(found: _core.Found, is_graph: bool, has_stats: bool = True) -> Neighbors:
    indptr, indices, distances, corpus_rows, k, metric, stats = found
    rows = len(indptr) - 1
    if k is not None:
        indices, distances = indices.reshape(rows, k), distances.reshape(rows, k)
    shape = rows, corpus_rows
    return Neighbors(
        indptr,
        indices,
        distances,
        shape,
        k,
        metric,
        Stats(**stats) if has_stats else None,
        is_graph,
    )
