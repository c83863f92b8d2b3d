"""The tests run the command that $NEARKIN names, each in an empty folder."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture(scope="session")
def command():
    return str(Path(os.environ.get("NEARKIN", "build/release/nearkin")).resolve())


@pytest.fixture(autouse=True)
def _empty_folder(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def nearkin(command):
    def run(words, status=0, **options):
        done = subprocess.run(
            [command, *words.split()], capture_output=True, timeout=120, check=False, **options
        )
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture
def line():
    """Four points on a line, two of them equal."""
    Path("line.csv").write_text("0\n3\n3\n7.5\n")


@pytest.fixture
def points():
    values = np.random.default_rng(0).normal(size=(60, 5))
    np.save("points.npy", values)
    return values
