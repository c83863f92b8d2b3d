"""The benchmark's checker accepts right graphs, and finds faults planted in them."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances

from metrics import METRICS, SPHERES
from verify import Graph, Job, count_wrong_rows, find_faults, recall_of

ROWS = 40


def make_job(metric, sparse=False, k=4, **options):
    rng = np.random.default_rng(1)
    data = rng.standard_normal((ROWS, 30)) * (rng.random((ROWS, 30)) < 0.5)
    if metric in SPHERES:
        data = rng.uniform(-1.5, 1.5, (ROWS, 2))
    elif metric == "tanimoto":
        data = 1.0 * (data != 0)
    return Job(sp.csr_matrix(data) if sparse else data, metric, k, **options)


def brute_force(job, hidden=()):
    """By SciPy. The pairs in `hidden` are overlooked from both sides."""
    data = job.data.toarray() if sp.issparse(job.data) else job.data
    data = data != 0 if job.metric == "jaccard" else data
    if job.metric == "dot":
        table = data @ data.T
    elif job.metric in SPHERES:
        radius, unit = SPHERES[job.metric]
        table = radius * haversine_distances(unit * data)
    else:
        names = {"manhattan": "cityblock", "tanimoto": "jaccard"}
        table = cdist(data, data, names.get(job.metric, job.metric))
    table = (table + table.T) / 2
    every = np.arange(len(data))
    allowed = ~job.excluded(every[:, None], every)
    if job.radius is not None:
        allowed &= job.order_of(table - job.radius) <= 0
    for row, other in hidden:
        allowed[row, other] = allowed[other, row] = False
    orders = np.argsort(job.order_of(table), kind="stable")
    lists = [order[allowed[row, order]][: job.k] for row, order in enumerate(orders)]
    offsets = np.cumsum([0, *map(len, lists)])
    indices = np.concatenate(lists)
    return Graph(offsets, indices, table[np.repeat(every, np.diff(offsets)), indices])


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("metric", METRICS)
def test_a_missed_neighbour_and_a_float32_distance_are_found(metric, sparse):
    job = make_job(metric, sparse)
    graph = brute_force(job)
    assert find_faults(job, graph) == []
    fault = find_faults(job, brute_force(job, [(0, graph.indices[0])]))[0]
    assert fault.startswith("row 0 takes" if metric == "hamming" else "row 0 misses")  # It ties.
    graph.distances = graph.distances.astype(np.float32).astype(np.float64)
    assert "reports" in find_faults(job, graph)[0]


@pytest.mark.parametrize("k", [None, 3])
@pytest.mark.parametrize(("metric", "radius"), [("cosine", 0.7), ("dot", 4.0), ("euclidean", 4.6)])
def test_a_radius_graph_must_be_complete(metric, radius, k):
    job = make_job(metric, sparse=True, k=k, radius=radius)
    graph = brute_force(job)
    assert find_faults(job, graph) == []
    first = np.flatnonzero(np.diff(graph.offsets))[0]
    assert "misses" in find_faults(job, brute_force(job, [(first, graph.indices[0])]))[0]


def test_a_neighbour_from_the_same_group_is_found():
    job = make_job("euclidean", groups=np.arange(ROWS) % 2)
    assert find_faults(job, brute_force(job)) == []
    assert "own group" in find_faults(job, brute_force(make_job("euclidean")))[0]


def test_a_tie_that_went_to_the_higher_row_is_found():
    job = Job(np.array([[0.0], [1], [-1], [1.5], [-1.5]]), "euclidean", 1)
    assert "ties with it" in find_faults(job, brute_force(job, [(0, 1)]))[0]


def test_a_list_that_contradicts_another_is_found_without_sampling():
    job = Job(np.array([[0.0], [1], [3]]), "euclidean", 1)
    graph = Graph(np.arange(4), np.array([1, 2, 1]), np.array([1.0, 2, 2]))
    assert find_faults(job, graph) == ["row 1 misses row 0, which lists it"]


def test_a_peer_is_wrong_for_far_or_missing_neighbours_but_not_for_ties():
    job = Job(np.array([[0.0], [1], [-1], [5]]), "euclidean", 1)
    graph = brute_force(job)

    def wrong(found):
        return count_wrong_rows(job, graph, np.array([0]), [np.array(found)])

    assert [wrong([0, 1]), wrong([0, 2]), wrong([0, 3]), wrong([0])] == [0, 0, 1, 1]


def test_recall_counts_ties_but_not_gaps_or_repeats():
    job = Job(np.array([[0.0], [1], [2], [-2], [5]]), "euclidean", 2)
    graph = brute_force(job)
    lists = [[0, 1, 2], [0, 1, 3], [0, 1, 4], [0, 1, -1], [0, 1, 1]]
    recalls = [recall_of(job, graph, np.array([0]), np.array([found])) for found in lists]
    assert recalls == [1, 1, 0.5, 0.5, 0.5]
