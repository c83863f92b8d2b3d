"""Inputs on which a cheap bound rules out little, or on which distances tie by the million."""

import numpy as np
import scipy.sparse as sp
from sklearn.preprocessing import normalize

from metrics import Matrix

ROWS, COLUMNS = 100_000, 32


def noise(rows: int | None, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).standard_normal((rows or ROWS, COLUMNS), dtype=np.float32)


def cluster_centres(rows: int | None, seed: int) -> np.ndarray:
    """For each row one of 20 centres, in sorted order."""
    rng = np.random.default_rng([seed, 1])
    centres = rng.standard_normal((20, COLUMNS), dtype=np.float32)
    return centres[np.sort(rng.integers(20, size=rows or ROWS))]


def from_columns(columns: np.ndarray, values: np.ndarray | None = None) -> sp.csr_matrix:
    """Row i has entries, by default 1, in columns[i]."""
    values = np.ones(columns.shape, np.float32) if values is None else values
    row = np.repeat(np.arange(len(columns)), columns.shape[1])
    return sp.csr_matrix((values.ravel(), (row, columns.ravel())))


def scattered(rows: int | None, seed: int, columns: int, entries: int) -> sp.csr_matrix:
    rng = np.random.default_rng(seed)
    shape = (rows or ROWS, entries)
    return from_columns(rng.integers(columns, size=shape), rng.uniform(0.1, 1, shape))


def copies(rows: int | None, seed: int) -> Matrix:
    """200,000 copies of one row."""
    return np.repeat(noise(1, seed), rows or 200_000, axis=0)


def identity(rows: int | None, _seed: int) -> Matrix:
    """The 200,000 x 200,000 identity."""
    return from_columns(np.arange(rows or 200_000)[:, None])


def one_hot(rows: int | None, seed: int) -> Matrix:
    """Five one-hot fields of 1,000 values each, so that all rows have one norm."""
    values = np.random.default_rng(seed).integers(1000, size=(rows or ROWS, 5))
    return from_columns(values + 1000 * np.arange(5))


def rare_terms(rows: int | None, seed: int) -> Matrix:
    """Unit float64 rows, many of which share a column with fewer than k others."""
    return normalize(scattered(rows, seed, 3 * (rows or ROWS), 4))


def huge_column(rows: int | None, seed: int) -> Matrix:
    """One column near 1e9 beside columns near 1."""
    matrix = 1 + noise(rows, seed).astype(np.float64) / 10
    matrix[:, 0] *= 1e9
    return matrix


def huge_rows(rows: int | None, seed: int) -> Matrix:
    """A few rows 1e6 times as long as the rest."""
    matrix = noise(rows, seed)
    matrix[::5000] *= 1e6
    return matrix


def tight_clusters(rows: int | None, seed: int) -> Matrix:
    """Tight clusters far apart, in random order."""
    matrix = 1000 * cluster_centres(rows, seed) + noise(rows, seed) / 10
    return np.random.default_rng(seed).permutation(matrix)


def sorted_clusters(rows: int | None, seed: int) -> Matrix:
    """Rows sorted by cluster."""
    return 3 * cluster_centres(rows, seed) + noise(rows, seed)


def line(rows: int | None, seed: int) -> Matrix:
    """Points on a line, in descending order."""
    return np.arange(rows or ROWS, 0, -1, dtype=np.float32)[:, None] * noise(1, seed)


def sentinels(rows: int | None, seed: int) -> Matrix:
    """1% of the cells are -9999."""
    matrix = noise(rows, seed)
    matrix[np.random.default_rng([seed, 1]).random(matrix.shape) < 0.01] = -9999
    return matrix


def id_and_categories(rows: int | None, seed: int) -> Matrix:
    """A one-hot id with two small categories, which ties by the ten thousand."""
    rows = rows or ROWS
    categories = np.random.default_rng(seed).integers((0, 2), (2, 5), size=(rows, 2))
    return from_columns(np.c_[categories, 5 + np.arange(rows)])


def one_long_row(rows: int | None, seed: int) -> Matrix:
    """One row with 100,000 entries among rows with ten."""
    short = scattered(rows, seed, 100_000, 10)
    long = sp.csr_matrix(np.random.default_rng(seed).uniform(0.1, 1, (1, short.shape[1])))
    middle = short.shape[0] // 2
    return sp.vstack([short[:middle], long, short[middle + 1 :]], format="csr")


def common_column(rows: int | None, seed: int) -> Matrix:
    """One column present in every row."""
    common = sp.csr_matrix(np.random.default_rng([seed, 1]).uniform(0.1, 1, (rows or ROWS, 1)))
    return sp.hstack([common, scattered(rows, seed, 100_000, 10)], format="csr")


HARD_DENSE = (copies, huge_column, huge_rows, tight_clusters, sorted_clusters, line, sentinels)
HARD_SPARSE = (identity, one_hot, rare_terms, id_and_categories, one_long_row, common_column)
HARD_WORKLOADS = (*HARD_DENSE, *HARD_SPARSE)
