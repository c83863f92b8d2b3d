"""Times nearkin.ops on the CPU beside NumPy, on the same arrays, after checking the answers."""

import argparse
import timeit
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearkin import ops


class Race(NamedTuple):
    name: str
    target: float
    ours: Callable[[], Any]
    numpys: Callable[[], Any]


def numpy_topk(values: NDArray[Any], k: int) -> NDArray[Any]:
    best = np.argpartition(values, -k)[-k:]
    return values[best[np.argsort(values[best])[::-1]]]


def races(values: NDArray[Any], threads: int) -> Iterator[Race]:
    on: dict[str, Any] = {"backend": "cpu", "threads": threads}
    wide = np.float64 if values.dtype.kind == "f" else np.int64
    vector = values[: int(values.size**0.5)]
    wide_vector = vector.astype(np.float64)

    def positions() -> tuple[int, int]:
        found = ops.minmax(values, **on)
        return found.argmin, found.argmax

    def outer() -> NDArray[np.float64]:
        matrix = np.empty((vector.size, vector.size))
        ops.outer(vector, out=matrix, **on)
        return matrix

    # NumPy adds float32 in float32, which is less work and less exact.
    yield Race("sum", 1, lambda: ops.sum(values, **on), values.sum)
    yield Race("minmax", 2, positions, lambda: (values.argmin(), values.argmax()))
    yield Race(
        "histogram, 64 bins",
        2,
        lambda: ops.histogram(values, bins=64, range=(0, 4096), **on).counts,
        lambda: np.histogram(values, 64, (0, 4096))[0],
    )
    if values.dtype.kind == "i":
        yield Race(
            "histogram, integers",
            2,
            lambda: ops.histogram(values, **on).counts,
            lambda: np.bincount(values),
        )
    yield Race("scan", 1, lambda: ops.scan(values, **on), lambda: np.cumsum(values, dtype=wide))
    yield Race(
        "topk, k = 100",
        1,
        lambda: ops.topk(values, 100, **on).values,
        lambda: numpy_topk(values, 100),
    )
    yield Race("outer", 1, outer, lambda: np.outer(wide_vector, wide_vector))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, default=1 << 26, help="values in each array")
    parser.add_argument("--threads", type=int, default=0, help="nearkin's; NumPy uses one")
    arguments = parser.parse_args()
    print(f"{'best of 5, ms':<30}{'NumPy':>9}{'nearkin':>9}{'ratio':>7}{'target':>7}")
    uniform = np.random.default_rng(0).uniform(0, 4096, arguments.size)
    for dtype in ("int32", "int64", "float32", "float64"):
        for race in races(uniform.astype(dtype), arguments.threads):
            tolerance = 1e-5 if "float" in dtype and race.name in ("sum", "scan") else 0
            if not np.allclose(race.ours(), race.numpys(), rtol=tolerance, atol=0):
                raise SystemExit(f"wrong answer: {dtype} {race.name}")
            numpys, ours = (min(timeit.repeat(run, number=1)) for run in (race.numpys, race.ours))
            print(
                f"{dtype:<9}{race.name:<21}{1000 * numpys:9.1f}{1000 * ours:9.1f}"
                f"{numpys / ours:7.1f}{race.target:7}"
                f"{'  missed' if numpys < race.target * ours else ''}",
                flush=True,
            )


if __name__ == "__main__":
    main()
