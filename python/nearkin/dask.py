"""Graphs and searches on a Dask cluster, with the same bytes as from one process.

A task joins two row blocks. The client keeps the neighbours found so far, and gives each task the
distances that its rows must beat. So a lost worker costs no finished task.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING

from distributed import Client

from ._arrays import MatrixLike
from ._dask_job import Job
from ._neighbors import Neighbors
from ._options import JobOptions, Progress, need_threshold, takes
from ._tables import Columns, features, search_inputs

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["knn_graph", "radius_graph", "search"]


@takes(JobOptions)
def knn_graph(
    X: MatrixLike,
    k: int | None = None,
    *,
    client: Client | None = None,
    block_rows: int | None = None,
    metric: str = "euclidean",
    radius: float | None = None,
    min_similarity: float | None = None,
    groups: Iterable[Hashable] | None = None,
    include_self: bool = False,
    use_columns: Columns = None,
    progress: Progress = False,
    **options: Unpack[JobOptions],
) -> Neighbors:
    """Finds each row's nearest other rows. The other arguments are those of `nearkin.knn_graph`.

    Args:
        X: a Dask array of NumPy or SciPy sparse blocks, or a matrix in memory.
        client: the default is the current one.
        block_rows: the default keeps a Dask array's blocks, and cuts a matrix to suit the cluster.
        threads: for each task. The default is 1, since a worker runs a task on each of its threads.
        memory: for each task.
        checkpoint: a folder on the client's machine.
    """
    job = Job(client, block_rows, k, metric, radius, min_similarity, include_self, options)
    with job.client.as_current():
        X = features(X, "the data", use_columns, metric).values
    return job.run(X, None, groups, progress)


@takes(JobOptions)
def radius_graph(
    X: MatrixLike,
    radius: float | None = None,
    k: int | None = None,
    *,
    min_similarity: float | None = None,
    client: Client | None = None,
    block_rows: int | None = None,
    metric: str = "euclidean",
    groups: Iterable[Hashable] | None = None,
    include_self: bool = False,
    use_columns: Columns = None,
    progress: Progress = False,
    **options: Unpack[JobOptions],
) -> Neighbors:
    """Finds each row's neighbours within `radius`. See `knn_graph` for the arguments."""
    need_threshold(radius, min_similarity)
    return knn_graph(
        X,
        k,
        client=client,
        block_rows=block_rows,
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
    client: Client | None = None,
    block_rows: int | None = None,
    metric: str = "euclidean",
    radius: float | None = None,
    min_similarity: float | None = None,
    use_columns: Columns = None,
    progress: Progress = False,
    **options: Unpack[JobOptions],
) -> Neighbors:
    """Finds the nearest rows of `X` for each row of `Q`. See `knn_graph` for the arguments."""
    job = Job(client, block_rows, k, metric, radius, min_similarity, False, options)
    with job.client.as_current():
        X, Q = search_inputs(X, Q, use_columns, metric)
    return job.run(X, Q, None, progress)
