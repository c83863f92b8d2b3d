"""Reading matrices."""

from __future__ import annotations

import glob
import os
import re
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import from_arrays
from ._labels import as_list
from ._options import FilePath, integer

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix
    from typing_extensions import Unpack

_Columns = str | int | Iterable[str | int]
_CHOICES = {
    "decimal": {"point": ".", "comma": ",", ".": ".", ",": ","},
    "totals": {"keep": "keep", "skip": "skip"},
}


class ReadOptions(TypedDict, total=False):
    format: str
    key: str | None
    transpose: bool
    use_columns: _Columns | None
    skip_columns: _Columns
    id_column: str | int | None
    skip_rows: Iterable[int]
    max_rows: int | None
    columns: int | None
    index_base: int | None
    header: bool | None
    delimiter: str | None
    decimal: str | None
    totals: str | None
    quoted_newlines: bool | None
    encoding: str | None
    threads: int | None
    mmap: bool


@dataclass(frozen=True, eq=False)
class Dataset:
    """A matrix and what else its file told.

    Attributes:
        ids: the names of the rows, from `id_column`, the words of a word2vec file or the names of
            cells. Those from Parquet or a column of AnnData keep their type, and others are text.
        column_names: from the header, if there is one.
        notes: what the reader decided, such as which columns it left out.
    """

    matrix: NDArray[Any] | csr_matrix
    ids: list[Any]
    column_names: list[str]
    notes: list[str]


def load(path: FilePath, **options: Unpack[ReadOptions]) -> NDArray[Any] | csr_matrix:
    """Reads a matrix in any format that the command reads, as a NumPy array or a SciPy matrix.

    `path` may be a folder or a pattern of Parquet shards. It warns of what it leaves out, such as a
    column of text. See `load_dataset` for the options.
    """
    dataset = _read("load", path, options)
    for note in dataset.notes:
        warnings.warn(note, stacklevel=2)
    return dataset.matrix


def load_dataset(path: FilePath, **options: Unpack[ReadOptions]) -> Dataset:
    """Reads a matrix with the names of its rows and columns.

    Args:
        format: needed only where neither the name nor the content tells.
        key: HDF5: the matrix, such as "train" or "obsm/X_pca", where there are several.
        transpose: the file's columns are the items.
        use_columns: the features, as names or as positions from 0, negative from the end.
        skip_columns: delimited text and Parquet: columns that are no features.
        id_column: delimited text, Parquet and AnnData: the column that names the rows.
        skip_rows: delimited text: a list of lines to leave out, from 0, negative from the end.
        max_rows: only the first rows.
        columns: the width of a sparse matrix.
        index_base: LIBSVM: 0 or 1. The default is 1 unless an index 0 occurs.
        header: delimited text: whether a first line of numbers is a header.
        delimiter: delimited text: the separator, where it is in doubt.
        decimal: delimited text: "point" or "comma", where the mark is in doubt.
        totals: delimited text: "keep" or "skip", for a first or last row that sums the others.
        quoted_newlines: delimited text: whether quotes join lines that may each be a row.
        encoding: of text, such as "latin1". The default is UTF-8, or what a byte-order mark says.
        threads: by default, every core that the process may use.
        mmap: leaves the values of a binary file other than Parquet or HDF5 on the disk. They are
            then read-only, and the file must not change while they are in use.
    """
    return _read("load_dataset", path, options)


def _for_core(name: str, value: Any) -> object:
    """Checks an option's type. The library checks its range."""
    if name in ("use_columns", "skip_columns"):
        is_one = isinstance(value, str) or not isinstance(value, Iterable)
        columns = list([value] if is_one else value)
        if name == "skip_columns":
            return list(map(str, columns))
        if not columns:
            raise _core.Error("use_columns names no column")
        # In quotes, a number is first looked for among the names.
        return [
            f'"{one}"' if isinstance(one, str) and one.isdigit() else str(one) for one in columns
        ]
    if name == "skip_rows":
        # pandas takes a single number for a count of lines, and the command for one line.
        if not isinstance(value, Iterable):
            raise TypeError(f"skip_rows is a list of lines, such as [0, 1], not {value!r}")
        return [integer(name, line, bits=64) for line in value]
    if name in ("max_rows", "columns"):
        return integer(name, value, bits=64)
    if name in ("index_base", "threads"):
        return integer(name, value)
    if name in ("header", "quoted_newlines"):
        # pandas' header=0 means that there is one.
        if not isinstance(value, bool | np.bool_):
            raise TypeError(f"{name} is True or False, not {value!r}")
        return bool(value)
    if name in _CHOICES:
        if value not in _CHOICES[name]:
            first, second, *_ = _CHOICES[name]
            raise _core.Error(f"{name} is {first!r} or {second!r}, not {value!r}")
        return _CHOICES[name][value]
    if name == "delimiter" and len(str(value).encode()) != 1:
        raise _core.Error(f"delimiter is one ASCII character, not {value!r}")
    if name == "encoding":
        # To iconv, Python's latin-1, utf-16-le and utf-8-sig are latin1, utf-16le and utf-8.
        return re.sub(r"(?i)(?<=^latin)-|-(?=[lb]e$)|-sig$", "", value)
    return bool(value) if name in ("transpose", "mmap") else str(value)


def _read(call: str, path: FilePath, options: Mapping[str, object]) -> Dataset:
    if unknown := options.keys() - ReadOptions.__optional_keys__:
        raise TypeError(f"{call}() got an unexpected keyword argument {min(unknown)!r}")
    if path != "-" and not any(glob.iglob(os.fspath(path))):
        os.stat(path)  # For the usual FileNotFoundError.
    given = {name: _for_core(name, value) for name, value in options.items() if value is not None}
    arrays, shape, ids, column_names, notes = _core.read(path, given, call == "load_dataset")
    if not isinstance(ids, list):
        ids = as_list(ids[: shape[0]], "ids")
    if not given.get("mmap"):
        arrays = tuple(np.require(array, requirements="W") for array in arrays)
    return Dataset(from_arrays(arrays, shape), ids, column_names, notes)
