import gc
import pickle
import sys
import tracemalloc
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from checks import assert_same
from scipy import sparse

import nearkin
from nearkin.sklearn import NearestNeighbors


def peak_bytes(call, data):
    tracemalloc.start()
    call(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def assert_read_as(given, plain):
    assert_same(nearkin.knn_graph(given, k=3), nearkin.knn_graph(plain, k=3))


@pytest.mark.parametrize("dtype", [*"?bBhHiIlLefdg", ">f4", ">i8", object])
def test_every_real_type(counts, dtype):
    table = counts.toarray().astype(dtype)
    assert_read_as(table, table.astype(np.float64))


def record_field(table):
    records = np.zeros(table.shape, dtype=[("flag", "u1"), ("value", "f8")])
    records["value"] = table
    return records["value"]


def unaligned(table):
    return np.frombuffer(b"." + table.tobytes(), table.dtype, offset=1).reshape(table.shape)


def read_only(table):
    table.flags.writeable = False
    return table


LAYOUTS = [
    np.asfortranarray,
    lambda table: table[::-1, ::-2],
    lambda table: np.broadcast_to(table[:, :1], table.shape),
    record_field,
    unaligned,
    read_only,
    np.ma.masked_invalid,
    np.ndarray.tolist,
    pd.DataFrame,
]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout(points, layout):
    assert_read_as(layout(points), np.array(layout(points), order="C"))


@pytest.mark.parametrize("kind", ["matrix", "array"])
@pytest.mark.parametrize("form", ["csr", "csc", "coo", "bsr", "lil", "dok", "dia"])
def test_every_sparse_type(counts, form, kind):
    assert_read_as(getattr(sparse, f"{form}_{kind}")(counts[:50]), counts[:50])


def test_untidy_csr_is_summed_and_left_alone():
    parts = np.array([5.0, 1, 2, 3, 5, 0]), np.array([1, 0, 0, 0, 1, 1]), np.array([0, 3, 5, 6])
    untidy = sparse.csr_matrix(parts, copy=True)
    assert nearkin.knn_graph(untidy, k=1).distances[:2].tolist() == [[0], [0]]
    for ours, original in zip((untidy.data, untidy.indices, untidy.indptr), parts, strict=True):
        np.testing.assert_array_equal(ours, original)


def test_anything_with_dlpack(points):
    class Foreign:
        __dlpack__ = staticmethod(points.__dlpack__)
        __dlpack_device__ = staticmethod(points.__dlpack_device__)

    assert_read_as(Foreign(), points)


def test_torch_on_the_host(points, counts):
    torch = pytest.importorskip("torch")
    assert_read_as(torch.tensor(points, requires_grad=True).T.contiguous().T, points)
    assert_read_as(torch.tensor(counts.toarray()).bfloat16(), counts.toarray())
    assert_read_as(torch.tensor(counts.toarray()).to_sparse(), counts)
    for rows in torch.tensor(counts.toarray()), torch.tensor(counts.toarray()).to_sparse_csr():
        index, model = nearkin.Index(rows), NearestNeighbors(n_neighbors=1).fit(rows)
        assert model.kneighbors(rows)[1].ravel().tolist() == list(range(300))
        (rows.values() if rows.is_sparse_csr else rows).zero_()
        assert_same(index.search(counts), nearkin.search(counts, counts))
    assert nearkin.ops.sum(torch.ones(3, 5, dtype=torch.uint8)) == 15


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "wrap", [np.asarray, unaligned, np.asfortranarray, pd.DataFrame, sparse.csr_array]
)
def test_floats_are_not_copied(dtype, wrap):
    data = wrap(np.random.default_rng(0).random((100, 5000), dtype))
    assert peak_bytes(nearkin.knn_graph, data) < 1_000_000


def test_an_index_keeps_its_data_alive(points):
    index = nearkin.Index(points.tolist())
    gc.collect()
    assert_same(index.search(points, k=2), nearkin.search(points, points, k=2))


def test_large_numbers_that_float64_holds():
    assert nearkin.knn_graph([[2**60, 0.5], [2**61, 0.5]], 1).distances.tolist() == [[2**60]] * 2


def spoil(matrix):
    values = matrix.data if sparse.issparse(matrix) else matrix
    values[: len(values) // 2] = 0


def read_only_view(table):
    return read_only(table[:])


def mapped(mode):
    def wrap(table):
        np.save("a.npy", table)
        return np.load("a.npy", mmap_mode=mode)

    return wrap


def share(wrap):
    """The array to change, and what nearkin gets of it."""
    return lambda table: (table, wrap(table))


def own(wrap):
    return lambda table: (wrap(table),) * 2


@pytest.mark.parametrize(
    "prepare",
    [
        share(np.asarray),
        share(read_only_view),
        share(lambda table: pd.DataFrame(table, copy=False)),
        own(sparse.csr_matrix),
        own(sparse.coo_array),
        own(mapped("r+")),
        own(mapped("c")),
    ],
)
def test_rows_that_change_later_do_not_count(points, prepare):
    queries = points[:20] + 0.01
    expected = nearkin.search(points, queries, 3)
    changing, given = prepare(points)
    index, model = nearkin.Index(given), NearestNeighbors(n_neighbors=3).fit(given)
    for_umap = nearkin.umap_knn(given)[2]
    spoil(changing)
    for searched in index, pickle.loads(pickle.dumps(index)):
        np.testing.assert_array_equal(searched.search(queries, 3).indices, expected.indices)
    np.testing.assert_array_equal(model.kneighbors(queries)[1], expected.indices)
    np.testing.assert_array_equal(for_umap.query(queries, 3)[0], expected.indices)
    assert model.kneighbors(given)[0][0, 0] > 0


def loaded(table):
    np.save("a.npy", table)
    return nearkin.load("a.npy", mmap=True)


@pytest.mark.parametrize(
    ("wrap", "make"),
    [
        (np.asarray, lambda X: nearkin.Index(X, copy=False)),
        (mapped("r"), nearkin.Index),
        (lambda table: np.asarray(mapped("r")(table))[5:], nearkin.Index),
        (loaded, nearkin.Index),
        (mapped("r"), NearestNeighbors().fit),
    ],
)
def test_what_is_borrowed(wrap, make):
    data = wrap(np.random.default_rng(0).random((100, 5000)))
    assert peak_bytes(make, data) < 1_000_000 < peak_bytes(make, sparse.csr_matrix(data).tocoo())


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.coo_array])
def test_sparse_widths_must_agree(counts, form):
    narrow = form(counts[:, :30])
    for data, queries in (counts, narrow), (narrow, counts), (counts.toarray(), narrow):
        message = f"has {data.shape[1]} columns, but the queries have {queries.shape[1]}"
        with pytest.raises(ValueError, match=message):
            nearkin.search(data, queries)
        with pytest.raises(ValueError, match=message):
            nearkin.Index(data).search(queries)


