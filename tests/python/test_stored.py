"""What users stored with release 0.1.0 opens, whole. Dask's checkpoints are in test_dask.py."""

import json
import pickle
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import stored
from checks import assert_same
from scipy import sparse

import nearkin
from nearkin.sklearn import KNeighborsTransformer, NearestNeighbors

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")

RESULTS = json.loads((stored.FOLDER / "results.json").read_text())
DENSE, WORDS = stored.clustered(1, 40), stored.counts(3, 40)


def restore(name):
    """Puts the job's checkpoint in the folder "saved", and returns the share that is done."""
    checkpoint, matrices = stored.read(f"checkpoint-{name}"), stored.JOBS[name][0]
    Path("saved").mkdir()
    Path("saved/checkpoint").write_bytes(checkpoint)
    share, is_reordered = stored.progress_in(checkpoint, len(matrices))
    assert 0.45 <= share < 0.7 and (is_reordered or sparse.issparse(matrices[0]))
    return share


def least_memory(name, **options):
    """It makes the smallest blocks, none of which then holds both finished and unfinished pairs."""
    with pytest.raises(MemoryError) as refusal:
        stored.run(name, memory=1, **options)
    return str(refusal.value).split("at least ")[1]


@pytest.mark.parametrize("name", stored.JOBS)
def test_an_unbroken_job_gives_the_bytes_of_the_release(name):
    """Or a resumed job would mix two kinds of distances."""
    assert stored.digest(stored.run(name)) == RESULTS[name]


@pytest.mark.parametrize("backend", ["cpu", "cuda", "opencl"])
@pytest.mark.parametrize("is_tight", [False, True])
@pytest.mark.parametrize("name", stored.JOBS)
def test_a_half_finished_checkpoint(name, is_tight, backend):
    if not nearkin.devices()[backend].devices:
        pytest.skip(f"no {backend} device")
    memory = least_memory(name, backend=backend) if is_tight else None
    restore(name)
    for _ in "resumed", "finished":
        found = stored.run(name, checkpoint="saved", backend=backend, memory=memory)
        assert stored.digest(found) == RESULTS[name]


@pytest.mark.parametrize("name", stored.JOBS)
def test_finished_work_is_not_done_again(name):
    options = {"backend": "cpu", "threads": 1, "route": "exact"}
    options["memory"] = least_memory(name, **options)
    share = restore(name)
    resumed = stored.run(name, checkpoint="saved", **options)
    assert stored.digest(resumed) == RESULTS[name]
    whole = stored.run(name, **options).stats.tiled_pairs_per_row
    assert 0 < resumed.stats.tiled_pairs_per_row < (1.1 - share) * whole


def load(name):
    """Also through a pickle of today's, since users save what they have opened."""
    return pickle.loads(pickle.dumps(pickle.loads(stored.read(f"pickle-{name}"))))


@pytest.mark.parametrize(
    ("name", "data", "metric"),
    [("dense", DENSE, "manhattan"), ("sparse", WORDS, "cosine"), ("list", DENSE, "euclidean")],
)
def test_a_pickled_index(name, data, metric):
    index = load(f"index-{name}")
    assert (type(index), index.shape, index.metric) == (nearkin.Index, data.shape, metric)
    assert_same(index.search(data[:9], 4), nearkin.search(data, data[:9], 4, metric=metric))


def test_a_pickled_index_keeps_its_options():
    assert load("index-sparse").search(WORDS, 1).stats.route == "exact"


def test_a_pickled_index_of_a_frame_is_not_questioned():
    class Released:
        def __reduce__(self):
            frame = pd.DataFrame({"id": [1, 2, 3], "x": [0.5, 0, 1]})
            return partial(nearkin._graph.Index, metric="manhattan", k=3), (frame,)

    index = pickle.loads(pickle.dumps(Released()))
    assert index.search([[3, 0]], 2).distances.tolist() == [[1, 1]]


def test_pickled_neighbors():
    graph, within = load("neighbors-graph"), load("neighbors-radius")
    assert_same(graph, nearkin.knn_graph(DENSE, 3))
    assert_same(within, nearkin.search(WORDS, WORDS[:9], radius=0.8, metric="cosine"))
    assert (graph.stats.backend, graph.stats.repeated_rows) == ("cpu", 1)
    assert repr(graph.stats).startswith("Stats(")
    np.testing.assert_array_equal(graph.to_csr().data, graph.distances.ravel())
    graph.save("edges.tsv", ids=[f"r{row}" for row in range(40)])
    assert Path("edges.tsv").read_text().splitlines()[1].split("\t")[0] == "r0"


FRAME = pd.DataFrame(DENSE, columns=list("abcdefghijklmnop"))


@pytest.mark.parametrize(
    ("name", "fresh", "data"),
    [
        ("nearest-neighbors", NearestNeighbors(n_neighbors=3, radius=2.0, n_jobs=1), DENSE),
        ("nearest-neighbors-frame", NearestNeighbors(n_neighbors=3, p=1), FRAME),
        ("transformer", KNeighborsTransformer(n_neighbors=2, metric="cosine"), WORDS),
    ],
)
def test_a_pickled_estimator(name, fresh, data):
    old = load(name)
    assert (type(old), old.get_params()) == (type(fresh), fresh.get_params())
    assert vars(old).keys() == vars(fresh.fit(data)).keys()
    methods = "kneighbors_graph", "radius_neighbors_graph", "transform"
    for method in [method for method in methods if hasattr(fresh, method)]:
        for queries in data, data[5:9]:
            ours, expected = getattr(old, method)(queries), getattr(fresh, method)(queries)
            np.testing.assert_array_equal(ours.indices, expected.indices)
            np.testing.assert_array_equal(ours.data, expected.data)
    np.testing.assert_array_equal(old.kneighbors(), fresh.kneighbors())
