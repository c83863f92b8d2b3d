import os
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Path: TypeAlias = str | os.PathLike[str]
_Integers: TypeAlias = NDArray[np.int64]
_Floats: TypeAlias = NDArray[np.float64]
_Report: TypeAlias = Callable[[float], object] | None
_Tables: TypeAlias = tuple[Any, Any] | None
# The back end, the device and the threads.
Place: TypeAlias = tuple[str, int, int]
# Offsets, indices, distances, the rows of the corpus, k, the metric and the statistics.
Found: TypeAlias = tuple[_Integers, _Integers, _Floats, int, int | None, str, dict[str, Any]]
# Offsets, indices, distances, the rows of the corpus and the metric.
Lists: TypeAlias = tuple[_Integers, _Integers, _Floats, int, str]
# The edges' rows, their weights, the core distances, the metric and the statistics.
Tree: TypeAlias = tuple[_Integers, _Floats, _Floats, str, dict[str, Any]]

version: str

class Error(ValueError, RuntimeError): ...

class Matrix:
    @property
    def rows(self) -> int: ...
    @property
    def columns(self) -> int: ...

class Options:
    def __init__(
        self,
        k: int | None,
        metric: str,
        radius: float | None,
        include_self: bool,
        backend: str,
        device: int,
        threads: int,
        memory: str | None,
        checkpoint: _Path | None,
        checkpoint_seconds: float,
        kernel: str,
        route: str,
        fold_width: int,
        max_allocation: str | None,
        min_similarity: float | None,
        packed: bool,
    ) -> None: ...

class Index:
    def __init__(self, corpus: Matrix, groups: _Integers | None, options: Options) -> None: ...
    def add(self, rows: Matrix, groups: _Integers | None) -> None: ...
    def search(
        self,
        queries: Matrix,
        query_groups: _Integers | None,
        allow: NDArray[np.uint8] | None,
        out: _Tables,
        options: Options,
        progress: _Report,
        is_brief: bool,
    ) -> Found: ...
    def contents(self) -> tuple[tuple[NDArray[Any], ...], tuple[int, int], _Integers]: ...
    @property
    def rows(self) -> int: ...
    @property
    def columns(self) -> int: ...

class Assembly:
    def __init__(
        self,
        corpus_rows: int,
        query_rows: int | None,
        tasks: int,
        groups: _Integers | None,
        options: Options,
    ) -> None: ...
    @property
    def task_k(self) -> int | None: ...
    def resume(self, data: bytes, /) -> None: ...
    def is_done(self, task: int, /) -> bool: ...
    def thresholds(self, begin: int, end: int, /) -> _Floats: ...
    def add(
        self, task: int, found: list[tuple[int, int, _Integers, _Integers, _Floats]], /
    ) -> None: ...
    def close(self) -> None: ...
    def finish(self) -> Found: ...

class Part:
    def __init__(
        self,
        rows: Matrix,
        groups: _Integers | None,
        thresholds: _Floats | None,
        positions: NDArray[np.int32] | None,
    ) -> None: ...

def join_within(part: Part, options: Options, /) -> tuple[Found, NDArray[np.int32]]: ...
def join_between(a: Part, b: Part, options: Options, /) -> tuple[Found, Found]: ...
def join_search(queries: Part, corpus: Part, options: Options, /) -> Found: ...
def devices() -> list[tuple[str, list[dict[str, Any]], str]]: ...
def dense(array: Any, /) -> Matrix: ...
def csr(
    offsets: Any, indices: Any, values: Any, rows: int, columns: int, last_offset: int, /
) -> Matrix: ...
def knn_graph(
    data: Matrix, groups: _Integers | None, out: _Tables, options: Options, progress: _Report
) -> Found: ...
def search(
    corpus: Matrix,
    queries: Matrix,
    groups: _Integers | None,
    query_groups: _Integers | None,
    out: _Tables,
    options: Options,
    progress: _Report,
) -> Found: ...
def run_command(words: list[bytes], /) -> int: ...
def option(keyword: str, value: str | list[str] = ..., /) -> str: ...
def find_column(word: str, names: list[str], /) -> int: ...
def is_named_like_id(name: str) -> bool: ...
def check_column_order(names: list[str], metric: str) -> None: ...
def symmetric(lists: Lists, kind: str, threads: int, /) -> tuple[_Integers, _Integers, _Floats]: ...
def to_csr(lists: Lists, mode: str, threads: int, /) -> tuple[_Integers, _Integers, _Floats]: ...
def spanning_tree(data: Matrix, min_samples: int, options: Options, progress: _Report) -> Tree: ...
def to_linkage(edges: _Integers, weights: _Floats, /) -> _Floats: ...
def find_clusters(
    data: Matrix,
    method: str,
    min_samples: int | None,
    min_cluster_size: int | None,
    max_cluster_size: int | None,
    cluster_selection_method: str | None,
    cluster_selection_epsilon: float | None,
    allow_single_cluster: bool,
    options: Options,
    progress: _Report,
) -> tuple[_Integers, _Integers, _Integers, _Floats, Tree, dict[str, Any]]: ...
def read(
    path: _Path,
    options: dict[str, Any],
    with_names: bool,
) -> tuple[tuple[NDArray[Any], ...], tuple[int, int], Any, list[str], list[str]]: ...
def keeps_types(path: _Path, /) -> bool: ...
def write(
    path: _Path,
    offsets: _Integers,
    indices: _Integers,
    distances: _Floats,
    corpus_rows: int,
    k: int | None,
    metric: str,
    row_ids: Any,
    neighbor_ids: Any,
    /,
) -> None: ...
def sum(array: Any, place: Place, /) -> float: ...
def minmax(array: Any, place: Place, /) -> tuple[float, float, int, int]: ...
def histogram(
    array: Any, bins: int | None, range: tuple[float, float] | None, place: Place, /
) -> tuple[_Integers, _Floats]: ...
def scan(array: Any, exclusive: bool, out: Any, place: Place) -> NDArray[Any]: ...
def topk(array: Any, k: int, smallest: bool, place: Place, /) -> tuple[NDArray[Any], _Integers]: ...
def outer(
    array: Any, divide: bool, out: Any, place: Place
) -> tuple[float, float, int, int, float]: ...
