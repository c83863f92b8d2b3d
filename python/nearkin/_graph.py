"""Graphs and searches."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core, _index
from ._arrays import MatrixLike, as_matrix, as_tables
from ._labels import GroupNumbers, as_groups
from ._neighbors import Neighbors, from_core
from ._options import (
    JobOptions,
    Progress,
    Resources,
    need_threshold,
    reporting,
    search_options,
    takes,
)
from ._tables import Columns, Features, features, is_frame, search_inputs

if TYPE_CHECKING:
    from typing_extensions import Unpack


@takes(JobOptions)
def knn_graph(
    X: MatrixLike,
    k: int | None = None,
    *,
    metric: str = "euclidean",
    radius: float | None = None,
    min_similarity: float | None = None,
    groups: Iterable[Hashable] | None = None,
    include_self: bool = False,
    use_columns: Columns = None,
    out: tuple[Any, Any] | None = None,
    progress: Progress = False,
    **options: Unpack[JobOptions],
) -> Neighbors:
    """Finds each row's nearest other rows, exactly.

    Args:
        X: a NumPy array, a SciPy sparse matrix, a PyTorch or CuPy array, or from pandas, polars
            or Arrow a frame or a column of vectors.
        k: neighbours per row. The default is 5, or with a `radius` all that are within it.
        metric: "euclidean", "sqeuclidean", "cosine", "dot", "correlation", "jaccard",
            "manhattan", "chebyshev", "hamming", "tanimoto", "haversine" or "earth_km".
        radius: only neighbours at this distance or less; for "dot", with this product or more.
            The result is then ragged.
        min_similarity: in place of `radius`, where the distance is 1 less a similarity. The
            similarity itself is compared, so 4 of 5 shared columns meet 0.8.
        groups: a label per row. Rows with the same label are not neighbours.
        include_self: each row lists itself first, at 0, and that counts toward k.
        use_columns: the columns of a frame that are features. The default is all of them.
        out: your own rows x k tables of int64 indices and float64 distances, in row order, on the
            host or a GPU. The result is written there, and holds them.
        progress: True for a bar, or a function that receives the share done, from 0 to 1.
        packed: each value is a byte of eight columns, high bit first, as from `numpy.packbits`.
        backend: "auto", "cpu", "cuda" or "opencl".
        device: the device's index in `devices()`.
        threads: the default is every core that the process may use.
        memory: working memory, in bytes or such as "2GiB".
        checkpoint: a folder in which to save progress, and from which to go on.
        checkpoint_seconds: the least time between two saves.
        route, kernel, fold_width, max_allocation: tuning, which never changes the result.
    """
    settings = search_options(
        k, metric, radius, include_self, min_similarity=min_similarity, **options
    )
    data = as_matrix(features(X, "the data", use_columns, metric).values, "the data")
    labels = as_groups(groups, data.rows)
    with reporting(progress) as report:
        found = _core.knn_graph(data, labels, as_tables(out), settings, report)
    return from_core(found, is_graph=True, out=out)


@takes(JobOptions)
def radius_graph(
    X: MatrixLike,
    radius: float | None = None,
    k: int | None = None,
    *,
    min_similarity: float | None = None,
    metric: str = "euclidean",
    groups: Iterable[Hashable] | None = None,
    include_self: bool = False,
    use_columns: Columns = None,
    progress: Progress = False,
    **options: Unpack[JobOptions],
) -> Neighbors:
    """Finds each row's neighbours within `radius`, or with `k` the nearest k of them.

    The result is ragged. The arguments are those of `knn_graph`.
    """
    need_threshold(radius, min_similarity)
    return knn_graph(
        X,
        k,
        metric=metric,
        radius=radius,
        min_similarity=min_similarity,
        groups=groups,
        include_self=include_self,
        use_columns=use_columns,
        progress=progress,
        **options,
    )


@takes(JobOptions)
def search(
    X: MatrixLike,
    Q: MatrixLike,
    k: int | None = None,
    *,
    metric: str = "euclidean",
    radius: float | None = None,
    min_similarity: float | None = None,
    groups: Iterable[Hashable] | None = None,
    query_groups: Iterable[Hashable] | None = None,
    use_columns: Columns = None,
    out: tuple[Any, Any] | None = None,
    progress: Progress = False,
    **options: Unpack[JobOptions],
) -> Neighbors:
    """Finds the nearest rows of `X` for each row of `Q`.

    `groups` has a label for each row of `X`, and `query_groups` one for each row of `Q`. A query
    gets no neighbour with its own label. See `knn_graph` for the other arguments.
    """
    settings = search_options(k, metric, radius, min_similarity=min_similarity, **options)
    X, Q = search_inputs(X, Q, use_columns, metric)
    corpus, queries = as_matrix(X, "the data"), as_matrix(Q, "the queries")
    numbers = GroupNumbers()
    labels = numbers.of_rows(groups, corpus.rows), numbers.of_queries(query_groups, queries.rows)
    with reporting(progress) as report:
        found = _core.search(corpus, queries, *labels, as_tables(out), settings, report)
    return from_core(found, is_graph=False, out=out)


def Index(X: MatrixLike, **options: Any) -> _index.Index:
    """What a pickled index of release 0.1.0 calls. It holds whatever `Index` was given then."""
    values = features(X, "the data", questions=False) if is_frame(X) else Features(X)
    if isinstance(X, list | tuple):
        values = Features(np.asarray(X))
    kept = {"metric", *Resources.__annotations__}
    return _index.Index(values, **{key: options[key] for key in options.keys() & kept})
