#!/usr/bin/env python3
"""Measure the figures of docs/scaling.md. It needs the Python package, with Dask.

`checkpoint` and `dask` run on `fashion`. `model` checks the cost model at two sizes.
"""

import argparse
import re
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
from distributed import Client, wait

import nearkin
from nearkin._blocks import large_graphs
from verify import Graph, Job, find_faults
from workloads import fashion, uniform

WORKERS = 2


def cluster() -> Client:
    addresses = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    client = Client(n_workers=WORKERS, threads_per_worker=1, **addresses)
    nearkin.dask.knn_graph(uniform(400, 0, 8), block_rows=50)  # The workers import nearkin.
    return client


def timed(
    job: Callable[[], nearkin.Neighbors], client: Client | None = None
) -> tuple[nearkin.Neighbors, float, float]:
    """The result, the wall seconds, and the CPU seconds of every process."""

    def cpu_seconds() -> float:
        workers: float = sum(client.run(time.process_time).values()) if client else 0
        return time.process_time() + workers

    cpu_start, start = cpu_seconds(), time.perf_counter()
    found = job()
    return found, time.perf_counter() - start, cpu_seconds() - cpu_start


def compare(jobs: dict[str, Callable[[], tuple[Any, float, float]]], repeats: int) -> None:
    runs = [[job() for job in jobs.values()] for _ in range(repeats)]
    expected = runs[0][0][0]
    for name, own in zip(jobs, zip(*runs, strict=True), strict=True):
        for found, _, _ in own:
            assert found.indices.tobytes() == expected.indices.tobytes()
            assert found.distances.tobytes() == expected.distances.tobytes()
        wall, cpu = np.median([run[1:] for run in own], axis=0)
        print(f"{name}: {wall:.2f} s, {cpu:.2f} s of CPU")


def checkpoint(repeats: int) -> None:
    # The exact route makes it a long job.
    graph = partial(nearkin.knn_graph, fashion(40_000, 0), 15, backend="cpu", route="exact")

    def saving() -> nearkin.Neighbors:
        with tempfile.TemporaryDirectory(dir=".") as folder:
            return graph(checkpoint=folder)

    compare({"without": partial(timed, graph), "with": partial(timed, saving)}, repeats)


def dask(repeats: int) -> None:
    images = fashion(None, 0)
    alone = partial(nearkin.knn_graph, images, 15, backend="cpu", threads=WORKERS)
    spread = partial(nearkin.dask.knn_graph, k=15, backend="cpu")
    # Even an idle cluster takes its share of few cores.
    compare({"one process, before the cluster starts": partial(timed, alone)}, repeats)
    with cluster() as client:
        with large_graphs():
            held = da.from_array(images, chunks=(len(images) // WORKERS, -1)).persist()
        wait(held)
        jobs = {
            "one process": partial(timed, alone),
            "Dask, data on the workers": partial(timed, partial(spread, held), client),
            "Dask, data in the client": partial(timed, partial(spread, images), client),
        }
        compare(dict(jobs), repeats)


def worker_bytes(dask_worker: Any) -> tuple[int, int]:
    """The peak of its memory, and what it has fetched from other workers."""
    fetched = sum(transfer["total"] for transfer in dask_worker.transfer_incoming_log)
    # `ru_maxrss` would start from the peak of the process that spawned the worker.
    (peak,) = re.findall(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return int(peak) * 1024, fetched


def verified_cpu_seconds(
    job: Job, run: Callable[[], nearkin.Neighbors], client: Client | None = None
) -> float:
    found, _, seconds = timed(run, client)
    assert not find_faults(job, Graph(found.indptr, found.indices.ravel(), found.distances.ravel()))
    return seconds


def model(_repeats: int) -> None:
    columns, k, blocks, probe_rows = 128, 5, 16, 60_000
    probe = uniform(probe_rows, 0, columns)
    alone: dict[str, Any] = {"backend": "cpu", "threads": 1}
    job = partial(Job, metric="euclidean", k=k)
    search = partial(nearkin.search, probe, probe[:512], k, **alone)
    per_row = verified_cpu_seconds(job(probe, queries=probe[:512]), search) / probe_rows
    whole = verified_cpu_seconds(job(probe), partial(nearkin.knn_graph, probe, k, **alone))
    per_pair = (whole - per_row * probe_rows) / (probe_rows**2 / 2)
    with cluster() as client:
        tiny = partial(nearkin.dask.knn_graph, probe[: 8 * blocks], k, backend="cpu", block_rows=8)
        per_task = verified_cpu_seconds(job(probe[: 8 * blocks]), tiny, client) / (blocks**2 / 2)
    print(f"p = {per_pair * 1e9:.2f} ns, r = {per_row * 1e6:.2f} us, t = {per_task * 1e3:.1f} ms")
    for rows in (30_000, 300_000):
        block_rows, matrix_bytes = rows // blocks, rows * columns * 4
        shape, chunks = (rows, columns), (block_rows, columns)
        data = da.random.default_rng(0).random(shape, dtype=np.float32, chunks=chunks)
        expected = job(data.compute())
        spread = partial(nearkin.dask.knn_graph, data, k, backend="cpu")
        with cluster() as client:
            before = np.array(list(client.run(worker_bytes).values()))
            cpu = verified_cpu_seconds(expected, spread, client)
            peaks, fetched = (np.array(list(client.run(worker_bytes).values())) - before).T
        work = per_pair * rows**2 / 2 + per_row * rows * blocks + per_task * blocks**2 / 2
        task_bytes = 2 * block_rows * (columns + 32 * k + 200)
        memory = matrix_bytes / WORKERS + 4 * matrix_bytes / blocks + task_bytes
        traffic = matrix_bytes * (blocks - 1) / 2 * (1 - 1 / WORKERS)
        print(
            f"{rows} rows, model / measured: CPU {work:.1f} / {cpu:.1f} s, "
            f"a worker's memory {memory / 1e6:.0f} / {peaks.max() / 1e6:.0f} MB, "
            f"traffic {traffic / 1e6:.0f} / {fetched.sum() / 1e6:.0f} MB"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["checkpoint", "dask", "model"])
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    {"checkpoint": checkpoint, "dask": dask, "model": model}[args.part](args.repeats)
