"""Exact nearest-neighbour graphs of large sparse and dense matrices, on GPUs and CPUs.

>>> import nearkin
>>> nearkin.knn_graph([[0.0], [3.0], [4.0]], k=1).indices.tolist()
[[1], [2], [1]]

`nearkin.sklearn` needs scikit-learn, `nearkin.dask` needs Dask, and `nearkin.scanpy` takes AnnData.
"""

import importlib
from typing import TYPE_CHECKING

from . import _core
from ._core import Error

__all__ = [
    "BackendInfo",
    "Dataset",
    "DeviceInfo",
    "Error",
    "Index",
    "Neighbors",
    "SpanningTree",
    "Stats",
    "cluster",
    "devices",
    "knn_graph",
    "load",
    "load_dataset",
    "ops",
    "radius_graph",
    "search",
    "spanning_tree",
    "umap_knn",
]
__version__ = _core.version

# Everything else is imported on first use. The command then starts without NumPy, whose threads
# would take the signals that it waits for.
if TYPE_CHECKING:
    from . import cluster as cluster
    from . import dask as dask
    from . import ops as ops
    from . import scanpy as scanpy
    from . import sklearn as sklearn
    from ._devices import BackendInfo, DeviceInfo, devices
    from ._files import Dataset, load, load_dataset
    from ._graph import knn_graph, radius_graph, search
    from ._index import Index
    from ._neighbors import Neighbors, Stats
    from ._tree import SpanningTree, spanning_tree
    from ._umap import umap_knn
else:
    _MODULES = ["cluster", "dask", "ops", "scanpy", "sklearn"]
    _HOMES = {
        "_devices": ["BackendInfo", "DeviceInfo", "devices"],
        "_files": ["Dataset", "load", "load_dataset"],
        "_graph": ["knn_graph", "radius_graph", "search"],
        "_index": ["Index"],
        "_neighbors": ["Neighbors", "Stats"],
        "_tree": ["SpanningTree", "spanning_tree"],
        "_umap": ["umap_knn"],
    }

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            return importlib.import_module(f"{__name__}.{name}")
        for home, names in _HOMES.items():
            if name in names:
                globals()[name] = getattr(importlib.import_module(f"{__name__}.{home}"), name)
                return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
