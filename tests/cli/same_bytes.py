"""Two builds write the same files: $NEARKIN and $NEARKIN_PEER. scripts/arm runs this."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp

GENERAL = "euclidean sqeuclidean cosine dot correlation jaccard manhattan chebyshev hamming"
METRICS = {
    **dict.fromkeys(["points", "float16", "float32", "int8", "text", "sparse"], GENERAL),
    "bits": "tanimoto hamming",
    "places": "haversine earth_km",
}


def write_input(kind):
    rng = np.random.default_rng(0)
    if kind in ("bits", "places"):
        bits = rng.random((1500, 200)) < 0.2
        np.save("in.npy", bits if kind == "bits" else rng.uniform(-1.5, 1.5, (3000, 2)))
        return "in.npy"
    if kind == "sparse":
        sp.save_npz("in.npz", sp.random(900, 5000, 0.003, "csr", random_state=rng))
        return "in.npz"
    rows, columns = {"points": (3000, 3), "float32": (2500, 37)}.get(kind, (600, 70))
    values = 3 * rng.normal(size=(12, columns))[rng.integers(12, size=rows)]
    values += rng.normal(size=values.shape)
    if kind == "text":
        np.savetxt("in.csv", values, delimiter=",")
        return "in.csv"
    np.save("in.npy", values if kind == "points" else values.astype(kind))
    return "in.npy"


@pytest.mark.parametrize("kind", METRICS)
def test_every_metric_gives_the_same_bytes(command, kind):
    source = write_input(kind)
    for metric in METRICS[kind].split():
        words = ["graph", source, "-k", "7", "--metric", metric, "--backend", "cpu", "--quiet"]
        subprocess.run([command, *words, "-o", "own.tsv"], check=True)
        subprocess.run([os.environ["NEARKIN_PEER"], *words, "-o", "peer.tsv"], check=True)
        assert Path("own.tsv").read_bytes() == Path("peer.tsv").read_bytes(), metric
