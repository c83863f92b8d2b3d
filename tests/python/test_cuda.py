"""Arrays that are on a GPU, from PyTorch and CuPy."""

import numpy as np
import pytest
from checks import METRICS, assert_same

import nearkin
from nearkin import ops

pytestmark = pytest.mark.skipif(not nearkin.devices()["cuda"].devices, reason="no CUDA device")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.fixture(params=["torch", "cupy"])
def to_gpu(request):
    module = pytest.importorskip(request.param)
    return module.asarray if request.param == "cupy" else lambda x: module.tensor(x, device="cuda")


@pytest.fixture
def table():
    return np.random.default_rng(3).normal(size=(5000, 70)).astype(np.float32)


def assert_as_on_cpu(on_gpu, on_host, **options):
    found = nearkin.knn_graph(on_gpu, **options)
    assert found.stats.backend == "cuda"
    assert_same(found, nearkin.knn_graph(on_host, backend="cpu", **options))


@pytest.mark.parametrize("metric", METRICS)
def test_every_metric(to_gpu, table, metric):
    table = np.maximum(table, 0)
    on_gpu = to_gpu(table)
    assert_as_on_cpu(on_gpu, table, k=7, metric=metric)
    assert (on_gpu == to_gpu(table)).all()


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16", "int64", "float16", "float64"])
def test_every_type(to_gpu, table, dtype):
    table = np.maximum(table * 20, 0).astype(dtype)
    assert_as_on_cpu(to_gpu(table), table)


def test_strided_views(to_gpu, table):
    assert_as_on_cpu(to_gpu(table)[3::2, 1:60:3], table[3::2, 1:60:3])
    assert_as_on_cpu(to_gpu(table.T.copy()).T, table)


def test_radius_groups_and_self(to_gpu, table):
    groups = np.arange(len(table)) % 7
    assert_as_on_cpu(to_gpu(table), table, radius=9, groups=groups, include_self=True)


def test_search_and_index_mix_host_and_device(to_gpu, table):
    corpus, queries = table[200:], table[:200]
    expected = nearkin.search(corpus, queries, backend="cpu")
    index = nearkin.Index(to_gpu(corpus))
    assert_same(index.search(to_gpu(queries)), expected)
    assert_same(index.search(queries), expected)
    assert_same(nearkin.search(corpus, to_gpu(queries)), expected)
    assert_same(nearkin.search(to_gpu(corpus), to_gpu(queries), backend="cpu"), expected)


def test_out_on_either_side(to_gpu, table):
    on_gpu, expected = to_gpu(table), nearkin.knn_graph(table, 7, backend="cpu")
    for data, place in (on_gpu, to_gpu), (table, to_gpu), (on_gpu, np.asarray):
        out = place(np.zeros((5000, 7), np.int64)), place(np.zeros((5000, 7)))
        found = nearkin.knn_graph(data, 7, out=out)
        assert found.indices is out[0] and found.distances is out[1]
        assert out[0].tolist() == expected.indices.tolist()
        assert out[1].tolist() == expected.distances.tolist()
        assert (found.to_csr() != expected.to_csr()).nnz == 0


def test_an_index_grows_and_filters_on_the_gpu(to_gpu, table):
    index = nearkin.Index(to_gpu(table[:4000]))
    index.add(to_gpu(table[4000:]))
    mask = np.arange(5000) % 3 == 0
    out = to_gpu(np.zeros((50, 4), np.int64)), to_gpu(np.zeros((50, 4)))
    index.search(to_gpu(table[:50]), 4, allow=to_gpu(mask), out=out)
    expected = nearkin.search(table[mask], table[:50], 4, backend="cpu")
    assert out[0].tolist() == (3 * expected.indices).tolist()
    assert out[1].tolist() == expected.distances.tolist()


def test_a_wrong_out_on_the_gpu(to_gpu, table):
    indices, distances = np.zeros((5000, 5), np.int64), np.zeros((5000, 5))
    with pytest.raises(ValueError, match="both on one GPU"):
        nearkin.knn_graph(table, out=(to_gpu(indices), distances))
    with pytest.raises(TypeError, match="distances of out must be float64"):
        nearkin.knn_graph(table, out=(to_gpu(indices), to_gpu(distances.astype(np.float32))))
    with pytest.raises(ValueError, match="contiguous"):
        nearkin.knn_graph(table, out=(to_gpu(indices.T.copy()).T, to_gpu(distances)))


def test_nan_is_named(to_gpu, table):
    table[4321, 5] = np.nan
    with pytest.raises(ValueError, match="row 4321, column 5"):
        nearkin.knn_graph(to_gpu(table))


def test_ops(to_gpu):
    values = np.random.default_rng(4).integers(0, 99, size=(300, 400)).astype(np.int16)
    on_gpu, flat = to_gpu(values).T, values.T.ravel()
    assert ops.sum(on_gpu) == flat.sum()
    assert ops.minmax(on_gpu) == ops.minmax(flat)
    np.testing.assert_array_equal(ops.histogram(on_gpu).counts, np.bincount(flat))
    np.testing.assert_array_equal(ops.topk(on_gpu, 9).indices, ops.topk(flat, 9).indices)
    sums = ops.scan(on_gpu, out=to_gpu(np.zeros(flat.size, np.int64)))
    assert (sums == to_gpu(flat.cumsum())).all()


def test_torch_waits_for_the_current_stream(torch, table):
    source = torch.tensor(table, device="cuda")
    late = torch.zeros_like(source)
    nearkin.knn_graph(source)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(500_000_000)
        assert_as_on_cpu(late.copy_(source), table)


def test_torch_gradients_and_bfloat16(torch, table):
    rounded = torch.tensor(table, device="cuda", requires_grad=True).bfloat16()
    assert_as_on_cpu(rounded, rounded.detach().float().cpu().numpy())


def test_sparse_torch(torch, counts):
    assert_as_on_cpu(torch.tensor(counts.toarray(), device="cuda").to_sparse_csr(), counts)


def test_sparse_cupy(cupy, counts):
    assert_as_on_cpu(pytest.importorskip("cupyx.scipy.sparse").csr_matrix(counts), counts)


def test_sklearn(to_gpu, table):
    pytest.importorskip("sklearn")
    graph = nearkin.sklearn.KNeighborsTransformer().fit_transform(to_gpu(table))
    expected = nearkin.knn_graph(table, 6, include_self=True, backend="cpu")
    np.testing.assert_array_equal(graph.indices, expected.indices.ravel())
