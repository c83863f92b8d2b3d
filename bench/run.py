#!/usr/bin/env python3
"""Run nearkin beside its peers, verify every result, and write the tables and the chart.

Choose suites or cases by name or pattern: `gpu`, `'cpu*'`, `cuda/words`, `'*/blobs*'`.
`--list` shows them. Those whose back end is missing are skipped.
"""

import argparse
import fnmatch
import hashlib
import json
import multiprocessing
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
import sklearn

import report
from cases import CASES, SUITES, Case, Input
from cores import CORES, parallel_map
from metrics import Matrix
from peers import measure_peer
from report import ROOT, Record
from verify import Graph, Job, find_faults, load_graph, load_matrix
from workloads import WORKLOADS, save


class WrongResult(Exception):
    pass


def choose_cases(patterns: list[str]) -> list[Case]:
    chosen: dict[str, Case] = {}
    for pattern in patterns:
        found = [case for suite in fnmatch.filter(SUITES, pattern) for case in SUITES[suite]]
        found += [CASES[name] for name in fnmatch.filter(CASES, pattern)]
        if not found:
            sys.exit(f"no suite or case matches {pattern}; --list shows them")
        chosen |= {case.name: case for case in found}
    return list(chosen.values())


def shrunk(case: Case, rows: int) -> Case:
    def cut(source: Input) -> Input:
        return replace(source, rows=min(source.rows or rows, rows))

    return replace(case, input=cut(case.input), groups=case.groups and cut(case.groups))


def inputs_of(case: Case) -> list[Input]:
    """Text comes with a binary twin, which is far quicker to load for checking."""
    twin = replace(case.input, suffix=".npz") if case.input.suffix == ".svm" else None
    return [source for source in (case.input, twin, case.groups) if source]


def generate(sources: list[Input], cache: Path) -> None:
    """Writes one matrix in each of its formats."""
    first = sources[0]
    width = {"columns": first.columns} if first.columns else {}
    matrix = WORKLOADS[first.workload](first.rows, 0, **width)
    for source in sources:
        unfinished = cache / f"unfinished-{source.file_name}"
        save(matrix, unfinished)
        unfinished.rename(cache / source.file_name)


def generate_missing(cases: list[Case], cache: Path) -> None:
    cache.mkdir(parents=True, exist_ok=True)
    missing: dict[Input, list[Input]] = {}
    for source in dict.fromkeys(source for case in cases for source in inputs_of(case)):
        if not (cache / source.file_name).exists():
            missing.setdefault(replace(source, suffix=""), []).append(source)
    with ProcessPoolExecutor(CORES, multiprocessing.get_context("spawn")) as pool:
        list(pool.map(generate, missing.values(), [cache] * len(missing)))


def load_input(case: Case, cache: Path) -> Matrix:
    path = cache / case.input.file_name
    if path.suffix != ".svm":
        return load_matrix(path, case.packed)
    twin: sp.csr_matrix = load_matrix(path.with_suffix(".npz"))
    # The float64 numbers that the text's six decimals stand for.
    twin.data = np.rint(twin.data.astype(np.float64) * 1e6) / 1e6
    return twin


def digest_of(graph: Graph) -> str:
    parts = (graph.offsets.astype(np.int64), graph.indices, graph.distances)
    pieces = [piece for part in parts for piece in np.array_split(part, 16)]
    digests = parallel_map(lambda piece: hashlib.sha256(piece).digest(), pieces)
    return hashlib.sha256(b"".join(digests)).hexdigest()[:16]


def has_device(nearkin: Path, backend: str) -> bool:
    """Only a GPU counts for OpenCL: the jobs are too large for a CPU driver."""
    listing = json.loads(subprocess.check_output([nearkin, "devices", "--json"]))
    devices = [
        each for entry in listing if entry["backend"] == backend for each in entry["devices"]
    ]
    return any(backend == "cpu" or device["is_gpu"] for device in devices)


def processor() -> str:
    found = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return found[1] if found else "unknown processor"


