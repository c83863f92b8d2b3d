"""`scanpy.pp.neighbors`, exactly. It takes an `AnnData`, and imports neither scanpy nor UMAP."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from . import _core
from ._arrays import MatrixLike
from ._graph import knn_graph, search
from ._labels import as_groups
from ._neighbors import Neighbors
from ._options import Resources, integer, takes
from ._tables import features

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["neighbors"]

_FEW_GENES = 50  # Up to here, scanpy searches `X` itself.
_METRICS = {"l1": "manhattan", "cityblock": "manhattan", "l2": "euclidean"}


def _default_rep(adata: Any, n_pcs: int | None) -> str:
    if n_pcs == 0 or adata.n_vars <= _FEW_GENES:
        return "X"
    if "X_pca" in adata.obsm:
        return "X_pca"
    raise _core.Error(
        f"there is no obsm['X_pca']; run scanpy.pp.pca first, or pass use_rep='X' to search all "
        f"{adata.n_vars} variables"
    )


def _rows(adata: Any, use_rep: str, n_pcs: int | None) -> MatrixLike:
    if use_rep not in adata.obsm:
        if use_rep != "X":
            raise _core.Error(f"use_rep is {use_rep!r}; choose from {['X', *adata.obsm]}")
        rows = adata.X.to_memory() if hasattr(adata.X, "to_memory") else adata.X
        return rows.tocsr() if sparse.issparse(rows) else rows
    rows = features(adata.obsm[use_rep], f"obsm[{use_rep!r}]").values
    if n_pcs is not None and not 1 <= integer("n_pcs", n_pcs) <= rows.shape[1]:
        raise _core.Error(f"n_pcs is {n_pcs}, but obsm[{use_rep!r}] has {rows.shape[1]} columns")
    return (rows.tocsr() if sparse.issparse(rows) else rows)[:, :n_pcs]


def _graph_of(indices: NDArray[np.int64], distances: NDArray[np.float64], metric: str) -> Neighbors:
    cells, k = indices.shape
    indptr = np.arange(cells + 1) * k
    return Neighbors(indptr, indices, distances, (cells, cells), k, metric, None, _is_graph=True)


def _balanced(
    rows: MatrixLike, batches: NDArray[np.int64], k: int, metric: str, options: Resources
) -> Neighbors:
    """Each cell's `k` nearest of every batch, with itself first among those of its own."""
    count = int(batches.max()) + 1
    indices, distances = (
        np.empty((len(batches), count, k), np.int64),
        np.empty((len(batches), count, k)),
    )
    for batch in range(count):
        inside, outside = np.flatnonzero(batches == batch), np.flatnonzero(batches != batch)
        corpus = rows[inside]
        own = knn_graph(corpus, k, metric=metric, include_self=True, **options)
        others = search(corpus, rows[outside], k, metric=metric, **options)
        for askers, found in (inside, own), (outside, others):
            indices[askers, batch], distances[askers, batch] = (
                inside[found.indices],
                found.distances,
            )
    flat, far = indices.reshape(len(batches), -1), distances.reshape(len(batches), -1)
    order = np.lexsort((flat, far, flat != np.arange(len(batches))[:, None]))
    return _graph_of(np.take_along_axis(flat, order, 1), np.take_along_axis(far, order, 1), metric)


def _trimmed(weights: sparse.csr_matrix, most: int) -> sparse.csr_matrix:
    """Without the edges that are weaker than the strongest `most` of either of their cells."""
    lengths = np.diff(weights.indptr)
    least = np.zeros(len(lengths), weights.dtype)
    for cell in np.flatnonzero(lengths > most):
        least[cell] = np.sort(weights.data[weights.indptr[cell] : weights.indptr[cell + 1]])[-most]
    weights.data[weights.data < np.maximum(np.repeat(least, lengths), least[weights.indices])] = 0
    return weights


