"""An index that grows and filters, groups in a search, and results in the caller's tables."""

import gc
import pickle
import threading
import weakref

import numpy as np
import pytest
from checks import assert_same
from scipy import sparse

import nearkin


def tables(rows, k):
    return np.full((rows, k), -1), np.full((rows, k), -1.0)


@pytest.mark.parametrize("data", ["points", "counts"])
@pytest.mark.parametrize("first", [None, 0, 120])
def test_a_grown_index_and_its_pickle_give_a_fresh_search(request, data, first):
    X = request.getfixturevalue(data)
    index = nearkin.Index(None if first is None else X[:first], metric="cosine")
    index = pickle.loads(pickle.dumps(index))
    for end in 120, 121, 220, 220, 290, 300:
        index.add(X[len(index) : end])
        assert index.shape == (end, X.shape[1])
        expected = nearkin.search(X[:end], X[::7], 9, metric="cosine")
        for each in index, pickle.loads(pickle.dumps(index)):
            assert_same(each.search(X[::7], 9), expected)
    expected = nearkin.search(X, X, metric="cosine", min_similarity=0.6)
    assert_same(index.radius_search(X, min_similarity=0.6), expected)


@pytest.mark.parametrize("options", [{"metric": "hamming", "packed": True}, {"metric": "earth_km"}])
def test_packed_rows_and_places_grow_and_are_masked(options):
    X = np.random.default_rng(0).integers(0, 90, (900, 2), np.uint8)
    index = nearkin.Index(**options)
    for part in np.split(X, [1, 700]):
        index.add(part)
    found = pickle.loads(pickle.dumps(index)).search(X[:9], allow=np.arange(900) % 2 == 0)
    expected = nearkin.search(X[::2], X[:9], **options)
    np.testing.assert_array_equal(found.indices, 2 * expected.indices)
    assert found.distances.tobytes() == expected.distances.tobytes()


def test_an_empty_index_has_nothing_near(points):
    for index in nearkin.Index(), nearkin.Index(points[:0]):
        assert index.radius_search(points, 1).indptr.tolist() == [0] * 301
        with pytest.raises(nearkin.Error, match="k is 1, but the data has only 0 rows"):
            index.search(points, 1)


def test_added_rows_are_copied_and_keep_their_values():
    index = nearkin.Index(np.array([[200]], np.uint8))
    for value in np.int8(-3), np.float16(0.5), np.int32(2**24 + 1), 0.1:
        added = np.array([[value]])
        index.add(added)
        added[:] = 0
    found = index.search([[0]], 5)
    assert found.indices.tolist() == [[4, 2, 1, 0, 3]]
    assert found.distances.tolist() == [[0.1, 0.5, 3, 200, 2**24 + 1]]


def test_rows_that_were_merged_are_let_go(points):
    borrowed = points[:100].copy()
    index, watch = nearkin.Index(borrowed, copy=False), weakref.ref(borrowed)
    del borrowed
    assert watch() is not None
    index.add(points[100:])
    gc.collect()
    assert watch() is None


def test_added_frames_have_the_columns_of_the_first():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"x": [0.0, 5.0], "y": [1.0, 2.0], "name": ["a", "b"]})
    index = nearkin.Index(frame, use_columns=["x", "y"])
    index.add(frame[["name", "y", "x"]])
    assert index.search(frame[:1], 2).indices.tolist() == [[0, 2]]
    index = nearkin.Index()
    index.add(frame[["x", "y"]])
    with pytest.raises(nearkin.Error, match="the added rows have the column 'y' where"):
        index.add(frame[["y", "x"]])


@pytest.mark.parametrize("data", ["points", "counts"])
def test_a_mask_gives_a_search_of_its_rows(request, data):
    X = request.getfixturevalue(data)
    mask = np.random.default_rng(0).random(600)[::2] < 0.2
    expected = nearkin.search(X[mask], X, 6)
    for allow in mask, mask.tolist(), np.repeat(mask, 2)[::2]:
        found = nearkin.Index(X).search(X, 6, allow=allow)
        np.testing.assert_array_equal(found.indices, np.flatnonzero(mask)[expected.indices])
        assert found.distances.tobytes() == expected.distances.tobytes()
        assert found.shape == (300, 300)


def test_a_query_gets_no_neighbour_of_its_group(points):
    groups = [("a", "b", (1, 2))[row % 3] for row in range(300)]
    asking = ["b", (1, 2), "unknown", "a"]
    found = nearkin.search(points, points[:4], 7, groups=groups, query_groups=asking)
    for query, label in enumerate(asking):
        order = np.argsort(np.linalg.norm(points - points[query], axis=1))
        assert found.indices[query].tolist() == [row for row in order if groups[row] != label][:7]
    index = nearkin.Index(points[:1], groups=groups[:1])
    index.add(points[1:230], groups=groups[1:230])
    index.add(points[230:], groups=groups[230:])
    for each in index, pickle.loads(pickle.dumps(index)):
        assert_same(each.search(points[:4], 7, query_groups=asking), found)
        assert_same(each.search(points, 7), nearkin.search(points, points, 7))
    with pytest.raises(nearkin.Error, match="the added rows need groups"):
        index.add(points)
    with pytest.raises(nearkin.Error, match="needs query_groups"):
        nearkin.search(points, points, groups=groups)


