"""HDF5, through h5py: plain datasets, AnnData's `.h5ad`, and the `.h5` of 10x Genomics.

A sparse matrix is a group of `data`, `indices` and `indptr`. AnnData keeps its shape and layout in
attributes. 10x has genes x cells by column, which is cells x genes by row.
"""

import io
import posixpath
from collections.abc import Iterator
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

from . import _core
from ._arrays import as_matrix
from ._reading import PIECE_VALUES, Found, Request, listed

# Where AnnData keeps features, and the tables that name their rows and their columns.
_ANNDATA_PLACES = {
    "X": ("obs", "var"),
    "layers": ("obs", "var"),
    "raw/X": ("obs", "raw/var"),
    "raw.X": ("obs", "raw.var"),
    "obsm": ("obs", None),
}
# These are read only if the key names them.
_OTHER_ANNDATA_PLACES = {"obsp": ("obs", None), "varm": ("var", None), "varp": ("var", None)}


def _text(value: Any) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


def _is_sparse(node: Any) -> bool:
    return isinstance(node, h5py.Group) and all(
        isinstance(node.get(part), h5py.Dataset) for part in ("data", "indices", "indptr")
    )


def _is_matrix(node: Any, request: Request) -> bool:
    if not isinstance(node, h5py.Dataset):
        return _is_sparse(node)
    return node.dtype.kind in "biuf" and (node.ndim == 2 or (node.ndim == 1 and request.is_array))


def _is_anndata(file: Any) -> bool:
    return "obs" in file and "var" in file


def _place_of(key: str) -> str:
    return key if key in _ANNDATA_PLACES else key.partition("/")[0]


def _matrices_in(group: Any, request: Request) -> list[str]:
    keys: list[str] = []

    def visit(key: str, node: Any) -> None:
        if _is_matrix(node, request) and not _is_sparse(node.parent):
            keys.append(key)

    group.visititems(visit)
    return keys


def _find(file: Any, request: Request) -> str:
    key = None if request.key is None else posixpath.normpath("/" + request.key).lstrip("/")
    if key is not None and _is_matrix(file.get(key or "/"), request):
        return key
    keys = [""] if _is_sparse(file) else _matrices_in(file, request)
    if _is_anndata(file):
        keys = [key for key in keys if _place_of(key) in _ANNDATA_PLACES]
    if key is not None:
        fault = "is no matrix of numbers" if (key or "/") in file else "is not in it"
        raise _core.Error(f"{request.key!r} {fault}; its matrices are: {listed(keys) or 'none'}")
    if not keys:
        raise _core.Error("it holds no matrix of numbers")
    if len(keys) > 1:
        raise _core.Error(
            f"it holds several matrices: {listed(keys)}; choose one with "
            f"{_core.option(request.key_option)}"
        )
    return keys[0]


