"""Minimum spanning trees."""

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

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(frozen=True, eq=False)
class SpanningTree:
    """The one tree that is least when edges go by (weight, lower row, higher row).

    Attributes:
        edges: the lower and the higher row of each of the n - 1 edges, in that order of edges.
        weights: one for each edge.
        core_distances: each row's distance to the `min_samples`-th nearest, itself being the first.
    """

    edges: NDArray[np.int64] = field(repr=False)
    weights: NDArray[np.float64] = field(repr=False)
    core_distances: NDArray[np.float64] = field(repr=False)
    metric: str
    stats: Stats = field(repr=False)

    def to_linkage(self) -> NDArray[np.float64]:
        """The single-linkage matrix that `scipy.cluster.hierarchy` cuts and draws."""
        return _core.to_linkage(self.edges.ravel(), self.weights).reshape(-1, 4)


def tree_from_core(tree: _core.Tree) -> SpanningTree:
    edges, weights, core_distances, metric, stats = tree
    return SpanningTree(edges.reshape(-1, 2), weights, core_distances, metric, Stats(**stats))


@takes(Resources)
def spanning_tree(
    X: MatrixLike,
    min_samples: int = 1,
    *,
    metric: str = "euclidean",
    use_columns: Columns = None,
    progress: Progress = False,
    **options: Unpack[Resources],
) -> SpanningTree:
    """Finds the exact minimum spanning tree of the rows.

    With `min_samples` above 1, an edge weighs the largest of its distance and its two rows' core
    distances, as in HDBSCAN. See `knn_graph` for the other arguments.
    """
    settings = search_options(metric=metric, **options)
    samples = integer("min_samples", min_samples, bits=64)
    data = as_matrix(features(X, "the data", use_columns, metric).values, "the data")
    with reporting(progress) as report:
        return tree_from_core(_core.spanning_tree(data, samples, settings, report))
