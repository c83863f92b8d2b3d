"""The result of a search."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import on_host
from ._labels import as_arrow, for_file
from ._options import FilePath, integer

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
    # Results that 0.1.0 stored do not have it.
    multiplied_share: float | None = None


@dataclass(frozen=True, eq=False)
class Neighbors:
    """Each row's neighbours, by rising (distance, row index); for "dot", by falling product.

    Attributes:
        indices, distances: int64 and float64 tables of rows x k. After a search with a radius,
            and in a symmetric graph, they are flat, and `k` is None. With `out`, they are its two.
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

    def _flat(self) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        return on_host(self.indices).ravel(), on_host(self.distances).ravel()

    def _lists(self, needs_graph: str | None) -> _core.Lists:
        if needs_graph and not self._is_graph:
            raise _core.Error(f"{needs_graph} needs a graph, not the result of a search")
        return self.indptr, *self._flat(), self.shape[1], self.metric

    def symmetric(self, kind: str = "union", *, threads: int | None = None) -> Neighbors:
        """The graph with every edge in both directions. It is ragged, and edges at 0 stay.

        In the "union", two rows are joined if either lists the other; in the "mutual" graph, if
        both do.
        """
        indptr, indices, distances = _core.symmetric(
            self._lists("symmetric()"), str(kind), integer("threads", threads or 0)
        )
        return replace(self, indptr=indptr, indices=indices, distances=distances, k=None)

    def to_csr(self, mode: str = "distance", *, threads: int | None = None) -> csr_matrix:
        """A copy as a SciPy matrix.

        With "distance", and with ones for "connectivity", each row is in distance order and zero
        distances are stored. "umap" gives UMAP's symmetric fuzzy weights, for an `n_neighbors` that
        counts the row itself.
        """
        from scipy.sparse import csr_matrix

        lists = self._lists("mode='umap'" if mode == "umap" else None)
        indptr, indices, weights = _core.to_csr(lists, str(mode), integer("threads", threads or 0))
        return csr_matrix((weights, indices, indptr), shape=self.shape)

    def edges(self) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]:
        """Three flat arrays with the row, the neighbour and the distance of every entry."""
        rows = np.repeat(np.arange(self.shape[0]), np.diff(self.indptr))
        return rows, *self._flat()

    def to_arrow(
        self, *, ids: Iterable[object] | None = None, query_ids: Iterable[object] | None = None
    ) -> Any:
        """The edges as a pyarrow table of `row`, `neighbor` and `distance`.

        `ids` and `query_ids` are as for `save`, and keep their type.
        """
        import pyarrow

        rows, neighbors, distances = self.edges()
        names = None if ids is None else as_arrow(ids, "ids", self.shape[1])
        own_names = names if self._is_graph else None
        if query_ids is not None:
            own_names = as_arrow(query_ids, "query_ids", self.shape[0])
        # The copies are made since a table must not change when this graph's arrays do.
        return pyarrow.table(
            {
                "row": rows if own_names is None else own_names.take(rows),
                "neighbor": neighbors.copy() if names is None else names.take(neighbors),
                "distance": distances.copy(),
            }
        )

    def save(
        self,
        path: FilePath,
        *,
        ids: Iterable[object] | None = None,
        query_ids: Iterable[object] | None = None,
    ) -> None:
        """Writes `.npz`, `.mtx`, `.ibin` or an edge list (`.parquet`, `.tsv`, `.csv`).

        An edge list names the rows of the data by `ids`, and the rows that asked by `query_ids`.
        In a graph, `ids` serves for both. In Parquet they keep their type.
        """
        names = [] if ids is None else for_file(path, ids, "ids", self.shape[1])
        own_names = names if self._is_graph else []
        if query_ids is not None:
            own_names = for_file(path, query_ids, "query_ids", self.shape[0])
        _core.write(
            path,
            self.indptr,
            *self._flat(),
            self.shape[1],
            self.k,
            self.metric,
            own_names,
            names,
        )


def from_core(
    found: _core.Found, is_graph: bool, has_stats: bool = True, out: Any = None
) -> Neighbors:
    indptr, indices, distances, corpus_rows, k, metric, stats = found
    rows = len(indptr) - 1
    if out is not None:
        indices, distances = out
    elif k is not None:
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
