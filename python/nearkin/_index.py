"""A corpus that is prepared once."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from . import _core
from ._arrays import MatrixLike, as_matrix, snapshot
from ._neighbors import Neighbors, from_core
from ._options import Progress, Resources, need_threshold, reporting, search_options, takes
from ._tables import Columns, features, queries_for

if TYPE_CHECKING:
    from typing_extensions import Unpack


class Index:
    """Prepares `X` once, for many searches from any number of threads.

    The index keeps a copy of `X`, unless that is a file mapped read-only. With `copy=False` it
    borrows `X`, which must then not change. `use_columns` also chooses from frames of queries. See
    `knn_graph` for the other arguments.
    """

    @takes(Resources)
    def __init__(
        self,
        X: MatrixLike,
        *,
        metric: str = "euclidean",
        copy: bool = True,
        use_columns: Columns = None,
        **options: Unpack[Resources],
    ) -> None:
        settings = search_options(metric=metric, **options)
        self._data = features(X, "the data", use_columns)
        if copy:
            self._data = replace(self._data, values=snapshot(self._data.values, "the data"))
        corpus = as_matrix(self._data.values, "the data")
        self.shape = corpus.rows, corpus.columns
        self.metric = metric
        self._options = options
        self._index = _core.Index(corpus, settings)

    def search(
        self,
        Q: MatrixLike,
        k: int | None = None,
        *,
        radius: float | None = None,
        min_similarity: float | None = None,
        progress: Progress = False,
    ) -> Neighbors:
        """Finds the nearest rows for each row of `Q`."""
        queries = as_matrix(queries_for(self._data, Q), "the queries")
        settings = search_options(k, radius=radius, min_similarity=min_similarity)
        with reporting(progress) as report:
            found = self._index.search(queries, settings, report)
        return from_core(found, is_graph=False)

    def radius_search(
        self,
        Q: MatrixLike,
        radius: float | None = None,
        k: int | None = None,
        *,
        min_similarity: float | None = None,
        progress: Progress = False,
    ) -> Neighbors:
        """Finds the rows within `radius` of each row of `Q`, or with `k` the nearest k of them."""
        need_threshold(radius, min_similarity)
        return self.search(Q, k, radius=radius, min_similarity=min_similarity, progress=progress)

    def __len__(self) -> int:
        return self.shape[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(Index, metric=self.metric, **self._options), (self._data,)

    def __repr__(self) -> str:
        return f"Index(shape={self.shape}, metric={self.metric!r})"
