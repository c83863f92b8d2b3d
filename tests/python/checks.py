import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

METRICS = [
    "euclidean",
    "sqeuclidean",
    "cosine",
    "dot",
    "correlation",
    "jaccard",
    "manhattan",
    "chebyshev",
    "hamming",
]


def assert_same(found, expected):
    assert (found.shape, found.k, found.metric) == (expected.shape, expected.k, expected.metric)
    for name in "indptr", "indices", "distances":
        ours, theirs = getattr(found, name), getattr(expected, name)
        np.testing.assert_array_equal(ours, theirs, strict=True)
        assert ours.tobytes() == theirs.tobytes()


def run_python(code):
    """Runs it in an interpreter of its own, which must end well."""
    code = "import numpy as np, nearkin\n" + textwrap.dedent(code)
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    return done


def run_command(words, status=0, **options):
    """Runs the command that pip installs, and returns its output and its messages."""
    command = [sys.executable, "-m", "nearkin", *words.split()]
    done = subprocess.run(command, capture_output=True, timeout=120, check=False, **options)
    assert done.returncode == status, done.stderr.decode()
    return done.stdout.decode(), done.stderr.decode()


def peak_of_loading(warm_up, path):
    """The rise in peak memory that loading `path` causes, over the size of its matrix."""
    done = run_python(f"""
        def kib(field):
            return next(int(line.split()[1]) for line in open("/proc/self/status") if field in line)
        nearkin.load({warm_up!r}, threads=1)
        before = kib("VmRSS")
        X = nearkin.load({path!r}, threads=1)
        size = X.data.nbytes + X.indices.nbytes if hasattr(X, "indices") else X.nbytes
        print((kib("VmHWM") - before) * 1024 / size)
    """)
    return float(done.stdout)


def need(*paths):
    for path in paths:
        if not Path(path).exists():
            pytest.skip(f"{path} is missing")