class Tensor:
    """As much of a PyTorch tensor on an AMD GPU as nearkin may use."""

    layout, is_cuda = "strided", True

    def __init__(self, values):
        self.values = np.asarray(values)
        self.shape, self.dtype = self.values.shape, str(self.values.dtype)
        self.item, self.tolist = self.values.item, self.values.tolist

    def __iter__(self):
        return map(Tensor, self.values)

    def __dlpack_device__(self):
        return 10, 0

    def detach(self):
        return self

    resolve_neg = detach

    def cpu(self):
        return SimpleNamespace(numpy=self.values.copy)


def test_a_tensor_on_an_amd_gpu_is_copied_to_the_host(points, monkeypatch):
    torch = SimpleNamespace(
        Tensor=Tensor, strided="strided", bfloat16="bfloat16", version=SimpleNamespace(hip="6.2")
    )
    monkeypatch.setitem(sys.modules, "torch", torch)
    assert_read_as(Tensor(points), points)
    assert_same(
        nearkin.Index(Tensor(points)).search(Tensor(points)), nearkin.search(points, points)
    )
    assert nearkin.ops.sum(Tensor([1, 2])) == 3


def tensor(values):
    return pytest.importorskip("torch").tensor(values)


@pytest.mark.parametrize("wrap", [lambda labels: labels, list], ids=["whole", "list"])
@pytest.mark.parametrize(
    "holder",
    [Tensor, tensor, np.array, pd.Series, pa.array, pl.Series, lambda x: pa.chunked_array([x])],
)
def test_labels_are_their_values(holder, wrap):
    graph = nearkin.knn_graph([[0], [1], [5]], 1, groups=wrap(holder([7, 7, 2])))
    assert graph.indices.tolist() == [[2], [2], [1]]
    graph.save("a.tsv", ids=wrap(holder([10, 20, 30])))
    assert Path("a.tsv").read_text().splitlines()[1:] == ["10\t30\t5", "20\t30\t4", "30\t20\t4"]


@pytest.mark.parametrize(
    ("ids", "written"),
    [
        (np.array(["Åsa".encode(), b"Bo"]), "Åsa\tBo"),
        (np.array([[10], [20]]), "10\t20"),
        (np.array([0.1, 0.2], np.float32), "0.1\t0.2"),
        (np.array(["2020-01-02", "2021-03-04"], "M8[D]"), "2020-01-02\t2021-03-04"),
    ],
)
def test_ids_are_written_as_they_read(ids, written):
    nearkin.knn_graph([[0], [1]], 1).save("a.tsv", ids=ids)
    assert Path("a.tsv").read_text(encoding="utf-8").splitlines()[1] == f"{written}\t1"


def cut_short():
    matrix = sparse.identity(3, format="csr")
    matrix.data = matrix.data[:1]
    return matrix


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        ([1.0, 2.0], ValueError, r"shape \(2,\); use reshape"),
        (np.zeros((2, 2, 2)), ValueError, "rows x columns"),
        ([[0, 1], [2, np.nan]], ValueError, "row 1, column 1"),
        (np.zeros((3, 2), complex), TypeError, "complex128"),
        (sparse.identity(3, complex), TypeError, "complex128"),
        ([["1", "2"], ["3", "4"]], TypeError, "real numbers"),
        (np.array([["1"], [2]], object), TypeError, "real numbers"),
        (np.array([[2**53 + 1], [2]], object), ValueError, "would round"),
        (np.ma.masked_equal([[1], [2]], 2), ValueError, "masked"),
        ([[2**53 + 1], [0]], ValueError, "too large"),
        (np.array([[1], [2]], np.longdouble) / 3, ValueError, "would round"),
        ([[2**53 + 1, 0.5], [0, 1]], ValueError, "9007199254740993, which float64 would round"),
        (((0.5, -(2**53) - 1), (0, 1)), ValueError, "would round"),
        ([[np.int64(2**53 + 1), 0.5], [0, 1]], ValueError, "would round"),
        ([np.array([2**53 + 1]), np.array([0.5])], ValueError, "would round"),
        ([[2**63 + 1], [-1]], ValueError, "would round"),
        ([[10**400], [1]], ValueError, "too large"),
        (cut_short(), ValueError, "damaged"),
    ],
)
def test_bad_input(data, error, message):
    with pytest.raises(error, match=message):
        nearkin.knn_graph(data, k=1)
