"""A label for each row, as a group or an id, from whatever holds them."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._options import FilePath


def _plain(label: Any) -> Any:
    """The value in an Arrow scalar or a tensor of one number, which do not print or hash as it."""
    if isinstance(label, tuple):
        return tuple(map(_plain, label))
    if hasattr(label, "as_py"):
        return label.as_py()
    return label.item() if hasattr(label, "item") and not isinstance(label, np.generic) else label


def as_list(labels: Any, name: str) -> list[Any]:
    shape = tuple(getattr(labels, "shape", ()))
    if hasattr(labels, "columns") or shape[1:] not in ((), (1,)):
        raise _core.Error(f"{name} must be one column, but has shape {shape}")
    if len(shape) == 2:
        labels = labels.reshape(-1)
    if type(labels) is np.ndarray and labels.dtype.kind in "fMm":
        return list(labels)  # As Python's values, these would print with other digits.
    if hasattr(labels, "to_pylist"):
        labels = labels.to_pylist()
    items = labels.tolist() if hasattr(labels, "tolist") else list(labels)
    return items if set(map(type, items)) <= {int, str} else list(map(_plain, items))


def _numbered(groups: Any, rows: int, name: str) -> tuple[NDArray[np.int64], list[Any]]:
    """Numbers from 0 for labels of any kind that can be compared, and the label of each number."""
    labels = as_list(groups, name)
    row, many = ("query", "queries") if name == "query_groups" else ("row", "rows")
    if len(labels) != rows:
        raise _core.Error(f"there are {len(labels)} group labels for {rows} {many}")
    seen: dict[Any, int] = {}
    numbered = np.fromiter((seen.setdefault(label, len(seen)) for label in labels), np.int64, rows)
    for label, number in seen.items():
        # NaN differs from itself, and pandas' NA compares as NA.
        if label is None or str(label == label) != "True":
            raise _core.Error(f"{row} {np.argmax(numbered == number)} has no group label")
    return numbered, list(seen)


def as_groups(groups: Any, rows: int) -> NDArray[np.int64] | None:
    return None if groups is None else _numbered(groups, rows, "groups")[0]


class GroupNumbers:
    """One number for each label, over any rows that any threads bring."""

    def __init__(self) -> None:
        self._numbers: dict[Any, int] = {}
        self._unused = itertools.count()

    def of_rows(self, groups: Any, rows: int) -> NDArray[np.int64] | None:
        if groups is None:
            return None
        numbered, labels = _numbered(groups, rows, "groups")
        shared = [self._numbers.setdefault(label, next(self._unused)) for label in labels]
        return np.array(shared, np.int64)[numbered]

    def of_queries(self, groups: Any, rows: int) -> NDArray[np.int64] | None:
        """A label that no row has gets a number that none has."""
        if groups is None:
            return None
        numbered, labels = _numbered(groups, rows, "query_groups")
        return np.array([self._numbers.get(label, -1) for label in labels], np.int64)[numbered]

    def labels(self, numbers: NDArray[np.int64]) -> list[Any]:
        label_of = {number: label for label, number in self._numbers.copy().items()}
        return [label_of[number] for number in numbers.tolist()]


def as_names(ids: Any, name: str) -> list[str]:
    return [item.decode() if isinstance(item, bytes) else str(item) for item in as_list(ids, name)]


def as_arrow(ids: Any, name: str, rows: int) -> Any:
    """As an Arrow column of their own type, to be taken from by row."""
    import pyarrow as pa

    if hasattr(ids, "to_arrow"):  # polars
        ids = ids.to_arrow()
    elif not isinstance(ids, pa.Array | pa.ChunkedArray):
        has_type = hasattr(ids, "to_numpy") or isinstance(ids, np.ndarray)
        ids = ids if has_type and np.ndim(ids) == 1 else as_list(ids, name)
        try:
            ids = pa.array(ids)
        except OverflowError:  # Such as 64-bit hashes.
            ids = pa.array(ids, pa.uint64())
    if ids.type == pa.string_view():  # Arrow cannot take from those.
        ids = ids.cast(pa.large_string())
    if len(ids) != rows:
        raise _core.Error(f"there are {len(ids)} {name} for {rows} rows")
    return ids


def for_file(path: FilePath, ids: Any, name: str, rows: int) -> Any:
    """Ids as the library's writers take them: in their own type if the format keeps that."""
    return as_arrow(ids, name, rows) if _core.keeps_types(path) else as_names(ids, name)
