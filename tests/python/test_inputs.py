import gc
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from checks import assert_same
from scipy import sparse

import nearkin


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


def test_frames_of_mixed_and_sparse_columns(counts):
    table = counts.toarray()
    frame = pd.DataFrame(table).astype({0: "Int64", 1: "float32", 2: "uint8", 3: "Float64"})
    assert_read_as(frame, table)
    assert_read_as(pd.DataFrame(table).astype(pd.SparseDtype(float, 0)), counts)
    assert_read_as(pd.DataFrame(table).astype(pd.SparseDtype(float, 1)), table)


def test_frames_must_agree_in_their_columns():
    frame = pd.DataFrame({"x": [1, 2], "y": [3, 4]})
    with pytest.raises(ValueError, match="column 'y' where the data has 'x'"):
        nearkin.search(frame, frame[["y", "x"]], k=1)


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
    assert nearkin.ops.sum(torch.ones(3, 5, dtype=torch.uint8)) == 15


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "wrap", [np.asarray, unaligned, np.asfortranarray, pd.DataFrame, sparse.csr_array]
)
def test_floats_are_not_copied(dtype, wrap):
    data = wrap(np.random.default_rng(0).random((100, 5000), dtype))
    tracemalloc.start()
    nearkin.knn_graph(data, k=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 500_000


def test_an_index_keeps_its_data_alive(points):
    index = nearkin.Index(points.tolist())
    gc.collect()
    assert_same(index.search(points, k=2), nearkin.search(points, points, k=2))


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
        (pd.DataFrame({"x": [1, 2], "name": ["a", "b"]}), TypeError, "column 'name'"),
        (pd.DataFrame({"x": [0.5, 2], "id": [2**53 + 1, 0]}), ValueError, "column 'id'"),
        (pd.DataFrame({"x": pd.array([1, None])}), ValueError, "row 1, column 0"),
        (cut_short(), ValueError, "damaged"),
    ],
)
def test_bad_input(data, error, message):
    with pytest.raises(error, match=message):
        nearkin.knn_graph(data, k=1)
