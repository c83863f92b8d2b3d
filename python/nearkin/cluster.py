"""Exact clusters, in memory that does not grow with the radius.

Each method returns a label for each row. Clusters are numbered in order of their lowest row, and
noise is -1. `find` also gives centres, core rows and strengths. The keywords that are not described
here are those of `nearkin.knn_graph`.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import MatrixLike, as_matrix
from ._neighbors import Stats
from ._options import Progress, Resources, integer, reporting, search_options, takes
from ._tables import Columns, features
from ._tree import SpanningTree, tree_from_core

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["Clusters", "butina", "components", "dbscan", "find", "hdbscan"]


class _Common(Resources, total=False):
    metric: str
    use_columns: Columns
    progress: Progress


@dataclass(frozen=True, eq=False)
class Clusters:
    """All that a method finds. What it does not find is None.

    Attributes:
        labels: each row's cluster, or -1 for noise.
        centers: from "butina", the row at the centre of each cluster.
        core_rows: from "dbscan", rising.
        strengths: from "hdbscan", how firmly each row is in its cluster, from 0 for noise to 1.
        tree: from "hdbscan", the tree that it cut, unless there were too few rows for one.
    """

    method: str
    labels: NDArray[np.int64] = field(repr=False)
    centers: NDArray[np.int64] | None = field(repr=False)
    core_rows: NDArray[np.int64] | None = field(repr=False)
    strengths: NDArray[np.float64] | None = field(repr=False)
    tree: SpanningTree | None = field(repr=False)
    stats: Stats = field(repr=False)


def _count(name: str, value: int | None) -> int | None:
    return None if value is None else integer(name, value, bits=64)


@takes(Resources)
def find(
    X: MatrixLike,
    method: str,
    *,
    radius: float | None = None,
    min_similarity: float | None = None,
    min_samples: int | None = None,
    min_cluster_size: int | None = None,
    max_cluster_size: int | None = None,
    cluster_selection_method: str | None = None,
    cluster_selection_epsilon: float | None = None,
    allow_single_cluster: bool = False,
    metric: str = "euclidean",
    use_columns: Columns = None,
    progress: Progress = False,
    **options: Unpack[Resources],
) -> Clusters:
    """Runs "components", "butina", "dbscan" or "hdbscan", with the keywords of that function."""
    settings = search_options(None, metric, radius, min_similarity=min_similarity, **options)
    data = as_matrix(features(X, "the data", use_columns, metric).values, "the data")
    with reporting(progress) as report:
        labels, centers, core_rows, strengths, tree, stats = _core.find_clusters(
            data,
            str(method),
            _count("min_samples", min_samples),
            _count("min_cluster_size", min_cluster_size),
            _count("max_cluster_size", max_cluster_size),
            None if cluster_selection_method is None else str(cluster_selection_method),
            None if cluster_selection_epsilon is None else float(cluster_selection_epsilon),
            bool(allow_single_cluster),
            settings,
            report,
        )
    return Clusters(
        method,
        labels,
        centers if method == "butina" else None,
        core_rows if method == "dbscan" else None,
        strengths if method == "hdbscan" else None,
        tree_from_core(tree) if len(tree[0]) else None,
        Stats(**stats),
    )


@takes(_Common)
def components(
    X: MatrixLike,
    radius: float | None = None,
    *,
    min_similarity: float | None = None,
    **options: Unpack[_Common],
) -> NDArray[np.int64]:
    """Puts two rows together if steps within `radius` lead from one to the other."""
    return find(X, "components", radius=radius, min_similarity=min_similarity, **options).labels


@takes(_Common)
def butina(
    X: MatrixLike,
    radius: float | None = None,
    *,
    min_similarity: float | None = None,
    **options: Unpack[_Common],
) -> NDArray[np.int64]:
    """Makes clusters whose rows are all within `radius` of their centre, as RDKit does.

    Rows take turns by falling number of neighbours, the higher row first in a tie. One that is in
    no cluster yet becomes a centre, and takes those of its neighbours that are in none.
    """
    return find(X, "butina", radius=radius, min_similarity=min_similarity, **options).labels


@takes(_Common)
def dbscan(
    X: MatrixLike,
    radius: float | None = None,
    min_samples: int = 5,
    *,
    min_similarity: float | None = None,
    **options: Unpack[_Common],
) -> NDArray[np.int64]:
    """Finds the components of the core rows, which have `min_samples` rows within `radius`.

    That counts the row itself. Any other row joins its nearest core row within `radius`, or is
    noise.
    """
    return find(
        X,
        "dbscan",
        radius=radius,
        min_similarity=min_similarity,
        min_samples=min_samples,
        **options,
    ).labels


@takes(_Common)
def hdbscan(
    X: MatrixLike,
    min_cluster_size: int = 5,
    min_samples: int | None = None,
    *,
    max_cluster_size: int | None = None,
    cluster_selection_method: str = "eom",
    cluster_selection_epsilon: float = 0.0,
    allow_single_cluster: bool = False,
    **options: Unpack[_Common],
) -> NDArray[np.int64]:
    """Finds clusters of any density, with no radius. The arguments are scikit-learn's.

    Args:
        min_cluster_size: smaller groups are noise, or part of a larger cluster.
        min_samples: a row's density comes from so many nearest rows, itself included. The default
            is `min_cluster_size`.
        max_cluster_size: "eom" chooses no larger cluster.
        cluster_selection_method: "eom" for the most persistent clusters, "leaf" for the smallest.
        cluster_selection_epsilon: clusters that part at less than this distance stay together.
        allow_single_cluster: whether all the rows may make one cluster.
    """
    return find(
        X,
        "hdbscan",
        min_cluster_size=min_cluster_size,
        min_samples=min_samples,
        max_cluster_size=max_cluster_size,
        cluster_selection_method=cluster_selection_method,
        cluster_selection_epsilon=cluster_selection_epsilon,
        allow_single_cluster=allow_single_cluster,
        **options,
    ).labels
