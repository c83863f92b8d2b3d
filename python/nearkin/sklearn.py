"""Replacements for scikit-learn's `NearestNeighbors` and `KNeighborsTransformer`.

They take the same arguments, and also `backend`, `device` and `memory` as `nearkin.knn_graph` does.
`algorithm` and `leaf_size` have no effect, and `n_jobs=None` uses every core.
"""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from scipy import sparse
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from ._arrays import MatrixLike, is_on_cuda, is_torch
from ._graph import Index, knn_graph
from ._neighbors import Neighbors
from ._options import Resources, integer, search_options

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = ["KNeighborsTransformer", "NearestNeighbors"]

_ALIASES = {"l1": "manhattan", "cityblock": "manhattan", "l2": "euclidean"}


class _Corpus:
    """The fitted rows. A graph needs no index, so that waits for the first search."""

    def __init__(self, data: MatrixLike, metric: str, options: Resources) -> None:
        self.data = data
        self.metric = metric
        self.options = options

    def __reduce__(self) -> tuple[Any, ...]:
        return _Corpus, (self.data, self.metric, self.options)

    @cached_property
    def index(self) -> Index:
        return Index(self.data, metric=self.metric, **self.options)

    def graph(self, k: int | None, radius: float | None, include_self: bool) -> Neighbors:
        return knn_graph(
            self.data,
            k,
            metric=self.metric,
            radius=radius,
            include_self=include_self,
            **self.options,
        )

    def equals(self, other: MatrixLike) -> bool:
        if other is self.data:
            return True
        if type(other) is not type(self.data) or other.shape != self.data.shape:
            return False
        if sparse.issparse(other):
            parts = "indptr", "indices", "data"
            return all(np.array_equal(getattr(other, at), getattr(self.data, at)) for at in parts)
        return isinstance(other, np.ndarray) and np.array_equal(other, self.data)


def _check_mode(mode: str) -> None:
    if mode not in ("distance", "connectivity"):
        raise ValueError(f"mode is 'distance' or 'connectivity', not {mode!r}")


def _as_graph(found: Neighbors, mode: str) -> Any:
    graph = found.to_csr()
    if mode == "connectivity":
        graph.data[:] = 1
    return sparse.csr_array(graph) if get_config().get("sparse_interface") == "sparray" else graph


