"""The array commands, judged by NumPy."""

import json
import os
import pty
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse


@pytest.fixture
def result(nearkin):
    return lambda words: json.loads(nearkin(words + " --json").stdout)


def assert_matches_numpy(result, name, flat):
    wide = flat.astype(np.float64 if flat.dtype.kind == "f" else np.int64)
    assert result(f"sum {name}") == {"sum": wide.sum()}
    assert result(f"minmax {name}") == {
        "min": wide.min(),
        "max": wide.max(),
        "argmin": wide.argmin(),
        "argmax": wide.argmax(),
    }
    assert result(f"scan {name}")["values"] == wide.cumsum().tolist()
    for flag, order in [("", -wide), ("--smallest", wide)]:
        best = np.argsort(order, kind="stable")[:9]
        assert result(f"topk {name} -k 9 {flag}") == {
            "values": wide[best].tolist(),
            "indices": best.tolist(),
        }
    counts, edges = np.histogram(wide, 4)
    assert result(f"histogram {name} --bins 4") == {
        "counts": counts.tolist(),
        "edges": edges.tolist(),
    }


@pytest.mark.parametrize("dtype", ["u1", "i2", "i4", "u4", "i8", "u8", "f2", "f4", "f8"])
def test_a_matrix_of_any_type_is_read_in_row_order(result, dtype):
    matrix = np.random.default_rng(1).integers(0, 50, (7, 5)).astype(dtype)
    np.save("m.npy", np.asfortranarray(matrix))
    assert_matches_numpy(result, "m.npy", matrix.ravel())


@pytest.mark.parametrize("values", [[3, 1, 2, 5], [-3, -1, -2, -5], [-3, 0, 2, 5]])
def test_a_sparse_matrix_counts_its_zeros(result, values):
    matrix = scipy.sparse.csr_matrix((values, ([0, 0, 3, 5], [0, 1, 4, 6])), shape=(6, 7))
    scipy.sparse.save_npz("m.npz", matrix)
    assert_matches_numpy(result, "m.npz", matrix.toarray().ravel())


def test_a_vast_sparse_matrix_is_not_written_out(nearkin, result):
    Path("m.svm").write_text("1 1:2\n1 1000000000000:7\n")
    assert result("minmax m.svm") == {"min": 0, "max": 7, "argmin": 1, "argmax": 2 * 10**12 - 1}
    assert result("histogram m.svm")["counts"] == [2 * 10**12 - 2, 0, 1, 0, 0, 0, 0, 1]
    assert "memory is free" in nearkin("scan m.svm", status=1).stderr


@pytest.mark.parametrize("dtype", ["f4", "f8", "i8"])
@pytest.mark.parametrize("limits", [None, (-10.3, 21.7)])
def test_histogram_follows_numpy(result, dtype, limits):
    values = np.random.default_rng(2).normal(0, 20, 5000).round(1).astype(dtype)
    np.save("v.npy", values)
    flag = f"--range {limits[0]} {limits[1]}" if limits else ""
    counts, edges = np.histogram(values, 320, limits)
    found = result(f"histogram v.npy --bins 320 {flag}")
    assert found == {"counts": counts.tolist(), "edges": edges.tolist()}


def test_text_of_integers_is_summed_exactly(nearkin):
    assert nearkin("sum -", input=b"9007199254740993\n2\n").stdout == "9007199254740995\n"
    assert "overflow" in nearkin("sum -", input=b"9223372036854775807 1\n", status=1).stderr


def test_plain_output(nearkin):
    Path("v.txt").write_text("2\n0\n2\n")
    assert nearkin("minmax v.txt").stdout == "min\t0\nmax\t2\nargmin\t1\nargmax\t0\n"
    assert nearkin("scan v.txt --exclusive").stdout == "0\n2\n2\n"
    assert nearkin("histogram v.txt").stdout == "value\tcount\n0\t1\n1\t0\n2\t2\n"
    assert nearkin("histogram v.txt --bins 1").stdout == "low\thigh\tcount\n0\t2\t3\n"
    assert nearkin("topk v.txt -k 2").stdout == "index\tvalue\n0\t2\n2\t2\n"


def test_a_terminal_gets_bars(command):
    Path("v.txt").write_text("1 0 1\n")
    reader, terminal = pty.openpty()
    subprocess.run([command, "histogram", "v.txt"], stdout=terminal, check=True)
    assert b"0 |" + b"#" * 20 + b" 1" in os.read(reader, 1000)
    os.close(reader)
    os.close(terminal)


def test_results_go_to_files(nearkin, result):
    Path("v.txt").write_text("3\n-4\n")
    found = result("outer v.txt --divide-by-norm -o m.npy --stats stats.json")
    assert found == {"norm": 5, "min": -2.4, "max": 3.2, "argmin": 1, "argmax": 3}
    assert np.load("m.npy").tolist() == [[1.8, -2.4], [-2.4, 3.2]]
    assert json.loads(Path("stats.json").read_text())["backend"] == "cpu"
    assert nearkin("scan v.txt -o s.npy").stdout == ""
    assert np.load("s.npy").tolist() == [3, -1]
    nearkin("topk v.txt -k 1 --smallest -o top.txt --indices at.npy")
    assert (Path("top.txt").read_text(), np.load("at.npy").tolist()) == ("-4\n", [1])


def test_nan_and_empty_input(nearkin, result):
    Path("nan.txt").write_text("1\nnan\ninf\n")
    assert result("topk nan.txt -k 2") == {"values": ["nan", "inf"], "indices": [1, 2]}
    assert nearkin("sum nan.txt").stdout == "nan\n"
    Path("empty.txt").write_text("")
    assert result("sum empty.txt") == {"sum": 0}
    assert "at least one value" in nearkin("minmax empty.txt", status=1).stderr


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("topk v.txt", 2, "-k N"),
        ("topk v.txt -k 3", 1, "k is 3, but there are only 2"),
        ("histogram v.txt", 1, "1.5 is not an integer"),
        ("histogram v.txt --range 2 1", 2, "range"),
        ("scan v.txt -o v.txt", 2, "v.txt"),
    ],
)
def test_mistakes_are_named(nearkin, words, status, message):
    Path("v.txt").write_text("1.5\n2\n")
    assert message in nearkin(words, status=status).stderr
