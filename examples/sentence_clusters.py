"""Clusters sentences by their meaning with HDBSCAN, and draws the clusters.

Without a file it reads WordNet's definitions of foods. The model comes from Hugging Face.

Needs: apt-get install wordnet-base
       pip install onnxruntime 'tokenizers>=1' huggingface_hub scikit-learn matplotlib
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from huggingface_hub import hf_hub_download
from onnxruntime import InferenceSession
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.manifold import TSNE
from tokenizers import Tokenizer

import nearkin

MODEL = "Xenova/all-MiniLM-L6-v2"
FOODS = "13"  # WordNet's number for that kind of noun.

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("file", nargs="?", type=Path, help="text with a sentence on each line")
parser.add_argument("--min-cluster-size", type=int, default=12)
parser.add_argument("--min-samples", type=int, default=3)
parser.add_argument("--output", default="sentences.png")
args = parser.parse_args()

if args.file:
    sentences = [line for line in args.file.read_text("utf-8").splitlines() if line.strip()]
else:
    lines = Path("/usr/share/wordnet/data.noun").read_text().splitlines()
    sentences = [line.split(" | ", 1)[1].strip() for line in lines if line[9:11] == FOODS]

settings = Tokenizer.from_pretrained(MODEL)
settings.padding = None
tokenizer = settings.compile()
model = InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))


def embed(sentence: str) -> np.ndarray:
    """The sum of a sentence's token vectors, whose length means nothing to cosine."""
    ids = np.array([tokenizer.encode(sentence).ids], np.int64)
    inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
    return model.run(None, inputs)[0][0].sum(axis=0)


vectors = np.array([embed(sentence) for sentence in sentences])
labels = nearkin.cluster.hdbscan(
    vectors,
    args.min_cluster_size,
    args.min_samples,
    cluster_selection_method="leaf",
    metric="cosine",
)

# The clusters come from all 384 columns. The map is only for looking at them.
k = min(92, len(vectors))
graph = nearkin.knn_graph(vectors, k, metric="cosine", include_self=True).to_csr()
points = TSNE(perplexity=(k - 3) / 3, metric="precomputed", init="random").fit_transform(graph)
reader = TfidfVectorizer(stop_words="english")
weights, words = reader.fit_transform(sentences), reader.get_feature_names_out()

plt.figure(figsize=(12, 10))
plt.plot(*points[labels == -1].T, ".", markersize=2, color="lightgrey")
for label in range(labels.max() + 1):
    members = labels == label
    name = ", ".join(words[np.argsort(-weights[members].sum(axis=0).A1)[:2]])
    print(f"{members.sum():5} sentences: {name}")
    plt.plot(*points[members].T, ".", markersize=4)
    plt.annotate(name, tuple(np.median(points[members], axis=0)), ha="center", fontsize=8)
plt.axis("off")
plt.savefig(args.output, dpi=120, bbox_inches="tight")
print(f"{np.mean(labels == -1):.0%} of {len(labels)} sentences are noise. Wrote {args.output}")
