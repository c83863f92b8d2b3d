"""Parquet, with files that pyarrow, pandas and polars wrote."""

import datetime
import gzip
import re
from decimal import Decimal
from pathlib import Path

import numpy as np
import pytest
from checks import peak_of_loading, run_command
from numpy.testing import assert_array_equal

import nearkin

pa = pytest.importorskip("pyarrow")
pq = pytest.importorskip("pyarrow.parquet")


def save(path, row_group_size=None, **columns):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, row_group_size=row_group_size)
    return path


def vectors(table):
    return pa.FixedSizeListArray.from_arrays(table.ravel(), table.shape[1])


def refusal(path, **options):
    with pytest.raises(nearkin.Error) as caught:
        nearkin.load(path, **options)
    return str(caught.value)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "uint8"])
def test_every_kind_of_vector_keeps_its_type(points, dtype):
    table = abs(points * 9).astype(dtype)
    fixed, item = vectors(table), pa.from_numpy_dtype(table.dtype)
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(table)
    for column in fixed, fixed.cast(pa.list_(item)), fixed.cast(pa.large_list(item)), tensors:
        loaded = nearkin.load(save("a.parquet", 70, v=column))
        assert_array_equal(loaded, table, strict=True)
        assert loaded.flags.writeable
    assert_array_equal(nearkin.load("a.parquet", max_rows=75), table[:75])
    assert_array_equal(nearkin.load("a.parquet", transpose=True, max_rows=2), table.T[:2])


def test_what_pandas_and_polars_write(points):
    pandas, polars = pytest.importorskip("pandas"), pytest.importorskip("polars")
    names = [f"n{row}" for row in range(300)]
    pandas.DataFrame({"name": pandas.Categorical(names), "v": list(points)}).to_parquet("a.parquet")
    polars.DataFrame({"name": names, "v": points}).write_parquet("b.parquet")
    for path in "a.parquet", "b.parquet", "?.parquet":
        dataset = nearkin.load_dataset(path, id_column="name", max_rows=300)
        assert_array_equal(dataset.matrix, points)
        assert (dataset.ids, dataset.notes) == (names, [])
    assert nearkin.load_dataset(".", id_column=0).ids == 2 * names
    frame = pandas.DataFrame({"a.b": [0.5, 2], "n": [3, 9], "on": [True, False]}, index=[5, 1])
    frame.to_parquet("a.parquet")
    with pytest.warns(UserWarning, match="a.parquet: column '__index_level_0__' left out"):
        assert nearkin.load("a.parquet").tolist() == [[0.5, 3, 1], [2, 9, 0]]


def test_columns_are_chosen_as_in_delimited_text():
    save("a.parquet", id=[7, 3], text=["a", "b"], x=[1.5, 2], y=[3, 4])
    assert "skip_columns=['id']" in refusal("a.parquet")
    dataset = nearkin.load_dataset("a.parquet", skip_columns=[0])
    assert (dataset.matrix.tolist(), dataset.column_names) == ([[1.5, 3], [2, 4]], ["x", "y"])
    assert dataset.notes == ["a.parquet: column 'text' left out: it holds string"]
    assert nearkin.load("a.parquet", use_columns=[-1, "id"]).tolist() == [[3, 7], [4, 3]]
    assert "no column 'z'" in refusal("a.parquet", use_columns="z")
    assert "holds string, not numbers" in refusal("a.parquet", use_columns="text")
    assert "second time" in refusal("a.parquet", use_columns="x", id_column="x")
    assert "no column of numbers" in refusal("a.parquet", skip_columns=[0, 2, 3])
    assert "column 'n' may be an id" in refusal(save("a.parquet", n=[1, 2, 3], x=[5, 1, 2]))
    assert "would round" in refusal(save("a.parquet", n=[2**53 + 1], x=[0.5]))

    save("a.parquet", year=[1999, 2004], v=[[1, 2], [3, 4]])
    assert "use_columns=['v']" in refusal("a.parquet")
    dataset = nearkin.load_dataset("a.parquet", use_columns=["v", "year"])
    assert dataset.matrix.tolist() == [[1, 2, 1999], [3, 4, 2004]]
    assert dataset.column_names == ["v[0]", "v[1]", "year"]


@pytest.mark.parametrize(
    ("column", "fault"),
    [
        ([[1, 2], [1, 2], None], "row 2 of column 'v' has no vector"),
        ([[1, 2], [1, 2], [1, None]], "row 2 of column 'v' has a missing value"),
        ([[1, 2], [1, 2], [1]], "row 2 of column 'v' has 1 values, but the first has 2"),
        ([[1], [2], [3]], "row 0 of column 'v' has 1 values, but the first has 2"),
    ],
)
def test_a_bad_vector_is_named_by_its_shard_and_row(column, fault):
    save("s/a.parquet", v=[[1, 2]])
    save("s/b.parquet", 2, v=column)
    assert refusal("s") == f"s: s/b.parquet: {fault}"


