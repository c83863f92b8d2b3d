import subprocess
import sys
import textwrap

import numpy as np

METRICS = [
    "euclidean",
    "sqeuclidean",
    "cosine",
    "dot",
    "correlation",
    "jaccard",
    "manhattan",
    "chebyshev",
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
