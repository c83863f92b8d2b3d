"""The scripts in examples/, on the real data that they name."""

import csv
import runpy
import sys
from pathlib import Path

import pytest
from checks import need

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


@pytest.fixture
def run(monkeypatch, capsys):
    def run(script, *arguments):
        monkeypatch.setattr(sys, "argv", [script, *arguments])
        return runpy.run_path(str(EXAMPLES / script)), capsys.readouterr().out

    return run


@pytest.mark.filterwarnings("ignore")
def test_umap_fashion(run):
    pytest.importorskip("umap")
    need("/usr/share/datasets/fashion-mnist")
    names, _ = run("umap_fashion.py", "--rows", "1000")
    nearest = names["nearkin"].knn_graph(names["points"], k=1).indices[:, 0]
    assert (names["labels"][nearest] == names["labels"]).mean() > 0.5
    assert Path("fashion.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.filterwarnings("ignore")
def test_sentence_clusters(run):
    pytest.importorskip("onnxruntime")
    hub = pytest.importorskip("huggingface_hub")
    try:
        for file in "onnx/model.onnx", "tokenizer.json":
            hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", file)
    except Exception:  # Those of its HTTP library are no OSError.
        pytest.skip("the model cannot be downloaded")
    topics = ["The train to London is late", "Bake the cake with butter", "My dog barks at cats"]
    endings = ["", " again", " today", " now", " once more", " this week"]
    Path("a.txt").write_text("\n".join(topic + end for topic in topics for end in endings))
    names, _ = run("sentence_clusters.py", "a.txt", "--min-cluster-size", "4")
    assert names["labels"].tolist() == [0] * 6 + [1] * 6 + [2] * 6
    assert Path("sentences.png").read_bytes().startswith(b"\x89PNG")


def test_match_countries(run):
    need("/usr/share/zoneinfo/iso3166.tab", "/usr/share/iso-codes")
    rows = list(csv.DictReader(run("match_names.py")[1].splitlines()))
    assert sum(row["id"] == row["match_id"] for row in rows) > 0.9 * len(rows) > 200


def test_match_names_keeps_ids_as_typed(run):
    Path("a.csv").write_text("Id,Name\n007,Jon Smith\nNA,Ana Lopez\n")
    Path("b.csv").write_text("id,name\n1.0,Anna Lopez\n02,John Smith\n")
    rows = csv.DictReader(run("match_names.py", "a.csv", "b.csv")[1].splitlines())
    assert [(row["id"], row["match_id"]) for row in rows] == [("007", "02"), ("NA", "1.0")]


def test_near_duplicates(run):
    text = " ".join(f"word{at}" for at in range(100))
    texts = {
        "a": text,
        "b": "quite another text",
        "c": text + " more",
        "d": "",
        "e": "",
        "f": "quite another text",
    }
    for name, content in texts.items():
        Path(name).write_text(content)
    assert run("near_duplicates.py", *texts)[1] == "2 files:\n  a\n  c\n2 files:\n  b\n  f\n"