def test_decimals_are_rounded_as_in_text():
    save("a.parquet", x=[Decimal("0.1")], v=[[Decimal("2.675"), Decimal("1.1")]], n=[Decimal(7)])
    assert nearkin.load("a.parquet", use_columns=[0, 1, 2]).tolist() == [[0.1, 2.675, 1.1, 7]]
    assert "would round" in refusal(save("a.parquet", n=[Decimal(2**53 + 1)]))


def test_bad_files():
    assert "row 1 of column 'k' has no id" in refusal(
        save("a.parquet", k=["a", None], x=[1, 2]), id_column="k"
    )
    Path("b.parquet").write_bytes(Path("a.parquet").read_bytes()[:-9])
    assert refusal("b.parquet").startswith("b.parquet: ")
    assert "0 rows" in refusal(save("a.parquet", x=pa.array([], pa.float32())))
    assert "key is for HDF5" in refusal("a.parquet", key="X")


def test_shards_come_in_order_of_name():
    save("s/b.parquet", v=[[3.0]])
    save("s/a=1/000000_0", v=[[1.0], [2.0]])
    save("s/c.parquet", v=[])
    save("s/_temporary/d.parquet", v=[[9.0]])
    for other in "_SUCCESS", "README.md", ".b.parquet.crc":
        Path("s", other).write_text("x")
    assert nearkin.load("s/").tolist() == [[1], [2], [3]]
    assert nearkin.load("s/[ab]*").tolist() == [[1], [2], [3]]
    assert nearkin.load("s/*.parquet").tolist() == [[3]]
    assert "s/README.md is none" in refusal("s/*")
    assert "name the folder" in refusal("s/**/*0")
    assert "name a file" in refusal("s", format="csv")
    with pytest.raises(FileNotFoundError):
        nearkin.load("s/*.csv")
    assert nearkin.load(save("s[1].parquet", v=[[5]])).tolist() == [[5]]
    assert "is an input" in run_command("graph s -k 1 -o s/b.parquet", status=2)[1]


def test_an_output_never_becomes_a_shard_of_the_input():
    Path("s/deep").mkdir(parents=True)
    save("s/a.parquet", v=[[1.0], [2.0]])
    for words in (
        "convert s s/all.parquet",
        "convert s/ s/deep/all.parquet",
        "graph s/*.parquet -k 1 -o ./s/pairs.parquet",
        "graph s* -k 1 -o s/pairs.parquet",
    ):
        assert "would become a shard" in run_command(words, status=2)[1]
    for output in "s/all.npy", "s/_all.parquet", "all.parquet":
        run_command(f"convert s {output}")
    assert nearkin.load("s").tolist() == [[1], [2]]


@pytest.mark.parametrize(
    ("columns", "fault"),
    [
        ({"y": [1.0], "x": [2.0]}, "it has 'y' where s/a.parquet has 'x'"),
        ({"x": [1.0]}, "it has no column where s/a.parquet has 'y'"),
        ({"x": [1.0], "y": [2]}, "'y' holds int64, but in s/a.parquet double"),
    ],
)
def test_shards_whose_columns_differ(columns, fault):
    save("s/a.parquet", x=[1.0], y=[2.0])
    save("s/b.parquet", **columns)
    assert refusal("s") == f"s: s/b.parquet: the columns differ: {fault}"


DAYS = [datetime.date(2020, 1, day) for day in (1, 2, 3)]


@pytest.mark.parametrize(
    ("ids", "texts"),
    [
        (pa.array([-5, 7, 9], pa.int16()), ["-5", "7"]),
        (pa.array([2**64 - 1, 1, 2], pa.uint64()), [str(2**64 - 1), "1"]),
        (pa.array(["007", "Åsa", "c"], pa.large_string()), ["007", "Åsa"]),
        (pa.array([b"\xff\0", b"ab", b"cd"], pa.binary(2)), ["ff00", "6162"]),
        (pa.array(DAYS), ["2020-01-01", "2020-01-02"]),
    ],
)
def test_ids_keep_their_type_through_the_command(ids, texts):
    save("s/0.parquet", id=ids[:2], v=[[0.0], [1.0]])
    save("s/1.parquet", id=ids[2:], v=[[3.0]])
    run_command("graph s --id-column id -k 1 -o pairs.parquet")
    expected = {"row": ids, "neighbor": ids.take([1, 0, 1]), "distance": [1.0, 1.0, 2.0]}
    assert pq.read_table("pairs.parquet").equals(pa.table(expected))
    assert run_command("graph s --id-column id -k 1")[0].splitlines()[1].split()[:2] == texts
    assert nearkin.load_dataset("s", id_column="id").ids == ids.to_pylist()


def test_one_command_from_shards_to_duplicate_groups():
    save("s/0.parquet", id=[70, 50], embedding=[[1.0, 0], [0, 1.0]])
    save("s/1.parquet", id=[30, 10, 90], embedding=[[-1.0, 0], [2.0, 0.1], [0, 3.0]])
    words = "cluster s --id-column id --method components --metric cosine --min-similarity 0.95"
    run_command(words + " -o groups.parquet")
    expected = {"row": [70, 50, 30, 10, 90], "cluster": [0, 1, 2, 0, 1]}
    assert pq.read_table("groups.parquet").equals(pa.table(expected))


