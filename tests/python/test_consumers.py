"""The real UMAP, scanpy and openTSNE on our graphs."""

import pickle
import warnings

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.manifold import trustworthiness
from sklearn.metrics import adjusted_rand_score

import nearkin

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture
def digits():
    """Rows 400 and on repeat the first ones."""
    rows = load_digits().data[:400] + np.random.default_rng(0).normal(0, 0.01, (400, 64))
    return np.vstack([rows, rows[:20], rows[:5]]).astype(np.float32)


def test_umap(digits):
    umap = pytest.importorskip("umap")
    knn = nearkin.umap_knn(digits, n_neighbors=15)
    model = umap.UMAP(15, precomputed_knn=knn, random_state=0, n_epochs=50)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        points = model.fit_transform(digits)
    assert not [warning for warning in caught if "precomputed_knn" in str(warning.message)]
    assert trustworthiness(digits, points) > 0.95
    np.testing.assert_array_equal(model._knn_indices, knn[0])
    assert model.graph_[0, 400] == model.graph_[0, 420] == 1
    known = {"knn_indices": knn[0], "knn_dists": knn[1]}
    weights = umap.umap_.fuzzy_simplicial_set(digits, 15, None, None, **known)[0]
    assert abs(weights - nearkin.knn_graph(digits, 14).to_csr("umap")).max() < 2e-5

    new = load_digits().data[400:600]
    placed = model.transform(new)
    assert trustworthiness(new, placed) > 0.8
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).transform(new), placed)
    model.transform_mode = "graph"
    table, used = cdist(new, digits), model.transform(new).tocsr()
    found = np.take_along_axis(table, used.indices.reshape(200, 15), 1)
    np.testing.assert_array_equal(np.sort(found), np.sort(table)[:, :15])


def test_the_index_for_umap_grows(points):
    index = nearkin.umap_knn(points[:200], 4, metric="cosine")[2]
    index.update(points[200:])
    indices, distances = nearkin.umap_knn(points, 4, metric="cosine")
    np.testing.assert_array_equal(index.neighbor_graph, (indices, distances))


@pytest.fixture
def cells(digits):
    """Without copies, among which scanpy's choice is arbitrary."""
    made = pytest.importorskip("anndata").AnnData(digits[:400])
    made.obsm["X_pca"] = digits[:400, 10:50].astype(np.float64)
    made.obs["batch"] = np.array(["a", "b", "c", "a"] * 100)
    return made


@pytest.mark.parametrize(
    "options",
    [
        {"use_rep": "X_pca"},
        {"use_rep": "X_pca", "n_pcs": 20, "metric": "cosine", "n_neighbors": 8, "key_added": "own"},
        {"use_rep": "X", "metric": "manhattan"},
    ],
)
def test_scanpy_neighbors_are_scanpys(cells, options):
    scanpy = pytest.importorskip("scanpy")
    ours = nearkin.scanpy.neighbors(cells, copy=True, **options)
    assert not cells.obsp
    scanpy.pp.neighbors(cells, transformer="sklearn", **options)
    assert ours.uns == cells.uns
    assert ours.obsp.keys() == cells.obsp.keys()
    for key, theirs in cells.obsp.items():
        assert (type(ours.obsp[key]), ours.obsp[key].nnz) == (type(theirs), theirs.nnz)
        assert abs(ours.obsp[key] - theirs).max() < 1e-4 * theirs.max()


def test_few_variables_go_before_their_components_as_in_scanpy(cells):
    few = cells[:, :40].copy()
    ours = nearkin.scanpy.neighbors(few, copy=True, random_state=3)
    pytest.importorskip("scanpy").pp.neighbors(few, transformer="sklearn", random_state=3)
    assert ours.uns["neighbors"]["params"] == few.uns["neighbors"]["params"] | {"use_rep": "X"}
    np.testing.assert_allclose(*(made.obsp["distances"].sum() for made in (ours, few)), rtol=1e-5)


@pytest.mark.parametrize("batch_key", [None, "batch"])
def test_leiden_and_umap_run_after_it(cells, batch_key):
    scanpy = pytest.importorskip("scanpy")
    nearkin.scanpy.neighbors(cells, use_rep="X", batch_key=batch_key)
    scanpy.tl.leiden(cells, flavor="igraph", n_iterations=2)
    scanpy.tl.umap(cells, maxiter=50)
    assert adjusted_rand_score(cells.obs["leiden"], load_digits().target[:400]) > 0.7
    assert trustworthiness(cells.X, cells.obsm["X_umap"]) > 0.9
    cells.write_h5ad("cells.h5ad")
    assert scanpy.read_h5ad("cells.h5ad").uns["neighbors"] == cells.uns["neighbors"]


@pytest.mark.parametrize("form", [np.asarray, sparse.csc_matrix])
def test_batches_are_balanced(cells, form):
    fuzzy_simplicial_set = pytest.importorskip("umap.umap_").fuzzy_simplicial_set
    table = cdist(cells.obsm["X_pca"], cells.obsm["X_pca"])
    members = [np.flatnonzero(cells.obs["batch"] == batch) for batch in "abc"]
    chosen = np.hstack([rows[table[:, rows].argsort()[:, :4]] for rows in members])
    chosen = np.take_along_axis(chosen, np.take_along_axis(table, chosen, 1).argsort(), 1)
    distances = np.take_along_axis(table, chosen, 1)
    known = {"knn_indices": chosen, "knn_dists": distances}
    weights = fuzzy_simplicial_set(table, 12, None, None, **known)[0].toarray()

    cells.obsm["X_pca"] = form(cells.obsm["X_pca"])
    nearkin.scanpy.neighbors(cells, 12, batch_key="batch")
    assert cells.uns["neighbors"]["params"]["n_neighbors"] == 12
    np.testing.assert_array_equal(cells.obsp["distances"].indices, chosen[:, 1:].ravel())
    whole = cells.obsp["connectivities"].toarray()
    np.testing.assert_allclose(whole, weights, atol=1e-4)

    nearkin.scanpy.neighbors(cells, batch_key="batch", neighbors_within_batch=4, trim=9)
    is_strong = whole >= np.sort(whole)[:, [-9]]
    trimmed = cells.obsp["connectivities"].toarray()
    np.testing.assert_array_equal(trimmed, whole * (is_strong & is_strong.T))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"use_rep": "X_scvi"}, r"choose from \['X', 'X_pca'\]"),
        ({"n_pcs": 41}, "has 40 columns"),
        ({"metric": "dot"}, "dot"),
        ({"batch_key": "batch", "neighbors_within_batch": 101}, "batch 'b' has 100 cells"),
        ({"neighbors_within_batch": 3}, "needs batch_key"),
        ({"batch_key": "Batch"}, "choose from .*'batch'"),
        ({"method": "gauss"}, "only be those of 'umap'"),
    ],
)
def test_bad_scanpy_options_change_nothing(cells, options, message):
    with pytest.raises(ValueError, match=message):
        nearkin.scanpy.neighbors(cells, **options)
    assert not cells.obsp and not cells.uns


def test_scanpy_takes_the_transformer(digits):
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
