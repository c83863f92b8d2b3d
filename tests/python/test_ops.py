import numpy as np
import pytest

import nearkin
from nearkin import ops


@pytest.fixture(params=["cpu", "cuda", "opencl"])
def place(request):
    if reason := nearkin.devices()[request.param].reason:
        pytest.skip(reason)
    return {"backend": request.param}


@pytest.mark.parametrize("dtype", ["uint8", "int32", "int64", "uint64", "float32", "float64"])
def test_agrees_with_numpy(place, dtype):
    table = np.random.default_rng(0).integers(0, 99, size=(40, 30)).astype(dtype).T
    flat = table.ravel().astype(np.int64)
    assert ops.sum(table, **place) == flat.sum()
    assert ops.minmax(table, **place) == (flat.min(), flat.max(), flat.argmin(), flat.argmax())
    np.testing.assert_array_equal(ops.scan(table, **place), flat.cumsum())
    counts, edges = ops.histogram(table, 7, (10, 80), **place)
    np.testing.assert_array_equal(counts, np.histogram(table, 7, (10, 80))[0])
    np.testing.assert_array_equal(edges, np.arange(10, 81, 10))
    top = ops.topk(table, 20, smallest=True, **place)
    np.testing.assert_array_equal(top.indices, np.argsort(flat, kind="stable")[:20])


def test_small_cases(counts):
    assert ops.sum([2**62, 1]) == 2**62 + 1
    assert ops.histogram([0, 2, 2]).counts.tolist() == [1, 0, 2]
    assert ops.topk([4, 9, 9, 1], 2).values.tolist() == [9, 9]
    assert ops.minmax(counts).argmax == counts.toarray().argmax()
    assert ops.scan([]).size == 0


def test_outputs():
    sums = np.empty(3, np.int64)
    assert ops.scan([1, 2, 3], exclusive=True, out=sums) is sums
    assert sums.tolist() == [0, 1, 3]
    matrix = np.empty((2, 2))
    found = ops.outer([3, -4], divide_by_norm=True, out=matrix)
    assert found == ops.Outer(min=-2.4, max=3.2, argmin=1, argmax=3, norm=5)
    assert matrix.tolist() == [[1.8, -2.4], [-2.4, 3.2]]


def test_errors():
    with pytest.raises(ValueError, match="overflows"):
        ops.sum([2**62, 2**62])
    with pytest.raises(ValueError, match="too large"):
        ops.sum(np.array([2**63], np.uint64))
    with pytest.raises(TypeError, match="int64"):
        ops.scan([1, 2], out=np.empty(2))
    with pytest.raises(TypeError):
        ops.scan([1.0, 2.0], out=np.empty(4)[::2])
