"""scikit-learn's neighbour classes and clusterers, with nearkin's search in place of their own.

They take the same arguments, and also `backend`, `device` and `memory` as `nearkin.knn_graph` does.
`algorithm` and `leaf_size` have no effect, and `n_jobs=None` uses every core. Errors that
scikit-learn also raises have its words, since programs match them.
"""

from __future__ import annotations

import warnings
from dataclasses import dataclass, field
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn import get_config, neighbors
from sklearn.base import BaseEstimator
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    check_array,
    check_consistent_length,
    check_is_fitted,
    validate_data,
)

from ._arrays import MatrixLike, is_on_cuda, is_torch, numbers, snapshot
from ._corpus import Corpus as _Corpus  # Pickles of release 0.1.0 have this name.
from ._neighbors import Neighbors
from ._options import search_options
from ._sklearn_clusters import DBSCAN, HDBSCAN
from ._sklearn_options import CONSTRAINTS, metric_name, resources_of
from ._tables import Features, check_same_names, features, is_frame

if TYPE_CHECKING:
    from typing_extensions import Self

__all__ = [
    "DBSCAN",
    "HDBSCAN",
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "KNeighborsTransformer",
    "NearestNeighbors",
    "RadiusNeighborsTransformer",
]

_QUERIES_OF_ONE_RADIUS = 256


def _check_mode(mode: str) -> None:
    if mode not in ("distance", "connectivity"):
        raise ValueError(
            'Unsupported mode, must be one of "connectivity", or "distance" '
            f'but got "{mode}" instead'
        )


def _as_graph(found: Neighbors, mode: str) -> Any:
    graph = found.to_csr(mode)
    return sparse.csr_array(graph) if get_config().get("sparse_interface") == "sparray" else graph


def _split(values: NDArray[Any], indptr: NDArray[np.int64]) -> NDArray[np.object_]:
    return np.fromiter(np.split(values, indptr[1:-1]), dtype=object, count=len(indptr) - 1)


# The fields are the arguments of `__init__`, which is where scikit-learn looks for parameters.
@dataclass(kw_only=True, repr=False, eq=False)
class _Fitted(BaseEstimator):
    algorithm: str = "auto"
    leaf_size: int = 30
    metric: str = "minkowski"
    p: float = 2
    metric_params: dict[str, Any] | None = None
    n_jobs: int | None = None
    backend: str = "auto"
    device: int = 0
    memory: int | str | None = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls._parameter_constraints = getattr(cls, "_parameter_constraints", {}) | CONSTRAINTS

    # The code that these classes inherit reads the next two.
    _fit_method = "nearkin"

    @property
    def _fit_X(self) -> MatrixLike:
        return self._corpus.data

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_corpus")

    def _validate(self, X: MatrixLike, reset: bool) -> tuple[MatrixLike, list[str] | None]:
        """The matrix, and the names of its columns."""
        name = "the data" if reset else "the queries"
        # scikit-learn's own check would bring the rows to the host.
        if is_torch(X) or is_on_cuda(X):
            return validate_data(self, X, reset=reset, skip_check_array=True), None
        try:
            found = features(X, name, questions=False)
        except TypeError:  # scikit-learn takes some more columns for numbers, such as categories.
            found = Features(X)
        values = found.values
        holds_objects = getattr(values, "dtype", None) == np.dtype(object)
        if holds_objects or isinstance(values, list | tuple | np.ma.MaskedArray):
            # Its errors come first, but it would round integers and overlook a mask.
            check_array(values, input_name="X", estimator=self)
            values = numbers(values, name)
        values = check_array(values, accept_sparse="csr", input_name="X", estimator=self)
        # scikit-learn keeps the names of a frame whose columns are the features.
        has_names = is_frame(X) and np.shape(X) == values.shape
        validate_data(self, X if has_names else values, reset=reset, skip_check_array=True)
        return values, found.names

    def _fit_targets(self, y: Any, rows: MatrixLike) -> None:
        """Only the estimators that predict have any."""

    def fit(self, X: MatrixLike, y: ArrayLike | None = None) -> Self:
        """Keeps a copy of `X`, which may also be a fitted estimator or tree, to search in."""
        if self.metric == "dot":
            raise ValueError("scikit-learn needs distances, which products are not; use cosine")
        self._validate_params()
        metric = metric_name(self.metric, self.p, self.metric_params)
        options = resources_of(self)
        search_options(metric=metric, **options)  # A name that does not exist fails here.
        source = X
        if isinstance(source, neighbors.KDTree | neighbors.BallTree):
            X = np.asarray(source.data)
        elif isinstance(source, BaseEstimator):
            check_is_fitted(source)
            X = source._fit_X
        rows, names = self._validate(X, reset=True)
        self._fit_targets(y, rows)
        if isinstance(source, _Fitted):
            names = source._corpus.names
        if hasattr(source, "feature_names_in_") and isinstance(source, BaseEstimator):
            self.feature_names_in_ = source.feature_names_in_
        self._corpus: _Corpus = _Corpus(snapshot(rows, "the data"), metric, options, names)
        self.effective_metric_ = metric
        self.effective_metric_params_: dict[str, Any] = {}
        self.n_samples_fit_ = rows.shape[0]
        return self

    def _queries(self, X: MatrixLike | None) -> MatrixLike | None:
        check_is_fitted(self)
        if X is None or X is self._corpus.data:
            return X
        rows, names = self._validate(X, reset=False)
        check_same_names(self._corpus.names, names)
        return rows

    def _find(self, Q: MatrixLike | None, k: int | None, radius: float | None) -> Neighbors:
        # A graph is half the work, and puts each row before its copies, as scanpy needs.
        if Q is None or self._corpus.equals(Q):
            return self._corpus.graph(k, radius, include_self=Q is not None)
        return self._corpus.index.search(Q, k, radius=radius)


