"""Parquet, through pyarrow.

The matrix is allocated once, and threads decode the row groups into it a small piece at a time.
"""

import io
import itertools
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from . import _core
from ._arrays import as_float64
from ._columns import column_values
from ._labels import as_arrow
from ._reading import PIECE_VALUES, Found, Request, listed

_READ_BYTES = 1 << 20
_MOST_NOTES = 8


class _Shard:
    def __init__(self, source: Any, name: str) -> None:
        self.source, self.name, self.metadata = source, name, None
        try:
            with self.open() as file:
                self.metadata, self.schema = file.metadata, file.schema_arrow
        except (pa.ArrowException, OSError) as error:
            raise self.fault(error) from None
        groups = map(self.metadata.row_group, range(self.metadata.num_row_groups))
        self.group_rows: list[int] = [group.num_rows for group in groups]
        # pandas stores an index of evenly spaced integers as a range, and not as a column.
        self.ranges = {
            index["name"]: values
            for index in (self.schema.pandas_metadata or {}).get("index_columns", [])
            if isinstance(index, dict) and index["name"] not in (None, *self.schema.names)
            if len(values := range(index["start"], index["stop"], index["step"]))
            == self.metadata.num_rows
        }

    def fault(self, cause: object) -> _core.Error:
        return _core.Error(f"{self.name}: {cause}" if self.name else str(cause))

    def open(self) -> Any:
        return pq.ParquetFile(
            self.source, metadata=self.metadata, buffer_size=_READ_BYTES, pre_buffer=False
        )


class _Group(NamedTuple):
    """The wanted rows of a row group."""

    shard: _Shard
    number: int
    first_in_shard: int
    first: int
    rows: int

    def pieces(self, file: Any, name: str, rows: int) -> Iterator[tuple[int, Any]]:
        """A column in pieces, each after the number of the group's rows that come before it."""
        done = 0
        for batch in file.iter_batches(rows, [self.number], [name], use_threads=False):
            piece = batch.column(name)[: self.rows - done]
            yield done, piece
            done += len(piece)
            if done == self.rows:
                return
        raise _core.Error(f"column {name!r} has fewer rows than the file says")


def _plain(kind: Any) -> Any:
    """The type without what only tells how a writer held it in memory."""
    if isinstance(kind, pa.BaseExtensionType):
        return _plain(kind.storage_type)
    if pa.types.is_dictionary(kind):
        return _plain(kind.value_type)
    if hasattr(kind, "value_field"):
        return pa.list_(_plain(kind.value_type))
    if kind in (pa.large_string(), pa.string_view()):
        return pa.string()
    return pa.binary() if kind in (pa.large_binary(), pa.binary_view()) else kind


def _is_vector(field: Any) -> bool:
    return pa.types.is_list(_plain(field.type))


def _holds_numbers(field: Any) -> bool:
    kind = _plain(field.type).value_type if _is_vector(field) else _plain(field.type)
    tests = pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal
    return any(test(kind) for test in tests)


def _without_decimals(piece: Any) -> Any:
    """Decimal fractions go through text, so that they are rounded exactly as they are there."""
    is_vector = _is_vector(piece)
    item = _plain(piece.type).value_type if is_vector else piece.type
    if not pa.types.is_decimal(item) or item.scale <= 0:
        return piece
    for step in pa.string(), pa.float64():
        piece = piece.cast(pa.list_(step) if is_vector else step)
    return piece


@dataclass
class _Choice:
    features: list[str]
    id_column: str | None
    notes: list[str]


def _choose_columns(shard: _Shard, request: Request) -> _Choice:
    schema = shard.schema

    def find(word: str) -> str:
        return schema.names[_core.find_column(word, schema.names)]

    if len(set(schema.names)) < len(schema.names):
        raise _core.Error("two of its columns have the same name")
    id_column = request.id_column
    if id_column is not None and id_column not in shard.ranges:
        id_column = find(id_column)
    skipped = {id_column, *map(find, request.skip_columns)}
    choice = _Choice(list(map(find, request.use_columns)), id_column, [])
    for name in choice.features:
        if name in skipped:
            raise _core.Error(
                f"column {name!r} is in {_core.option('use_columns')}, and is named a second time "
                "there or in another option"
            )
        if not _holds_numbers(field := schema.field(name)):
            raise _core.Error(f"column {name!r} holds {field.type}, not numbers")
        skipped.add(name)
    if choice.features:
        return choice

    index = (schema.pandas_metadata or {}).get("index_columns", [])
    for field in schema:
        if field.name in skipped:
            continue
        if field.name in index or not _holds_numbers(field):
            reason = "is the index of a frame" if field.name in index else f"holds {field.type}"
            choice.notes.append(f"column {field.name!r} left out: it {reason}")
        else:
            choice.features.append(field.name)
    if (more := len(choice.notes) - _MOST_NOTES) > 0:
        choice.notes[_MOST_NOTES:] = [f"{more} more such columns left out"]
    if not choice.features:
        raise _core.Error(f"no column of numbers is left, of {listed(schema.names)}")
    _ask_about_features(schema, choice.features, request)
    return choice


