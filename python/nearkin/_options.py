"""The keywords that searches share, and their way into the library."""

import functools
import operator
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import ParamSpec, TypeAlias, TypedDict, TypeVar

from . import _core

Progress: TypeAlias = bool | Callable[[float], object]
FilePath: TypeAlias = str | os.PathLike[str]
_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class Place(TypedDict, total=False):
    backend: str
    device: int
    threads: int | None


class Resources(Place, total=False):
    packed: bool
    memory: int | str | None
    route: str
    kernel: str | None
    fold_width: int | None
    max_allocation: int | str | None


class JobOptions(Resources, total=False):
    checkpoint: FilePath | None
    checkpoint_seconds: float


def takes(
    keywords: type,
) -> Callable[[Callable[_Arguments, _Result]], Callable[_Arguments, _Result]]:
    """Limits a call's `**options` to those of a `TypedDict`, so that an error names that call."""

    def decorate(call: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
        known = {*call.__annotations__, *keywords.__annotations__} - {"options", "return"}
        name = call.__qualname__.removesuffix(".__init__")

        @functools.wraps(call)
        def checked(*arguments: _Arguments.args, **options: _Arguments.kwargs) -> _Result:
            if unknown := options.keys() - known:
                raise TypeError(f"{name}() got an unexpected keyword argument {min(unknown)!r}")
            return call(*arguments, **options)

        return checked

    return decorate


def integer(name: str, value: int, bits: int = 32) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if operator.index(value).bit_length() >= bits:
        raise _core.Error(f"{name} cannot be {value}")
    return operator.index(value)


def place(backend: str = "auto", device: int = 0, threads: int | None = None) -> "_core.Place":
    return str(backend), integer("device", device), integer("threads", threads or 0)


def search_options(
    k: int | None = None,
    metric: str = "euclidean",
    radius: float | None = None,
    include_self: bool = False,
    *,
    min_similarity: float | None = None,
    packed: bool = False,
    backend: str = "auto",
    device: int = 0,
    threads: int | None = None,
    memory: int | str | None = None,
    checkpoint: FilePath | None = None,
    checkpoint_seconds: float = 10,
    route: str = "auto",
    kernel: str | None = None,
    fold_width: int | None = None,
    max_allocation: int | str | None = None,
) -> _core.Options:
    return _core.Options(
        k=None if k is None else integer("k", k, bits=64),
        metric=str(metric),
        radius=None if radius is None else float(radius),
        include_self=bool(include_self),
        backend=str(backend),
        device=integer("device", device),
        threads=integer("threads", threads or 0),
        memory=str(memory) if memory else None,
        checkpoint=None if checkpoint is None else os.fspath(checkpoint),
        checkpoint_seconds=float(checkpoint_seconds),
        kernel=str(kernel or ""),
        route=str(route),
        fold_width=integer("fold_width", fold_width or 0),
        max_allocation=str(max_allocation) if max_allocation else None,
        min_similarity=None if min_similarity is None else float(min_similarity),
        packed=bool(packed),
    )


def need_threshold(radius: float | None, min_similarity: float | None) -> None:
    if radius is None and min_similarity is None:
        raise TypeError("a radius search needs radius or min_similarity")


@contextmanager
def reporting(progress: Progress) -> Iterator[Callable[[float], object] | None]:
    """Gives the function that receives the share of the work that is done."""
    if callable(progress) or not progress:
        yield progress if callable(progress) else None
        return
    # The text bar also works in notebooks, and needs no widgets there.
    from tqdm import tqdm

    with tqdm(total=1000, desc="nearkin", bar_format="{l_bar}{bar}| {elapsed}<{remaining}") as bar:
        yield lambda share: bar.update(round(1000 * share) - bar.n)
