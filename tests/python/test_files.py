from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import nearkin


def test_libsvm_gives_a_writable_csr_matrix():
    Path("a.svm").write_text("+1 2:1 1:3\n0\n")
    matrix = nearkin.load("a.svm", columns=3)
    assert type(matrix) is sparse.csr_matrix
    matrix.data *= 2
    assert matrix.toarray().tolist() == [[6, 2, 0], [0, 0, 0]]
    assert nearkin.load("a.svm", index_base=0, max_rows=1).toarray().tolist() == [[0, 3, 1]]


@pytest.mark.parametrize("dtype", ["float16", "float32", "int64", "uint8"])
def test_an_array_outlives_its_file(dtype):
    table = np.asfortranarray(np.arange(6, dtype=dtype).reshape(2, 3))
    np.save("a.npy", table)
    assert not nearkin.load("a.npy", mmap=True).flags.writeable
    loaded = nearkin.load(Path("a.npy"))
    Path("a.npy").write_bytes(b"")
    np.testing.assert_array_equal(loaded, table, strict=True)
    assert loaded.flags.writeable


def test_npz(counts):
    sparse.save_npz("a.npz", counts, compressed=False)
    assert (nearkin.load("a.npz", transpose=True) != counts.T).nnz == 0


def test_names_and_notes():
    Path("a.csv").write_text("name,x,y,kind\nÅsa,1,2,cat\nBo,3,4,dog\n", encoding="utf-8")
    dataset = nearkin.load_dataset("a.csv", id_column="name", skip_columns=["y", -1])
    assert (dataset.ids, dataset.column_names) == (["Åsa", "Bo"], ["x"])
    with pytest.warns(UserWarning, match="kind"):
        assert nearkin.load("a.csv", skip_columns=0).tolist() == [[1, 2], [3, 4]]


def test_bad_files():
    with pytest.raises(FileNotFoundError):
        nearkin.load("absent.csv")
    Path("a.svm").write_bytes(b"1 1:1\n1 2:\xe9\n")
    with pytest.raises(ValueError, match="a.svm:2"):
        nearkin.load("a.svm")


def test_save():
    found = nearkin.search([[0], [5]], [[4], [1]], k=1)
    found.save("a.csv", ids=["zero", "=five"], query_ids=["a,b", 7])
    assert Path("a.csv").read_text() == 'row,neighbor,distance\n"a,b",\'=five,1\n7,zero,1\n'
    found.save("a.tsv", ids=["zero", "five"])
    assert Path("a.tsv").read_text().splitlines()[1] == "0\tfive\t1"
    found.save("a.npz")
    assert (sparse.load_npz("a.npz") != found.to_csr()).nnz == 0
    nearkin.knn_graph([[0], [5]], k=1).save("a.tsv", ids="ab")
    assert Path("a.tsv").read_text().splitlines()[1] == "a\tb\t5"
    found.indices[0] = -1
    with pytest.raises(ValueError, match="changed"):
        found.save("b.csv", ids="ab")
    assert not Path("b.csv").exists()


def test_names_that_look_like_ids():
    ids = ["id", "ID", "customer_id", "PassengerId", "userID", "userid", "Id No.", "label"]
    for name in [*ids, "Unnamed: 0", "...1", "index", "true label", "sample.id"]:
        assert nearkin._core.is_named_like_id(name), name
    for name in ["", "x", "citric acid", "humid", "width", "heat_index", "Pclass", "idle"]:
        assert not nearkin._core.is_named_like_id(name), name


def test_messages_name_keywords():
    with pytest.raises(ValueError, match="include_self does not go with metric='dot'"):
        nearkin.knn_graph([[1], [2]], 1, metric="dot", include_self=True)
    Path("a.csv").write_text("id,x,y\n7,1,2\n3,4,5\n")
    with pytest.raises(ValueError, match=r"skip_columns=\['id'\].*use_columns=\['id', 'x', 'y'\]"):
        nearkin.load("a.csv")
    Path("a.csv").write_text("0,1\n1,2\n")
    with pytest.raises(ValueError, match="header=True or header=False"):
        nearkin.load("a.csv")


def test_the_keywords_that_settle_a_doubt():
    Path("a.csv").write_text("7 7\nid:x:y\n1:1:2\n2:3:5\n3:4:7\n")
    options = {"skip_rows": [0], "delimiter": ":", "use_columns": ["y", 1]}
    assert nearkin.load("a.csv", totals="keep", **options).tolist() == [[2, 1], [5, 3], [7, 4]]
    with pytest.warns(UserWarning, match="sums the others"):
        assert len(nearkin.load("a.csv", totals="skip", **options)) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"skiprows": [1]}, r"^load\(\) got an unexpected keyword argument 'skiprows'"),
        ({"skip_rows": 1}, "a list of lines"),
        ({"header": 0}, "True or False"),
        ({"totals": "drop"}, "'keep' or 'skip'"),
        ({"delimiter": ", "}, "one ASCII character"),
        ({"max_rows": 0}, "^max_rows must be at least 1"),
    ],
)
def test_bad_keywords(options, message):
    Path("a.csv").write_text("1,2\n")
    with pytest.raises((TypeError, ValueError), match=message):
        nearkin.load("a.csv", **options)


def test_a_name_that_is_not_utf8_asks_once_it_has_to_be_text():
    Path("a.csv").write_text("name,x\nÅsa,1\n", encoding="latin-1")
    assert nearkin.load("a.csv", id_column=0).tolist() == [[1]]
    with pytest.raises(ValueError, match="a.csv: .* encoding="):
        nearkin.load_dataset("a.csv", id_column=0)
    assert nearkin.load_dataset("a.csv", id_column=0, encoding="latin-1").ids == ["Åsa"]
    for encoding in ["utf-16-le", "utf-16", "utf-8-sig", "cp1252"]:
        Path("a.csv").write_text("name,x\nÅsa,1\n", encoding=encoding)
        assert nearkin.load_dataset("a.csv", id_column=0, encoding=encoding).ids == ["Åsa"]
