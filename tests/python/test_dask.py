"""Worker processes on loopback must give the bytes of one process."""

import asyncio
import json
import os
import shutil
import signal
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import stored
from checks import METRICS, assert_same
from scipy import sparse

import nearkin

distributed = pytest.importorskip("distributed")
dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")

FIXTURES = Path(__file__).resolve().parent.parent / "fixtures"
# One block is empty, two are smaller than k, and the copies of row 17 are in three others.
UNEVEN = (2, 100, 0, 1, 120, 77)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    os.chdir(tmp_path_factory.mktemp("cluster"))
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with (
        # Or the cluster gives up a worker that is down again this long after it was first killed.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "1h"}),
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture(params=["dense", "sparse"])
def table(request, counts):
    return counts if request.param == "sparse" else counts.toarray()


def blocks(matrix, rows=UNEVEN, columns=-1):
    return da.from_array(matrix, chunks=(rows, columns), asarray=False)


@pytest.mark.parametrize("metric", METRICS)
def test_every_metric(client, table, metric):
    options = {"k": 6, "metric": metric}
    found = nearkin.dask.knn_graph(blocks(table), client=client, **options)
    assert_same(found, nearkin.knn_graph(table, **options))
    found = nearkin.dask.search(blocks(table), blocks(table[:40], (39, 1)), **options)
    assert_same(found, nearkin.search(table, table[:40], **options))


@pytest.mark.parametrize("metric", ["hamming", "tanimoto", "euclidean"])
def test_packed_rows(client, metric):
    # In order of their bytes, the blocks would seem to lie apart.
    rows = np.sort(np.random.default_rng(0).integers(256, size=(300, 2), dtype=np.uint8), axis=0)
    options = {"k": 6, "metric": metric, "packed": True}
    found = nearkin.dask.knn_graph(blocks(rows), client=client, **options)
    assert_same(found, nearkin.knn_graph(rows, **options))


def test_places(client):
    rows = np.random.default_rng(0).uniform([-90, -180], [90, 180], (300, 2))
    found = nearkin.dask.knn_graph(blocks(rows), client=client, metric="earth_km")
    assert_same(found, nearkin.knn_graph(rows, metric="earth_km"))


@pytest.mark.parametrize("metric", ["euclidean", "chebyshev"])
def test_blocks_that_lie_apart_are_not_sent(client, metric):
    # The last row of each block has a neighbour in the next, tied with one in its own.
    line = np.arange(240.0)[:, None] * [0.1, 0.3]
    for find, sent in [
        (lambda run, data: run.knn_graph(data, 2, metric=metric), 6 + 5),
        (lambda run, data: run.radius_graph(data, 0.4, metric=metric), 6 + 5),
        (lambda run, data: run.search(data, line[:30], radius=1, metric=metric), 1),
    ]:
        submit = nearkin.dask.Job._submit
        with mock.patch.object(nearkin.dask.Job, "_submit", autospec=True) as spy:
            spy.side_effect = submit
            found = find(nearkin.dask, blocks(line, 40))
        assert_same(found, find(nearkin, line))
        assert spy.call_count == sent


@pytest.mark.parametrize(
    "options",
    [
        {"radius": 2.5},
        {"radius": 0.5, "k": 3, "metric": "cosine", "include_self": True},
        {"radius": 6, "metric": "dot"},
        {"groups": [f"g{row % 3}" for row in range(300)]},
        {"groups": np.arange(300) // 110, "radius": 3},
        {"k": 1, "include_self": True},
        {"k": 299},
    ],
)
def test_radius_groups_and_self(client, table, options):
    found = nearkin.dask.knn_graph(blocks(table), **options)
    assert_same(found, nearkin.knn_graph(table, **options))


@pytest.mark.parametrize("block_rows", [None, 75, 60])
def test_a_matrix_in_memory(client, table, block_rows):
    assert_same(nearkin.dask.knn_graph(table, block_rows=block_rows), nearkin.knn_graph(table))
    found = nearkin.dask.search(table, table[:9], radius=3, block_rows=block_rows)
    assert_same(found, nearkin.search(table, table[:9], radius=3))


def test_blocks_large_enough_to_filter_with_many_copies(client):
    random = np.random.default_rng(5)
    rows = random.normal(size=(3000, 24)).astype(np.float32)
    rows[random.integers(3000, size=900)] = rows[0]
    assert_same(nearkin.dask.knn_graph(rows, 9, block_rows=700), nearkin.knn_graph(rows, 9))


@pytest.mark.parametrize("sizes", [(2100, 4300), (2100, 2200, 2100)])
def test_blocks_large_enough_to_pass_on_their_order(client, sizes):
    rows = np.random.default_rng(6).integers(12, size=(6400, 3)).astype(np.float32)
    assert_same(nearkin.dask.knn_graph(blocks(rows, sizes), 4), nearkin.knn_graph(rows, 4))


@pytest.fixture(scope="module")
def wide():
    """Each third is large enough to be put in order by cluster."""
    random = np.random.default_rng(7)
    rows = (random.normal(size=(6600, 5)) @ random.normal(size=(5, 480))).astype(np.float32)
    rows[random.integers(6600, size=300)] = rows[0]
    return rows


@pytest.mark.parametrize(
    ("block_rows", "options"),
    [
        (3300, {}),
        (2200, {"metric": "correlation", "groups": np.arange(6600) % 7}),
        (3300, {"radius": 8}),
    ],
)
def test_blocks_in_order_by_cluster(client, wide, block_rows, options):
    found = nearkin.dask.knn_graph(wide, block_rows=block_rows, **options)
    assert_same(found, nearkin.knn_graph(wide, **options))


def test_the_halves_of_a_pair_go_to_both_workers(client, wide):
    client.wait_for_workers(2)
    with distributed.get_task_stream() as stream:
        nearkin.dask.knn_graph(wide)
    fetches = [task for task in stream.data if str(task["key"]).startswith("nearkin-fetch")]
    assert len({task["worker"] for task in fetches}) == 2


@pytest.mark.parametrize("sizes", [(1,), (7,), (1, 2, 9)])
def test_opposite_blocks_meet_in_halves(client, table, sizes):
    chunks = (*sizes, table.shape[0] - sum(sizes))
    blocks = da.from_array(table, chunks=(chunks, -1), asarray=False)
    groups = np.arange(table.shape[0]) % 5
    found = nearkin.dask.knn_graph(blocks, 4, groups=groups)
    assert_same(found, nearkin.knn_graph(table, 4, groups=groups))


def test_blocks_cut_by_column(client, table):
    assert_same(nearkin.dask.knn_graph(blocks(table, 130, 15)), nearkin.knn_graph(table))


def test_blocks_of_unknown_size(client, points):
    lazy = blocks(points)
    found = nearkin.dask.knn_graph(lazy[lazy[:, 0] > 0], block_rows=50)
    assert_same(found, nearkin.knn_graph(points[points[:, 0] > 0]))


def test_sparse_widths_must_agree(client, counts):
    for corpus, queries in (counts[:, :30], counts[:9]), (counts, counts[:9, :30]):
        with pytest.raises(ValueError, match="columns, but the queries have"):
            nearkin.dask.search(blocks(corpus), queries)


@pytest.mark.parametrize("is_lazy", [False, True])
def test_frames(client, points, is_lazy):
    def wrap(frame):
        return pytest.importorskip("dask.dataframe").from_pandas(frame, 3) if is_lazy else frame

    frame = pd.DataFrame({"id": range(300), "x": points[:, 0], "y": points[:, 1]})
    found = nearkin.dask.radius_graph(wrap(frame), 0.2, use_columns=["x", "y"])
    assert_same(found, nearkin.radius_graph(points[:, :2], 0.2))
    with pytest.raises(ValueError, match="'id' of the data looks like an id"):
        nearkin.dask.knn_graph(wrap(frame))
    with pytest.raises(ValueError, match="column 'y' where the data has 'x'"):
        nearkin.dask.search(wrap(frame[["x", "y"]]), frame[["y", "x"]])
    with pytest.raises(ValueError, match="would round"):
        nearkin.dask.knn_graph(wrap(frame.assign(id=2**53 + 1)))


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_frame_of_vectors_whose_first_partition_is_empty(client, points):
    table = pd.DataFrame({"id": range(300), "v": list(points), "group": np.arange(300) % 7})
    table.to_parquet("v.parquet", row_group_size=100)
    lazy = pytest.importorskip("dask.dataframe").read_parquet("v.parquet", split_row_groups=True)
    lazy, table = lazy.map_partitions(lambda part: part[part["id"] >= 120]), table[120:]
    expected = nearkin.knn_graph(points[120:], groups=table["group"])
    assert_same(nearkin.dask.knn_graph(lazy, use_columns="v", groups=lazy["group"]), expected)
    assert_same(nearkin.dask.knn_graph(lazy["v"], groups=table["group"]), expected)
    with pytest.raises(ValueError, match="'id' of the data looks like an id"):
        nearkin.dask.knn_graph(lazy[["id", "group"]])
    with pytest.raises(ValueError, match="'v' of the data holds vectors"):
        nearkin.dask.knn_graph(lazy[["v", "group"]])


@pytest.mark.parametrize("name", ["knn_graph", "radius_graph", "search"])
def test_an_unknown_keyword_names_the_call(name):
    with pytest.raises(TypeError, match=rf"^{name}\(\) got .* 'chunks'"):
        getattr(nearkin.dask, name)([[0]], 1, chunks=5)


def test_no_queries(client, points):
    assert_same(nearkin.dask.search(points, points[:0]), nearkin.search(points, points[:0]))


def test_a_client_that_is_not_the_default(client, points, monkeypatch):
    monkeypatch.setattr(distributed.client, "_get_global_client", lambda: None)
    with distributed.Client(client.cluster, set_as_default=False) as own:
        for matrix in points, blocks(points):
            found = nearkin.dask.knn_graph(matrix, client=own, block_rows=100)
            assert_same(found, nearkin.knn_graph(points))


@pytest.mark.parametrize("failure", [OSError, KeyError, asyncio.TimeoutError])
def test_a_worker_is_lost_while_blocks_are_sent(client, points, monkeypatch, failure):
    scatter = mock.Mock(wraps=client.scatter, side_effect=[mock.DEFAULT, failure])
    monkeypatch.setattr(client, "scatter", scatter)
    assert_same(nearkin.dask.knn_graph(points, block_rows=100), nearkin.knn_graph(points))
    assert scatter.call_count == 2


def test_errors(client, points):
    with pytest.raises(ValueError, match="k is 300, but the data has 300 rows"):
        nearkin.dask.knn_graph(blocks(points), 300)
    with pytest.raises(ValueError, match="12 columns, but the queries have 3"):
        nearkin.dask.search(blocks(points), points[:, :3])
    points[110, 4] = np.nan
    with pytest.raises(ValueError, match=r"row 7, column 4.*counting from row 103"):
        nearkin.dask.knn_graph(blocks(points))


@pytest.mark.parametrize("wrap", [np.asarray, sparse.csr_matrix, blocks])
def test_a_worker_is_killed_midway(client, points, wrap):
    client.wait_for_workers(2)
    victims = [next(iter(client.run(os.getpid).values()))]

    def kill(share):
        if share > 0.3 and victims:
            os.kill(victims.pop(), signal.SIGKILL)

    found = nearkin.dask.knn_graph(wrap(points), block_rows=30, progress=kill)
    assert not victims
    assert_same(found, nearkin.knn_graph(wrap(points) if wrap is not blocks else points))


@pytest.mark.parametrize("after", [0, 0.2, 0.6])
def test_a_worker_is_killed_with_blocks_from_the_client(client, wide, after):
    client.wait_for_workers(2)
    victims = [max(client.run(os.getpid).values())]
    shares, held = [], []

    def kill(share):
        shares.append(share)
        held[:] = [str(key) for keys in client.has_what().values() for key in keys]
        if share >= after and victims:
            os.kill(victims.pop(), signal.SIGKILL)

    found = nearkin.dask.knn_graph(wide, block_rows=2200, progress=kill)
    assert not victims
    assert shares == sorted(shares)
    assert len({key for key in held if key.startswith(("ndarray", "_whole_rows"))}) <= 3
    assert_same(found, nearkin.knn_graph(wide))


def stop_at(limit):
    def progress(share):
        if share > limit:
            raise KeyboardInterrupt

    return progress


@pytest.mark.parametrize("options", [{}, {"radius": 3, "groups": np.arange(300) % 4}])
def test_a_checkpoint_resumes(client, table, options):
    with pytest.raises(KeyboardInterrupt):
        nearkin.dask.knn_graph(blocks(table), checkpoint="c", progress=stop_at(0.5), **options)
    shares = []
    found = nearkin.dask.knn_graph(blocks(table), checkpoint="c", progress=shares.append, **options)
    assert 0.5 < shares[0] < shares[-1] == 1
    assert_same(found, nearkin.knn_graph(table, **options))


def test_a_checkpoint_of_another_job_is_refused(client, points):
    nearkin.dask.knn_graph(blocks(points), checkpoint="c")
    for attempt in (
        lambda: nearkin.dask.knn_graph(blocks(points + 1), checkpoint="c"),
        lambda: nearkin.dask.knn_graph(blocks(points, 100), checkpoint="c"),
        lambda: nearkin.dask.knn_graph(blocks(points), 4, checkpoint="c"),
        lambda: nearkin.dask.knn_graph(blocks(points), groups=range(300), checkpoint="c"),
        lambda: nearkin.knn_graph(points, checkpoint="c"),
    ):
        with pytest.raises(ValueError, match="from another job"):
            attempt()


def test_a_checkpoint_of_version_1(client):
    rows = np.arange(120.0).reshape(40, 3) ** 2 % 31
    Path("c").mkdir()
    shutil.copy(FIXTURES / "checkpoint-v1-dask", "c/checkpoint")
    shares = []
    found = nearkin.dask.knn_graph(rows, 3, block_rows=10, checkpoint="c", progress=shares.append)
    assert 0 < shares[0] < 1
    assert_same(found, nearkin.knn_graph(rows, 3))


@pytest.mark.parametrize("name", stored.JOBS)
def test_a_half_finished_checkpoint_of_the_release(client, name):
    def joins(**options):
        with distributed.get_task_stream() as stream:
            found = stored.run(name, nearkin.dask, block_rows=stored.DASK_BLOCK_ROWS, **options)
        assert (
            stored.digest(found) == json.loads((stored.FOLDER / "results.json").read_text())[name]
        )
        return sum(str(task["key"]).startswith("nearkin-join") for task in stream.data)

    Path("c").mkdir()
    Path("c/checkpoint").write_bytes(stored.read(f"checkpoint-dask-{name}"))
    shares = []
    assert 0 < joins(checkpoint="c", progress=shares.append) <= joins() / 2
    assert 0.5 <= shares[0] < 0.7
