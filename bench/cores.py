"""Spreads NumPy and SciPy work over the cores. Both release the interpreter while they compute."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")

CORES = len(os.sched_getaffinity(0))


def parallel_map(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(CORES) as pool:
        return list(pool.map(work, items))


def spans(count: int, length: int) -> list[slice]:
    """Slices of at most `length` that cover range(count)."""
    return [slice(start, min(start + length, count)) for start in range(0, count, length)]
