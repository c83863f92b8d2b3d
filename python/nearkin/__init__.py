"""Exact nearest-neighbour graphs of large sparse and dense matrices, on GPUs and CPUs.

>>> import nearkin
>>> nearkin.knn_graph([[0.0], [3.0], [4.0]], k=1).indices.tolist()
[[1], [2], [1]]

`nearkin.sklearn` needs scikit-learn, `nearkin.dask` needs Dask, and `nearkin.scanpy` takes AnnData.
"""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from . import _core
from ._core import Error
from ._devices import BackendInfo, DeviceInfo, devices
from ._files import Dataset, load, load_dataset
from ._graph import knn_graph, radius_graph, search
from ._index import Index
from ._neighbors import Neighbors, Stats
from ._umap import umap_knn

__all__ = [
    "BackendInfo",
    "Dataset",
    "DeviceInfo",
    "Error",
    "Index",
    "Neighbors",
    "Stats",
    "devices",
    "knn_graph",
    "load",
    "load_dataset",
    "ops",
    "radius_graph",
    "search",
    "umap_knn",
]
__version__ = _core.version

if TYPE_CHECKING:
    from . import dask as dask
    from . import ops as ops
    from . import scanpy as scanpy
    from . import sklearn as sklearn
else:

    def __getattr__(name: str) -> ModuleType:
        if name in ("dask", "ops", "scanpy", "sklearn"):
            return importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