class _ByNumber(_Fitted):
    def _nearest(self, X: MatrixLike | None, k: int | None) -> Neighbors:
        queries = self._queries(X)
        k = self.n_neighbors if k is None else k
        if not isinstance(k, Integral):
            raise TypeError(f"n_neighbors does not take {type(k)} value, enter integer value")
        if k < 1:
            raise ValueError(f"Expected n_neighbors > 0. Got {k}")
        if k > self.n_samples_fit_ - (queries is None):
            raise ValueError(
                f"Expected n_neighbors {'<' if queries is None else '<='} n_samples_fit, "
                f"but n_neighbors = {k}, n_samples_fit = {self.n_samples_fit_}, "
                f"n_samples = {self.n_samples_fit_ if queries is None else queries.shape[0]}"
            )
        return self._find(queries, int(k), None)

    def kneighbors(
        self,
        X: MatrixLike | None = None,
        n_neighbors: int | None = None,
        return_distance: bool = True,
    ) -> Any:
        """`(distances, indices)` for the rows of `X`, or for the fitted rows among each other."""
        found = self._nearest(X, n_neighbors)
        return (found.distances, found.indices) if return_distance else found.indices

    def kneighbors_graph(
        self,
        X: MatrixLike | None = None,
        n_neighbors: int | None = None,
        mode: str = "connectivity",
    ) -> Any:
        """The same as a CSR matrix of ones or of distances, with each row in distance order."""
        _check_mode(mode)
        return _as_graph(self._nearest(X, n_neighbors), mode)