class _Neighbors(BaseEstimator):
    n_neighbors: int
    metric: str
    p: float
    metric_params: dict[str, Any] | None
    n_jobs: int | None
    backend: str
    device: int
    memory: int | str | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _effective_metric(self) -> str:
        params = dict(self.metric_params or {})
        metric = _ALIASES.get(self.metric, self.metric)
        if metric == "minkowski":
            p = params.pop("p", self.p)
            if p not in (1, 2):
                raise ValueError(f"the minkowski metric needs p=1 or p=2 here, not p={p}")
            metric = "manhattan" if p == 1 else "euclidean"
        if any(value is not None for value in params.values()):
            raise ValueError(f"metric_params {sorted(params)} are not supported")
        if metric == "dot":
            raise ValueError("scikit-learn needs distances, which products are not; use cosine")
        return metric

    def _validate(self, X: MatrixLike, reset: bool) -> MatrixLike:
        # scikit-learn's own check would bring the rows to the host.
        stays = is_torch(X) or is_on_cuda(X)
        return validate_data(self, X, accept_sparse="csr", reset=reset, skip_check_array=stays)

    def fit(self, X: MatrixLike, y: object = None) -> Self:
        """Keeps `X`, without copying it, as the rows in which to look for neighbours."""
        metric = self._effective_metric()
        options: Resources = {
            "backend": self.backend,
            "device": self.device,
            "memory": self.memory,
            "threads": None if self.n_jobs is None else effective_n_jobs(self.n_jobs),
        }
        search_options(metric=metric, **options)  # A name that does not exist fails here.
        self._corpus = _Corpus(self._validate(X, reset=True), metric, options)
        self.effective_metric_ = metric
        self.effective_metric_params_: dict[str, Any] = {}
        self.n_samples_fit_ = self._corpus.data.shape[0]
        return self

    def _find(self, X: MatrixLike | None, k: int | None, radius: float | None) -> Neighbors:
        check_is_fitted(self)
        if X is not None:
            X = self._validate(X, reset=False)
        most = self.n_samples_fit_ - (X is None)
        if k is not None and not 1 <= integer("n_neighbors", k, bits=64) <= most:
            raise ValueError(
                f"Expected 0 < n_neighbors {'<' if X is None else '<='} n_samples_fit, "
                f"but n_neighbors = {k}, n_samples_fit = {self.n_samples_fit_}"
            )
        # A graph is half the work, and puts each row before its copies, as scanpy needs.
        if X is None or self._corpus.equals(X):
            return self._corpus.graph(k, radius, include_self=X is not None)
        return self._corpus.index.search(X, k, radius=radius)

    def kneighbors(
        self,
        X: MatrixLike | None = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
    ) -> Any:
        """`(distances, indices)` for the rows of `X`, or for the fitted rows among each other."""
        found = self._find(X, self.n_neighbors if n_neighbors is None else n_neighbors, None)
        return (found.distances, found.indices) if return_distance else found.indices

    def kneighbors_graph(
        self,
        X: MatrixLike | None = None,
        n_neighbors: int | None = None,
        mode: str = "connectivity",
    ) -> Any:
        """The same as a CSR matrix of ones or of distances, with each row in distance order."""
        _check_mode(mode)
        found = self._find(X, self.n_neighbors if n_neighbors is None else n_neighbors, None)
        return _as_graph(found, mode)


def _split(values: NDArray[Any], indptr: NDArray[np.int64]) -> NDArray[np.object_]:
    return np.fromiter(np.split(values, indptr[1:-1]), dtype=object, count=len(indptr) - 1)


class NearestNeighbors(_Neighbors):
    """Exact nearest neighbours, by number or by radius."""

    def __init__(
        self,
        *,
        n_neighbors: int = 5,
        radius: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        backend: str = "auto",
        device: int = 0,
        memory: int | str | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.radius = radius
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.backend = backend
        self.device = device
        self.memory = memory

    def radius_neighbors(
        self,
        X: MatrixLike | None = None,
        radius: float | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """`(distances, indices)` within `radius`, an array for each row. They are always sorted."""
        found = self._find(X, None, float(self.radius if radius is None else radius))
        indices = _split(found.indices, found.indptr)
        return (_split(found.distances, found.indptr), indices) if return_distance else indices

    def radius_neighbors_graph(
        self,
        X: MatrixLike | None = None,
        radius: float | None = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """The same as a CSR matrix of ones or of distances."""
        _check_mode(mode)
        found = self._find(X, None, float(self.radius if radius is None else radius))
        return _as_graph(found, mode)


class KNeighborsTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, _Neighbors):
    """Turns rows into a sparse graph, for estimators with `metric="precomputed"` and for scanpy.

    In distance mode a row has `n_neighbors + 1` entries, since a fitted row lists itself first.
    """

    def __init__(
        self,
        *,
        mode: str = "distance",
        n_neighbors: int = 5,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str = "minkowski",
        p: float = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        backend: str = "auto",
        device: int = 0,
        memory: int | str | None = None,
    ) -> None:
        self.mode = mode
        self.n_neighbors = n_neighbors
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.metric = metric
        self.p = p
        self.metric_params = metric_params
        self.n_jobs = n_jobs
        self.backend = backend
        self.device = device
        self.memory = memory

    @property
    def _n_features_out(self) -> int:
        return self.n_samples_fit_

    def transform(self, X: MatrixLike) -> Any:
        """The graph from the rows of `X` to the fitted rows, as a CSR matrix."""
        return self.kneighbors_graph(X, self.n_neighbors + (self.mode == "distance"), self.mode)
