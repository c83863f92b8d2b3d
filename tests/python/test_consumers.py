"""The real UMAP, scanpy and openTSNE on our graphs."""

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.manifold import trustworthiness

import nearkin

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture
def digits():
    """Rows 400 and on repeat the first ones."""
    rows = load_digits().data[:400] + np.random.default_rng(0).normal(0, 0.01, (400, 64))
    return np.vstack([rows, rows[:20], rows[:5]]).astype(np.float32)


def test_umap(digits):
    umap = pytest.importorskip("umap")
    indices, distances = nearkin.umap_knn(digits, n_neighbors=15)
    model = umap.UMAP(15, precomputed_knn=(indices, distances), random_state=0, n_epochs=50)
    assert trustworthiness(digits, model.fit_transform(digits)) > 0.95
    np.testing.assert_array_equal(model._knn_indices, indices)
    assert model.graph_[0, 400] == model.graph_[0, 420] == 1


def test_scanpy(digits):
    scanpy = pytest.importorskip("scanpy")
    ours, theirs = scanpy.AnnData(digits), scanpy.AnnData(digits)
    transformer = nearkin.sklearn.KNeighborsTransformer(n_neighbors=15)
    scanpy.pp.neighbors(ours, use_rep="X", transformer=transformer)
    scanpy.pp.neighbors(theirs, use_rep="X", n_neighbors=15)
    assert ours.obsp["distances"].indices[::16].tolist() == list(range(len(digits)))
    weights, expected = ours.obsp["connectivities"], theirs.obsp["connectivities"]
    assert weights[0, 400] == weights[0, 420] == 1
    # Which of two copies is a row's last neighbour may differ.
    assert abs(weights - expected)[20:400, 20:400].max() < 1e-3


def test_opentsne(digits):
    opentsne = pytest.importorskip("openTSNE")
    graph = nearkin.knn_graph(digits, k=30)
    found = opentsne.nearest_neighbors.PrecomputedNeighbors(graph.indices, graph.distances)
    ours = opentsne.affinity.PerplexityBasedNN(knn_index=found, perplexity=10)
    theirs = opentsne.affinity.PerplexityBasedNN(digits, perplexity=10, method="exact")
    assert abs(ours.P - theirs.P)[20:400, 20:400].max() < 1e-3 * theirs.P.max()
    embedding = opentsne.TSNE(n_iter=100, random_state=0).fit(affinities=ours)
    assert trustworthiness(digits, embedding) > 0.95
