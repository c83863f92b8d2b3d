#!/usr/bin/env python3
"""Measure `Index` as a program uses it, for docs/benchmarks.md. It needs the Python package.

`peers` sets a few queries beside FAISS and cKDTree. `masks`, `growth` and `beside` set the index
beside itself. `resident` is a graph whose input and result stay on a GPU, and needs PyTorch.
"""

import argparse
import statistics
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.spatial import cKDTree

import nearkin
from cores import CORES
from workloads import points

K = 10
ROUNDS = 15
JUDGED_QUERIES = 8

Call = Callable[[int], object]


def vectors(rows: int, seed: int) -> np.ndarray:
    """Unit rows of noise with the width of a sentence embedding. No tree can prune them."""
    values = np.random.default_rng(seed).standard_normal((rows, 384), np.float32)
    values /= np.linalg.norm(values, axis=1, keepdims=True)
    return values


def verify(found: np.ndarray, data: np.ndarray, queries: np.ndarray) -> None:
    for listed, query in zip(found[:JUDGED_QUERIES], queries.astype(float), strict=False):
        parts = np.array_split(data, 1 + data.size // 2**22)
        squares = np.concatenate([np.square(part - query).sum(axis=1) for part in parts])
        nearest = np.sort(np.partition(squares, len(listed))[: len(listed)])
        np.testing.assert_allclose(squares[listed], nearest, rtol=1e-11)


def in_turns(calls: list[Call], repeats: int) -> list[float]:
    """The seconds of each call: the median over rounds of `repeats` runs."""

    def mean_seconds(call: Call) -> float:
        call(0)
        start = time.perf_counter()
        for number in range(repeats):
            call(number)
        return (time.perf_counter() - start) / repeats

    rounds = [[mean_seconds(call) for call in calls] for _ in range(ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def show(job: str, ours: float, other: str, theirs: float) -> None:
    first, second = (f"{float(f'{1e3 * seconds:.3g}'):g} ms" for seconds in (ours, theirs))
    print(f"| {job} | {first} | {other} | {second} | {theirs / ours:.2f}× |")


def one_query(rows: int, options: dict[str, Any]) -> None:
    import faiss

    faiss.omp_set_num_threads(options["threads"])
    data, queries = vectors(rows, 0), vectors(64, 1)[:, None]
    index, flat = nearkin.Index(data, copy=False, **options), faiss.IndexFlatL2(data.shape[1])
    flat.add(data)
    verify(np.vstack([index.search(query, K).indices for query in queries]), data, queries[:, 0])
    calls: list[Call] = [
        lambda n: index.search(queries[n], K),
        lambda n: flat.search(queries[n], K),
    ]
    ours, theirs = in_turns(calls, min(64, 1_000_000 // rows))
    show(f"one query on {rows:,} × 384", ours, "FAISS `IndexFlatL2`", theirs)


def peers(options: dict[str, Any]) -> None:
    for rows in 5000, 200_000:
        one_query(rows, options)
    data, queries = np.split(np.random.default_rng(0).permutation(points(508_000, 0)), [500_000])
    batches = np.split(queries, 8)
    index, tree = nearkin.Index(data, **options), cKDTree(data)
    verify(index.search(queries, K).indices, data, queries)
    query = partial(tree.query, k=K, workers=options["threads"])
    ours, theirs = in_turns([lambda n: index.search(batches[n], K), lambda n: query(batches[n])], 8)
    show("1,000 queries on 500,000 × 3", ours, "cKDTree", theirs)


def masks(options: dict[str, Any]) -> None:
    data = vectors(200_000, 0)
    index = nearkin.Index(data, copy=False, **options)

    def measure(queries: np.ndarray, share: float) -> None:
        mask = np.random.default_rng(2).random(len(data)) < share
        found = index.search(queries, K, allow=mask).indices
        verify(np.searchsorted(np.flatnonzero(mask), found), data[mask], queries)
        masked, whole = in_turns(
            [lambda _: index.search(queries, K, allow=mask), lambda _: index.search(queries, K)], 1
        )
        asking = "one query" if len(queries) == 1 else f"{len(queries)} queries"
        show(f"{asking} on {share:.0%} of 200,000 × 384", masked, "no mask", whole)

    for count in 1, 100:
        for share in 0.01, 0.1, 0.5:
            measure(vectors(count, 1), share)


def timed(job: Callable[[], Any]) -> tuple[Any, float]:
    start = time.perf_counter()
    return job(), time.perf_counter() - start


def growth(options: dict[str, Any]) -> None:
    data, queries = vectors(200_000, 0), vectors(64, 1)[:, None]
    whole, at_once = timed(lambda: nearkin.Index(data, **options))
    grown = nearkin.Index(**options)
    _, in_steps = timed(lambda: list(map(grown.add, np.split(data, 200))))
    found = grown.search(queries[:, 0], K)
    assert np.array_equal(found.indices, whole.search(queries[:, 0], K).indices)
    show("200 additions of 1,000 × 384", in_steps, "one preparation", at_once)
    more = vectors(1000, 2)
    _, singly = timed(lambda: list(map(grown.add, more[:, None])))
    for asking in more[:: len(more) // JUDGED_QUERIES], queries[:JUDGED_QUERIES, 0]:
        found_singly = np.vstack([grown.search(query[None], K).indices for query in asking])
        verify(found_singly, np.vstack([data, more]), asking)
    show("one more row, the mean of 1,000", singly / 1000, "one preparation", at_once)
    ours, theirs = in_turns(
        [lambda n: grown.search(queries[n], K), lambda n: whole.search(queries[n], K)], 5
    )
    show("one query on the grown index", ours, "prepared at once", theirs)


def beside(options: dict[str, Any]) -> None:
    """The batch is long enough to take about a second or more."""
    data = vectors(200_000, 0)
    index = nearkin.Index(data, copy=False, **options)
    batch = vectors(1000 if options["backend"] == "cpu" else 2_000_000, 1)
    expected = index.search(batch[:1], K)
    thread = threading.Thread(target=index.search, args=(batch, K))
    start, waits = time.perf_counter(), []
    thread.start()
    while thread.is_alive():
        time.sleep(0.02)
        found, seconds = timed(lambda: index.search(batch[:1], K))
        assert np.array_equal(found.indices, expected.indices)
        waits.append(seconds)
    job = f"the slowest of {len(waits)} queries beside a batch of {len(batch):,}"
    show(job, max(waits), "that batch", time.perf_counter() - start)


def resident(_options: dict[str, Any]) -> None:
    import torch

    data, k = points(None, 0), 30
    on_gpu = torch.from_numpy(data).cuda()
    out = [torch.empty(len(data), k, dtype=t, device="cuda") for t in (torch.int64, torch.float64)]
    runs = [timed(lambda: nearkin.knn_graph(on_gpu, k, out=(out[0], out[1]))) for _ in range(4)]
    expected, on_host = timed(lambda: nearkin.knn_graph(data, k, backend="cuda"))
    assert np.array_equal(out[0].cpu(), expected.indices)
    assert np.array_equal(out[1].cpu(), expected.distances)
    rows = np.arange(JUDGED_QUERIES)
    verify(np.column_stack([rows, expected.indices[rows]]), data, data[rows])
    ours = statistics.median(seconds for _, seconds in runs[1:])
    show(f"a graph of {len(data):,} × 3 on the GPU, k={k}", ours, "host to host", on_host)


def main() -> None:
    parts = {part.__name__: part for part in (peers, masks, growth, beside, resident)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--backend", default="cpu")
    parser.add_argument("--threads", type=int, default=CORES)
    arguments = parser.parse_args()
    print("| job | nearkin | beside | its time | speed-up |\n| --- | --- | --- | --- | --- |")
    for name in arguments.parts:
        parts[name]({"backend": arguments.backend, "threads": arguments.threads})


if __name__ == "__main__":
    main()
