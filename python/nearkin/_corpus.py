"""The rows that another library's model has been fitted to."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from ._arrays import MatrixLike, csr_parts, is_on_cuda, is_torch, numbers
from ._graph import knn_graph
from ._index import Index
from ._neighbors import Neighbors
from ._options import Resources


class Corpus:
    """It takes `data` as its own. A graph needs no index, so that waits for the first search."""

    def __init__(
        self, data: MatrixLike, metric: str, options: Resources, names: list[str] | None = None
    ) -> None:
        self.data = data
        self.metric = metric
        self.options = options
        self.names = names

    def __reduce__(self) -> tuple[Any, ...]:
        return Corpus, (self.data, self.metric, self.options, self.names)

    @cached_property
    def index(self) -> Index:
        return Index(self.data, metric=self.metric, copy=False, **self.options)

    def graph(self, k: int | None, radius: float | None, include_self: bool) -> Neighbors:
        return knn_graph(
            self.data,
            k,
            metric=self.metric,
            radius=radius,
            include_self=include_self,
            **self.options,
        )

    def equals(self, other: MatrixLike) -> bool:
        if other is self.data:
            return True
        if other.shape != self.data.shape or _is_sparse(other) != _is_sparse(self.data):
            return False
        if not _is_sparse(other):
            return _are_equal(other, self.data)
        return all(map(_are_equal, csr_parts(other) or (), csr_parts(self.data) or ()))


def _is_sparse(matrix: MatrixLike) -> bool:
    return hasattr(matrix, "tocsr") or (is_torch(matrix) and "sparse" in str(matrix.layout))


def _are_equal(a: Any, b: Any) -> bool:
    a, b = numbers(a, "the queries"), numbers(b, "the data")
    if not (is_on_cuda(a) or is_on_cuda(b)):
        return np.array_equal(a, b)
    is_alike = type(a) is type(b) and (a.shape, a.dtype, a.device) == (b.shape, b.dtype, b.device)
    return is_alike and bool((a == b).all())
