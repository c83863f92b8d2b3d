import doctest
import pickle
from pathlib import Path

import numpy as np
import pytest
from checks import METRICS, assert_same, run_python
from scipy import sparse
from scipy.spatial.distance import cdist

import nearkin

LINE = [[0.0], [3.0], [3.0], [7.5]]


def test_the_docstring_holds():
    assert doctest.testmod(nearkin) == (0, 2)


@pytest.mark.parametrize("metric", METRICS)
def test_agrees_with_scipy(points, metric):
    points = np.maximum(points, -0.5) + 0.5
    if metric == "dot":
        table = -points @ points.T
    else:
        rows = points != 0 if metric == "jaccard" else points
        table = cdist(rows, rows, "cityblock" if metric == "manhattan" else metric)
    np.fill_diagonal(table, np.inf)
    graph = nearkin.knn_graph(points, k=4, metric=metric)
    distances = -graph.distances if metric == "dot" else graph.distances
    np.testing.assert_allclose(distances, np.sort(table)[:, :4], atol=1e-12)
    np.testing.assert_allclose(distances, np.take_along_axis(table, graph.indices, 1), atol=1e-12)


def test_defaults(points):
    graph = nearkin.knn_graph(points)
    assert (graph.k, graph.metric, graph.indices.shape) == (5, "euclidean", (300, 5))
    assert (graph.indices.dtype, graph.distances.dtype) == (np.int64, np.float64)


def test_csr_keeps_zeros_and_distance_order():
    graph = nearkin.knn_graph(LINE, k=2)
    csr = graph.to_csr()
    assert type(csr) is sparse.csr_matrix
    assert csr.indices.tolist() == [1, 2, 2, 0, 1, 0, 1, 2]
    assert csr.data.tolist() == [3, 3, 0, 3, 0, 3, 4.5, 4.5]
    csr.sort_indices()
    assert graph.distances[1].tolist() == [0, 3]


def test_radius():
    graph = nearkin.radius_graph(LINE, 3)
    assert graph.k is None
    assert graph.indptr.tolist() == [0, 2, 4, 6, 6]
    assert graph.indices.tolist() == [1, 2, 2, 0, 1, 0]
    assert graph.edges()[0].tolist() == [0, 0, 1, 1, 2, 2]
    assert nearkin.radius_graph(LINE, 3, k=1).indices.tolist() == [1, 2, 1]
    assert nearkin.radius_graph([[0], [9]], 1).to_csr().shape == (2, 2)


def test_include_self_puts_a_row_before_its_copy():
    assert nearkin.knn_graph(LINE, 2, include_self=True).indices[2].tolist() == [2, 1]


@pytest.mark.parametrize("groups", ["abbc", np.array([7, 2, 2, 1]), [(1, 2), "x", "x", 0.5]])
def test_groups_are_any_labels(groups):
    assert nearkin.knn_graph(LINE, 1, groups=groups).indices.ravel().tolist() == [1, 0, 0, 1]


def test_index_answers_as_search_does(counts):
    index = nearkin.Index(counts[50:], metric="cosine")
    expected = nearkin.search(counts[50:], counts[:50], k=7, metric="cosine")
    assert expected.shape == (50, 250)
    assert_same(index.search(counts[:50], k=7), expected)
    assert_same(pickle.loads(pickle.dumps(index)).search(counts[:50], k=7), expected)
    assert_same(pickle.loads(pickle.dumps(expected)), expected)
    assert_same(
        index.radius_search(counts[:50], 0.4),
        nearkin.search(counts[50:], counts[:50], radius=0.4, metric="cosine"),
    )


def test_no_queries(points):
    assert nearkin.search(points, points[:0], k=3).indices.shape == (0, 3)


def test_options_reach_the_library(points):
    graph = nearkin.knn_graph(
        points,
        k=np.int64(3),
        backend="cpu",
        threads=1,
        memory="8MiB",
        route="quantized",
        kernel="portable",
        checkpoint=Path("saved"),
    )
    assert_same(graph, nearkin.knn_graph(points, k=3))
    stats = graph.stats
    assert (stats.backend, stats.route, stats.kernel) == ("cpu", "quantized", "portable")
    assert 0 < stats.peak_memory_bytes <= 8 << 20
    assert Path("saved/checkpoint").exists()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"k": 4}, ValueError, "k is 4, but the data has 4 rows"),
        ({"k": 0}, ValueError, "at least 1"),
        ({"k": 2**70}, ValueError, "k cannot be"),
        ({"k": 1.5}, TypeError, "k must be an integer"),
        ({"k": 1, "metric": "cosin"}, ValueError, "cosine"),
        ({"k": 1, "backend": "cuda", "device": 99}, RuntimeError, "CUDA"),
        ({"k": 1, "memory": "lots"}, ValueError, "'lots' is not a size"),
        ({"k": 1, "memory": 100}, MemoryError, "needs at least"),
        ({"k": 1, "groups": []}, ValueError, "0 group labels for 4 rows"),
        ({"k": 1, "groups": [1, 2, np.nan, 3]}, ValueError, "row 2 has no group"),
        ({"radius": -1}, ValueError, "radius"),
        ({"n_neighbors": 1}, TypeError, "n_neighbors"),
    ],
)
def test_bad_options(options, error, message):
    with pytest.raises(error, match=message):
        nearkin.knn_graph(LINE, **options)


@pytest.mark.parametrize(
    ("call", "arguments", "keyword"),
    [
        (nearkin.knn_graph, [LINE], "n_neighbors"),
        (nearkin.radius_graph, [LINE, 1], "eps"),
        (nearkin.search, [LINE, LINE], "include_self"),
        (nearkin.umap_knn, [LINE], "k"),
        (nearkin.Index, [LINE], "k"),
        (nearkin.Index, [LINE], "checkpoint"),
        (nearkin.Index(LINE).search, [LINE], "metric"),
        (nearkin.scanpy.neighbors, [None], "knn"),
        *((getattr(nearkin.ops, name), [LINE], "axis") for name in ["sum", "minmax", "scan"]),
        *((getattr(nearkin.ops, name), [LINE], "axis") for name in ["histogram", "outer"]),
        (nearkin.ops.topk, [LINE, 1], "largest"),
    ],
)
def test_an_unknown_keyword_names_the_call(call, arguments, keyword):
    with pytest.raises(TypeError, match=rf"^{call.__qualname__}\(\) got .* '{keyword}'"):
        call(*arguments, **{keyword: 1})


def test_import_loads_no_extra():
    run_python("""
        import sys
        extras = {"scipy", "pandas", "polars", "pyarrow", "sklearn", "dask", "pynndescent", "tqdm"}
        nearkin.umap_knn(np.eye(3), 2)
        nearkin.knn_graph(np.eye(3), 1).symmetric()
        assert not extras & sys.modules.keys()
    """)


def test_umap_knn():
    indices, distances = nearkin.umap_knn(LINE, n_neighbors=2)
    assert (indices.dtype, distances.dtype) == (np.int32, np.float32)
    assert indices.tolist() == [[0, 1], [1, 2], [2, 1], [3, 1]]
    assert distances.tolist() == [[0, 3], [0, 0], [0, 0], [0, 4.5]]


def test_devices():
    found = nearkin.devices()
    assert list(found) == ["cpu", "cuda", "opencl"]
    assert "portable" in found["cpu"].devices[0].kernels
    assert all(backend.devices or backend.reason for backend in found.values())
