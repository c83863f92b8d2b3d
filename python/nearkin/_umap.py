"""A graph for UMAP, with an index through which it can `transform` new rows."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ._arrays import MatrixLike, snapshot
from ._corpus import Corpus
from ._graph import knn_graph
from ._neighbors import Neighbors
from ._options import JobOptions, Progress, Resources, takes
from ._tables import Columns, features

if TYPE_CHECKING:
    from typing_extensions import Unpack

_Tables = tuple[NDArray[np.int32], NDArray[np.float32]]


def _tables(found: Neighbors) -> _Tables:
    return found.indices.astype(np.int32), found.distances.astype(np.float32)


class UmapIndex:
    """What UMAP's `transform` and `update` call on PyNNDescent's index, answered exactly."""

    _angular_trees = False

    def __init__(self, corpus: Corpus, n_neighbors: int) -> None:
        self._corpus = corpus
        self._n_neighbors = n_neighbors

    # UMAP warns that `transform` will fail unless `isinstance` takes this for an `NNDescent`.
    # Deriving from that class would mean importing it, which takes seconds.
    @property  # type: ignore[misc]
    def __class__(self) -> type:
        return getattr(sys.modules.get("pynndescent"), "NNDescent", UmapIndex)

    def __reduce__(self) -> tuple[Any, ...]:
        return UmapIndex, (self._corpus, self._n_neighbors)

    def query(self, query_data: MatrixLike, k: int = 10, epsilon: float = 0) -> _Tables:
        return _tables(self._corpus.index.search(query_data, k))

    def prepare(self) -> None:
        """The first query does that."""

    def update(self, xs_fresh: NDArray[Any]) -> None:
        old = self._corpus
        self._corpus = Corpus(np.vstack([old.data, xs_fresh]), old.metric, old.options)

    @property
    def neighbor_graph(self) -> _Tables:
        return _tables(self._corpus.graph(self._n_neighbors, None, include_self=True))


class UmapKnn(tuple):
    """It unpacks as the indices and the distances. UMAP also finds its index, as item 2."""

    def __iter__(self) -> Iterator[Any]:
        return iter(self[:2])

    def __reduce__(self) -> tuple[Any, ...]:
        return UmapKnn, ((self[0], self[1], self[2]),)


@takes(JobOptions)
def umap_knn(
    X: MatrixLike,
    n_neighbors: int = 15,
    *,
    metric: str = "euclidean",
    use_columns: Columns = None,
    progress: Progress = False,
    **options: Unpack[JobOptions],
) -> UmapKnn:
    """What `UMAP(n_neighbors, metric=metric, precomputed_knn=...)` takes.

    It unpacks as int32 indices and float32 distances, in which each row lists itself first. It also
    holds a copy of `X`, in which UMAP's `transform` searches. See `knn_graph` for the arguments.
    """
    data = snapshot(features(X, "the data", use_columns, metric).values, "the data")
    found = knn_graph(
        data, n_neighbors, metric=metric, include_self=True, progress=progress, **options
    )
    resources: Any = {
        key: item for key, item in options.items() if key in Resources.__annotations__
    }
    return UmapKnn((*_tables(found), UmapIndex(Corpus(data, metric, resources), n_neighbors)))
