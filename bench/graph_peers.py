"""The peers that build a whole graph at once, and are timed from host memory to host memory.

None can leave out the row itself, so each is asked for one neighbour more.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.spatial import cKDTree

from cores import CORES
from metrics import dense
from verify import JUDGED_ROWS, Graph, Job, count_wrong_rows, recall_of, trial_order


def kd_tree(data: Any, metric: str, k: int) -> np.ndarray:
    power = {"manhattan": 1, "chebyshev": np.inf}.get(metric, 2)
    points = dense(data)
    return cKDTree(points).query(points, k, p=power, workers=CORES)[1]


def pynndescent(data: Any, metric: str, k: int) -> np.ndarray:
    from pynndescent import NNDescent

    return NNDescent(data, metric, n_neighbors=k, n_jobs=CORES, random_state=0).neighbor_graph[0]


def cuvs_nn_descent(data: Any, metric: str, k: int) -> np.ndarray:
    from cuvs.neighbors import all_neighbors

    metric = "sqeuclidean" if metric == "euclidean" else metric
    params = all_neighbors.AllNeighborsParams(algo="nn_descent", overlap_factor=0, metric=metric)
    return all_neighbors.build(data, k, params, indices=np.empty((len(data), k), np.int64))


def jz_tree(data: Any, _metric: str, k: int) -> np.ndarray:
    import jax
    from jztree.config import KNNConfig
    from jztree.knn import knn

    # Its default allocations are too small for points as unevenly spread as these.
    config = KNNConfig(alloc_fac_ilist=400.0)
    config = replace(config, tree=replace(config.tree, alloc_fac_nodes=2.0))
    _distances, indices = jax.device_get(knn.jit(jax.device_put(data), k, cfg=config))
    return indices


@dataclass
class GraphPeer:
    package: str
    build: Callable[[Any, str, int], np.ndarray]
    is_approximate: bool = False
    # An untimed graph of so many rows compiles its code, also that for large inputs. JAX compiles
    # for each shape, so it needs all.
    warm_up_rows: int | None = 300_000


GRAPH_PEERS = {
    "cKDTree": GraphPeer("scipy", kd_tree),
    "PyNNDescent": GraphPeer("pynndescent", pynndescent, is_approximate=True),
    "cuVS NN-descent": GraphPeer("cuvs-cu13", cuvs_nn_descent, is_approximate=True),
    "jz-tree": GraphPeer("jztree", jz_tree, warm_up_rows=None),
}


def measure_graph_peer(peer: GraphPeer, job: Job, graph: Graph) -> dict[str, Any]:
    assert job.k is not None
    data = job.data.copy() if sp.issparse(job.data) else np.array(job.data)
    peer.build(data[: peer.warm_up_rows], job.metric, job.k + 1)
    start = time.perf_counter()
    found = peer.build(data, job.metric, job.k + 1)
    record = {"version": version(peer.package), "seconds": time.perf_counter() - start}

    judged = trial_order(graph)[:JUDGED_ROWS]
    if peer.is_approximate:
        return record | {"recall": recall_of(job, graph, judged, found[judged])}
    wrong = count_wrong_rows(job, graph, judged, list(found[judged]))
    return record | {"judged_rows": len(judged), "wrong_rows": wrong}
