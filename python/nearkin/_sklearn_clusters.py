"""The clusterers of `nearkin.sklearn`. With `metric="precomputed"` they run scikit-learn's code."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn import cluster as sklearn_cluster
from sklearn.base import BaseEstimator
from sklearn.utils.validation import _check_sample_weight, validate_data

from . import cluster
from ._arrays import MatrixLike
from ._index import Index
from ._sklearn_options import CONSTRAINTS, metric_name, resources_of

if TYPE_CHECKING:
    from typing_extensions import Self

# Weighted rows list their neighbours, at most this many at a time.
_BATCH_PAIRS = 1 << 24
# scikit-learn's labels for rows with a NaN and with an infinity.
_MISSING, _INFINITE = -3, -2
# The library knows its own metrics, and some of them are not in scikit-learn's list.
_ANY_METRIC = {"metric": [str, callable]}


@dataclass(kw_only=True, repr=False, eq=False)
class _Clusterer(BaseEstimator):
    metric: str = "euclidean"
    metric_params: dict[str, Any] | None = None
    algorithm: str = "auto"
    n_jobs: int | None = None
    backend: str = "auto"
    device: int = 0
    memory: int | str | None = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls._parameter_constraints = cls._parameter_constraints | CONSTRAINTS | _ANY_METRIC

    def _options(self, p: float | None = None) -> dict[str, Any]:
        """The metric and the resources, as keywords."""
        self._validate_params()
        if p is None and "p" not in (self.metric_params or {}):
            p = 2
        return {"metric": metric_name(self.metric, p, self.metric_params), **resources_of(self)}


@dataclass(repr=False, eq=False)
class DBSCAN(_Clusterer, sklearn_cluster.DBSCAN):
    """DBSCAN in memory that does not grow with `eps`. A border row joins its nearest core row."""

    eps: float = 0.5
    _: KW_ONLY
    min_samples: int = 5
    leaf_size: int = 30
    p: float | None = None

    def fit(self, X: MatrixLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Sets `labels_`, `core_sample_indices_` and `components_`."""
        if self.metric == "precomputed":
            return super().fit(X, sample_weight=sample_weight)
        options = self._options(self.p)
        X = validate_data(self, X, accept_sparse="csr")
        if sample_weight is None:
            found = cluster.find(
                X, "dbscan", radius=self.eps, min_samples=self.min_samples, **options
            )
            self.labels_, self.core_sample_indices_ = found.labels, found.core_rows
        else:
            self._fit_weighted(X, _check_sample_weight(sample_weight, X), options)
        self.components_ = X[self.core_sample_indices_]
        return self

    def _fit_weighted(self, X: Any, weights: NDArray[Any], options: dict[str, Any]) -> None:
        rows = X.shape[0]
        index, step = Index(X, copy=False, **options), max(_BATCH_PAIRS // rows, 1)
        totals = weights.astype(np.float64)
        for first in range(0, rows, step):
            askers, others, _ = index.radius_search(X[first : first + step], self.eps).edges()
            others_weights = np.where(others == first + askers, 0, weights[others])
            batch = totals[first : first + step]
            batch += np.bincount(askers, others_weights, len(batch))
        is_core = totals >= self.min_samples
        self.core_sample_indices_ = np.flatnonzero(is_core)
        self.labels_ = np.full(rows, -1)
        if is_core.any():
            labels = cluster.components(X[is_core], self.eps, **options)
            nearest = Index(X[is_core], copy=False, **options).radius_search(X, self.eps, 1)
            self.labels_[nearest.edges()[0]] = labels[nearest.indices]
            self.labels_[is_core] = labels
            # A border row may be a cluster's lowest.
            is_member = self.labels_ >= 0
            firsts = np.unique(self.labels_[is_member], return_index=True)[1]
            self.labels_[is_member] = firsts.argsort().argsort()[self.labels_[is_member]]


@dataclass(repr=False, eq=False)
class HDBSCAN(_Clusterer, sklearn_cluster.HDBSCAN):
    """HDBSCAN on an exact spanning tree. `alpha` must be 1, and `X` is never changed."""

    min_cluster_size: int = 5
    min_samples: int | None = None
    cluster_selection_epsilon: float = 0.0
    max_cluster_size: int | None = None
    _: KW_ONLY
    alpha: float = 1.0
    leaf_size: int = 40
    cluster_selection_method: str = "eom"
    allow_single_cluster: bool = False
    store_centers: str | None = None
    copy: bool = True

    def fit(self, X: MatrixLike, y: object = None) -> Self:
        """Sets `labels_`, `probabilities_`, and the centres that `store_centers` asks for."""
        if self.metric == "precomputed":
            return super().fit(X)
        options = self._options()
        if self.alpha != 1:
            raise ValueError(f"alpha must be 1 here, not {self.alpha}")
        X = validate_data(self, X, accept_sparse="csr", ensure_all_finite=False)
        with np.errstate(invalid="ignore"):
            sums = np.asarray(X.sum(axis=1, dtype=np.float64)).ravel()
        self._is_finite = np.isfinite(sums)
        finite = X if self._is_finite.all() else X[self._is_finite]
        rows, samples = finite.shape[0], self.min_samples or self.min_cluster_size
        if rows == 1:
            raise ValueError("n_samples=1 while HDBSCAN requires more than one sample")
        if samples > rows:
            raise ValueError(
                f"min_samples ({samples}) must be at most the number of samples in X ({rows})"
            )
        found = cluster.find(
            finite,
            "hdbscan",
            min_samples=samples,
            min_cluster_size=self.min_cluster_size,
            max_cluster_size=self.max_cluster_size,
            cluster_selection_method=self.cluster_selection_method,
            cluster_selection_epsilon=self.cluster_selection_epsilon,
            allow_single_cluster=self.allow_single_cluster,
            **options,
        )
        self._tree: Any = found.tree
        self.labels_, self.probabilities_ = found.labels, found.strengths
        if self.store_centers:
            self._metric_params = self.metric_params or {}
            self._weighted_cluster_center(finite.toarray() if sparse.issparse(X) else finite)
        self.labels_ = np.where(np.isnan(sums), _MISSING, _INFINITE)
        self.probabilities_ = np.where(np.isnan(sums), np.nan, 0)
        self.labels_[self._is_finite] = found.labels
        self.probabilities_[self._is_finite] = found.strengths
        return self

    def dbscan_clustering(self, cut_distance: float, min_cluster_size: int = 5) -> NDArray[Any]:
        """The parts that the tree's edges below `cut_distance` make. Small ones are noise."""
        if self.metric == "precomputed":
            return super().dbscan_clustering(cut_distance, min_cluster_size)
        edges = self._tree.edges[self._tree.weights < cut_distance]
        rows = len(self._tree.core_distances)
        graph = sparse.coo_matrix((np.ones(len(edges)), edges.T), shape=(rows, rows))
        parts = sparse.csgraph.connected_components(graph, directed=False)[1]
        is_large = np.bincount(parts) >= min_cluster_size
        labels = self.labels_.copy()
        labels[self._is_finite] = np.where(is_large, np.cumsum(is_large) - 1, -1)[parts]
        return labels