def test_results_go_into_the_callers_tables(points):
    grown = nearkin.Index(points[:230])
    grown.add(points[230:])
    for call in (
        lambda **out: nearkin.knn_graph(points, 4, include_self=True, **out),
        lambda **out: nearkin.search(points[:50], points, 4, metric="dot", **out),
        lambda **out: nearkin.Index(points).search(points, 4, **out),
        lambda **out: grown.search(points, 4, **out),
    ):
        out = tables(300, 4)
        found = call(out=out)
        assert found.indices is out[0] and found.distances is out[1]
        assert_same(found, call())
    assert grown.search(points[:0], out=tables(0, 5)).shape == (0, 300)


def read_only(table):
    table.flags.writeable = False
    return table


INDICES, DISTANCES = tables(2, 5)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"allow": np.ones(299, bool)}, ValueError, "299 values, but the index has 300 rows"),
        ({"allow": []}, ValueError, "0 values"),
        ({"allow": np.arange(300)}, TypeError, "True or False for each row .* not int64"),
        ({"allow": np.ones((300, 1), bool)}, ValueError, "one dimension"),
        ({"allow": np.arange(300) < 3}, ValueError, "k is 5, but allow leaves only 3"),
        ({"query_groups": "ab"}, ValueError, "query_groups needs groups"),
        ({"query_groups": "abc"}, ValueError, "3 group labels for 2 queries"),
        ({"out": INDICES}, TypeError, "a pair"),
        ({"out": (INDICES.tolist(), DISTANCES)}, TypeError, "not a list"),
        ({"out": (DISTANCES, INDICES)}, TypeError, "indices of out must be int64"),
        ({"out": (INDICES, DISTANCES.astype("f4"))}, TypeError, "not float32"),
        ({"out": (INDICES, DISTANCES), "k": 4}, ValueError, r"shape \(2, 4\), not \(2, 5\)"),
        ({"out": (INDICES, np.asfortranarray(DISTANCES))}, ValueError, "contiguous"),
        ({"out": (INDICES, read_only(DISTANCES.copy()))}, ValueError, "read-only"),
        ({"out": (INDICES, INDICES.view(float))}, ValueError, "overlap"),
        ({"out": (INDICES, DISTANCES), "radius": 1}, ValueError, "ragged"),
    ],
)
def test_a_wrong_search_changes_nothing(points, options, error, message):
    index = nearkin.Index(points)
    with pytest.raises(error, match=message):
        index.search(points[:2], **options)
    assert (INDICES == -1).all() and (DISTANCES == -1).all()
    assert_same(index.search(points), nearkin.search(points, points))


@pytest.mark.parametrize(
    ("added", "error", "message"),
    [
        (np.ones((2, 11)), ValueError, "12 columns, but the added rows have 11"),
        (np.ones(12), ValueError, "reshape"),
        (np.ones((2, 12), complex), TypeError, "real numbers"),
        (sparse.eye(12), ValueError, "must be dense"),
        (np.full((2, 12), np.nan), ValueError, "row 0, column 0 of the added rows is NaN"),
        (np.full((200, 12), 2**53 + 1), ValueError, "of the added rows is an integer too large"),
    ],
)
def test_a_wrong_addition_changes_nothing(points, added, error, message):
    index = nearkin.Index(points)
    with pytest.raises(error, match=message):
        index.add(added)
    assert len(index) == 300
    assert_same(index.search(points), nearkin.search(points, points))


@pytest.mark.parametrize("starts_with_array", [False, True])
def test_an_empty_index_keeps_its_choice_of_columns(points, starts_with_array):
    frame = pytest.importorskip("pandas").DataFrame(points[:, :3], columns=["x", "y", "z"])
    chosen = points[:, [2, 0]]
    index = pickle.loads(pickle.dumps(nearkin.Index(use_columns=["z", "x"])))
    index.add(chosen[:100] if starts_with_array else frame[:100])
    index.add(frame[100:])
    assert_same(index.search(frame), nearkin.search(chosen, chosen))


def test_threads_add_while_others_search(points):
    index = nearkin.Index(points[:20])
    adder = threading.Thread(target=lambda: [index.add(row[None]) for row in points[20:]])
    adder.start()
    while True:
        found = index.search(points[:9], 20)
        assert_same(found, nearkin.search(points[: found.shape[1]], points[:9], 20))
        if not adder.is_alive():
            break
    assert len(index) == 300
