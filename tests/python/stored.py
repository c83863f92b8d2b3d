"""The checkpoints and pickles in tests/fixtures/0.1.0, which every later release must open.

Run as a script, this writes them. They come from the release itself, so they are never made again:

    PYTHONPATH=BUILD/python python tests/python/stored.py BUILD/nearkin
"""

import hashlib
import json
import lzma
import pickle
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy import sparse

import nearkin

FOLDER = Path(__file__).resolve().parent.parent / "fixtures/0.1.0"


def uniform(seed, *shape):
    """SplitMix64, since NumPy does not promise that its own streams stay the same."""
    bits = (np.arange(np.prod(shape), dtype=np.uint64) + np.uint64(seed << 32)) * np.uint64(
        0x9E3779B97F4A7C15
    )
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    return (bits >> np.uint64(11)).reshape(shape) / 2.0**53


def clustered(seed, rows):
    """Rows around twelve centres in no order. Every hundredth is a copy of row 7."""
    centres = 10 * uniform(0, 12, 16)[(12 * uniform(seed, rows)).astype(int)]
    table = (centres + uniform(seed + 1, rows, 16)).astype(np.float32)
    table[::100] = table[7]
    return table


def counts(seed, rows):
    """Sparse rows with ties, copies and empty rows."""
    table = np.ceil(8 * uniform(seed, rows, 60)) * (uniform(seed + 1, rows, 60) < 0.07)
    table[::50] = table[7]
    return sparse.csr_matrix(table)


# The matrices of each job, which is a search if there are two, and its options.
JOBS = {
    "clustered": ([clustered(1, 3000)], {"k": 3}),
    "radius": ([clustered(1, 3000)], {"radius": 1.0}),
    "groups": (
        [clustered(1, 2400)],
        {"k": 3, "metric": "correlation", "groups": np.arange(2400) % 5, "include_self": True},
    ),
    "sparse": ([counts(3, 1600)], {"k": 3, "metric": "cosine"}),
    "search": ([clustered(1, 3000), clustered(5, 2100)], {"k": 2}),
    "sparse-search": ([counts(3, 1600), counts(7, 700)], {"k": 2, "metric": "dot"}),
}
DASK_BLOCK_ROWS = 400


def run(name, module=nearkin, **more):
    matrices, options = JOBS[name]
    return (module.knn_graph if len(matrices) == 1 else module.search)(*matrices, **options, **more)


def digest(found):
    parts = found.indptr, found.indices, found.distances
    return hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()


def read(name):
    return lzma.decompress((FOLDER / f"{name}.xz").read_bytes())


def write(name, data):
    (FOLDER / f"{name}.xz").write_bytes(lzma.compress(data))


def progress_in(checkpoint, sides):
    """The share of the pairs of blocks that is done, and whether the rows were reordered."""
    at, arrays = 32, []
    for dtype in ["<i4"] * 2 * sides + ["<i8", "<i8", "u1"]:
        count = int.from_bytes(checkpoint[at : at + 8], "little")
        arrays.append(np.frombuffer(checkpoint, dtype, count, at + 8))
        at += 8 + arrays[-1].nbytes
    order, *_, a_cuts, b_cuts, bits = arrays
    share = np.unpackbits(bits).sum() / (len(a_cuts) - 1) / (len(b_cuts) - 1)
    return share, bool((np.diff(order) < 0).any())


def command_line(name, folder):
    matrices, options = JOBS[name]
    words = ["graph" if len(matrices) == 1 else "search"]
    for number, matrix in enumerate(matrices):
        is_sparse = sparse.issparse(matrix)
        words.append(folder / f"{number}.{'npz' if is_sparse else 'npy'}")
        (sparse.save_npz if is_sparse else np.save)(words[-1], matrix)
    for key, value in options.items():
        if key == "groups":
            np.savetxt(folder / "groups.txt", value, "%d")
            value = folder / "groups.txt"
        words.append("-k" if key == "k" else "--" + key.replace("_", "-"))
        words += [] if value is True else [str(value)]
    return [*words, "--quiet", "--backend", "cpu", "--threads", "1", "-o", folder / "out.npz"]


def write_checkpoint(command, name):
    """Raises the memory until dense rows are reordered, and interrupts the job halfway."""
    matrices = JOBS[name][0]
    for kibibytes in range(100, 4000, 20):
        with tempfile.TemporaryDirectory() as folder:
            saved = Path(folder) / "checkpoint"
            words = [command, *command_line(name, saved.parent), f"--memory={kibibytes}KiB"]
            words += ["--checkpoint", folder, "--checkpoint-seconds", "0"]
            with subprocess.Popen(words, stderr=subprocess.DEVNULL) as job:
                while job.poll() is None:
                    if saved.exists() and progress_in(saved.read_bytes(), len(matrices))[0] >= 0.45:
                        job.send_signal(signal.SIGINT)
                        job.wait()
            if not saved.exists():
                continue
            share, is_reordered = progress_in(saved.read_bytes(), len(matrices))
            if share < 0.7 and (is_reordered or sparse.issparse(matrices[0])):
                return write(f"checkpoint-{name}", saved.read_bytes())
    raise RuntimeError(f"{name} never stopped halfway")


def write_dask_checkpoint(name):
    def stop_halfway(share):
        if share >= 0.5:
            raise InterruptedError

    with tempfile.TemporaryDirectory() as folder:
        try:
            options = {"block_rows": DASK_BLOCK_ROWS, "progress": stop_halfway}
            run(name, nearkin.dask, checkpoint=folder, **options)
        except InterruptedError:
            write(f"checkpoint-dask-{name}", (Path(folder) / "checkpoint").read_bytes())


def write_pickles():
    import pandas as pd

    from nearkin.sklearn import KNeighborsTransformer, NearestNeighbors

    dense, words = clustered(1, 40), counts(3, 40)
    # pandas does not promise that its pickles open across versions, but a fitted estimator keeps
    # only the names of a frame's columns.
    frame = pd.DataFrame(dense, columns=list("abcdefghijklmnop"))
    searched = NearestNeighbors(n_neighbors=3, radius=2.0, n_jobs=1).fit(dense)
    searched.kneighbors(dense[:2])
    objects = {
        "index-dense": nearkin.Index(dense, metric="manhattan", backend="cpu", memory="64MiB"),
        "index-sparse": nearkin.Index(words, metric="cosine", threads=1, route="exact"),
        "index-list": nearkin.Index(dense.tolist()),
        "neighbors-graph": nearkin.knn_graph(dense, 3),
        "neighbors-radius": nearkin.search(words, words[:9], radius=0.8, metric="cosine"),
        "nearest-neighbors": searched,
        "nearest-neighbors-frame": NearestNeighbors(n_neighbors=3, p=1).fit(frame),
        "transformer": KNeighborsTransformer(n_neighbors=2, metric="cosine").fit(words),
    }
    for name, thing in objects.items():
        write(f"pickle-{name}", pickle.dumps(thing, protocol=4))


if __name__ == "__main__":
    from distributed import Client

    write_pickles()
    digests = {name: digest(run(name)) for name in JOBS}
    (FOLDER / "results.json").write_text(json.dumps(digests, indent=2) + "\n")
    for name in JOBS:
        write_checkpoint(sys.argv[1], name)
    with Client(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None):
        for name in JOBS:
            write_dask_checkpoint(name)
