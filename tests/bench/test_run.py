"""The benchmark command, on tiny inputs. It needs NEARKIN to name the built command."""

import os
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np

import report
import workloads
from cases import SUITES
from chart import OURS
from verify import load_matrix


def test_cases_are_run_verified_and_reported(tmp_path):
    chosen = ["cpu/blobs*", "cpu/topics", "cpu/reading", "cpu/documents", "cpu-hard"]
    options = [
        "--rows",
        "300",
        "--repeats",
        "1",
        "--sample",
        "0",
        "--nearkin",
        os.environ["NEARKIN"],
    ]
    folders = ["--cache", tmp_path / "inputs", "--output", tmp_path]
    script = report.ROOT / "bench/run.py"
    subprocess.run([sys.executable, script, *chosen, *options, *folders], check=True)

    records = report.load_records(tmp_path)
    assert len(records) == 5 + len(SUITES["cpu-hard"])
    assert records["cpu/blobs"]["peers"]["scikit-learn"]["judged_rows"] == 300
    page = report.fill_tables("a\n<!-- table cpu -->\nstale\n<!-- end -->\nb\n", records)
    assert "| blobs | 300 × 64 | k=15 euclidean |" in page
    assert "stale" not in page
    assert "## cpu-hard" in report.all_tables(records)


def test_the_chart_shows_times_in_order_and_a_peer_s_recall():
    records = {
        case.name: {
            "host": "Chip & Co",
            "shape": [case.input.rows, 50],
            "seconds": case.input.rows / 1e5,
            "peers": {"guesser": {"seconds": case.input.rows / 1e4, "recall": 0.92}},
        }
        for case in SUITES["cpu-rows"]
    }
    chart = ElementTree.fromstring(report.chart(records))
    lines = {
        line.get("stroke"): np.loadtxt(line.get("points").split(), delimiter=",")
        for line in chart.findall("{*}polyline")
    }
    ours, (theirs,) = lines.pop(OURS), lines.values()
    assert (np.diff(ours, axis=0) * [1, -1] > 0).all()
    assert (theirs[:, 1] < ours[:, 1]).all()
    words = list(chart.itertext())
    assert words.count("92%") == len(records)
    assert "15 neighbours of cells in 50 columns: Chip & Co" in words


def test_uniform_is_one_stream_whatever_the_threads():
    expected = np.random.default_rng(3).random((25_000, 3), dtype=np.float32)
    assert np.array_equal(workloads.uniform(25_000, 3, columns=3), expected)


def test_documents_have_long_rows():
    assert np.diff(workloads.documents(2000, 0).indptr).min() >= 200


def test_libsvm_text_reads_back_with_its_empty_rows(tmp_path):
    dense = np.array([[0, 0], [0.25, 9.000001], [0, 0], [0, 0]])
    workloads.save(dense, tmp_path / "rows.svm")
    assert np.array_equal(load_matrix(tmp_path / "rows.svm").toarray(), dense)