class _ByRadius(_Fitted):
    def _within(self, X: MatrixLike | None, radius: ArrayLike | None) -> Neighbors:
        queries = self._queries(X)
        radii = np.asarray(self.radius if radius is None else radius, np.float64)
        if radii.size == 1:
            return self._find(queries, None, radii.item())
        rows = self._corpus.data if queries is None else queries
        if radii.shape != rows.shape[:1] or not (radii >= 0).all():
            raise ValueError(
                f"radius must be a number from 0, or one for each of {rows.shape[0]} rows"
            )
        # Queries of like radius go together, so that one large radius does not cost for all.
        order, parts = np.argsort(radii), []
        for first in range(0, len(order), _QUERIES_OF_ONE_RADIUS):
            askers = order[first : first + _QUERIES_OF_ONE_RADIUS]
            found = self._corpus.index.radius_search(rows[askers], radii[askers[-1]])
            places, others, distances = found.edges()
            is_kept = distances <= radii[askers[places]]
            if queries is None:
                is_kept &= others != askers[places]
            parts.append((askers[places][is_kept], others[is_kept], distances[is_kept]))
        owners, others, distances = map(np.concatenate, zip(*parts, strict=True))
        by_row = np.argsort(owners, kind="stable")
        indptr = np.searchsorted(owners[by_row], np.arange(len(radii) + 1))
        shape = len(radii), self.n_samples_fit_
        return Neighbors(indptr, others[by_row], distances[by_row], shape, None, found.metric, None)

    def radius_neighbors(
        self,
        X: MatrixLike | None = None,
        radius: ArrayLike | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """`(distances, indices)` within `radius`, an array for each row. They are always sorted.

        `radius` is one number, or one for each row.
        """
        found = self._within(X, radius)
        indices = _split(found.indices, found.indptr)
        return (_split(found.distances, found.indptr), indices) if return_distance else indices

    def radius_neighbors_graph(
        self,
        X: MatrixLike | None = None,
        radius: ArrayLike | None = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """The same as a CSR matrix of ones or of distances."""
        _check_mode(mode)
        return _as_graph(self._within(X, radius), mode)


@dataclass(kw_only=True, repr=False, eq=False)
class NearestNeighbors(_ByNumber, _ByRadius, neighbors.NearestNeighbors):
    """Exact nearest neighbours, by number or by radius."""

    n_neighbors: int = 5
    radius: float = 1.0


@dataclass(kw_only=True, repr=False, eq=False)
class KNeighborsTransformer(_ByNumber, neighbors.KNeighborsTransformer):
    """Turns rows into a sparse graph, for estimators with `metric="precomputed"`.

    In distance mode a row has `n_neighbors + 1` entries, since a fitted row lists itself first.
    """

    mode: str = "distance"
    n_neighbors: int = 5

    @property
    def _n_features_out(self) -> int:
        return self.n_samples_fit_


@dataclass(kw_only=True, repr=False, eq=False)
class RadiusNeighborsTransformer(_ByRadius, neighbors.RadiusNeighborsTransformer):
    """Turns rows into a sparse graph of the fitted rows within `radius`."""

    mode: str = "distance"
    radius: float = 1.0

    @property
    def _n_features_out(self) -> int:
        return self.n_samples_fit_


@dataclass(kw_only=True, repr=False, eq=False)
class _Predictor(_ByNumber):
    n_neighbors: int = field(default=5, kw_only=False)
    weights: Any = "uniform"

    def _find(self, Q: MatrixLike | None, k: int | None, radius: float | None) -> Neighbors:
        # A prediction must not depend on whether the other fitted rows are asked for with it.
        if Q is None:
            return super()._find(Q, k, radius)
        return self._corpus.index.search(Q, k, radius=radius)

    def _fit_targets(self, y: Any, rows: MatrixLike) -> None:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        y = numbers(y.cpu(), "y") if is_torch(y) else y
        targets = check_array(y, ensure_2d=False, dtype=None, copy=True, input_name="y")
        check_consistent_length(rows, targets)
        self._y = targets


class KNeighborsRegressor(_Predictor, neighbors.KNeighborsRegressor):
    """Predicts the mean of the targets of the nearest rows."""


class KNeighborsClassifier(_Predictor, neighbors.KNeighborsClassifier):
    """Predicts the class that most of the nearest rows have."""

    def _fit_targets(self, y: Any, rows: MatrixLike) -> None:
        super()._fit_targets(y, rows)
        if self._y.shape[1:] == (1,):
            message = "A column-vector y was passed when a 1d array was expected; use y.ravel()."
            warnings.warn(message, DataConversionWarning, stacklevel=3)
        outputs = self._y.reshape(len(self._y), -1)
        check_classification_targets(outputs)
        classes, codes = zip(
            *(np.unique(one, return_inverse=True) for one in outputs.T), strict=True
        )
        self.outputs_2d_ = len(classes) > 1
        self.classes_ = list(classes) if self.outputs_2d_ else classes[0]
        self._y = np.column_stack(codes) if self.outputs_2d_ else codes[0]