def _pieces(dataset: Any, rows: int, request: Request) -> Iterator[slice]:
    """Runs of rows that end where the file's chunks do, so that none is unpacked twice."""
    chunk = dataset.chunks[0] if dataset.chunks else 1
    step = chunk * (PIECE_VALUES // (chunk * max(int(np.prod(dataset.shape[1:])), 1)) + 1)
    for begin in range(0, rows, step):
        request.check_stop()
        yield slice(begin, min(begin + step, rows))


def _read_rows(dataset: Any, rows: int, dtype: Any, request: Request) -> NDArray[Any]:
    values = np.empty((rows, *dataset.shape[1:]), np.dtype(dtype).newbyteorder("="))
    for piece in _pieces(dataset, rows if values.size else 0, request):
        dataset.read_direct(values, piece, piece)
    return values


def _layout_of(group: Any) -> tuple[bool, int, int]:
    """Whether it is stored by rows, and its shape."""
    if "barcodes" in group and "shape" in group:
        genes, cells = group["shape"][:]
        return True, int(cells), int(genes)
    layout = _text(group.attrs.get("encoding-type", group.attrs.get("h5sparse_format")))[:3]
    shape = group.attrs.get("shape", group.attrs.get("h5sparse_shape"))
    if layout not in ("csr", "csc") or np.shape(shape) != (2,):
        raise _core.Error(f"{group.name} is sparse, but in the layout of neither AnnData nor 10x")
    return layout == "csr", int(shape[0]), int(shape[1])


def _offsets_of(group: Any, count: int) -> NDArray[np.int64]:
    data, indices, indptr = group["data"], group["indices"], group["indptr"]
    is_sound = indptr.shape == (count + 1,) and data.ndim == 1 and data.shape == indices.shape
    if (
        is_sound
        and data.dtype.kind in "biuf"
        and {indices.dtype.kind, indptr.dtype.kind} <= {*"iu"}
    ):
        offsets = indptr[:].astype(np.int64)
        if count >= 0 and offsets[0] == 0 and (np.diff(offsets, append=len(data)) >= 0).all():
            return offsets
    raise _core.Error(f"{group.name} is damaged: data, indices and indptr do not fit its shape")


def _by_rows(
    group: Any, offsets: NDArray[np.int64], rows: int, types: tuple[Any, Any], request: Request
) -> tuple[NDArray[Any], NDArray[Any], NDArray[np.int64]]:
    """Turns CSC into CSR in two passes over the file: one counts the rows' entries, and the other
    puts them in place."""
    from scipy.sparse import csc_matrix

    entries = int(offsets[-1])
    ends = np.zeros(rows + 1, np.int64)
    for piece in _pieces(group["indices"], entries, request):
        found = group["indices"][piece]
        if found.min() < 0 or found.max() >= rows:
            raise _core.Error(f"{group.name} is damaged: an index is outside its {rows} rows")
        ends[1:] += np.bincount(found.astype(np.intp), minlength=rows)
    np.cumsum(ends, out=ends)
    values, indices = np.empty(entries, types[0]), np.empty(entries, types[1])
    free = ends[:-1].copy()
    for piece in _pieces(group["indices"], entries, request):
        own_offsets = offsets.clip(piece.start, piece.stop) - piece.start
        arrays = group["data"][piece].astype(values.dtype), group["indices"][piece], own_offsets
        part = csc_matrix(arrays, shape=(rows, len(offsets) - 1)).tocsr()
        counts = np.diff(part.indptr)
        places = np.repeat(free - part.indptr[:-1], counts) + np.arange(part.nnz)
        values[places], indices[places] = part.data, part.indices
        free += counts
    return values, indices, ends


def _read_sparse(group: Any, request: Request) -> _core.Matrix:
    from scipy.sparse import csr_matrix

    is_by_rows, rows, columns = _layout_of(group)
    offsets = _offsets_of(group, rows if is_by_rows else columns)
    # These are the types that SciPy takes without a copy. It has no float16.
    dtype = group["data"].dtype.newbyteorder("=")
    types = (
        np.float32 if dtype == np.float16 else dtype,
        np.int32 if max(offsets[-1], rows, columns) < 2**31 else np.int64,
    )
    if is_by_rows:
        rows = min(rows, request.max_rows)
        offsets = offsets[: rows + 1]
        values = _read_rows(group["data"], int(offsets[-1]), types[0], request)
        indices = _read_rows(group["indices"], int(offsets[-1]), types[1], request)
    else:
        values, indices, offsets = _by_rows(group, offsets, rows, types, request)
    matrix = csr_matrix((values, indices, offsets), shape=(rows, columns))
    matrix.sort_indices()  # In place, where the library would copy.
    return as_matrix(matrix, group.name)


def _column(node: Any) -> NDArray[Any]:
    """The values of a column of an AnnData table, or of a plain list."""
    if isinstance(node, h5py.Dataset) and "categories" not in node.attrs:
        is_text = h5py.check_string_dtype(node.dtype) is not None
        return (node.asstr("utf-8") if is_text else node)[:]
    if isinstance(node, h5py.Group) and "mask" in node:
        values, is_missing = _column(node["values"]), node["mask"][:]
    else:
        is_group = isinstance(node, h5py.Group)  # Before AnnData 0.8, it was the codes alone.
        codes = (node["codes"] if is_group else node)[:]
        categories = _column(
            node["categories"] if is_group else node.file[node.attrs["categories"]]
        )
        values, is_missing = categories[codes[codes >= 0]], codes < 0
    if is_missing.any():
        raise _core.Error(f"row {np.argmax(is_missing)} of {node.name} has no name")
    return values


def _names_in(table: Any, name: str | None = None) -> NDArray[Any]:
    """The index of an AnnData table, or another column. Before AnnData 0.7, it was one dataset."""
    is_old = isinstance(table, h5py.Dataset)
    known = list(table.dtype.names or () if is_old else table)
    name = _text(table.attrs.get("_index", "index")) if name is None else name
    if name not in known:
        raise _core.Error(f"{table.name} has no column {name!r}, only {listed(known)}")
    return table[name] if is_old else _column(table[name])


def _names_of(file: Any, key: str, request: Request) -> tuple[Any, Any]:
    """Of the rows and of the columns, or None."""
    tables = (_ANNDATA_PLACES | _OTHER_ANNDATA_PLACES).get(_place_of(key))
    if _is_anndata(file) and tables:
        rows, columns = tables
        has_columns = columns is not None and columns in file
        return _names_in(file[rows], request.id_column), (
            _names_in(file[columns]) if has_columns else None
        )
    node = file[key or "/"]
    if _is_sparse(node) and "barcodes" in node:
        # As in scanpy, the genes go by their names.
        genes = node.get("features/name", node.get("gene_names"))
        return _column(node["barcodes"]), None if genes is None else _column(genes)
    return None, None


def _notes_on_10x(group: Any, request: Request) -> Iterator[str]:
    if request.transpose:
        yield f"the rows are its genes; for its cells, leave out {_core.option('transpose')}"
    if "features/feature_type" in group:
        kinds = sorted(set(_column(group["features/feature_type"])))
        if len(kinds) > 1:
            yield f"its features are of several kinds, and all are used: {listed(kinds)}"


def _read_from(file: Any, request: Request) -> Found:
    key = _find(file, request)
    node = file[key or "/"]
    if request.id_column is not None and not _is_anndata(file):
        raise _core.Error(f"{_core.option('id_column')} is for AnnData, and this is other HDF5")
    rows, columns = _names_of(file, key, request)
    if _is_sparse(node):
        found, shape = Found(_read_sparse(node, request)), _layout_of(node)[1:]
        found.notes += _notes_on_10x(node, request) if "barcodes" in node else ()
    else:
        shape = len(node), node.shape[1] if node.ndim == 2 else 1
        values = _read_rows(node, min(len(node), request.max_rows), node.dtype, request)
        matrix = as_matrix(values.reshape(len(values), shape[1]), key)
        found = Found(matrix, one_dimensional=node.ndim == 1)
    found.rows_left_out = shape[0] - found.matrix.rows
    for names, count, what in zip((rows, columns), shape, ("rows", "columns"), strict=True):
        if names is not None and len(names) != count:
            raise _core.Error(
                f"{key} has {count} {what}, but there are {len(names)} names for them"
            )
    if rows is not None:
        found.row_names = map(_text, rows[: found.matrix.rows])
        found.row_ids = rows if rows.dtype.kind in "biuf" else None
    if columns is not None:
        found.column_names = list(map(_text, columns))
    return found


def read(request: Request) -> Found:
    source = request.files[0] if request.files else io.BytesIO(request.content.data)
    with h5py.File(source, "r") as file:
        return _read_from(file, request)
