"""What the library asks of a reader that is written in Python, and what that gives back.

The library names the file in any error, and applies the options that all formats share.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core

# Readers work in pieces of about this many values, so that they need little beside the matrix.
PIECE_VALUES = 1 << 19
_MOST_LISTED = 12


@dataclass(frozen=True)
class Request:
    files: list[Path]  # None if the content came from a pipe, or was unpacked.
    content: NDArray[np.uint8]
    use_columns: list[str]
    skip_columns: list[str]
    id_column: str | None
    key: str | None
    key_option: str  # The option that gives `key` for this file.
    transpose: bool
    max_rows: int
    is_array: bool  # A list of numbers will do.
    threads: int
    check_stop: Callable[[], None]  # Raises once the caller has asked to stop.


@dataclass
class Found:
    """The fields of the library's `Dataset`."""

    matrix: _core.Matrix
    row_names: Iterable[str] = ()
    row_ids: Any = None
    column_names: list[str] = field(default_factory=list)
    columns_left_out: list[str] = field(default_factory=list)
    rows_left_out: int = 0
    notes: list[str] = field(default_factory=list)
    one_dimensional: bool = False


def listed(words: list[str]) -> str:
    more = len(words) - _MOST_LISTED
    return ", ".join(words[:_MOST_LISTED]) + (f" and {more} more" if more > 0 else "")
