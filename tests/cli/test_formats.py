"""What NumPy, SciPy, pandas and scikit-learn write, nearkin reads, and the other way round."""

import bz2
import gzip
import json
import lzma
import os
import re
import struct
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

TABLE = np.array([[1, 0, 2], [0, 0, 0], [0, 3, 100], [4, 0, 0]])
TEXT = b"1,2\n3,4\n"
# A frame with one stored block, since Python has no zstd before 3.14.
ZSTD = b"\x28\xb5\x2f\xfd\x20\x08\x41\x00\x00" + TEXT


@pytest.fixture
def read(nearkin):
    def through_nearkin(words, **options):
        nearkin(f"convert {words} out.npy --dtype float64", **options)
        return np.load("out.npy")

    return through_nearkin


@pytest.mark.parametrize("kind", [*"efdgbBhHiIqQ?", ">f2", ">f4", ">f8", ">i2", ">u8"])
def test_npy_of_every_real_type_in_both_orders(read, kind):
    for order in "CF":
        values = TABLE.astype(kind, order=order)
        np.save("in.npy", values)
        assert np.array_equal(read("in.npy"), values)


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.ones(3), "1-dimensional"),
        (np.ones((2, 2, 2)), "3-dimensional"),
        (np.ones((2, 2), complex), "complex"),
        (np.ones(2, [("a", "f4")]), "records"),
        (np.array([["a"]]), "no numbers"),
    ],
)
def test_npy_that_is_no_real_matrix(nearkin, array, cause):
    np.save("in.npy", array)
    assert cause in nearkin("info in.npy", status=1).stderr


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
@pytest.mark.parametrize("compressed", [False, True])
def test_npz(read, layout, compressed):
    sp.save_npz("in.npz", sp.csr_array(TABLE).asformat(layout), compressed=compressed)
    assert np.array_equal(read("in.npz"), TABLE)
    assert np.array_equal(read("in.npz --transpose --max-rows 2"), TABLE.T[:2])


def test_untidy_npz_is_summed_without_overflow(read):
    data = np.array([100, 1, 100], np.int8)
    sp.save_npz("in.npz", sp.csr_matrix((data, [1, 0, 1], [0, 3]), (1, 2)))
    assert read("in.npz").tolist() == [[1, 200]]


def test_repeated_booleans_stay_true(read):
    data = np.ones(300, bool)
    places = np.zeros(300, int)
    for matrix in [
        sp.coo_matrix((data[:2], (places[:2], places[:2])), (1, 2)),
        sp.csr_matrix((data, places, [0, 300]), (1, 2)),
    ]:
        sp.save_npz("in.npz", matrix)
        assert read("in.npz").tolist() == matrix.toarray().tolist() == [[1, 0]]


def test_a_value_that_is_not_finite_names_its_file(nearkin):
    np.save("good.npy", np.eye(2))
    np.save("bad.npy", [[1, 2], [np.nan, 3]])
    for words in ["graph bad.npy", "search bad.npy good.npy", "search good.npy bad.npy"]:
        assert "bad.npy: row 1, column 0" in nearkin(f"{words} -k 1", status=1).stderr


@pytest.mark.usefixtures("line")
def test_labels_that_cannot_serve_say_why(nearkin):
    np.save("ids.npy", [4, 5, 6, 7])
    assert "savetxt" in nearkin("graph line.csv -k 1 --ids ids.npy", status=1).stderr
    assert "no two labels are equal" in nearkin("graph line.csv -k 1 --groups ids.npy").stderr


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"indices": [9]}, "outside"), ({"indptr": [0, 5]}, "offsets"), ({"format": "bsr"}, "tocsr")],
)
def test_broken_npz(nearkin, change, cause):
    parts = {"format": "csr", "shape": [1, 2], "indptr": [0, 1], "indices": [0], "data": [1.0]}
    np.savez("in.npz", **(parts | change))
    assert cause in nearkin("info in.npz", status=1).stderr