def test_a_search_between_formats():
    save("a.parquet", id=[10, 20], year=[1, 1], v=[[0.0, 0], [5, 0]])
    np.save("q.npy", [[4.0, 0]])
    Path("names.txt").write_text("four\n")
    words = "search a.parquet q.npy -k 1 --use-columns v --id-column id -o b.parquet"
    run_command(words + " --query-ids names.txt --indices i.parquet")
    assert pq.read_table("b.parquet").to_pylist() == [
        {"row": "four", "neighbor": 20, "distance": 1}
    ]
    assert nearkin.load("i.parquet").tolist() == [[1]]
    Path("names.txt").write_text("zero\nfive\n")
    run_command(words + " --ids names.txt")
    assert pq.read_table("b.parquet").to_pylist() == [{"row": 0, "neighbor": "five", "distance": 1}]
    Path("names.txt").write_text("zéro\ncinq\n", encoding="latin-1")
    assert "--encoding" in run_command(words + " --ids names.txt", status=1)[1]


def test_convert_pipes_and_compression(counts):
    np.savetxt("a.csv", counts.toarray(), delimiter=",")
    run_command("convert a.csv a.svm")
    run_command("convert a.svm a.parquet --dtype float32")
    assert pq.read_schema("a.parquet").field("vector").type == pa.list_(pa.float32(), 40)
    run_command("convert - b.npy", input=gzip.compress(Path("a.parquet").read_bytes()))
    assert_array_equal(np.load("b.npy"), counts.toarray().astype("float32"), strict=True)


def test_save_equals_to_arrow():
    line = np.random.default_rng(0).random((30_000, 1))
    ids = pa.array(np.arange(30_000, dtype="uint32")[::-1])
    many, none = nearkin.radius_graph(line, 1.7e-4), nearkin.radius_graph(line, 0)
    for graph, groups in (many, 2), (none, 1):
        for given in None, ids, [2**63 + row for row in range(30_000)]:
            graph.save("a.parquet", ids=given)
            assert pq.read_table("a.parquet").equals(graph.to_arrow(ids=given))
            assert pq.read_metadata("a.parquet").num_row_groups == groups
    with pytest.raises(nearkin.Error, match=re.escape("2 ids for 30000 rows")):
        many.save("b.parquet", ids=[1, 2])
    assert not Path("b.parquet").exists()


@pytest.mark.parametrize("has_vectors", [True, False])
def test_the_matrix_is_held_once(has_vectors):
    table = np.random.default_rng(0).random((100_000, 256), np.float32)
    save("small.parquet", v=vectors(table[:9]))
    columns = (
        {"v": vectors(table)} if has_vectors else {f"x{at}": table[:, at] for at in range(256)}
    )
    pq.write_table(pa.table(columns), "a.parquet", use_dictionary=False)
    assert peak_of_loading("small.parquet", "a.parquet") < 1.5


def test_ids_that_pandas_stores_as_a_range():
    pd = pytest.importorskip("pandas")
    Path("shards").mkdir()
    for first in 10, 16:
        index = pd.RangeIndex(first, first + 6, 2, name="id")
        frame = pd.DataFrame({"x": np.square(index) + 0.5}, index)
        frame.to_parquet(f"shards/{first}.parquet", row_group_size=2)
    run_command("graph shards --id-column id -k 1 --max-rows 5 -o pairs.parquet")
    pairs = pd.read_parquet("pairs.parquet")
    assert pairs["row"].tolist() == [10, 12, 14, 16, 18]
    assert pairs["neighbor"].tolist() == [12, 10, 12, 14, 16]


def test_names_that_are_numbers():
    save("a.parquet", **{"name": ["a"], "0": [0.5], "1": [1.5], "2": [2.5]})
    Path("a.csv").write_text("name,0,1,2\na,0.5,1.5,2.5\n")
    np.save("a.npy", [[0.5, 1.5, 2.5]])
    for path, options in ("a.parquet", {}), ("a.csv", {"header": True}), ("a.npy", {}):
        assert nearkin.load(path, use_columns=["2", "1"], **options).tolist() == [[2.5, 1.5]]
    assert nearkin.load("a.parquet", use_columns=[2, 1]).tolist() == [[1.5, 0.5]]
    assert "1 x 1" in run_command('info a.parquet --use-columns "0"')[0]


def test_a_trial_run_counts_a_list_against_all_shards():
    Path("shards").mkdir()
    save("shards/0.parquet", x=[0.5, 1.5, 4.5])
    save("shards/1.parquet", x=[8.5, 9.5])
    words = "graph shards -k 1 --ids ids.txt --max-rows 2"
    Path("ids.txt").write_text("\n".join("abcde"))
    assert run_command(words)[0].splitlines()[1:] == ["a\tb\t1", "b\ta\t1"]
    Path("ids.txt").write_text("\n".join("?abcde"))
    assert "has 6 entries for 5 rows" in run_command(words, status=1)[1]
