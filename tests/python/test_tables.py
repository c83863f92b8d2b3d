"""Frames and columns of pandas, polars and Arrow."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from checks import assert_same, run_python

import nearkin
from nearkin._tables import features

FRAMES = {
    "pandas": lambda table: table.to_pandas(),
    "pandas-arrow": lambda table: table.to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.from_arrow,
    "arrow": lambda table: table,
    "arrow-chunks": lambda table: pa.concat_tables([table[:1], table[1:1], table[1:]]),
}
LISTS = {"list": pa.list_, "large": pa.large_list, "fixed": lambda item: pa.list_(item, 12)}


@pytest.fixture(params=FRAMES)
def frame(request):
    return lambda **columns: FRAMES[request.param](pa.table(columns))


def assert_read_as(given, plain, **options):
    assert_same(nearkin.knn_graph(given, 2, **options), nearkin.knn_graph(plain, 2))


def vectors(rows, kind="fixed"):
    flat = pa.array(rows.ravel())
    return pa.FixedSizeListArray.from_arrays(flat, rows.shape[1]).cast(LISTS[kind](flat.type))


def test_columns_of_any_numbers(frame, counts):
    table = counts.toarray()
    table[:, ::5] = table[:, ::5] > 0
    types = ["?", "u1", "i8", "f4", "u8"] * 8
    assert_read_as(frame(**{f"c{at}": table[:, at].astype(types[at]) for at in range(40)}), table)


def test_pandas_own_types(counts):
    table = counts.toarray()
    frame = pd.DataFrame(table).astype({0: "Int64", 1: "float32", 2: "uint8", 3: "Float64"})
    assert_read_as(frame, table)
    assert_read_as(pd.DataFrame(table).astype(pd.SparseDtype(float, 0)), counts)
    assert_read_as(pd.DataFrame(table).astype(pd.SparseDtype(float, 1)), table)
    assert_read_as(pd.Series(table.tolist()), table)
    assert_read_as(pa.table(pd.DataFrame(table, index=np.arange(300) ** 2)), table)


@pytest.mark.parametrize("dtype", ["float16", "float32", "int8"])
@pytest.mark.parametrize("kind", LISTS)
def test_a_column_of_vectors(frame, points, kind, dtype):
    rows = (points * 20).astype(dtype)
    table = frame(name=list(map(str, range(300))), v=vectors(rows, kind), x=points[:, 0])[7:]
    assert_read_as(table["v"], rows[7:])
    assert_read_as(table, rows[7:], use_columns="v")
    assert_read_as(table, np.c_[points[:, 0], rows][7:], use_columns=["x", "v"])


def test_other_holders_of_arrow_data(points):
    assert_read_as(pa.FixedShapeTensorArray.from_numpy_ndarray(points), points)
    assert_read_as(vectors(points), points)
    assert_read_as(pa.record_batch({"v": vectors(points)}), points)
    assert_read_as(pa.table({"v": vectors(points)}).to_reader(), points)


@pytest.mark.parametrize("library", ["pandas-arrow", "polars", "arrow"])
@pytest.mark.parametrize("kind", LISTS)
def test_vectors_are_not_copied(points, kind, library):
    table = FRAMES[library](pa.table({"v": vectors(points, kind)}))[5:]
    for given in table, table["v"]:
        assert np.shares_memory(features(given, "the data").values, points)


def test_pandas_and_polars_need_no_pyarrow():
    run_python("""
        import sys
        sys.modules["pyarrow"] = None
        import pandas, polars
        for library in pandas, polars:
            frame = library.DataFrame({"v": [[0, 0], [2, 3]], "x": [0.5, 6.5]})
            found = nearkin.knn_graph(frame, 1, use_columns=["v", "x"])
            assert found.distances.tolist() == [[7], [7]]
    """)


@pytest.mark.parametrize(
    ("column", "error", "message"),
    [
        ([1.5, 2, None], ValueError, "row 2.* (missing|NaN)"),
        ([True, None, False], ValueError, "row 1 of column 'c' of the data has a missing value"),
        ([[1, 2], None, [3, 4]], ValueError, "row 1 of column 'c' of the data has no vector"),
        ([None, [1, 2], [3, 4]], ValueError, "row 0 of column 'c' of the data has no vector"),
        ([[1, 2], [3, 4], [5]], ValueError, "row 2 of column 'c' .* 1 values, but row 0 has 2"),
        ([[1, 2], [], [5, 6]], ValueError, "row 1 of column 'c' .* 0 values"),
        ([[1.5, 2], [3, 4], [5, None]], ValueError, "row 2"),
        (pa.array([[], [], []], pa.list_(pa.int8())), ValueError, "are empty"),
        (["a", "b", None], TypeError, "column 'c' .* not numbers; .* use_columns="),
        (["1", "2", "3"], TypeError, "column 'c'"),
        ([["a"], ["b"], ["c"]], TypeError, "column 'c'"),
        ([[[1, 2]], [[3, 4]], [[5, 6]]], TypeError, "column 'c'"),
        ([{"a": 1.5}] * 3, TypeError, "column 'c'"),
        (pa.array(["a", "b", "a"]).dictionary_encode(), TypeError, "column 'c'"),
        (np.array([1, 2, 3], "M8[s]"), TypeError, "column 'c'"),
        ([2**53 + 1, 0, 0], ValueError, "column 'c' .* would round"),
    ],
)
def test_bad_columns(frame, column, error, message):
    with pytest.raises(error, match=message):
        nearkin.knn_graph(frame(x=[0.5, 1, 2], c=column), 1, use_columns=["x", "c"])


def test_a_column_of_matrices_is_refused():
    with pytest.raises(TypeError, match="not numbers"):
        nearkin.knn_graph(pd.Series([np.eye(2), np.ones((2, 2))]), 1)


def test_no_vectors_as_queries(frame, points):
    column = frame(v=vectors(points))["v"]
    assert nearkin.search(column, column[:0], 3).indices.shape == (0, 3)


def test_array_operations_take_columns_as_they_are():
    assert nearkin.ops.sum(pd.Series([2**53 + 1, 2], dtype="Int64")) == 2**53 + 3
    assert nearkin.ops.sum(pa.array([1, 2])) == 3
    assert np.isnan(nearkin.ops.sum(pd.DataFrame({"id": [1, 2], "x": [0.5, np.nan]})))


def test_a_sparse_frame_is_not_rounded():
    columns = {"a": [2**53 + 1, 0], "b": [0.5, 0]}
    frame = pd.DataFrame(
        {key: pd.arrays.SparseArray(column, fill_value=0) for key, column in columns.items()}
    )
    with pytest.raises(ValueError, match="column 'a' .* would round"):
        nearkin.knn_graph(frame, 1)


@pytest.mark.parametrize("name", ["id", "customer_id", "PassengerId", "Unnamed: 0"])
@pytest.mark.parametrize("ids", [[7, 3, 5], [7.0, 3.0, 5.0]])
def test_a_column_like_an_id_asks(frame, name, ids):
    table = frame(x=[0, 1, 5], **{name: ids})
    for call in nearkin.knn_graph, nearkin.Index, nearkin.umap_knn:
        with pytest.raises(ValueError, match=f"'{name}' .* looks like an id.* use_columns="):
            call(table)
    with pytest.raises(ValueError, match="of the queries looks like an id"):
        nearkin.search(np.eye(2), table, 1)
    assert_read_as(table, [[0], [1], [5]], use_columns=["x"])
    assert_read_as(table, np.c_[[0, 1, 5], ids], use_columns=["x", name])


def test_other_columns_do_not_ask(frame):
    columns = {"height": [1, 2, 3], "store_id": [4, 4, 9], "id": [0.5, 1, 2]}
    assert_read_as(frame(**columns), np.transpose([*columns.values()]))
    assert nearkin.search(frame(**columns), frame(**columns)[1:], 1).indices.tolist() == [[1], [2]]


@pytest.mark.parametrize("queries", FRAMES)
def test_columns_must_agree(frame, queries):
    data, swapped = frame(x=[1, 2], y=[3, 9]), FRAMES[queries](pa.table({"y": [9], "x": [2]}))
    for search in nearkin.Index(data).search, lambda Q: nearkin.search(data, Q, 1):
        with pytest.raises(ValueError, match="column 'y' where the data has 'x'"):
            search(swapped)
    index = pickle.loads(pickle.dumps(nearkin.Index(data, use_columns=["x", "y"])))
    for found in (
        index.search(swapped, 1),
        index.search([[2, 9]], 1),
        nearkin.search(data, swapped, 1, use_columns=["x", "y"]),
        nearkin.search([[1, 3], [2, 9]], swapped, 1, use_columns=["x", "y"]),
        nearkin.search(data, pd.DataFrame([[2, 9]]), 1),
    ):
        assert (found.indices.item(), found.distances.item()) == (1, 0)


@pytest.mark.parametrize("names", [[0, 1], [2019, 2020], [0.5, 1.5]])
def test_numbers_as_names_must_agree(names):
    data = pd.DataFrame([[1, 2], [3, 4]], columns=names)
    for queries in data[names[::-1]], pa.table(data[names[::-1]]):
        with pytest.raises(ValueError, match=f"column '{names[1]}' where the data has"):
            nearkin.search(data, queries, 1)
    assert nearkin.search(data, pa.table(data), 1).indices.tolist() == [[0], [1]]


def test_use_columns(frame):
    table = frame(x=[0, 1, 5], y=[9, 0, 2])
    assert_read_as(table, [[9], [0], [2]], use_columns=-1)
    for columns, message in (
        (["z"], "no columns named 'z'"),
        (["x", 0], "twice"),
        ([], "no columns"),
    ):
        with pytest.raises(ValueError, match=message):
            nearkin.knn_graph(table, 1, use_columns=columns)
    with pytest.raises(TypeError, match="not a mask"):
        nearkin.knn_graph(table, 1, use_columns=[True, False])
    with pytest.raises(TypeError, match="from a frame"):
        nearkin.knn_graph(np.eye(3), 1, use_columns=[0])


@pytest.mark.parametrize("ids", [["a", "b", "c"], pa.array([7, 2**63 + 1, 9], pa.uint64())])
def test_to_arrow_keeps_the_type_of_ids(frame, ids):
    ids, graph = pa.array(ids), nearkin.knn_graph([[0], [1], [5]], 1)
    table = graph.to_arrow(ids=frame(id=ids)["id"])
    a, b, c = ids.to_pylist()
    assert table.to_pydict() == {"row": [a, b, c], "neighbor": [b, a, b], "distance": [1, 1, 4]}
    assert table["row"].type == table["neighbor"].type
    assert (table["row"].type == pa.uint64()) == (ids.type == pa.uint64())


def test_to_arrow_of_a_search():
    found = nearkin.search([[0], [5]], [[4], [9], [1]], radius=1)
    assert found.to_arrow().to_pydict() == {"row": [0, 2], "neighbor": [1, 0], "distance": [1, 1]}
    assert found.to_arrow(ids="ab")["row"].to_pylist() == [0, 2]
    named = found.to_arrow(ids="ab", query_ids=np.array(["x", "y", "z"]))
    assert named.to_pydict() == {"row": ["x", "z"], "neighbor": ["b", "a"], "distance": [1, 1]}
    assert found.to_arrow(ids=pa.array(["a", "b"], pa.string_view()))["neighbor"] == named[
        "neighbor"
    ].cast(pa.large_string())
    with pytest.raises(ValueError, match="3 ids for 2 rows"):
        found.to_arrow(ids="abc")


def test_vectors_beside_other_columns_ask(frame):
    table = frame(embedding=[[0.0, 1], [5, 5], [0, 2], [5, 7]], doc_id=[100, 100, 200, 200])
    with pytest.raises(nearkin.Error, match=r"'embedding'.*holds vectors.*use_columns"):
        nearkin.knn_graph(table, 1)
    for chosen, expected in (["embedding"], [2, 3, 0, 1]), (["embedding", "doc_id"], [1, 0, 3, 2]):
        assert nearkin.knn_graph(table, 1, use_columns=chosen).indices.ravel().tolist() == expected


def test_the_values_of_a_pandas_column_of_vectors(points):
    assert_same(nearkin.knn_graph(pd.Series(list(points)).values), nearkin.knn_graph(points))


def test_places_with_the_longitude_first_are_refused(frame):
    table = frame(lon=[2.3522, -0.1278], lat=[48.8566, 51.5074])
    options = {"metric": "earth_km"}
    for call in (
        lambda: nearkin.knn_graph(table, 1, **options),
        lambda: nearkin.search([[0, 0]], table, 1, **options),
        lambda: nearkin.Index([[0, 0]], **options).search(table, 1),
        lambda: nearkin.Index(**options).add(table),
        lambda: nearkin.spanning_tree(table, **options),
    ):
        with pytest.raises(nearkin.Error, match="takes the latitude first"):
            call()
    found = nearkin.knn_graph(table, 1, use_columns=["lat", "lon"], **options)
    assert found.distances.round().tolist() == [[344], [344]]