def test_text_from_other_libraries(read, points):
    frame = pd.DataFrame(points)
    frame.to_csv("index.csv")
    frame.to_csv("plain.csv", index=False)
    frame.add_prefix("x").to_csv("german.csv", sep=";", decimal=",", index=False)
    np.savetxt("numpy.txt", points, header="a b c d e")
    scipy.io.mmwrite("dense.mtx", points, precision=17)
    scipy.io.mmwrite("sparse.mtx", sp.coo_array(points), precision=17)
    for name in ["index.csv", "plain.csv", "german.csv", "numpy.txt", "dense.mtx", "sparse.mtx"]:
        assert np.array_equal(read(name), points), name
    dump_svmlight_file(TABLE, [0, 1, 0, 1], "table", query_id=[1, 1, 2, 2], comment="hello")
    assert np.array_equal(read("table"), TABLE)


def test_other_libraries_read_what_convert_writes(nearkin, points):
    readers = {
        "npz": lambda name: sp.load_npz(name).toarray(),
        "mtx": scipy.io.mmread,
        "svm": lambda name: load_svmlight_file(name)[0].toarray(),
        "tsv": np.loadtxt,
        "csv": lambda name: pd.read_csv(name, header=None, dtype=str).map(float),
    }
    for extension, reader in readers.items():
        nearkin(f"convert points.npy out.{extension}")
        assert np.array_equal(reader(f"out.{extension}"), points), extension


def test_benchmark_layouts_to_the_byte(nearkin):
    Path("in.csv").write_text("1,0\n2,3\n")
    layouts = {
        "fvecs": struct.pack("<i2fi2f", 2, 1, 0, 2, 2, 3),
        "bvecs": struct.pack("<i2Bi2B", 2, 1, 0, 2, 2, 3),
        "fbin": struct.pack("<2I4f", 2, 2, 1, 0, 2, 3),
        "i8bin": struct.pack("<2I4b", 2, 2, 1, 0, 2, 3),
        "csr": struct.pack("<6q3i3f", 2, 2, 3, 0, 1, 3, 0, 0, 1, 1, 2, 3),
    }
    for extension, content in layouts.items():
        nearkin(f"convert in.csv out.{extension}")
        assert Path(f"out.{extension}").read_bytes() == content, extension


def test_a_row_count_that_looks_like_gzip(nearkin):
    rows = int.from_bytes(b"\x1f\x8b\x08", "little")
    content = struct.pack("<2I", rows, 1) + bytes(rows)
    Path("in.u8bin").write_bytes(content)
    Path("in.bin").write_bytes(content)
    Path("packed.bin").write_bytes(gzip.compress(content))
    for words in ["in.u8bin", "in.bin --format u8bin", "packed.bin --format u8bin"]:
        assert json.loads(nearkin(f"info {words} --json --max-rows 9").stdout)["rows"] == 9


@pytest.mark.parametrize("pack", [gzip.compress, bz2.compress, lzma.compress, lambda _: ZSTD])
def test_a_damaged_later_stream_is_no_end(nearkin, read, pack):
    stream = pack(TEXT)
    assert len(read("-", input=stream * 3)) == 6
    for at in range(3):
        damaged = bytearray(stream * 3)
        damaged[len(stream) + at] ^= 1
        assert "damaged" in nearkin("info -", status=1, input=damaged).stderr


def test_an_array_in_npz_may_have_any_name(read):
    np.savez_compressed("in.npz", données=TABLE)
    assert np.array_equal(read("in.npz", env={"LC_ALL": "C"}), TABLE)


def test_the_options_that_settle_a_doubt(nearkin, read):
    text = "Größen: 2\nid:x:y\né:1:2\nb:3:5\nTotal:4:7\n"
    Path("in.csv").write_text(text, encoding="latin1")
    words = "in.csv --skip-rows=0 --delimiter : --encoding latin1"
    assert read(f"{words} --use-columns=y,x --totals keep").tolist() == [[2, 1], [5, 3], [7, 4]]
    assert "é\tb" in nearkin(f"graph {words} --id-column id -k 1").stdout


def test_the_hint_for_nested_columns_of_pandas_works(nearkin, read):
    columns = pd.MultiIndex.from_product([["A", "B"], ["x", "y"]], names=["group", "axis"])
    frame = pd.DataFrame([[1, 7, 3, 4], [5, 2, 0, 9]], pd.Index(["u", "v"], name="who"), columns)
    frame.to_csv("in.csv")
    hint = re.search(r"--skip-rows=\d(,\d)*", nearkin("info in.csv", status=1).stderr)[0]
    assert np.array_equal(read(f"in.csv {hint}"), frame)


