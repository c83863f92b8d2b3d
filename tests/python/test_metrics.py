"""Packed rows and places, against SciPy, scikit-learn and RDKit."""

import pickle

import numpy as np
import pytest
from checks import METRICS, assert_same, run_command
from scipy import sparse
from scipy.spatial.distance import cdist

import nearkin


@pytest.fixture
def bits():
    rng = np.random.default_rng(0)
    families = rng.random((30, 168)) < 0.15
    return families[rng.integers(30, size=400)] ^ (rng.random((400, 168)) < 0.02)


@pytest.fixture
def places():
    rng = np.random.default_rng(0)
    anywhere = rng.uniform([-90, -180], [90, 180], (300, 2))
    return np.vstack([anywhere, anywhere[:100] + rng.normal(0, 1e-5, (100, 2))])


def assert_nearest(found, table, rtol=0.0):
    np.fill_diagonal(table, np.inf)
    order = np.argsort(table, kind="stable")[:, : found.k]
    np.testing.assert_array_equal(found.indices, order)
    np.testing.assert_allclose(found.distances, np.take_along_axis(table, order, 1), rtol=rtol)


@pytest.mark.parametrize(("metric", "scipy_name"), [("hamming",) * 2, ("tanimoto", "jaccard")])
def test_packed_rows_agree_with_scipy(bits, metric, scipy_name):
    found = nearkin.knn_graph(np.packbits(bits, axis=1), 8, metric=metric, packed=True)
    assert_nearest(found, cdist(bits, bits, scipy_name))
    assert found.stats.route == "bits"


@pytest.mark.parametrize("metric", [*METRICS, "tanimoto"])
def test_packing_changes_no_byte(bits, metric):
    expected = nearkin.knn_graph(bits, metric=metric, route="exact")
    packed = np.packbits(bits, axis=1)
    assert_same(nearkin.knn_graph(bits, metric=metric), expected)
    for X in packed, packed.view(np.int8), np.asfortranarray(packed), packed.astype(float):
        assert_same(nearkin.knn_graph(X, metric=metric, packed=True), expected)


@pytest.mark.parametrize("stored", [np.asarray, sparse.csr_matrix])
def test_an_index_takes_signed_and_unsigned_bytes_alike(bits, stored):
    packed = np.packbits(bits, axis=1)
    index = nearkin.Index(stored(packed[:300].view(np.int8)), metric="hamming", packed=True)
    index.add(stored(packed[300:]))
    expected = nearkin.search(bits, bits[:9], metric="hamming")
    for each in index, pickle.loads(pickle.dumps(index)):
        assert_same(each.search(packed[:9]), expected)


@pytest.mark.parametrize("data", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("queries", [np.asarray, sparse.csr_matrix])
def test_a_checkpoint_does_not_depend_on_packing(bits, data, queries):
    rows = data(3.0 * bits), queries(2.0 * bits[:300])
    expected = nearkin.search(*rows, metric="jaccard", route="exact", checkpoint="saved")
    assert_same(nearkin.search(*rows, metric="jaccard", checkpoint="saved"), expected)


def test_a_similarity_finds_the_pairs_of_rdkit(bits):
    structs = pytest.importorskip("rdkit.DataStructs")
    prints = [structs.CreateFromBitString("".join("01"[int(bit)] for bit in row)) for row in bits]
    table = np.array([structs.BulkTanimotoSimilarity(one, prints) for one in prints])
    np.fill_diagonal(table, 0)
    assert (table == 0.8).any()
    X = np.packbits(bits, axis=1)
    found = nearkin.radius_graph(X, min_similarity=0.8, metric="tanimoto", packed=True)
    np.testing.assert_array_equal(found.to_csr("connectivity").toarray(), table >= 0.8)


def test_an_index_of_packed_rows_grows_and_is_pickled(bits):
    X = np.packbits(bits, axis=1)
    index = nearkin.Index(X[:300], metric="hamming", packed=True)
    index.add(X[300:])
    expected = nearkin.search(bits, bits[:20], 6, metric="hamming", route="exact")
    assert_same(index.search(X[:20], 6), expected)
    assert_same(pickle.loads(pickle.dumps(index)).search(X[:20], 6), expected)
    allow = np.arange(400) % 3 == 0
    among = nearkin.search(bits[allow], bits[:20], 6, metric="hamming", route="exact")
    np.testing.assert_array_equal(index.search(X[:20], 6, allow=allow).indices, 3 * among.indices)


@pytest.mark.parametrize("method", ["components", "butina", "dbscan", "hdbscan"])
def test_clusters_of_packed_rows(bits, method):
    options = {"metric": "tanimoto"} | ({} if method == "hdbscan" else {"min_similarity": 0.8})
    found = nearkin.cluster.find(np.packbits(bits, axis=1), method, packed=True, **options)
    expected = nearkin.cluster.find(bits, method, route="exact", **options)
    np.testing.assert_array_equal(found.labels, expected.labels)
    assert found.labels.max() > 10


def test_the_command_takes_packed_rows_and_a_checkpoint(bits):
    np.save("bits.npy", np.packbits(bits, axis=1))
    words = "graph bits.npy --metric tanimoto --indices found.npy --checkpoint saved"
    assert "--packed" in run_command(words, status=1)[1]
    for _ in range(2):
        assert "400 x 168 packed" in run_command(words + " --packed")[1]
        expected = nearkin.knn_graph(sparse.csr_matrix(bits), metric="jaccard", route="exact")
        np.testing.assert_array_equal(np.load("found.npy"), expected.indices)


def test_places_agree_with_scikit_learn(places):
    pairwise = pytest.importorskip("sklearn.metrics.pairwise")
    table = pairwise.haversine_distances(np.radians(places))
    assert_nearest(nearkin.knn_graph(np.radians(places), metric="haversine"), table, rtol=1e-13)
    # Turning degrees into radians moves each place by up to a few nanometres.
    assert_nearest(nearkin.knn_graph(places, metric="earth_km"), 6371.0088 * table, rtol=1e-7)


def test_an_index_and_a_tree_of_places(places):
    found = nearkin.Index(places, metric="earth_km").search(places[:50], radius=900)
    options = {"metric": "earth_km", "route": "exact"}
    assert_same(found, nearkin.search(places, places[:50], radius=900, **options))
    tree = nearkin.spanning_tree(places, metric="earth_km")
    np.testing.assert_array_equal(tree.edges, nearkin.spanning_tree(places, **options).edges)


def test_errors_name_keywords(bits, places):
    with pytest.raises(nearkin.Error, match=r"row 0.*packed.*metric='jaccard'"):
        nearkin.knn_graph(np.packbits(bits, axis=1), metric="tanimoto")
    with pytest.raises(nearkin.Error, match=r"row 0, column 0.*wider words as uint8"):
        nearkin.knn_graph(np.full((9, 2), 2**63 + 1, np.uint64), metric="hamming", packed=True)
    with pytest.raises(nearkin.Error, match=r"row 0.*metric='earth_km'"):
        nearkin.knn_graph(places, metric="haversine")
