"""Runs the command lines in the README, the docs and --help, on made-up files of their names."""

import gzip
import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
SIZE = 120
ARRAY_COMMANDS = ("sum", "minmax", "histogram", "scan", "topk", "outer")
OUTPUT_FLAGS = ("-o", "--output", "--indices", "--distances", "--stats", "--checkpoint")
LIST_FLAGS = ("--groups", "--query-groups", "--ids", "--query-ids")


def examples_in(page):
    for block in re.findall(r"^```(?:sh|bash|console)\n(.*?)^```", page.read_text(), re.M | re.S):
        for line in block.replace("\\\n", " ").splitlines():
            line = line.removeprefix("$ ").replace("build/release/nearkin", "nearkin")
            if re.search(r"(^|\| )nearkin [a-z-]", line):
                yield line


def make_input(path, command, is_array):
    values = np.random.default_rng(0).integers(1, 99, (SIZE, 1 if is_array else SIZE))
    plain = Path(path.name.removesuffix(".gz"))
    if plain.suffix in (".csv", ".tsv"):
        header = ["name", "label", *(f"x{at}" for at in range(SIZE))]
        rows = [header, *([f"r{at}", at % 2, *row] for at, row in enumerate(values))]
        separator = "," if plain.suffix == ".csv" else "\t"
        plain.write_text("".join(separator.join(map(str, row)) + "\n" for row in rows))
    else:
        np.save("source.npy", values)
        subprocess.run([command, "convert", "source.npy", plain], check=True)
    if path != plain:
        path.write_bytes(gzip.compress(plain.read_bytes()))


def run_example(line, command):
    if re.search(r"--backend[ =](cuda|opencl)", line):
        pytest.skip("it needs a GPU")
    if re.search(r"\.(parquet|h5|hdf5)", line):
        pytest.skip("tests/python runs it, with the command that pip installs")
    shutil.copytree(ROOT / "examples", "examples", dirs_exist_ok=True)
    words = line.split(" #")[0].split()
    name = words[words.index("nearkin") + 1]
    for before, word in zip(words, words[1:], strict=False):
        path = Path(word.replace("*", "1"))
        path.parent.mkdir(parents=True, exist_ok=True)
        if before in LIST_FLAGS:
            path.write_text("".join(f"n{at}\n" for at in range(SIZE)))
        elif (
            path.suffix[1:2].isalpha() and before not in (*OUTPUT_FLAGS, ">") and not path.exists()
        ):
            make_input(path, command, name in ARRAY_COMMANDS)
    search_path = f"{Path(command).parent}:{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", line],
        env={**os.environ, "PATH": search_path},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, f"{line}\n{done.stderr}"


PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize("line", [line for page in PAGES for line in examples_in(page)])
def test_the_manual(line, command):
    run_example(line, command)


@pytest.mark.parametrize(
    "name",
    ["", "graph", "search", "cluster", "tree", "info", "convert", "devices", *ARRAY_COMMANDS],
)
def test_the_help(name, command, nearkin):
    lines = re.findall(r"^  (nearkin .*)", nearkin(f"{name} --help").stdout, re.M)
    assert lines
    for line in lines:
        run_example(line, command)
