#!/usr/bin/env python3
"""Measure the figures of docs/clusters.md. It needs the Python package, and fast_hdbscan as a peer.

clusters.py hdbscan cells 30000 --peer scikit-learn
clusters.py hdbscan cells 1000000 --backend cuda
clusters.py dbscan cells 200000
clusters.py butina fingerprints.npz --backend cuda
"""

import argparse
import resource
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist, pdist
from sklearn.metrics import adjusted_rand_score

import nearkin
from nearkin.cluster import Clusters
from workloads import WORKLOADS

MIN_SAMPLES, MIN_CLUSTER_SIZE, SIMILARITY = 10, 50, 0.65
CHECKED = 20  # The rows or edges that are compared with every row.
RANDOM = np.random.default_rng(0)


def timed(job: Callable[[], Any]) -> tuple[Any, str, float]:
    cpu_start, start = time.process_time(), time.perf_counter()
    result = job()
    seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
    return result, f"{seconds:.2f} s ({cpu_seconds:.2f} s of CPU)", seconds


def distances_from(X: Any, row: int) -> NDArray[np.float64]:
    return np.hstack([cdist(X[[row]], part)[0] for part in np.array_split(X, len(X) // 2**16 + 1)])


def check_hdbscan(X: Any, found: Clusters, _: dict[str, Any]) -> None:
    """No edge from a sampled row may be lighter than the heaviest on the tree's path."""
    tree, rows = found.tree, len(X)
    assert tree is not None
    cores = tree.core_distances
    # Half of the edges are the heaviest, which the last rounds found.
    for edge in [*RANDOM.integers(rows - 1, size=CHECKED // 2), *range(-CHECKED // 2, 0)]:
        (row, other), weight = tree.edges[edge], tree.weights[edge]
        lighter = tree.edges[:edge]
        graph = coo_matrix((np.ones(len(lighter)), lighter.T), shape=(rows, rows))
        parts = connected_components(graph, directed=False)[1]
        apart = distances_from(X, row)
        assert np.isclose(np.partition(apart, MIN_SAMPLES - 1)[MIN_SAMPLES - 1], cores[row])
        reach = np.maximum(apart, np.maximum(cores, cores[row]))
        assert parts[row] != parts[other]
        assert np.allclose([reach[other], reach[parts != parts[row]].min()], weight)


def check_dbscan(X: Any, found: Clusters, options: dict[str, Any]) -> None:
    assert found.core_rows is not None
    is_core = np.isin(np.arange(len(X)), found.core_rows)
    for row in RANDOM.integers(len(X), size=CHECKED):
        is_near = distances_from(X, row) <= options["radius"]
        assert is_core[row] == (is_near.sum() >= MIN_SAMPLES)
        near_labels = set(found.labels[is_near & is_core]) or {-1}
        assert found.labels[row] in near_labels
        assert len(near_labels) == 1 or not is_core[row]


def check_butina(X: Any, found: Clusters, _: dict[str, Any]) -> None:
    """A row belongs to the first in turn of the centres that are near it."""
    assert found.centers is not None
    sets = (X != 0).astype(np.float32)
    sizes = np.diff(sets.indptr)

    def near(row: int) -> NDArray[np.bool_]:
        shared = (sets @ sets[row].toarray()[0]).astype(np.float64)
        return shared / (sizes + sizes[row] - shared) >= SIMILARITY

    for row in RANDOM.integers(X.shape[0], size=CHECKED):
        centers = found.centers[near(row)[found.centers]]
        assert found.centers[found.labels[row]] == max((near(c).sum(), c) for c in centers)[1]


def peer_labels(name: str, X: Any) -> Callable[[], Any]:
    if name == "scikit-learn":
        from sklearn.cluster import HDBSCAN

        return lambda: HDBSCAN(MIN_CLUSTER_SIZE, MIN_SAMPLES, n_jobs=-1, copy=True).fit_predict(X)
    import fast_hdbscan

    # Its count leaves out the row itself.
    model = fast_hdbscan.HDBSCAN(min_cluster_size=MIN_CLUSTER_SIZE, min_samples=MIN_SAMPLES - 1)
    model.fit(X[:2000])  # Numba compiles it.
    return lambda: model.fit_predict(X)


def main() -> None:
    checks = {"hdbscan": check_hdbscan, "dbscan": check_dbscan, "butina": check_butina}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("method", choices=checks)
    parser.add_argument("input", help="a workload or a file; for butina, a sparse one")
    parser.add_argument("rows", type=int, nargs="?")
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--peer", action="append", choices=["scikit-learn", "fast_hdbscan"])
    args = parser.parse_args()

    if Path(args.input).is_file():
        X = nearkin.load(args.input)[: args.rows]
    else:
        X = WORKLOADS[args.input](args.rows, 0)
    options: dict[str, Any] = {"backend": args.backend, "min_samples": MIN_SAMPLES}
    if args.method == "hdbscan":
        options["min_cluster_size"] = MIN_CLUSTER_SIZE
    elif args.method == "dbscan":  # The radius takes in a tenth of all pairs.
        options["radius"] = np.quantile(pdist(X[RANDOM.integers(len(X), size=2000)]), 0.1)
    else:
        options = {"backend": args.backend, "metric": "jaccard", "min_similarity": SIMILARITY}
    nearkin.cluster.find(X[:2000], args.method, **options)  # The device starts.

    runs = [
        timed(lambda: nearkin.cluster.find(X, args.method, **options)) for _ in range(args.repeats)
    ]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    found, times, seconds = min(runs, key=lambda run: run[2])
    checks[args.method](X, found, options)
    print(f"{args.method} of {args.input}, {X.shape[0]:,} x {X.shape[1]}, on {found.stats.device}")
    print(f"{found.labels.max() + 1:,} clusters, {np.mean(found.labels < 0):.1%} noise")
    print(f"nearkin: {times}, {peak:.0f} MiB at the peak of the whole process")
    for name in args.peer or [] if args.method == "hdbscan" else []:
        labels, times, peer_seconds = timed(peer_labels(name, X))
        agreement = adjusted_rand_score(labels, found.labels)
        print(f"{name}: {times}, {peer_seconds / seconds:.1f} times as long, ARI {agreement:.4f}")


if __name__ == "__main__":
    main()