class Runner:
    def __init__(self, args: argparse.Namespace, scratch: Path) -> None:
        self.args = args
        self.scratch = scratch
        # Of each job that was verified. Any other back end or budget must give the same bytes.
        self.digests: dict[tuple[object, ...], str] = {}

    def outputs(self, case: Case) -> dict[str, Path]:
        if case.radius is not None:
            return {"-o": self.scratch / "graph.npz"}
        suffix = ".txt" if case.measure == "process" else ".npy"
        return {f"--{name}": self.scratch / (name + suffix) for name in ("indices", "distances")}

    def run_once(self, case: Case) -> Record:
        data, stats_file = self.args.cache / case.input.file_name, self.scratch / "stats.json"
        options: dict[str, object] = {
            "-k": case.k,
            "--metric": case.metric,
            "--radius": case.radius,
            "--groups": case.groups and self.args.cache / case.groups.file_name,
            "--backend": case.backend,
            "--memory": case.memory,
            "--max-allocation": case.max_allocation,
            "--stats": stats_file,
            **self.outputs(case),
        }
        command = [self.args.nearkin, "graph", data, "--quiet", *shlex.split(self.args.extra)]
        command += [str(part) for pair in options.items() if pair[1] is not None for part in pair]
        command += ["--packed"] * case.packed
        for old in self.outputs(case).values():
            old.unlink(missing_ok=True)
        launcher = [sys.executable, "-S", str(ROOT / "bench/timed.py")]
        wall, resident = subprocess.check_output([*launcher, *command]).split()
        stats: Record = json.loads(stats_file.read_text())
        stats["seconds"]["process"] = float(wall)
        if case.measure == "warm":
            program = self.args.nearkin.with_name("warm_call")
            stats["seconds"]["warm"] = float(subprocess.check_output([program, data, case.backend]))
        return stats | {"peak_host_bytes": int(resident)}

    def check(self, case: Case, job: Job) -> tuple[Graph, str]:
        graph = load_graph(list(self.outputs(case).values()))
        digest = digest_of(graph)
        key = (case.input, case.metric, case.k, case.radius, case.groups, case.packed)
        if key not in self.digests and (faults := find_faults(job, graph, self.args.sample)):
            raise WrongResult("; ".join(faults[:3]))
        if self.digests.setdefault(key, digest) != digest:
            raise WrongResult(f"the bytes from {case.name} differ from an earlier run of this job")
        return graph, digest

    def run_peers(self, case: Case, job: Job, graph: Graph) -> dict[str, Record]:
        if case.measure == "read":
            start = time.perf_counter()
            load_matrix(self.args.cache / case.input.file_name)
            seconds = time.perf_counter() - start
            return {case.peers[0]: {"version": sklearn.__version__, "seconds": seconds}}
        least_seconds = self.args.peer_seconds or (4 if case.backend == "cpu" else 0.5)
        results = {}
        for name in case.peers:
            try:
                results[name] = measure_peer(name, job, graph, least_seconds)
            except (ImportError, RuntimeError, MemoryError) as error:
                print(f"{case.name}: {name} is left out: {error}", file=sys.stderr)
        return results

    def measure(self, case: Case) -> Record:
        runs = [self.run_once(case) for _ in range(self.args.repeats)]
        times = [run["seconds"][case.measure] for run in runs]
        stats = runs[times.index(statistics.median_high(times))]

        data = load_input(case, self.args.cache)
        groups = np.loadtxt(self.args.cache / case.groups.file_name) if case.groups else None
        job = Job(data, case.metric, case.k, case.radius, groups)
        graph, digest = self.check(case, job)
        peers = self.run_peers(case, job, graph) if self.args.peers else {}
        for backend in self.args.same_on:
            self.run_once(other := replace(case, backend=backend))
            self.check(other, job)
        return {
            "date": time.strftime("%Y-%m-%d"),
            "host": f"{processor()}, {CORES} cores",
            "shape": list(data.shape),
            "entries": data.nnz if isinstance(data, sp.csr_matrix) else None,
            "seconds": stats["seconds"][case.measure],
            "all_seconds": times,
            "stats": stats,
            "digest": digest,
            "same_on": self.args.same_on,
            "peers": peers,
        }


def keep_earlier_peers(record: Record, earlier: Record) -> None:
    """A run without peers leaves those that were measured on this input and hardware."""

    def setting(of: Record) -> tuple[Any, ...]:
        return of["host"], of["stats"]["device"], of["shape"]

    if setting(record) == setting(earlier):
        record["peers"] = earlier["peers"] | record["peers"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("patterns", nargs="*", default=["gpu", "cpu"], help="default: gpu cpu")
    add("--list", action="store_true", help="show the suites and their cases")
    add("--nearkin", type=Path, default=ROOT / "build/release/nearkin", help="the command")
    add("--cache", type=Path, default=ROOT / "build/bench", help="the folder for the inputs")
    add("--generate", action="store_true", help="only fill the cache")
    add("--output", type=Path, help="write the JSON to this folder, and leave the docs alone")
    add("--no-peers", dest="peers", action="store_false")
    add("--peer-seconds", type=float, help="least time for a peer's sample (CPU 4, GPU 0.5)")
    add("--repeats", type=int, default=3, help="runs to take the median of")
    add("--sample", type=int, default=100, help="random rows to verify against all the data")
    add("--same-on", action="append", default=[], metavar="BACKEND", help="compare bytes with it")
    add("--rows", type=int, help="cut every input to this many rows; needs --output")
    add("--extra", default="", help="more options for nearkin; needs --output")
    args = parser.parse_args()
    if (args.rows or args.extra) and not args.output:
        parser.error("the docs show default options at full size: give --output")
    return args


def main() -> None:
    args = parse_arguments()
    if args.list:
        for suite, cases in SUITES.items():
            print(f"{suite}: {' '.join(case.name for case in cases)}")
        return
    cases = [shrunk(case, args.rows) if args.rows else case for case in choose_cases(args.patterns)]
    if not args.generate:
        for backend in {case.backend for case in cases}:
            if not has_device(args.nearkin, backend):
                print(f"Skipped the {backend} cases: there is no such GPU.", file=sys.stderr)
                cases = [case for case in cases if case.backend != backend]
    start = time.perf_counter()
    generate_missing(cases, args.cache)
    print(f"The inputs were ready in {time.perf_counter() - start:.1f} s.", file=sys.stderr)
    if args.generate:
        return

    folder = args.output or report.RESULTS
    records = {} if args.rows or args.extra else report.load_records(report.RESULTS)
    records |= report.load_records(folder)
    failed = []
    with tempfile.TemporaryDirectory(dir=args.cache) as scratch:
        runner = Runner(args, Path(scratch))
        for case in cases:
            start = time.perf_counter()
            try:
                record = runner.measure(case)
            except Exception:  # one failure must not cost the rest of a long run
                traceback.print_exc(limit=-1)
                failed.append(case.name)
                records.pop(case.name, None)
            else:
                keep_earlier_peers(record, records.get(case.name, record))
                records[case.name] = record
                took = time.perf_counter() - start
                print(f"{report.summary(case, records)} [{took:.0f} s in all]", flush=True)
            report.save_records(records, folder, case)
    if not args.output:
        report.write_docs(records)
    if failed:
        sys.exit(f"FAILED: {' '.join(failed)}")


if __name__ == "__main__":
    main()
