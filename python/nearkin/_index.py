"""Rows that are prepared once, for many searches."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core
from ._arrays import MatrixLike, as_mask, as_matrix, as_tables, from_arrays, snapshot
from ._labels import GroupNumbers
from ._neighbors import Neighbors, from_core
from ._options import Progress, Resources, need_threshold, reporting, search_options, takes
from ._tables import Columns, Features, features, features_like, no_features, queries_for

if TYPE_CHECKING:
    from typing_extensions import Unpack

# A search of at most so many queries x rows x columns ends before anyone would press Ctrl-C.
_BRIEF_WORK = 2**31


class Index:
    """Prepares `X` once, for searches and additions from any number of threads.

    The index keeps a copy of `X`, unless that is a file mapped read-only. With `copy=False` it
    borrows `X`, which must then not change. Without `X` it starts empty. `groups` has a label for
    each row, for searches with `query_groups`. `use_columns` also chooses from frames of queries
    and of added rows. See `knn_graph` for the other arguments. To save an index, pickle it.
    """

    @takes(Resources)
    def __init__(
        self,
        X: MatrixLike = None,
        *,
        metric: str = "euclidean",
        groups: Iterable[Hashable] | None = None,
        copy: bool = True,
        use_columns: Columns = None,
        **options: Unpack[Resources],
    ) -> None:
        settings = search_options(metric=metric, **options)
        data = (
            no_features(use_columns, metric)
            if X is None
            else features(X, "the data", use_columns, metric)
        )
        corpus = as_matrix(snapshot(data.values, "the data") if copy else data.values, "the data")
        self.metric = metric
        self._options = options
        self._groups = GroupNumbers()
        self._index = _core.Index(corpus, self._groups.of_rows(groups, corpus.rows), settings)
        self._take_columns(data)

    def _take_columns(self, data: Features) -> None:
        """Keeps their names and their number, if it has any. The library has the rows."""
        rows, columns = self.shape
        self._columns = replace(data, values=np.empty((0, columns)) if rows or columns else None)

    @property
    def shape(self) -> tuple[int, int]:
        return self._index.rows, self._index.columns

    def add(self, X: MatrixLike, *, groups: Iterable[Hashable] | None = None) -> None:
        """Appends a copy of the rows of `X`, which are numbered on from `len(index)`.

        They are dense or sparse as the earlier ones are, and need `groups` if those have them.
        """
        added = features_like(self._columns, X, "the added rows")
        rows = as_matrix(added.values, "the added rows")
        self._index.add(rows, self._groups.of_rows(groups, rows.rows))
        if self._columns.values is None:
            self._take_columns(replace(added, chosen=self._columns.chosen))

    def search(
        self,
        Q: MatrixLike,
        k: int | None = None,
        *,
        radius: float | None = None,
        min_similarity: float | None = None,
        allow: Any = None,
        query_groups: Iterable[Hashable] | None = None,
        out: tuple[Any, Any] | None = None,
        progress: Progress = False,
    ) -> Neighbors:
        """Finds the nearest rows for each row of `Q`.

        `allow` has a boolean for each row of the index, and only rows with True are neighbours.
        With `query_groups`, a query gets no neighbour with its own label.
        """
        is_plain = type(Q) is np.ndarray  # It has no names to check, which takes a while.
        queries = as_matrix(Q if is_plain else queries_for(self._columns, Q), "the queries")
        threads = self._options.get("threads")
        settings = search_options(
            k, self.metric, radius, min_similarity=min_similarity, threads=threads
        )
        labels = self._groups.of_queries(query_groups, queries.rows)
        is_small = queries.rows * len(self) * min(queries.columns, 4096) <= _BRIEF_WORK
        # Within a budget, it may have to wait for another search.
        is_brief = is_small and not progress and not self._options.get("memory")
        with reporting(progress) as report:
            found = self._index.search(
                queries, labels, as_mask(allow), as_tables(out), settings, report, is_brief
            )
        return from_core(found, is_graph=False, out=out)

    def radius_search(
        self,
        Q: MatrixLike,
        radius: float | None = None,
        k: int | None = None,
        *,
        min_similarity: float | None = None,
        allow: Any = None,
        query_groups: Iterable[Hashable] | None = None,
        progress: Progress = False,
    ) -> Neighbors:
        """Finds the rows within `radius` of each row of `Q`, or with `k` the nearest k of them."""
        need_threshold(radius, min_similarity)
        return self.search(
            Q,
            k,
            radius=radius,
            min_similarity=min_similarity,
            allow=allow,
            query_groups=query_groups,
            progress=progress,
        )

    def __len__(self) -> int:
        return self._index.rows

    def __reduce__(self) -> tuple[Any, ...]:
        arrays, shape, numbers = self._index.contents()
        groups = self._groups.labels(numbers) or None
        make = partial(Index, metric=self.metric, groups=groups, **self._options)
        return make, (replace(self._columns, values=from_arrays(arrays, shape)),)

    def __repr__(self) -> str:
        return f"Index(shape={self.shape}, metric={self.metric!r})"
