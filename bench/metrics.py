"""The metrics in float64, sharing no code with nearkin.

A key sorts like the distance, smallest first: it is the square for `euclidean`, the negated
product for `dot`, and otherwise the distance itself.
"""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import scipy.sparse as sp
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import manhattan_distances
from sklearn.utils.extmath import safe_sparse_dot

Matrix: TypeAlias = np.ndarray | sp.csr_matrix

METRICS = (
    "euclidean",
    "sqeuclidean",
    "cosine",
    "dot",
    "correlation",
    "jaccard",
    "manhattan",
    "chebyshev",
    "hamming",
    "tanimoto",
    "haversine",
    "earth_km",
)
SETS = ("jaccard", "tanimoto")
# The radius of the sphere, and the radians in a unit of the input.
SPHERES = {"haversine": (1.0, 1.0), "earth_km": (6371.0088, np.pi / 180)}
TOLERANCE = 1e-11  # summation order may differ; float32 arithmetic is far outside this
SLACK = 1e-12


def key_of(distances: np.ndarray, metric: str) -> np.ndarray:
    return distances**2 if metric == "euclidean" else -distances if metric == "dot" else distances


def dense(rows: Matrix) -> np.ndarray:
    return rows if isinstance(rows, np.ndarray) else rows.toarray()


def row_sums(rows: Matrix) -> np.ndarray:
    return np.asarray(rows.sum(axis=1)).ravel()


def row_dots(a: Matrix, b: Matrix) -> np.ndarray:
    if isinstance(a, sp.csr_matrix):
        return row_sums(a.multiply(b))
    return np.einsum("ij,ij->i", a, b)


@dataclass
class Rows:
    """Rows as a metric sees them."""

    values: Matrix
    squared_norms: np.ndarray
    # Sparse rows cannot be centred. For correlation, the product of two of these is taken from
    # theirs instead, which is accurate unless rows are nearly full and far from the origin.
    offsets: np.ndarray


def prepare(rows: Matrix, metric: str) -> Rows:
    values = (rows != 0 if metric in SETS else rows).astype(np.float64)
    offsets = np.zeros(values.shape[0])
    if metric == "correlation" and sp.issparse(values):
        offsets = row_sums(values) / np.sqrt(values.shape[1])
    elif metric == "correlation":
        values -= values[:, :1]  # leaves a constant row exactly zero
        values -= values.mean(axis=1, keepdims=True)
    raw = row_dots(values, values)
    if raw.max(initial=0) > 1e150:
        raise ValueError("values this large cannot be checked")
    centred = raw - offsets**2
    return Rows(values, np.where(centred > 1e-14 * raw, centred, 0), offsets)


def keys_from_products(dots: np.ndarray, a: np.ndarray, b: np.ndarray, metric: str) -> np.ndarray:
    """`a` and `b` are the squared norms."""
    if metric == "dot":
        return -dots
    if metric in SETS:
        either = a + b - dots
        return (either - dots) / np.maximum(either, 1)
    norms = np.sqrt(a * b)
    return 1 - np.divide(dots, norms, out=np.zeros_like(dots), where=norms > 0)


def arcs(a: np.ndarray, b: np.ndarray, metric: str) -> np.ndarray:
    """Between places along the last axis, by Vincenty's formula for a sphere."""
    radius, unit = SPHERES[metric]
    first, second, east = unit * a[..., 0], unit * b[..., 0], unit * (a[..., 1] - b[..., 1])
    north = np.cos(first) * np.sin(second) - np.sin(first) * np.cos(second) * np.cos(east)
    along = np.sin(first) * np.sin(second) + np.cos(first) * np.cos(second) * np.cos(east)
    return radius * np.arctan2(np.hypot(np.cos(second) * np.sin(east), north), along)


def is_binary(rows: Matrix) -> bool:
    values = rows.data if isinstance(rows, sp.csr_matrix) else rows
    return bool(np.all((values == 0) | (values == 1)))


def pair_keys(first: Matrix, second: Matrix, metric: str) -> tuple[np.ndarray, np.ndarray]:
    """The key of each row with its counterpart, and how far rounding may have moved it."""
    if metric in SPHERES:
        keys = arcs(dense(first).astype(np.float64), dense(second).astype(np.float64), metric)
        return keys, TOLERANCE * keys + 1e-14 * SPHERES[metric][0]
    if metric == "hamming":
        keys = row_sums(first != second) / first.shape[1]
        return keys, TOLERANCE * keys
    if metric in ("euclidean", "sqeuclidean", "manhattan", "chebyshev"):
        step = first.astype(np.float64) - second.astype(np.float64)
        if metric == "chebyshev":
            keys = dense(abs(step).max(axis=1)).ravel()
            return keys, np.zeros_like(keys)
        keys = row_sums(abs(step)) if metric == "manhattan" else row_dots(step, step)
        return keys, TOLERANCE * keys
    a, b = prepare(first, metric), prepare(second, metric)
    dots = row_dots(a.values, b.values) - a.offsets * b.offsets
    keys = keys_from_products(dots, a.squared_norms, b.squared_norms, metric)
    scale = row_dots(abs(a.values), abs(b.values)) if metric == "dot" else np.ones_like(keys)
    return keys, TOLERANCE * scale


def key_floors(block: Rows, queries: Rows, metric: str) -> np.ndarray:
    """A lower bound on the key of every pair, as a block x queries table."""
    if metric == "manhattan":
        return manhattan_distances(block.values, queries.values) * (1 - SLACK)
    if metric in SPHERES:
        keys = arcs(dense(block.values)[:, None], dense(queries.values), metric)
        return keys - SLACK * SPHERES[metric][0]
    is_counted = metric == "hamming" and is_binary(block.values) and is_binary(queries.values)
    if metric in ("chebyshev", "hamming") and not is_counted:
        return cdist(dense(block.values), dense(queries.values), metric)
    dots = safe_sparse_dot(block.values, queries.values.T, dense_output=True)
    a, b = block.squared_norms[:, None], queries.squared_norms
    if is_counted:
        return (a + b - 2 * dots) / block.values.shape[1]
    if metric in ("euclidean", "sqeuclidean"):
        dots *= -2  # in place, since this is most of a large job's check
        dots += a * (1 - SLACK)
        dots += b * (1 - SLACK)
        return dots
    if metric == "correlation":
        dots -= block.offsets[:, None] * queries.offsets
    return keys_from_products(dots, a, b, metric) - SLACK * (a + b if metric == "dot" else 1)


def small_integers(rows: Matrix) -> bool:
    values = rows.data if isinstance(rows, sp.csr_matrix) else rows
    return bool(np.all((values == np.rint(values)) & (np.abs(values) < 2**16)))


def surely_tied(query: Matrix, pair: Matrix, metric: str) -> bool:
    """Whether two rows with equal keys would tie under any order of summation."""
    if metric in (*SETS, "hamming") or pair_keys(pair[[0]], pair[[1]], "manhattan")[0][0] == 0:
        return True
    if metric in ("cosine", "dot") and not row_dots(abs(query[[0, 0]]), abs(pair)).any():
        return True
    return metric not in ("cosine", "correlation", *SPHERES) and all(
        map(small_integers, (query, pair))
    )
