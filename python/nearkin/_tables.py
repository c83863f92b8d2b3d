"""Frames of pandas, polars, Arrow and Dask as matrices, and the checks on their columns."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import MatrixLike, as_float64, is_instance
from ._columns import column_values, is_column

Columns: TypeAlias = Hashable | Iterable[Hashable] | None

_SAMPLE_ROWS = 10_000


@dataclass(frozen=True)
class Features:
    """A matrix, and if it came from a frame, the names of its columns and what chose them."""

    values: MatrixLike
    names: list[str] | None = None
    chosen: list[Hashable] | None = None
    metric: str | None = None  # If known. Some metrics give the columns a meaning.


def _is_pandas(frame: Any) -> bool:
    return is_instance(frame, "pandas", "DataFrame")


def _is_dask(frame: Any) -> bool:
    return is_instance(frame, "dask.dataframe", "DataFrame")


def is_frame(thing: Any) -> bool:
    is_stream = hasattr(thing, "__arrow_c_stream__") and not is_column(thing)
    return is_stream or _is_pandas(thing) or _is_dask(thing)


class _Frame:
    """What differs between the libraries: how to list the columns, and how to get one."""

    def __init__(self, frame: Any) -> None:
        self.row_names: list[Any] = []
        self.column: Callable[[int], Any]
        if _is_pandas(frame) or _is_dask(frame):
            self.names = list(frame.columns)
            self.column = lambda at: frame.iloc[:, at]
        elif is_instance(frame, "polars", "DataFrame"):
            self.names, self.column = frame.columns, frame.to_series
        else:
            import pyarrow

            table = pyarrow.table(frame)
            self.names, self.column = table.column_names, table.column
            self.row_names = (table.schema.pandas_metadata or {}).get("index_columns", [])

    def positions(self, chosen: list[Hashable] | None, name: str) -> list[int]:
        if chosen is None:
            return [at for at, column in enumerate(self.names) if column not in self.row_names]
        places: dict[Hashable, list[int]] = {}
        for at, column in enumerate(self.names):
            places.setdefault(column, []).append(at)
        count = len(self.names)
        if all(isinstance(column, str) for column in self.names):  # A number is then no name.
            places |= {at: [at % count] for at in range(-count, count)}
        for column in chosen:
            if len(found := places.get(column, [])) != 1:
                raise _core.Error(f"{name} has {len(found) or 'no'} columns named {column!r}")
        positions = [places[column][0] for column in chosen]
        if len(set(positions)) < len(positions):
            raise _core.Error("use_columns names a column twice")
        return positions


def _title(column: Hashable, name: str) -> str:
    return f"column {column!r} of {name}"


def _question_ids(thing: Any, frame: _Frame, positions: list[int], name: str) -> None:
    texts = (at for at in positions if isinstance(frame.names[at], str))
    doubtful = [at for at in texts if _core.is_named_like_id(frame.names[at])]
    if doubtful and _is_dask(thing):
        frame = _Frame(_first_rows(thing))
    for at in doubtful:
        column = frame.names[at]
        values = column_values(frame.column(at), _title(column, name))
        is_whole = values.ndim == 1 and values.dtype != bool and (values % 1 == 0).all()
        if is_whole and len(np.unique(values)) == len(values) > 1:
            raise _core.Error(
                f"{_title(column, name)} looks like an id, since no two of its integers are equal; "
                "name the features with use_columns=, and name it too if it is one"
            )


def _whole_pandas(frame: Any, name: str) -> MatrixLike | None:
    """The matrix of a frame that pandas holds as one array, or as sparse columns."""
    types = set(frame.dtypes)
    if len(types) == 1 and all(isinstance(one, np.dtype) and one.kind in "biuf" for one in types):
        return frame.to_numpy()
    if {getattr(dtype, "fill_value", None) for dtype in types} != {0}:
        return None
    if len(types) > 1:
        for column, values in frame.items():
            as_float64(values.array.sp_values, _title(column, name))
    return frame.sparse.to_coo()


def _side_by_side(frame: _Frame, positions: list[int], name: str, questions: bool) -> NDArray[Any]:
    titles = [_title(frame.names[at], name) for at in positions]
    columns = list(map(column_values, map(frame.column, positions), titles))
    vectors = [title for title, column in zip(titles, columns, strict=True) if column.ndim == 2]
    if questions and vectors and len(columns) > 1:
        raise _core.Error(
            f"{vectors[0]} holds vectors, and there are other columns beside it; "
            "name the features with use_columns="
        )
    if len({column.dtype for column in columns}) > 1:
        columns = list(map(as_float64, columns, titles))
    if len(columns) == 1 and columns[0].ndim == 2:
        return columns[0]
    return np.column_stack(columns)


def _first_rows(lazy: Any) -> Any:
    """Those of a Dask frame, whose first partitions may be short or empty."""
    import pandas

    heads: list[Any] = []
    for partition in lazy.partitions:
        if (wanted := _SAMPLE_ROWS - sum(map(len, heads))) == 0:
            break
        heads.append(partition.map_partitions(pandas.DataFrame.head, wanted).compute())
    return pandas.concat(heads)


def _checked_partition(partition: Any, name: str) -> Any:
    features(partition, name, questions=False)
    return partition


def _vectors_in(partition: Any, name: str, like: NDArray[Any]) -> NDArray[Any]:
    values = features(partition, name, questions=False).values if len(partition) else like
    if values.shape[1] != like.shape[1]:
        raise _core.Error(f"{name} has rows of {like.shape[1]} values and of {values.shape[1]}")
    return values


def _whole_dask(lazy: Any, name: str, questions: bool) -> MatrixLike:
    """The frame with its checks to come, or an array in place of one that holds vectors."""
    import dask
    import dask.array as da

    if all(dtype.kind != "O" for dtype in lazy.dtypes):
        return lazy.map_partitions(_checked_partition, name, meta=lazy)
    positions = list(range(len(lazy.columns)))
    like = _side_by_side(_Frame(_first_rows(lazy)), positions, name, questions)[:0].copy()
    blocks = (dask.delayed(_vectors_in)(part, name, like) for part in lazy.to_delayed())
    shape = np.nan, like.shape[1]
    return da.concatenate([da.from_delayed(block, shape, like.dtype) for block in blocks])


def _of_frame(thing: Any, name: str, chosen: list[Hashable] | None, questions: bool) -> Features:
    frame = _Frame(thing)
    positions = frame.positions(chosen, name)
    if not positions:
        raise _core.Error(f"{name} has no columns")
    questions = questions and chosen is None
    if questions:
        _question_ids(thing, frame, positions, name)
    values = None
    if _is_pandas(thing) or _is_dask(thing):
        part = thing if chosen is None else thing.iloc[:, positions]
        values = _whole_dask(part, name, questions) if _is_dask(part) else _whole_pandas(part, name)
    if values is None:
        values = _side_by_side(frame, positions, name, questions)
    return Features(values, [str(frame.names[at]) for at in positions], chosen)


def features(
    thing: MatrixLike,
    name: str,
    use_columns: Columns = None,
    metric: str | None = None,
    *,
    questions: bool = True,
) -> Features:
    """Makes a matrix of a frame or a column, and passes anything else on.

    With `questions`, a column that looks like an id is an error unless `use_columns` names it.
    """
    if isinstance(thing, Features):
        return thing
    if is_frame(thing):
        found = _of_frame(thing, name, _listed(use_columns), questions)
        if metric is not None:
            _core.check_column_order(found.names or [], metric)
        return replace(found, metric=metric)
    if use_columns is not None:
        raise TypeError(f"use_columns chooses from a frame, but {name} is not one")
    if is_instance(thing, "dask.dataframe", "Series"):
        return Features(_whole_dask(thing.to_frame(), name, False), metric=metric)
    if isinstance(thing, np.ndarray) and thing.dtype == object and thing.ndim == 1:
        thing = list(thing)  # As the values of a pandas column of vectors are.
    return Features(column_values(thing, name) if is_column(thing) else thing, metric=metric)


def no_features(use_columns: Columns, metric: str) -> Features:
    """No rows yet, and the choice from the frames that will bring them."""
    return Features(np.empty((0, 0)), chosen=_listed(use_columns), metric=metric)


def _listed(columns: Columns) -> list[Hashable] | None:
    if columns is None:
        return None
    if isinstance(columns, str) or not isinstance(columns, Iterable):
        columns = [columns]
    listed = sorted(columns, key=str) if isinstance(columns, set | frozenset) else list(columns)
    if any(isinstance(column, bool | np.bool_) for column in listed):
        raise TypeError("use_columns takes names or positions, not a mask")
    return listed


def check_same_names(
    ours: list[str] | None, theirs: list[str] | None, name: str = "the queries"
) -> None:
    if ours is None or theirs is None:
        return
    # 0, 1, 2 and so on are what pandas calls columns without names, so those go by position.
    has_none = any(names == list(map(str, range(len(names)))) for names in (ours, theirs))
    if has_none and set(ours).isdisjoint(theirs):
        return
    for our, their in zip(ours, theirs, strict=False):
        if our != their:
            raise _core.Error(f"{name} have the column {their!r} where the data has {our!r}")


def check_same_width(corpus: MatrixLike, queries: MatrixLike, name: str = "the queries") -> None:
    """Sparse matrices are not padded: those of two vectorizers give one column two meanings."""
    widths = [width for side in (corpus, queries) for width in getattr(side, "shape", ())[1:]]
    if len(widths) == 2 and abs(widths[0] - widths[1]) > 0:  # Dask has NaN for an unknown one.
        raise _core.Error(f"the data has {widths[0]} columns, but {name} have {widths[1]}")


def features_like(corpus: Features, Q: MatrixLike, name: str) -> Features:
    """Those of `Q`, whose columns must be those of `corpus`."""
    chosen = corpus.chosen if is_frame(Q) else None
    own = features(Q, name, chosen, corpus.metric, questions=corpus.names is None)
    check_same_names(corpus.names, own.names, name)
    if is_column(Q) and len(Q) == 0 and hasattr(corpus.values, "shape"):
        # A column without vectors has no width.
        return Features(np.empty((0, corpus.values.shape[-1])))
    check_same_width(corpus.values, own.values, name)
    return own


def queries_for(corpus: Features, Q: MatrixLike) -> MatrixLike:
    return features_like(corpus, Q, "the queries").values


def search_inputs(
    X: MatrixLike, Q: MatrixLike, columns: Columns, metric: str
) -> tuple[MatrixLike, MatrixLike]:
    """The matrices of a search. `columns` chooses from whichever of the two are frames."""
    if is_frame(Q) and not is_frame(X):
        Q, columns = features(Q, "the queries", columns, metric), None
    corpus = features(X, "the data", columns, metric)
    return corpus.values, queries_for(corpus, Q)
