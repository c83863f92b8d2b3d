"""Draws Fashion-MNIST with UMAP, from an exact graph.

Needs: apt-get install dataset-fashion-mnist; pip install umap-learn matplotlib
"""

import argparse
import gzip
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import umap

import nearkin

KINDS = [
    "T-shirt",
    "trousers",
    "pullover",
    "dress",
    "coat",
    "sandal",
    "shirt",
    "sneaker",
    "bag",
    "boot",
]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--folder", type=Path, default="/usr/share/datasets/fashion-mnist")
parser.add_argument("--rows", type=int, default=70_000)
parser.add_argument("--output", default="fashion.png")
args = parser.parse_args()


def read(name: str, header_bytes: int) -> np.ndarray:
    files = (args.folder / f"{part}-{name}-ubyte.gz" for part in ("train", "t10k"))
    content = b"".join(gzip.decompress(file.read_bytes())[header_bytes:] for file in files)
    return np.frombuffer(content, np.uint8)


images = read("images-idx3", 16).reshape(-1, 784)[: args.rows].astype(np.float32)
labels = read("labels-idx1", 8)[: args.rows]

graph = nearkin.umap_knn(images, n_neighbors=15, progress=True)
points = umap.UMAP(n_neighbors=15, precomputed_knn=graph).fit_transform(images)

plt.figure(figsize=(10, 8))
for label, kind in enumerate(KINDS):
    plt.plot(*points[labels == label].T, ".", markersize=1, label=kind)
plt.legend(markerscale=15)
plt.axis("off")
plt.savefig(args.output, dpi=150, bbox_inches="tight")
print(f"Wrote {args.output}")
