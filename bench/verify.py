#!/usr/bin/env python3
"""Check a neighbour graph against a float64 brute force that shares no code with it.

    verify.py DATA INDICES DISTANCES -k K [--metric M] [--queries FILE] [--groups FILE]
    verify.py DATA GRAPH.npz --radius R [-k K] ...

DATA is .npy, .npz (SciPy) or LIBSVM text. INDICES and DISTANCES are .npy or text.
Every row is checked for form, and up to two million entries against the list of the row that they
name. The first and last rows and a random sample are checked against all of DATA. Ties are judged
only where rounding cannot matter. Exit status 0 means that no wrong row was found.
"""

import argparse
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from sklearn.datasets import load_svmlight_file

from cores import parallel_map, spans
from metrics import METRICS, Matrix, key_floors, key_of, pair_keys, prepare, surely_tied

BLOCK_ROWS = 8192
EDGE_ROWS = 16
JUDGED_ROWS = 4096  # Of a peer's lists.
MOST_RIVALS = 20_000
MOST_MIRRORED = 2_000_000
LARGEST_DISTANCE = {"cosine": 2, "correlation": 2, "jaccard": 1, "tanimoto": 1, "hamming": 1}


@dataclass
class Job:
    data: Matrix
    metric: str
    k: int | None
    radius: float | None = None
    groups: np.ndarray | None = None
    queries: Matrix | None = None

    @property
    def asking(self) -> Matrix:
        return self.data if self.queries is None else self.queries

    def excluded(self, rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Which of these pairs may not be neighbours."""
        if self.groups is not None:
            return self.groups[rows] == self.groups[others]
        return (rows == others) & (self.queries is None)

    def keys(self, rows: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return pair_keys(self.asking[rows], self.data[others], self.metric)

    def order_of(self, distances: np.ndarray) -> np.ndarray:
        return -distances if self.metric == "dot" else distances


@dataclass
class Graph:
    """Row i has the entries from offsets[i] up to offsets[i + 1]."""

    offsets: np.ndarray
    indices: np.ndarray
    distances: np.ndarray

    @property
    def rows(self) -> int:
        return len(self.offsets) - 1

    def entries(self, row: int) -> slice:
        return slice(self.offsets[row], self.offsets[row + 1])


def graph_of_tables(indices: np.ndarray, distances: np.ndarray) -> Graph:
    if indices.shape != distances.shape:
        raise ValueError(f"the tables have the shapes {indices.shape} and {distances.shape}")
    offsets = np.arange(len(indices) + 1) * indices.shape[1]
    return Graph(offsets, indices.astype(np.int64, copy=False).ravel(), distances.ravel())


def load_graph(files: list[Path]) -> Graph:
    """From one SciPy CSR file, or from a table of indices and one of distances."""
    if len(files) == 1:
        arrays = np.load(files[0])
        return Graph(arrays["indptr"], arrays["indices"].astype(np.int64), arrays["data"])
    indices, distances = (
        np.load(file, mmap_mode="r") if file.suffix == ".npy" else np.loadtxt(file, ndmin=2)
        for file in files
    )
    return graph_of_tables(indices, distances)


def load_matrix(path: Path, packed: bool = False) -> Matrix:
    if packed:
        return np.unpackbits(np.load(path).view(np.uint8), axis=1)
    if path.suffix == ".npy":
        return np.load(path, mmap_mode="c")
    if path.suffix == ".npz":
        matrix = sp.csr_matrix(sp.load_npz(path))
        matrix.sum_duplicates()
        return matrix
    return load_svmlight_file(str(path), zero_based=False)[0]


def check_form(job: Job, graph: Graph, span: slice) -> tuple[list[str], np.ndarray]:
    """The faults that show without the data, and the sorted codes of these rows' pairs."""
    count = job.data.shape[0]
    lengths = np.diff(graph.offsets[span.start : span.stop + 1])
    row = np.repeat(np.arange(span.start, span.stop), lengths)
    entries = slice(graph.offsets[span.start], graph.offsets[span.stop])
    index, distance = graph.indices[entries], graph.distances[entries]
    codes = np.sort(row * count + index)
    same_row, step = np.diff(row) == 0, np.diff(job.order_of(distance))
    checks = {
        "an index out of range": (index < 0) | (index >= count),
        "a repeated neighbour": np.diff(codes) == 0,
        "a distance that is not finite": ~np.isfinite(distance),
        "distances out of order": same_row & (step < 0),
        "a tie not in index order": same_row & (step == 0) & (np.diff(index) < 0),
        "itself or its own group as a neighbour": job.excluded(row, index.clip(0, count - 1)),
    }
    if job.metric != "dot":
        largest = LARGEST_DISTANCE.get(job.metric, np.inf)
        checks["a distance out of range"] = (distance < 0) | (distance > largest)
    if job.radius is not None:
        checks["a neighbour beyond the radius"] = job.order_of(distance - job.radius) > 0
    faults = [f"row {row[bad.argmax()]} has {name}" for name, bad in checks.items() if bad.any()]
    return faults, codes


def one_sided_faults(job: Job, graph: Graph, codes: np.ndarray) -> list[str]:
    """If i lists j at a distance that would get it onto j's list, j must list i."""
    entry = np.arange(0, len(codes), len(codes) // MOST_MIRRORED + 1)
    row, other = np.searchsorted(graph.offsets, entry, "right") - 1, graph.indices[entry]
    last = graph.offsets[other + 1] - 1
    step = job.order_of(graph.distances[entry] - graph.distances[last])
    has_room = np.diff(graph.offsets)[other] < (job.k or np.inf)
    is_owed = has_room | (step < 0) | ((step == 0) & (row < graph.indices[last]))
    owed = np.sort((other * graph.rows + row)[is_owed])
    missing = owed[codes.take(np.searchsorted(codes, owed), mode="clip") != owed]
    return [
        f"row {code // graph.rows} misses row {code % graph.rows}, which lists it"
        for code in missing[:1]
    ]


def limit_of(job: Job, graph: Graph, row: int) -> tuple[float, int | None]:
    """The key that a row must beat to get onto this list, and the neighbour that has it."""
    entries = graph.entries(row)
    if entries.stop - entries.start != job.k:
        return float(key_of(np.array(job.radius), job.metric)), None
    last = entries.stop - 1
    return float(key_of(graph.distances[last], job.metric)), int(graph.indices[last])


def find_rivals(job: Job, graph: Graph, chosen: np.ndarray) -> list[np.ndarray]:
    """For each chosen row, the unlisted rows that a bound cannot keep off its list."""
    queries = prepare(job.asking[chosen], job.metric)
    limits = np.array([limit_of(job, graph, row)[0] for row in chosen])

    def scan(span: slice) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        floors = key_floors(prepare(job.data[span], job.metric), queries, job.metric)
        rows, owners = np.divmod(np.flatnonzero(floors <= limits), len(chosen))
        return owners.astype(np.int16), rows + span.start, floors[rows, owners]

    blocks = parallel_map(scan, spans(job.data.shape[0], BLOCK_ROWS))
    owners, all_others, all_floors = map(np.concatenate, zip(*blocks, strict=True))
    order = np.argsort(owners, kind="stable")
    ends = np.cumsum(np.bincount(owners, minlength=len(chosen)))
    rivals = []
    for row, own in zip(chosen, np.split(order, ends[:-1]), strict=True):
        others, floors = all_others[own], all_floors[own]
        keep = ~job.excluded(row, others) & ~np.isin(others, graph.indices[graph.entries(row)])
        rivals.append(others[keep][np.argsort(floors[keep], kind="stable")[:MOST_RIVALS]])
    return rivals


def row_faults(job: Job, graph: Graph, row: int, rivals: np.ndarray) -> list[str]:
    entries = graph.entries(row)
    others = np.r_[graph.indices[entries], rivals]
    if others.size == 0:
        return []
    keys, margins = job.keys(np.full(others.size, row), others)
    listed = others.size - rivals.size
    reported = key_of(graph.distances[entries], job.metric)
    if np.any(np.abs(reported - keys[:listed]) > margins[:listed]):
        return [f"row {row} reports the keys {reported} where the true ones are {keys[:listed]}"]

    limit, last = limit_of(job, graph, row)
    if last is not None:
        limit = keys[listed - 1] - margins[listed - 1]
    nearer = rivals[(keys + margins)[listed:] < limit]
    if nearer.size:
        return [f"row {row} misses the nearer row {nearer[0]}"]
    if last is not None:
        for earlier in np.sort(rivals[(rivals < last) & (keys[listed:] == keys[listed - 1])])[:5]:
            if surely_tied(job.asking[[row]], job.data[[earlier, last]], job.metric):
                return [f"row {row} takes row {last} before row {earlier}, which ties with it"]
    return []


def find_faults(job: Job, graph: Graph, sample: int = 200) -> list[str]:
    if graph.rows != job.asking.shape[0]:
        return [f"{graph.rows} lists for {job.asking.shape[0]} rows"]
    lengths = np.diff(graph.offsets)
    bad = lengths != job.k if job.radius is None else lengths > (job.k or np.inf)
    if bad.any():
        return [f"row {bad.argmax()} has {lengths[bad.argmax()]} neighbours, and k is {job.k}"]

    forms = parallel_map(lambda span: check_form(job, graph, span), spans(graph.rows, BLOCK_ROWS))
    faults = [fault for found, _ in forms for fault in found]
    if not faults and job.queries is None:
        faults = one_sided_faults(job, graph, np.concatenate([codes for _, codes in forms]))
    if faults:
        return faults

    every = np.arange(graph.rows)
    drawn = np.random.default_rng().choice(graph.rows, min(sample, graph.rows), replace=False)
    chosen = np.unique(np.r_[every[:EDGE_ROWS], every[-EDGE_ROWS:], drawn])
    for batch in spans(len(chosen), 256):
        pairs = zip(chosen[batch], find_rivals(job, graph, chosen[batch]), strict=True)
        for found in parallel_map(lambda pair: row_faults(job, graph, *pair), pairs):
            faults += found
    return faults


def trial_order(graph: Graph) -> np.ndarray:
    """The rows in the order in which any peer is tried. The first `JUDGED_ROWS` are judged."""
    return np.random.default_rng(0).permutation(graph.rows)


def count_wrong_rows(job: Job, graph: Graph, rows: np.ndarray, lists: list[np.ndarray]) -> int:
    """How many of another tool's lists are worse than those of the verified `graph`.

    Any choice among rows that tie counts as right, and so does any order.
    """

    def count(span: slice) -> int:
        pairs = zip(rows[span], lists[span], strict=True)
        theirs = [found[found != row][: job.k] for row, found in pairs]
        lengths = np.array([len(found) for found in theirs])
        wrong = lengths < np.diff(graph.offsets)[rows[span]]
        owner = np.repeat(np.arange(len(theirs)), lengths)
        if owner.size:
            keys, margins = job.keys(rows[span][owner], np.concatenate(theirs))
            limits = np.array([limit_of(job, graph, row)[0] for row in rows[span]])
            wrong[owner[keys - margins > limits[owner]]] = True
        return int(wrong.sum())

    return sum(parallel_map(count, spans(len(rows), 128)))


def recall_of(job: Job, graph: Graph, rows: np.ndarray, table: np.ndarray) -> float:
    """The share of true neighbours in another tool's lists, where -1 is a gap and ties count."""
    assert job.k is not None

    def count(span: slice) -> int:
        pairs = zip(rows[span], table[span], strict=True)
        theirs = [np.unique(found[(found != row) & (found >= 0)][: job.k]) for row, found in pairs]
        owner = np.repeat(np.arange(len(theirs)), [len(found) for found in theirs])
        keys, margins = job.keys(rows[span][owner], np.concatenate(theirs))
        limits = np.array([limit_of(job, graph, row)[0] for row in rows[span]])
        return int((keys - margins <= limits[owner]).sum())

    return sum(parallel_map(count, spans(len(rows), 128))) / (len(rows) * job.k)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("result", type=Path, nargs="+")
    parser.add_argument("-k", type=int)
    parser.add_argument("--radius", type=float)
    parser.add_argument("--metric", choices=METRICS, default="euclidean")
    parser.add_argument("--packed", action="store_true", help="DATA is a .npy of packed bits")
    parser.add_argument("--queries", type=Path)
    parser.add_argument("--groups", type=Path)
    parser.add_argument("--sample", type=int, default=200)
    args = parser.parse_args()
    if args.k is None and args.radius is None:
        parser.error("give -k, --radius or both")
    data = load_matrix(args.data, args.packed)
    queries = load_matrix(args.queries, args.packed) if args.queries else None
    if isinstance(data, sp.csr_matrix) and isinstance(queries, sp.csr_matrix):
        width = max(data.shape[1], queries.shape[1])
        data.resize(data.shape[0], width)
        queries.resize(queries.shape[0], width)
    groups = np.array(args.groups.read_text("utf-8").splitlines()) if args.groups else None
    graph = load_graph(args.result)
    job = Job(data, args.metric, args.k, args.radius, groups, queries)
    faults = find_faults(job, graph, args.sample)
    for fault in faults[:5]:
        print(fault)
    print(f"{len(faults)} faults in {graph.rows} rows, sample of {min(args.sample, graph.rows)}")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