def test_only_ids_that_are_no_numbers_are_guarded(nearkin):
    Path("in.csv").write_text("k,x\n-5,0\n+1.5,1\n-a,3\n=1,7\n")
    nearkin("graph in.csv --id-column k -k 1 -o out.csv")
    rows = [line.split(",")[0] for line in Path("out.csv").read_text().splitlines()[1:]]
    assert rows == ["-5", "+1.5", "'-a", "'=1"]


@pytest.mark.usefixtures("line")
@pytest.mark.parametrize("output", ["-", "/dev/stdout", "/dev/fd/1"])
def test_a_closed_standard_output_is_an_error(nearkin, output):
    words = f"graph line.csv -k 1 --indices i.txt --distances {output}"
    assert "cannot write" in nearkin(words, status=1, preexec_fn=lambda: os.close(1)).stderr
    assert not Path("i.txt").exists()


@pytest.mark.parametrize(
    "packed",
    [
        gzip.compress(TEXT[:4]) + gzip.compress(TEXT[4:]),
        bz2.compress(TEXT[:4]) + bz2.compress(TEXT[4:]),
        lzma.compress(TEXT),
        ZSTD,
    ],
    ids=["gzip", "bzip2", "xz", "zstd"],
)
def test_compressed_files_and_pipes(nearkin, read, packed):
    Path("in").write_bytes(packed)
    assert read("in").tolist() == read("-", input=packed).tolist() == [[1, 2], [3, 4]]
    Path("in").write_bytes(packed[:-3])
    assert "damaged" in nearkin("info in", status=1).stderr


def test_checksums_are_verified(nearkin):
    packed = bytearray(gzip.compress(TEXT))
    packed[-5] ^= 1
    assert "damaged" in nearkin("info -", status=1, input=packed).stderr
    np.savez("in.npz", np.full((2, 2), 65, np.uint8))
    damaged = Path("in.npz").read_bytes().replace(b"AAAA", b"AAAB")
    assert "damaged" in nearkin("info -", status=1, input=damaged).stderr


def test_a_compression_bomb_is_refused(nearkin):
    # Blocks that each repeat one byte 128 Ki times.
    blocks = b"\x02\x00\x10\n" * 2000 + b"\x03\x00\x10\n"
    bomb = b"\x28\xb5\x2f\xfd\x00\x58" + blocks
    assert "limit" in nearkin("info -", status=1, input=bomb).stderr


def test_formats_that_need_another_tool_say_so(nearkin):
    hdf5, parquet = "pip install '.[hdf5]'", "pip install '.[arrow]'"
    assert hdf5 in nearkin("info -", status=1, input=b"\x89HDF\r\n\x1a\n").stderr
    assert parquet in nearkin("info -", status=1, input=b"PAR1\0PAR1").stderr
    assert parquet in nearkin("graph absent.csv -o pairs.parquet", status=1).stderr
    Path("shards").mkdir()
    assert "no Parquet shards" in nearkin("info shards", status=1).stderr
    Path("shards/a.parquet").touch()
    assert parquet in nearkin("info shards", status=1).stderr
    with zipfile.ZipFile("book.xlsx", "w") as book:
        book.writestr("[Content_Types].xml", "")
    assert "CSV" in nearkin("info book.xlsx", status=1).stderr


def test_flags_may_come_first_and_take_negative_values(read):
    Path("in.csv").write_text("a,b,c,d\n1,2,3,4\n")
    assert read("--skip-columns -1 --skip-columns a in.csv").tolist() == [[2, 3]]
    assert read("--skip-columns=-1,-2 --threads 1 in.csv").tolist() == [[1, 2]]


def test_info(nearkin):
    Path("in.csv").write_bytes(b"caf\xe9,x,y\na,1,2\nb,0,0\nc,1,2\n")
    info = json.loads(nearkin("info in.csv --json --quiet").stdout)
    wanted = {"format": "csv", "rows": 3, "columns": 2, "nonzeros": 4, "empty_rows": 1}
    wanted |= {"repeated_rows": 1, "columns_left_out": ["caf\ufffd"]}
    assert {key: info[key] for key in wanted} == wanted
