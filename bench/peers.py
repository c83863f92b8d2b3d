"""The tools that nearkin is compared with, each used the way its users would for a graph.

A peer prepares the corpus untimed, and returns a function that finds the neighbours of some of its
rows. None can leave out the row itself, so each is asked for one neighbour more.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from cores import CORES
from graph_peers import GRAPH_PEERS, measure_graph_peer
from metrics import dense
from verify import JUDGED_ROWS, Graph, Job, count_wrong_rows, trial_order

Search = Callable[[np.ndarray], Any]

GPU = "cuda"
# Scores that a GPU peer holds at once: 4 GiB of float32.
TILE_SCORES = 1 << 30


def wanted(job: Job) -> int:
    assert job.k is not None
    return job.k + 1


def faiss_flat(job: Job) -> Search:
    import faiss

    data = np.array(job.data, np.float32)
    if job.metric == "cosine":
        faiss.normalize_L2(data)
    index = faiss.IndexFlatL2(data.shape[1])
    index.add(data)
    return lambda rows: index.search(data[rows], wanted(job))[1]


def faiss_binary(job: Job) -> Search:
    import faiss

    data = np.packbits(dense(job.data), axis=1)
    index = faiss.IndexBinaryFlat(8 * data.shape[1])
    index.add(data)
    return lambda rows: index.search(data[rows], wanted(job))[1]


def scikit_learn(job: Job, algorithm: str) -> Search:
    metric = "euclidean" if job.metric == "sqeuclidean" else job.metric
    data, metric = (
        (np.radians(job.data), "haversine") if metric == "earth_km" else (job.data, metric)
    )
    model = NearestNeighbors(algorithm=algorithm, metric=metric, n_jobs=CORES).fit(data)
    return lambda rows: model.kneighbors(data[rows], wanted(job), return_distance=False)


def sparse_dot_topn(job: Job) -> Search:
    from sparse_dot_topn import sp_matmul_topn

    data = normalize(job.data)
    columns = data.T.tocsr()
    # It has no search without a cap. It is slower with a larger one.
    top = wanted(job) if job.radius is None else 1000
    least = None if job.radius is None else 1 - job.radius
    return lambda rows: sp_matmul_topn(
        data[rows], columns, top, threshold=least, sort=True, n_threads=CORES
    )


def sparse_tensor(matrix: sp.csr_matrix) -> Any:
    import torch

    parts = (torch.from_numpy(part) for part in (matrix.indptr, matrix.indices, matrix.data))
    return torch.sparse_csr_tensor(*parts, size=matrix.shape, device=GPU)


def dense_tensor(job: Job) -> Any:
    import torch

    if isinstance(job.data, sp.csr_matrix):
        return sparse_tensor(job.data).to_dense()
    return torch.from_numpy(job.data).to(GPU)


def tiled_topk(data: Any, k: int, scores: Callable[[Any, slice], Any], tile_scores: int) -> Search:
    """The k smallest of `scores(queries, span of the corpus)`, a tile at a time."""
    import torch

    width = min(len(data), 1 << 18)

    def search_batch(rows: Any) -> Any:
        queries, values, indices = data[rows], [], []
        for start in range(0, len(data), width):
            tile = scores(queries, slice(start, start + width))
            best = tile.topk(min(k, tile.shape[1]), largest=False, sorted=False)
            values.append(best.values)
            indices.append(best.indices + start)
        return torch.cat(indices, 1).gather(1, torch.cat(values, 1).topk(k, largest=False).indices)

    def search(rows: np.ndarray) -> np.ndarray:
        batches = torch.from_numpy(rows).to(GPU).split(tile_scores // width)
        return torch.cat([search_batch(batch) for batch in batches]).cpu().numpy()

    return search


def torch_float16(job: Job) -> Search:
    import torch

    data = dense_tensor(job)
    # Tensor cores are at their best on widths that are a multiple of 8.
    data = torch.nn.functional.pad(data, (0, -data.shape[1] % 8))
    data, norms = data.half(), data.square().sum(1).half()

    def scores(queries: Any, span: slice) -> Any:
        return torch.addmm(norms[span], queries, data[span].T, alpha=-2)

    return tiled_topk(data, wanted(job), scores, TILE_SCORES)


def torch_cdist(job: Job) -> Search:
    import torch

    data = dense_tensor(job)
    # It launches a block of threads per pair, so it needs smaller tiles than a product.
    return tiled_topk(
        data, wanted(job), lambda queries, span: torch.cdist(queries, data[span], p=1), 1 << 23
    )


def cusparse(job: Job) -> Search:
    """The sparse corpus times dense queries, then `topk`."""
    import torch

    data = normalize(job.data)
    corpus = sparse_tensor(data)
    batch = min(2048, TILE_SCORES // max(data.shape))

    def search_batch(rows: np.ndarray) -> Any:
        queries = sparse_tensor(data[rows]).to_dense().T.contiguous()
        return (corpus @ queries).T.contiguous().topk(wanted(job)).indices

    def search(rows: np.ndarray) -> np.ndarray:
        found = [search_batch(rows[at : at + batch]) for at in range(0, len(rows), batch)]
        return torch.cat(found).cpu().numpy()

    return search


def cuvs_brute_force(job: Job) -> Search:
    import torch
    from cuvs.neighbors import brute_force

    data = dense_tensor(job)
    index = brute_force.build(data, job.metric)

    def search(rows: np.ndarray) -> np.ndarray:
        queries = data[torch.from_numpy(rows).to(GPU)]
        torch.cuda.synchronize()  # cuVS has a stream of its own.
        return brute_force.search(index, queries, wanted(job))[1].copy_to_host()

    return search


@dataclass
class Peer:
    package: str
    prepare: Callable[[Job], Search]


PEERS = {
    "faiss-cpu": Peer("faiss", faiss_flat),
    "faiss-cpu binary": Peer("faiss", faiss_binary),
    "scikit-learn": Peer("sklearn", partial(scikit_learn, algorithm="brute")),
    "scikit-learn default": Peer("sklearn", partial(scikit_learn, algorithm="auto")),
    "sparse_dot_topn": Peer("sparse_dot_topn", sparse_dot_topn),
    "PyTorch float16": Peer("torch", torch_float16),
    "torch.cdist": Peer("torch", torch_cdist),
    "cuVS brute force": Peer("cuvs", cuvs_brute_force),
    "cuSPARSE": Peer("torch", cusparse),
}


def measure_peer(name: str, job: Job, graph: Graph, least_seconds: float) -> dict[str, Any]:
    """Times the peer on enough random rows to take `least_seconds`, and scales that to all."""
    if name in GRAPH_PEERS:
        return measure_graph_peer(GRAPH_PEERS[name], job, graph)
    peer = PEERS[name]
    package = __import__(peer.package)
    search = peer.prepare(job)
    order = trial_order(graph)
    search(order[:32])  # warms up threads and kernels
    count = 256
    while True:
        rows = order[:count]
        start = time.perf_counter()
        found = search(rows)
        seconds = time.perf_counter() - start
        if seconds >= least_seconds or len(rows) == graph.rows:
            break
        count = int(count * np.clip(1.3 * least_seconds / seconds, 1.5, 16)) // 64 * 64

    del search
    if peer.package == "torch":
        package.cuda.empty_cache()
    lists = np.split(found.indices, found.indptr[1:-1]) if sp.issparse(found) else list(found)
    judged = rows[:JUDGED_ROWS]
    return {
        "version": str(package.__version__),
        "seconds": seconds * graph.rows / len(rows),
        "timed_rows": len(rows),
        "judged_rows": len(judged),
        "wrong_rows": count_wrong_rows(job, graph, judged, lists),
    }
