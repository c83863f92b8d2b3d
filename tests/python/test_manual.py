"""Runs the Python blocks of each page of the manual, one after another."""

import re
import shutil
from pathlib import Path

import pytest
from checks import need

ROOT = Path(__file__).resolve().parents[2]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("page", "needs"),
    [
        ("README.md", ["sklearn"]),
        ("docs/python.md", ["sklearn", "umap", "scanpy", "openTSNE"]),
        ("docs/metrics.md", ["rdkit"]),
        ("docs/guide.md", ["sklearn", "scanpy", "igraph"]),
        ("docs/clusters.md", ["sklearn"]),
        ("docs/scaling.md", ["distributed"]),
    ],
)
def test_the_page_runs(page, needs):
    for module in needs:
        pytest.importorskip(module)
    text = (ROOT / page).read_text()
    need(*re.findall(r'"(/usr/share/.*?)"', text))
    shutil.copy(ROOT / "examples/sample.svm", ".")
    names = {"__name__": "__main__"}
    for block in re.findall(r"^```python\n(.*?)^```", text, re.M | re.S):
        exec(block, names)
    result = names["graph"].indices if "graph" in names else names["labels"]
    assert len(result) == names["X"].shape[0]