def _ask_about_features(schema: Any, features: list[str], request: Request) -> None:
    vectors = [name for name in features if _is_vector(schema.field(name))]
    if vectors and len(features) > 1:
        raise _core.Error(
            f"column {vectors[0]!r} holds vectors, and there are other numbers in "
            f"{listed([repr(name) for name in features if name != vectors[0]])}; "
            f"name the features, as with {_core.option('use_columns', vectors[:1])}"
        )
    doubtful = list(filter(_core.is_named_like_id, features))
    if doubtful and not vectors and len(schema) > 1:
        raise _id_question(doubtful, request)


def _id_question(names: list[str], request: Request) -> _core.Error:
    return _core.Error(
        f"column {' or '.join(map(repr, names))} may be an id or a label, and no feature; use "
        f"{_core.option('skip_columns', request.skip_columns + names)} to leave that out, or "
        f"{_core.option('use_columns')} to keep it"
    )


def _counts_rows(column: NDArray[Any]) -> bool:
    """As in delimited text, a few values in a row may be chance unless they start at 0 or 1."""
    is_enough = len(column) >= 8 or (len(column) >= 3 and column[0] in (0, 1))
    return is_enough and bool((np.diff(column) == 1).all())


def _check_same_names(first: _Shard, shard: _Shard) -> None:
    for ours, theirs in itertools.zip_longest(first.schema.names, shard.schema.names):
        if ours != theirs:
            has = ["no column" if name is None else repr(name) for name in (theirs, ours)]
            raise shard.fault(
                f"the columns differ: it has {has[0]} where {first.name} has {has[1]}"
            )


def _check_same_types(first: _Shard, shard: _Shard, names: list[str]) -> None:
    for name in names:
        ours, theirs = first.schema.field(name).type, shard.schema.field(name).type
        if _plain(ours) != _plain(theirs):
            raise shard.fault(
                f"the columns differ: {name!r} holds {theirs}, but in {first.name} {ours}"
            )


def _wanted_groups(shards: list[_Shard], max_rows: int) -> list[_Group]:
    groups, first = [], 0
    for shard in shards:
        first_of_shard = first
        for number, rows in enumerate(shard.group_rows):
            if (wanted := min(rows, max_rows - first)) > 0:
                groups.append(_Group(shard, number, first - first_of_shard, first, wanted))
                first += wanted
    return groups