@takes(Resources)
def neighbors(
    adata: Any,
    n_neighbors: int = 15,
    n_pcs: int | None = None,
    *,
    use_rep: str | None = None,
    metric: str = "euclidean",
    method: Literal["umap"] = "umap",
    batch_key: str | None = None,
    neighbors_within_batch: int | None = None,
    trim: int | None = None,
    random_state: int | None = 0,
    key_added: str | None = None,
    copy: bool = False,
    **options: Unpack[Resources],
) -> Any:
    """Fills `obsp["distances"]`, `obsp["connectivities"]` and `uns["neighbors"]` as scanpy does.

    Args:
        n_neighbors: for each cell, with itself counted.
        n_pcs: only the first columns of a matrix in `obsm`.
        use_rep: "X", or a key of `obsm`. As in scanpy, the default is "X" if there are at most 50
            variables, and otherwise "X_pca".
        metric: one of `nearkin.knn_graph`, but not "dot". It also has the other options.
        method: of the weights, which are always UMAP's.
        batch_key: a column of `obs`. Each cell then has equally many neighbours in every batch.
        neighbors_within_batch: how many. The default is `n_neighbors` over the number of batches,
            rounded up, and at least 2.
        trim: an edge stays only if it is among this many strongest of both its cells, or with 0 in
            any case. With batches the default is ten times a cell's neighbours, as in bbknn.
        random_state: is only recorded, since nothing here is random.
        key_added: the key in `uns`, which then also prefixes those in `obsp`.
        copy: returns a changed copy, and leaves `adata` as it is.
    """
    if method != "umap":
        raise _core.Error(f"method is {method!r}, but the weights can only be those of 'umap'")
    metric = _METRICS.get(metric, metric)
    use_rep = use_rep or _default_rep(adata, n_pcs)
    rows = _rows(adata, use_rep, n_pcs)
    params: dict[str, Any] = {"method": "umap", "random_state": random_state, "metric": metric}
    params |= {"use_rep": use_rep} | ({} if n_pcs is None else {"n_pcs": n_pcs})
    if trim is not None and integer("trim", trim) < 0:
        raise _core.Error(f"trim cannot be {trim}")
    if batch_key is None:
        if neighbors_within_batch is not None:
            raise _core.Error("neighbors_within_batch needs batch_key")
        graph = knn_graph(rows, n_neighbors, metric=metric, include_self=True, **options)
    else:
        if batch_key not in adata.obs:
            raise _core.Error(f"batch_key is {batch_key!r}; choose from {list(adata.obs)}")
        batches = as_groups(adata.obs[batch_key], adata.n_obs)
        assert batches is not None
        sizes = np.bincount(batches)
        each = neighbors_within_batch
        if each is None:
            each = max(-(-integer("n_neighbors", n_neighbors) // len(sizes)), 2)
        if sizes.min() < integer("neighbors_within_batch", each):
            label = adata.obs[batch_key].iloc[np.argmax(batches == sizes.argmin())]
            raise _core.Error(
                f"batch '{label}' has {sizes.min()} cells, but every cell needs {each} neighbours "
                "in it; remove it, or lower neighbors_within_batch"
            )
        graph = _balanced(rows, batches, each, metric, options)
        trim = 10 * each * len(sizes) if trim is None else trim
        params |= {"batch_key": batch_key, "neighbors_within_batch": each, "trim": trim}

    weights = graph.to_csr("umap", threads=options.get("threads")).astype(np.float32)
    if trim:
        weights = _trimmed(weights, trim)
    weights.eliminate_zeros()
    others = _graph_of(graph.indices[:, 1:], graph.distances[:, 1:], metric)

    adata = adata.copy() if copy else adata
    prefix = "" if key_added is None else f"{key_added}_"
    adata.obsp[f"{prefix}distances"] = others.to_csr(threads=options.get("threads"))
    adata.obsp[f"{prefix}connectivities"] = weights
    adata.uns[key_added or "neighbors"] = {
        "connectivities_key": f"{prefix}connectivities",
        "distances_key": f"{prefix}distances",
        "params": {"n_neighbors": graph.k, **params},
    }
    return adata if copy else None
