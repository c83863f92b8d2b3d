"""The client's side of a Dask job: which blocks meet when, and the neighbours found so far."""

from __future__ import annotations

import collections
import hashlib
import itertools
import math
import uuid
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError
from typing import Any

import dask
import dask.array as da
import numpy as np
from distributed import Client, Future, LocalCluster, as_completed, get_client
from numpy.typing import NDArray
from scipy import sparse

from . import _blocks, _core
from ._arrays import MatrixLike
from ._blocks import Block, Side, aligned
from ._labels import as_groups
from ._neighbors import Neighbors, from_core
from ._options import JobOptions, Progress, integer, reporting, search_options
from ._tables import check_same_width

_BLOCK_BYTES = 1 << 30
_BOXED_METRICS = ("euclidean", "sqeuclidean", "manhattan", "chebyshev")
_Task = tuple[int, Block, Block]  # Its number in a checkpoint, and the blocks that it joins.
_Phases = list[list[tuple[Block, Block]]]
_Blocks = tuple[list[Block], list[Block]]  # Of the corpus, and of the queries of a search.


def _graph_phases(blocks: list[Block]) -> _Phases:
    """Each block with itself. Then in wave w with the one w places on, so all advance together."""
    count = len(blocks)
    waves = [
        (blocks[at], blocks[(at + wave) % count])
        for wave in range(1, (count + 1) // 2)
        for at in range(count)
    ]
    if count % 2 == 0:  # Opposite blocks make only half a wave, so each pair becomes two tasks.
        opposites = zip(blocks, blocks[count // 2 :], strict=False)
        waves += [(half, b) for a, b in opposites for half in a.halves()]
    return [[(block, block) for block in blocks], waves]


def _search_phases(queries: list[Block], corpus: list[Block]) -> _Phases:
    waves = itertools.product(range(len(corpus)), enumerate(queries))
    return [[(block, corpus[(at + wave) % len(corpus)]) for wave, (at, block) in waves]]


def _work(a: Block, b: Block) -> float:
    return (a.end - a.begin) * (b.end - b.begin) / (2 if a is b else 1)


class Job:
    def __init__(
        self,
        client: Client | None,
        block_rows: int | None,
        k: int | None,
        metric: str,
        radius: float | None,
        min_similarity: float | None,
        include_self: bool,
        options: JobOptions,
    ) -> None:
        self.settings = search_options(
            k, metric, radius, include_self, min_similarity=min_similarity, **options
        )
        if block_rows is not None and integer("block_rows", block_rows, bits=64) < 1:
            raise _core.Error(f"block_rows must be at least 1, not {block_rows}")
        self.block_rows = block_rows
        self.client = client or get_client()
        self.reaches_workers = bool(self.client.direct_to_workers) or (
            self.client.direct_to_workers is None and isinstance(self.client.cluster, LocalCluster)
        )
        self.has_checkpoint = bool(options.get("checkpoint"))
        self.positions: dict[int, NDArray[np.int32]] = {}  # By a whole block's first row.
        self.fetched: dict[int, Future] = {}  # The blocks of tasks to come, by their numbers.
        self.boxes: dict[Future, Future] = {}  # By a block's rows.
        self.known_boxes: dict[Future, _blocks.Box | None] = {}
        self.task_options: dict[str, Any] = {
            **options,
            "metric": metric,
            "radius": radius,
            "min_similarity": min_similarity,
            "threads": options.get("threads") or 1,
            "checkpoint": None,
        }

    def run(self, X: MatrixLike, Q: MatrixLike, groups: Any, progress: Progress) -> Neighbors:
        self.is_graph = Q is None
        with self.client.as_current():
            data = _blocks.sliceable(X, "the data")
            queries = data if self.is_graph else _blocks.sliceable(Q, "the queries")
            groups = groups.compute() if dask.is_dask_collection(groups) else groups
        self.threads = self._threads()
        self.groups = as_groups(groups, data.shape[0])
        check_same_width(data, queries)
        matrices = [self._cut(matrix) for matrix in ([data] if self.is_graph else [data, queries])]
        in_memory = not all(isinstance(matrix, da.Array) for matrix in (data, queries))
        # A job with a checkpoint is long, and gains nothing from a quick start.
        direct = in_memory and self.reaches_workers and not self.has_checkpoint
        blocks = self._spread(matrices, direct)
        phases = self._phases(*blocks)
        self.assembly = _core.Assembly(
            data.shape[0],
            None if self.is_graph else queries.shape[0],
            sum(map(len, phases)),
            self.groups,
            self.settings,
        )
        self.task_options["k"] = self.assembly.task_k
        if self.has_checkpoint:
            self.assembly.resume(self._fingerprint(*blocks))
        is_dense = not sparse.issparse(getattr(data, "_meta", data))
        self.has_boxes = is_dense and self.task_options["metric"] in _BOXED_METRICS
        self.has_boxes &= not self.task_options.get("packed")
        try:
            with reporting(progress) as report:
                try:
                    self._run_phases(phases, report)
                except CancelledError:
                    if not direct:
                        raise
                    # A worker took blocks with it. From here on the scheduler keeps a copy.
                    self._run_phases(self._phases(*self._spread(matrices, direct=False)), report)
        finally:
            self.assembly.close()
        return from_core(self.assembly.finish(), self.is_graph, has_stats=False)

    def _threads(self) -> int:
        return max(sum(self.client.nthreads().values()), 1)

    def _cut(self, matrix: Any) -> tuple[Any, int]:
        """The matrix, and the rows of a block, which a Dask array has by itself."""
        if isinstance(matrix, da.Array):
            return matrix.rechunk({0: self.block_rows}) if self.block_rows else matrix, 0
        # A block a thread makes even waves, and so do six tasks a thread. More blocks cost work.
        # A checkpoint's blocks must not depend on the cluster.
        even = min(self.threads, math.ceil(math.sqrt(12 * self.threads)))
        count = 16 if self.has_checkpoint else even
        count = max(count, math.ceil(matrix.size * matrix.dtype.itemsize / _BLOCK_BYTES))
        return matrix, self.block_rows or max(math.ceil(matrix.shape[0] / count), 1024)

    def _spread(self, matrices: list[tuple[Any, int]], direct: bool) -> _Blocks:
        found = [_blocks.spread(self.client, *cut, direct) for cut in matrices]
        return found[0], [] if self.is_graph else found[1]

    def _phases(self, corpus: list[Block], askers: list[Block]) -> _Phases:
        return _graph_phases(corpus) if self.is_graph else _search_phases(askers, corpus)

    def _fingerprint(self, corpus: list[Block], askers: list[Block]) -> bytes:
        digests = self.client.map(_blocks.digest, [block.rows for block in corpus + askers])
        found = hashlib.sha256(f"dask {len(corpus)} {len(askers)}".encode())
        found.update(b"".join(self.client.gather(digests)))
        if self.groups is not None:
            found.update(self.groups.data)
        return found.digest()

    def _side(self, block: Block, asks: bool) -> Side:
        groups = None if self.groups is None else self.groups[block.begin : block.end]
        thresholds = self.assembly.thresholds(block.begin, block.end) if asks else np.empty(0)
        part = slice(block.skipped, block.skipped + block.end - block.begin)
        known = thresholds if np.isfinite(thresholds).any() else None
        positions = self.positions.get(block.begin - block.skipped)
        return Side(part, groups, known, None if positions is None else positions[part])

    def _call(self, task: Callable[..., Any], *arguments: Any, **placing: Any) -> Future:
        key = f"nearkin-{task.__name__}-{uuid.uuid4().hex}"
        with _blocks.large_graphs():
            return self.client.submit(task, *arguments, key=key, **placing)

    def _are_apart(self, a: Block, b: Block) -> bool:
        """Whether the boxes around two blocks show that neither holds a neighbour for the other."""
        if a is b or not self.boxes:
            return False
        if a.rows not in self.known_boxes:
            found = self.client.gather(list(self.boxes.values()))
            self.known_boxes = dict(zip(self.boxes, found, strict=True))
        first, second = self.known_boxes[a.rows], self.known_boxes[b.rows]
        if first is None or second is None:
            return False
        distance = _blocks.distance_between(first, second, self.task_options["metric"])
        if self.assembly.task_k is None:
            return bool(self.task_options["radius"] < distance)
        return distance > 0 and all(
            self.assembly.thresholds(block.begin, block.end).max() < distance
            for block in ((a, b) if self.is_graph else (a,))
        )

    def _submit(self, number: int, a: Block, b: Block) -> Future:
        inputs = self.fetched.pop(number, None) or [a.rows, b.rows]
        if a is b:
            return self._call(_blocks.join_within, inputs, self._side(a, False), self.task_options)
        task = _blocks.join_between if self.is_graph else _blocks.join_search
        sides = self._side(a, asks=True), self._side(b, asks=self.is_graph)
        return self._call(task, inputs, *sides, self.task_options)

    def _fetch(self, tasks: list[_Task]) -> None:
        """Each task goes to a worker that has one of its blocks.

        Dask would weigh only the bytes to move, and could give both halves of a pair to one.
        """
        rows = [block.rows for _, a, b in tasks for block in (a, b)]
        list(as_completed(rows, loop=self.client.loop))  # `wait` would need a default client.
        holders = self.client.who_has(rows)
        taken: collections.Counter[str | None] = collections.Counter()
        for number, a, b in tasks:
            choices = [*holders[b.rows.key], *holders[a.rows.key]]
            worker = min(choices, key=taken.__getitem__, default=None)
            taken[worker] += 1
            placing = {"workers": worker, "allow_other_workers": True} if worker else {}
            self.fetched[number] = self._call(
                _blocks.fetch, [a.rows, b.rows], priority=-1, **placing
            )

    def _run_phases(self, phases: _Phases, report: Callable[[float], object] | None) -> None:
        """Runs the tasks that are not done yet."""
        report = report or (lambda share: None)
        numbers = itertools.count()
        total = sum(_work(*pair) for phase in phases for pair in phase)
        todo: list[list[_Task]] = []
        for phase in phases:
            tasks = [(next(numbers), a, b) for a, b in phase]
            todo.append([task for task in tasks if not self.assembly.is_done(task[0])])
        left = sum(_work(a, b) for tasks in todo for _, a, b in tasks)
        rows = {block.rows for phase in phases for pair in phase for block in pair}
        try:
            if self.has_boxes and len(rows) > 1:
                self.boxes = {block: self._call(_blocks.box_of, block) for block in rows}
            report(1 - left / total if total else 1)
            for tasks, later in itertools.pairwise([*todo, []]):
                for a, b in self._run_tasks(tasks, later):
                    left -= _work(a, b)
                    report(1 - left / total)
        finally:  # A traceback may outlive the job, and would keep all this on the workers.
            for future in rows:
                future.release()
            for futures in (self.fetched, self.boxes):
                for future in futures.values():
                    future.release()
                futures.clear()
            self.known_boxes.clear()

    def _run_tasks(self, tasks: list[_Task], later: list[_Task]) -> Iterable[tuple[Block, Block]]:
        """Submits each only when a thread will soon be free for it.

        Its thresholds are then fresh, and no worker collects blocks for a long queue. Behind the
        last ones, the workers fetch the blocks for the first of `later`.
        """
        waiting = collections.deque(tasks)
        running: dict[Future, _Task] = {}
        completed = as_completed(loop=self.client.loop)
        try:
            while True:
                while waiting and len(running) < 2 * self.threads:
                    task = waiting.popleft()
                    if self._are_apart(*task[1:]):
                        self.assembly.add(task[0], [])
                        yield task[1:]
                        continue
                    future = self._submit(*task)
                    running[future] = task
                    completed.add(future)
                if not running:
                    return
                if not waiting and later and not self.fetched:
                    self._fetch(later[: self.threads])
                future = next(completed)
                if waiting:  # Workers may have come or gone.
                    self.threads = self._threads()
                number, a, b = running.pop(future)
                self._keep(number, a, b, self._result(future, a, b))
                yield a, b
        finally:
            for future in running:
                future.release()

    def _keep(self, number: int, a: Block, b: Block, result: _blocks.Result) -> None:
        edges, positions = result
        found = [(aligned(offsets), aligned(rows), aligned(keys)) for offsets, rows, keys in edges]
        sides = zip([(a.begin, b.begin), (b.begin, a.begin)], found, strict=False)
        self.assembly.add(number, [(*first_rows, *own) for first_rows, own in sides])
        if positions is not None:
            self.positions[a.begin] = positions

    def _result(self, future: Future, a: Block, b: Block) -> _blocks.Result:
        try:
            result: _blocks.Result = self.client.gather(future, direct=self.reaches_workers)
            return result
        except _core.Error as error:
            if "row " not in str(error):
                raise
            starts = (
                f"row {b.begin}"
                if self.is_graph
                else (f"row {b.begin} of the data and row {a.begin} of the queries")
            )
            raise _core.Error(f"{error} (counting from {starts})") from None