class _Filling:
    """The matrix while it is read. Its first row tells the widths of the vectors, and the type."""

    def __init__(self, groups: list[_Group], choice: _Choice, request: Request) -> None:
        self.choice, self.request = choice, request
        try:
            with groups[0].shard.open() as file:
                cells = [self._first_cell(groups[0], file, name) for name in choice.features]
        except (pa.ArrowException, OSError, _core.Error) as error:
            raise groups[0].shard.fault(error) from None
        self.widths = [cell.shape[1] if cell.ndim == 2 else 1 for cell in cells]
        self.starts = [0, *itertools.accumulate(self.widths)]
        types = {cell.dtype for cell in cells}
        shape = groups[-1].first + groups[-1].rows, self.starts[-1]
        self.matrix = np.empty(shape, types.pop() if len(types) == 1 else np.float64)

    @staticmethod
    def _first_cell(group: _Group, file: Any, name: str) -> NDArray[Any]:
        """For a column of single numbers, an empty array does as well."""
        field = group.shard.schema.field(name)
        piece = (
            next(group.pieces(file, name, 1))[1] if _is_vector(field) else pa.nulls(0, field.type)
        )
        return column_values(_without_decimals(piece), f"column {name!r}")

    def add(self, group: _Group) -> list[Any]:
        """Fills the group's rows, and returns the pieces of its ids."""
        try:
            with group.shard.open() as file:
                for at in range(len(self.widths)):
                    self._add_column(group, file, at)
                return list(self._ids(group, file))
        except (pa.ArrowException, OSError, _core.Error) as error:
            raise group.shard.fault(error) from None

    def _add_column(self, group: _Group, file: Any, at: int) -> None:
        name, width = self.choice.features[at], self.widths[at]
        title = f"column {name!r}"
        room = self.matrix[group.first :, self.starts[at] : self.starts[at + 1]]
        for done, piece in group.pieces(file, name, PIECE_VALUES // width + 1):
            self.request.check_stop()
            values = column_values(
                _without_decimals(piece), title, group.first_in_shard + done, width
            )
            if values.dtype != room.dtype:
                values = as_float64(values, title)
            room[done : done + len(piece)] = values.reshape(-1, width)

    def _ids(self, group: _Group, file: Any) -> Iterator[Any]:
        name = self.choice.id_column
        if name is None:
            return
        if name in group.shard.ranges:
            yield pa.array(group.shard.ranges[name][group.first_in_shard :][: group.rows])
            return
        if name not in group.shard.schema.names:
            raise _core.Error(f"there is no column {name!r}")
        for done, piece in group.pieces(file, name, PIECE_VALUES):
            if piece.null_count:
                row = group.first_in_shard + done + piece.is_null().index(True).as_py()
                raise _core.Error(f"row {row} of column {name!r} has no id")
            yield piece.dictionary_decode() if pa.types.is_dictionary(piece.type) else piece

    def column_names(self) -> list[str]:
        """A single column of vectors is a plain matrix, which goes with one of any other name."""
        if len(self.widths) == 1 and self.widths[0] > 1:
            return []
        return [
            name if width == 1 else f"{name}[{at}]"
            for name, width in zip(self.choice.features, self.widths, strict=True)
            for at in range(width)
        ]


def _as_text(ids: Any) -> Iterator[str]:
    """Bytes that are no UTF-8, such as hashes, are written in hexadecimal."""
    try:
        is_bytes = pa.types.is_fixed_size_binary(ids.type) or _plain(ids.type) == pa.binary()
        ids = ids.cast(pa.large_string()) if is_bytes else ids
    except pa.ArrowInvalid:
        pass
    for piece in ids.chunks:
        yield from (one.hex() if type(one) is bytes else str(one) for one in piece.to_pylist())


def read(request: Request) -> Found:
    is_sharded = len(request.files) > 1
    shards = [_Shard(path, str(path) if is_sharded else "") for path in request.files]
    shards = shards or [_Shard(pa.py_buffer(request.content), "")]
    for shard in shards:
        _check_same_names(shards[0], shard)
    groups = _wanted_groups(shards, request.max_rows)
    if not groups:
        return Found(_core.dense(np.empty((0, 0))))

    # A shard without rows may have been written with no types.
    first = groups[0].shard
    choice = _choose_columns(first, request)
    wanted = choice.features + [name for name in first.schema.names if name == choice.id_column]
    for shard in shards:
        if any(shard.group_rows):
            _check_same_types(first, shard, wanted)
    filling = _Filling(groups, choice, request)
    with ThreadPoolExecutor(request.threads) as pool:
        id_pieces = list(itertools.chain.from_iterable(pool.map(filling.add, groups)))
    pa.default_memory_pool().release_unused()

    matrix, lead = filling.matrix, first.schema.field(0)
    may_count = pa.types.is_integer(lead.type) and choice.features[0] == lead.name
    if (
        may_count
        and len(first.schema) > 1
        and not request.use_columns
        and _counts_rows(matrix[:, 0])
    ):
        raise _id_question([lead.name], request)
    found = Found(
        _core.dense(matrix),
        column_names=filling.column_names(),
        columns_left_out=sorted(
            set(first.schema.names) - set(choice.features), key=first.schema.get_field_index
        ),
        rows_left_out=sum(sum(shard.group_rows) for shard in shards) - len(matrix),
        notes=choice.notes,
        one_dimensional=matrix.shape[1] == 1,
    )
    if id_pieces:
        found.row_ids = pa.chunked_array([piece.cast(id_pieces[0].type) for piece in id_pieces])
        found.row_names = _as_text(found.row_ids)
    return found


class Encoder:
    """Turns columns into the bytes of a Parquet file, a row group at a time.

    A column that has `ids` holds row numbers, and is written as the ids of those rows.
    """

    def __init__(self, ids: dict[str, Any]) -> None:
        self._ids = {
            name: _in_one_piece(as_arrow(own, name, len(own))) for name, own in ids.items()
        }
        self._encoded = io.BytesIO()
        self._writer: Any = None

    def _column(self, name: str, values: NDArray[Any]) -> Any:
        if name in self._ids:
            return self._ids[name].take(values)
        if values.ndim == 2:
            return pa.FixedSizeListArray.from_arrays(values.reshape(-1), values.shape[1])
        return values

    def _drain(self) -> bytes:
        part = self._encoded.getvalue()
        self._encoded.seek(0)  # pyarrow counts the bytes itself.
        self._encoded.truncate()
        return part

    def add(self, columns: dict[str, NDArray[Any]]) -> bytes:
        table = pa.table({name: self._column(name, values) for name, values in columns.items()})
        if self._writer is None:
            self._writer = pq.ParquetWriter(self._encoded, table.schema)
        self._writer.write_table(table)
        return self._drain()

    def finish(self) -> bytes:
        self._writer.close()
        return self._drain()


def _in_one_piece(ids: Any) -> Any:
    """Arrow would join the pieces again for each row group that takes from them."""
    return pa.table({"ids": ids}).combine_chunks()["ids"]
