"""Reading matrices."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._options import FilePath, integer

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix
    from typing_extensions import Unpack

_DECIMAL_MARKS = {None: None, "point": ".", ".": ".", "comma": ",", ",": ","}


class ReadOptions(TypedDict, total=False):
    format: str
    transpose: bool
    skip_columns: str | int | Iterable[str | int]
    id_column: str | int | None
    max_rows: int | None
    columns: int | None
    index_base: int | None
    header: bool | None
    decimal: str | None
    threads: int | None
    mmap: bool


@dataclass(frozen=True, eq=False)
class Dataset:
    """A matrix and what else its file told.

    Attributes:
        ids: the names of the rows, if `id_column` was given.
        column_names: from the header, if there is one.
        notes: what the reader decided, such as which columns it left out.
    """

    matrix: NDArray[Any] | csr_matrix
    ids: list[str]
    column_names: list[str]
    notes: list[str]


def load(path: FilePath, **options: Unpack[ReadOptions]) -> NDArray[Any] | csr_matrix:
    """Reads a matrix in any format that the command reads, as a NumPy array or a SciPy matrix.

    It warns of what it leaves out, such as a column of text. See `load_dataset` for the options.
    """
    dataset = load_dataset(path, **options)
    for note in dataset.notes:
        warnings.warn(f"{os.fspath(path)}: {note}", stacklevel=2)
    return dataset.matrix


def load_dataset(
    path: FilePath,
    *,
    format: str = "auto",
    transpose: bool = False,
    skip_columns: str | int | Iterable[str | int] = (),
    id_column: str | int | None = None,
    max_rows: int | None = None,
    columns: int | None = None,
    index_base: int | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    threads: int | None = None,
    mmap: bool = False,
) -> Dataset:
    """Reads a matrix with the names of its rows and columns.

    Args:
        format: needed only where neither the name nor the content tells.
        transpose: the file's columns are the items.
        skip_columns: delimited text: names, or positions from 0, negative from the end.
        id_column: delimited text: the column that names the rows.
        max_rows: only the first rows.
        columns: the width of a sparse matrix.
        index_base: LIBSVM: 0 or 1. The default is 1 unless an index 0 occurs.
        header: delimited text: whether a first line of numbers is a header.
        decimal: delimited text: "point" or "comma", where the mark is in doubt.
        mmap: leaves a binary file's values on the disk. They are then read-only, and the file must
            not change while they are in use.
    """
    if path != "-":
        os.stat(path)  # For the usual FileNotFoundError.
    if decimal not in _DECIMAL_MARKS:
        raise _core.Error(f"decimal is 'point' or 'comma', not {decimal!r}")
    if index_base not in (None, 0, 1):
        raise _core.Error(f"index_base is 0 or 1, not {index_base!r}")
    for name, value in ("max_rows", max_rows), ("columns", columns):
        if value is not None and integer(name, value, bits=64) < 1:
            raise _core.Error(f"{name} must be at least 1, not {value}")
    skipped = [skip_columns] if isinstance(skip_columns, str | int) else skip_columns
    arrays, shape, ids, column_names, notes = _core.read(
        path=path,
        format=format,
        transpose=bool(transpose),
        skip_columns=[str(column) for column in skipped],
        id_column=None if id_column is None else str(id_column),
        max_rows=max_rows,
        columns=columns,
        index_base=index_base,
        header=header,
        decimal=_DECIMAL_MARKS[decimal],
        threads=integer("threads", threads or 0),
    )
    if not mmap:
        arrays = tuple(np.require(array, requirements="W") for array in arrays)
    if len(arrays) == 1:
        return Dataset(arrays[0], ids, column_names, notes)

    from scipy.sparse import csr_matrix

    values, indices, indptr = arrays
    if values.dtype == np.float16:  # SciPy does not have it.
        values = values.astype(np.float32)
    return Dataset(csr_matrix((values, indices, indptr), shape=shape), ids, column_names, notes)
