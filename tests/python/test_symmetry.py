"""Symmetric graphs and their weights. test_consumers.py compares those with UMAP's own."""

import numpy as np
import pytest
from checks import assert_same
from scipy.optimize import brentq

import nearkin


@pytest.mark.parametrize("kind", ["union", "mutual"])
@pytest.mark.parametrize(
    "options",
    [
        {"k": 4},
        {"k": 4, "include_self": True},
        {"k": 3, "metric": "dot"},
        {"k": 5, "radius": 0.4, "metric": "cosine"},
    ],
)
def test_symmetric(counts, kind, options):
    graph = nearkin.knn_graph(counts, **options)
    forward = set(zip(*graph.edges(), strict=True))
    backward = {(neighbor, row, distance) for row, neighbor, distance in forward}
    sign = -1 if graph.metric == "dot" else 1
    expected = sorted(
        forward | backward if kind == "union" else forward & backward,
        key=lambda edge: (edge[0], edge[0] != edge[1], sign * edge[2], edge[1]),
    )
    made = graph.symmetric(kind)
    assert list(zip(*made.edges(), strict=True)) == expected
    assert (made.k, made.shape, made.metric) == (None, graph.shape, graph.metric)
    assert graph.metric == "dot" or (17, 5, 0) in expected
    assert_same(made.symmetric("mutual"), made)


def test_any_thread_count_gives_the_same_bytes():
    graph = nearkin.knn_graph(np.random.default_rng(0).integers(30, size=(20_000, 3)), 10)
    for kind in "union", "mutual":
        assert_same(graph.symmetric(kind, threads=1), graph.symmetric(kind, threads=4))
    one, many = (graph.to_csr("umap", threads=threads) for threads in (1, 4))
    for part in "indptr", "indices", "data":
        assert getattr(one, part).tobytes() == getattr(many, part).tobytes()
    assert (one != one.T).nnz == 0 and one.has_sorted_indices
    assert 0 < one.data.min() < one.data.max() == 1


def test_connectivity_keeps_the_entries(counts):
    found = nearkin.search(counts, counts[:9], 3)
    ones = found.to_csr(mode="connectivity")
    assert (ones.shape, ones.data.tolist()) == ((9, 300), [1] * 27)
    np.testing.assert_array_equal(ones.indices, found.indices.ravel())


def strengths(distances):
    gaps, target = distances - distances[0], np.log2(len(distances) + 1)
    return np.exp(-gaps / brentq(lambda width: np.exp(-gaps / width).sum() - target, 1e-9, 1e9))


@pytest.mark.parametrize("scale", [1e-60, 1, 1e60])
@pytest.mark.parametrize("include_self", [False, True])
def test_umap_weights_at_any_scale(points, scale, include_self):
    graph, directed = nearkin.knn_graph(points, 9), np.zeros((300, 300))
    np.put_along_axis(directed, graph.indices, list(map(strengths, graph.distances)), 1)
    found = nearkin.knn_graph(points * scale, 9 + include_self, include_self=include_self)
    expected = directed + directed.T - directed * directed.T
    np.testing.assert_allclose(found.to_csr("umap").toarray(), expected, atol=1e-7)


def test_umap_weights_of_copies_and_of_short_lists():
    assert nearkin.knn_graph(np.zeros((4, 2)), 3).to_csr("umap").data.tolist() == [1] * 12
    weights = nearkin.radius_graph([[0], [1], [9]], 2).to_csr("umap")
    assert weights.toarray().tolist() == [[0, 1, 0], [1, 0, 0], [0, 0, 0]]
    assert nearkin.radius_graph([[0]], 2).symmetric().indptr.tolist() == [0, 0]


def test_errors(points):
    graph, found = nearkin.knn_graph(points), nearkin.search(points, points + 1)
    for call, message in [
        (found.symmetric, "not the result of a search"),
        (lambda: found.to_csr("umap"), "not the result of a search"),
        (lambda: graph.symmetric("both"), "union, mutual"),
        (lambda: graph.to_csr("ones"), "distance, connectivity, umap"),
        (lambda: nearkin.knn_graph(points, metric="dot").to_csr("umap"), "need distances"),
    ]:
        with pytest.raises(nearkin.Error, match=message):
            call()
    graph.indices[7, 1] = 300
    with pytest.raises(nearkin.Error, match="changed: it lists row 300 of 300"):
        graph.symmetric()
    graph.indptr[5] = 10**9
    with pytest.raises(nearkin.Error, match="damaged"):
        graph.to_csr()
