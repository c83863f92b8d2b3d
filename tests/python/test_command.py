"""The command that pip installs. tests/cli has what it shares with the program."""

import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from checks import run_command, run_python

ROOT = Path(__file__).resolve().parents[2]


def test_it_names_flags_and_gives_the_status():
    Path("a.csv").write_text("id,x\n7,1\n3,4\n")
    assert "--skip-columns=id" in run_command("graph a.csv -k 1", status=1)[1]
    assert "did you mean" in run_command("grahp", status=2)[1]
    assert run_command("graph a.csv -k 1 --id-column id")[0].endswith("7\t3\t3\n3\t7\t3\n")


def test_the_manuals_lines_for_parquet_and_hdf5(points):
    pandas, h5py, anndata = map(pytest.importorskip, ["pandas", "h5py", "anndata"])
    Path("shards").mkdir()
    pandas.DataFrame({"id": range(300), "embedding": list(points)}).to_parquet("shards/0.parquet")
    anndata.AnnData(points, obsm={"X_pca": points}).write_h5ad("atlas.h5ad")
    with h5py.File("sift.hdf5", "w") as file:
        file["train"], file["test"] = points, points[:9]
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    blocks = re.findall(r"^```sh\n(.*?)^```", "".join(map(Path.read_text, pages)), re.M | re.S)
    text = "".join(blocks).replace("\\\n", " ")
    lines = re.findall(r"^nearkin (.*\.(?:parquet|h5|hdf5).*)", text, re.M)
    assert lines
    for line in lines:
        run_command(" ".join(shlex.split(line, comments=True)))


def test_it_starts_without_numpy():
    Path("a.csv").write_text("1,2\n")
    code = "import sys, nearkin.__main__ as command; command.main(); print('numpy' in sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", code, "info", "a.csv"], text=True)
    assert output.startswith("format") and output.endswith("False\n")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_it_and_leaves_no_file(stop):
    pandas = pytest.importorskip("pandas")
    table = np.random.default_rng(0).random((200_000, 16), np.float32)
    pandas.DataFrame(table).rename(columns=str).assign(name="x").to_parquet("a.parquet")
    words = "graph a.parquet --metric manhattan --route exact --backend cpu -o b.parquet"
    command = [sys.executable, "-m", "nearkin", *words.split()]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        assert b"left out" in process.stderr.readline()  # The readers have started their threads.
        process.send_signal(stop)
        assert process.wait(60) == 128 + stop
    assert [path.name for path in Path().iterdir()] == ["a.parquet"]


def test_a_missing_extra_is_named_before_the_work():
    Path("a.h5ad").touch()
    done = run_python("""
        import sys
        from nearkin.__main__ import main
        sys.modules["pyarrow"] = sys.modules["h5py"] = None
        try:
            nearkin.knn_graph([[0], [1]], 1).save("a.parquet", ids=[1, 2])
        except nearkin.Error as error:
            print(error)
        for sys.argv[1:] in ["info", "a.h5ad"], ["graph", "absent.csv", "-o", "b.parquet"]:
            assert main() == 1
    """)
    assert done.stdout == "a.parquet: Parquet needs pyarrow; install it with: pip install pyarrow\n"
    assert done.stderr.splitlines() == [
        "nearkin: a.h5ad: HDF5 needs h5py; install it with: pip install h5py",
        "nearkin: b.parquet: Parquet needs pyarrow; install it with: pip install pyarrow",
    ]
