"""Graphs, searches and the index."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import MatrixLike, as_groups, as_matrix, check_same_columns, column_names
from ._neighbors import Neighbors, from_core
from ._options import JobOptions, Progress, Resources, reporting, search_options

if TYPE_CHECKING:
    from typing_extensions import Unpack


def knn_graph(
    X: MatrixLike,
    k: int | None = None,
    *,
    metric: str = "euclidean",
    radius: float | None = None,
    groups: Iterable[Hashable] | None = None,
    include_self: bool = False,
    progress: Progress = False,
    **options: Unpack[JobOptions],
) -> Neighbors:
    """Finds each row's nearest other rows, exactly.

    Args:
        X: a NumPy array, a SciPy sparse matrix, a pandas frame, or a PyTorch or CuPy array.
        k: neighbours per row. The default is 5, or with a `radius` all that are within it.
        metric: "euclidean", "sqeuclidean", "cosine", "dot", "correlation", "jaccard" or
            "manhattan".
        radius: only neighbours at this distance or less; for "dot", with this product or more.
            The result is then ragged.
        groups: a label per row. Rows with the same label are not neighbours.
        include_self: each row lists itself first, at 0, and that counts toward k.
        progress: True for a bar, or a function that receives the share done, from 0 to 1.
        backend: "auto", "cpu", "cuda" or "opencl".
        device: the device's index in `devices()`.
        threads: the default is every core that the process may use.
        memory: working memory, in bytes or such as "2GiB".
        checkpoint: a folder in which to save progress, and from which to go on.
        checkpoint_seconds: the least time between two saves.
        route, kernel, fold_width, max_allocation: tuning, which never changes the result.
    """
    settings = search_options(k, metric, radius, include_self, **options)
    data = as_matrix(X, "the data")
    labels = as_groups(groups, data.rows)
    with reporting(progress) as report:
        return from_core(_core.knn_graph(data, labels, settings, report), is_graph=True)


def radius_graph(
    X: MatrixLike,
    radius: float,
    k: int | None = None,
    *,
    metric: str = "euclidean",
    groups: Iterable[Hashable] | None = None,
    include_self: bool = False,
    progress: Progress = False,
    **options: Unpack[JobOptions],
) -> Neighbors:
    """Finds each row's neighbours within `radius`, or with `k` the nearest k of them.

    The result is ragged. The arguments are those of `knn_graph`.
    """
    return knn_graph(
        X,
        k,
        metric=metric,
        radius=float(radius),
        groups=groups,
        include_self=include_self,
        progress=progress,
        **options,
    )


def search(
    X: MatrixLike,
    Q: MatrixLike,
    k: int | None = None,
    *,
    metric: str = "euclidean",
    radius: float | None = None,
    progress: Progress = False,
    **options: Unpack[JobOptions],
) -> Neighbors:
    """Finds the nearest rows of `X` for each row of `Q`. See `knn_graph` for the arguments."""
    settings = search_options(k, metric, radius, **options)
    check_same_columns(column_names(X), Q)
    corpus, queries = as_matrix(X, "the data"), as_matrix(Q, "the queries")
    with reporting(progress) as report:
        return from_core(_core.search(corpus, queries, settings, report), is_graph=False)


def umap_knn(
    X: MatrixLike,
    n_neighbors: int = 15,
    *,
    metric: str = "euclidean",
    progress: Progress = False,
    **options: Unpack[JobOptions],
) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """The indices and distances for `UMAP(n_neighbors, metric=metric, precomputed_knn=...)`.

    Each row lists itself first, as UMAP expects. See `knn_graph` for the arguments.
    """
    found = knn_graph(
        X, n_neighbors, metric=metric, include_self=True, progress=progress, **options
    )
    return found.indices.astype(np.int32), found.distances.astype(np.float32)


class Index:
    """Prepares `X` once, for many searches from any number of threads.

    The index borrows `X`, which must not change while it is in use. See `knn_graph` for the
    arguments.
    """

    def __init__(
        self, X: MatrixLike, *, metric: str = "euclidean", **options: Unpack[Resources]
    ) -> None:
        corpus = as_matrix(X, "the data")
        self.shape = corpus.rows, corpus.columns
        self.metric = metric
        self._data = X
        self._options = options
        self._index = _core.Index(corpus, search_options(metric=metric, **options))

    def search(
        self,
        Q: MatrixLike,
        k: int | None = None,
        *,
        radius: float | None = None,
        progress: Progress = False,
    ) -> Neighbors:
        """Finds the nearest rows for each row of `Q`."""
        check_same_columns(column_names(self._data), Q)
        queries = as_matrix(Q, "the queries")
        with reporting(progress) as report:
            found = self._index.search(queries, search_options(k, radius=radius), report)
        return from_core(found, is_graph=False)

    def radius_search(
        self, Q: MatrixLike, radius: float, k: int | None = None, *, progress: Progress = False
    ) -> Neighbors:
        """Finds the rows within `radius` of each row of `Q`, or with `k` the nearest k of them."""
        return self.search(Q, k, radius=float(radius), progress=progress)

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Index, metric=self.metric, **self._options), (self._data,)

    def __repr__(self) -> str:
        return f"Index(shape={self.shape}, metric={self.metric!r})"
