"""Trees and clusters, against SciPy, scikit-learn and RDKit."""

import pickle

import numpy as np
import pytest
from rdkit import DataStructs
from rdkit.ML.Cluster import Butina
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from sklearn import cluster as theirs
from sklearn import datasets
from sklearn.metrics import adjusted_rand_score

import nearkin
import nearkin.sklearn as ours
from nearkin import cluster

METRICS = ["euclidean", "sqeuclidean", "cosine", "correlation", "manhattan", "chebyshev", "jaccard"]


@pytest.fixture
def blobs():
    """Clusters of unequal spread, some of them touching."""
    spreads = np.linspace(0.2, 1.2, 9)
    return datasets.make_blobs(900, 2, centers=9, cluster_std=spreads, random_state=3)[0]


@pytest.fixture
def fingerprints():
    """Families of sets, with copies and many ties."""
    random = np.random.default_rng(4)
    families = random.random((12, 64)) < 0.2
    return families[random.integers(12, size=400)] ^ (random.random((400, 64)) < 0.03)


def numbered(labels):
    """By lowest row, as nearkin numbers them."""
    numbers = {}
    return [label if label < 0 else numbers.setdefault(label, len(numbers)) for label in labels]


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("stored", [np.asarray, sparse.csr_matrix])
def test_the_tree_is_scipys_single_linkage(points, metric, stored):
    points = (points > 0.3) * 1.0 if metric == "jaccard" else points
    expected = hierarchy.linkage(pdist(points, metric.replace("manhattan", "cityblock")), "single")
    tree = nearkin.spanning_tree(stored(points), metric=metric)
    np.testing.assert_allclose(tree.weights, expected[:, 2], atol=1e-12)
    linkage = tree.to_linkage()
    assert hierarchy.is_valid_linkage(linkage)
    np.testing.assert_allclose(
        hierarchy.cophenet(linkage), hierarchy.cophenet(expected), atol=1e-12
    )
    if metric != "jaccard":
        np.testing.assert_allclose(linkage, expected, atol=1e-12)


@pytest.mark.parametrize("radius", [0, 0.1, 0.3, 30])
def test_components_are_scipys(blobs, radius):
    blobs[5] = blobs[700]
    expected = sparse.csgraph.connected_components(squareform(pdist(blobs)) <= radius)[1]
    assert cluster.components(blobs, radius).tolist() == numbered(expected)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("eps", "min_samples"), [(0.3, 5), (0.8, 40), (0.2, 1), (0.01, 5)])
def test_dbscan_is_scikit_learns(blobs, eps, min_samples, weighted):
    weights = np.random.default_rng(0).integers(0, 3, len(blobs)) if weighted else None
    expected = theirs.DBSCAN(eps, min_samples=min_samples).fit(blobs, sample_weight=weights)
    found = ours.DBSCAN(eps, min_samples=min_samples).fit(blobs, sample_weight=weights)
    cores = expected.core_sample_indices_
    np.testing.assert_array_equal(found.core_sample_indices_, cores)
    np.testing.assert_array_equal(found.components_, expected.components_)
    np.testing.assert_array_equal(found.labels_ < 0, expected.labels_ < 0)
    assert numbered(found.labels_[cores]) == numbered(expected.labels_[cores])
    if not weighted:
        np.testing.assert_array_equal(cluster.dbscan(blobs, eps, min_samples), found.labels_)


def test_a_border_row_joins_its_nearest_core_row():
    line = np.array([0, 0.1, 0.2, 0.3, 1.25, 2.1, 2.3, 2.4, 2.5])[:, None]
    assert cluster.dbscan(line, 1, min_samples=4).tolist() == [0] * 4 + [1] * 5


def similarities(fingerprints):
    vectors = [DataStructs.CreateFromBitString("".join(map(str, 1 * row))) for row in fingerprints]
    return np.array([DataStructs.BulkTanimotoSimilarity(one, vectors) for one in vectors])


@pytest.mark.parametrize("similarity", [0.3, 0.65, 0.8, 1])
def test_butina_is_rdkits(fingerprints, similarity):
    apart = 1.0 * (similarities(fingerprints) < similarity)
    expected = sorted(Butina.ClusterData(apart, len(apart), 0.5, isDistData=True), key=min)
    found = cluster.find(fingerprints, "butina", min_similarity=similarity, metric="jaccard")
    assert found.centers.tolist() == [members[0] for members in expected]
    for label, members in enumerate(expected):
        assert np.flatnonzero(found.labels == label).tolist() == sorted(members)


@pytest.mark.parametrize(
    "similarity", [0, 1e-9, 1 / 3, 0.6, 0.7, 0.8, np.nextafter(0.8, 1), 0.9, 1]
)
def test_min_similarity_finds_rdkits_pairs(fingerprints, similarity):
    expected = similarities(fingerprints) >= similarity
    options = {"min_similarity": similarity, "metric": "jaccard"}
    for found in (
        nearkin.radius_graph(sparse.csr_matrix(fingerprints), include_self=True, **options),
        nearkin.search(fingerprints, fingerprints, **options),
        nearkin.Index(fingerprints, metric="jaccard").search(
            fingerprints, min_similarity=similarity
        ),
    ):
        np.testing.assert_array_equal(found.to_csr("connectivity").toarray(), expected)


def test_min_similarity_is_met_by_an_equal_cosine():
    rows = [[1, 1, 1, 1, 1, 0], [0, 1, 1, 1, 1, 1]]
    assert cluster.components(rows, min_similarity=0.8, metric="cosine").tolist() == [0, 0]
    assert cluster.components(rows, min_similarity=0.800001, metric="cosine").tolist() == [0, 1]


SELECTIONS = [
    {},
    {"min_cluster_size": 30},
    {"min_cluster_size": 2},
    {"cluster_selection_method": "leaf"},
    {"max_cluster_size": 60},
    {"min_cluster_size": 500},
    {"min_cluster_size": 500, "allow_single_cluster": True},
]


@pytest.mark.parametrize("options", SELECTIONS, ids=str)
def test_hdbscan_chooses_as_scikit_learn_does(blobs, options):
    """With min_samples=1, no two edges weigh the same."""
    found = cluster.find(blobs, "hdbscan", min_samples=1, **options)
    model = theirs.HDBSCAN(copy=True, min_samples=1, **options).fit(blobs)
    assert found.labels.tolist() == numbered(model.labels_)
    np.testing.assert_allclose(found.strengths, model.probabilities_)


def test_hdbscan_has_scikit_learns_tree(blobs):
    expected = theirs.HDBSCAN(copy=True).fit(blobs)._single_linkage_tree_["value"]
    np.testing.assert_allclose(cluster.find(blobs, "hdbscan").tree.weights, expected)


def by_definition(weights, rows, birth, least):
    """The best stability within a cluster, and the clusters that have it, from level sets."""
    own, left = 0, rows
    while True:
        among = weights[np.ix_(left, left)]
        top = hierarchy.linkage(squareform(among, checks=False))[-1, 2]
        labels = sparse.csgraph.connected_components(among < top)[1]
        large = [left[labels == at] for at in np.flatnonzero(np.bincount(labels) >= least)]
        own += (1 / top - birth) * (len(left) - (len(large[0]) if len(large) == 1 else 0))
        if len(large) != 1:
            break
        left = large[0]
    below = [by_definition(weights, part, 1 / top, least) for part in large]
    total = sum(stability for stability, _ in below)
    if birth > 0 and own >= total:
        return own, [rows]
    return total, [part for _, parts in below for part in parts]


@pytest.mark.parametrize("seed", range(20))
def test_hdbscan_cuts_ties_together(seed):
    random = np.random.default_rng(seed)
    X = random.permutation(np.unique(random.integers(0, 30, (150, 2)), axis=0))
    least, samples = random.integers(2, 8), random.integers(1, 5)
    distances = squareform(pdist(X, "cityblock"))
    cores = np.sort(distances)[:, samples - 1]
    weights = np.maximum(distances, np.maximum.outer(cores, cores))
    expected = np.full(len(X), -1)
    for label, rows in enumerate(by_definition(weights, np.arange(len(X)), 0, least)[1]):
        expected[rows] = label
    assert cluster.hdbscan(X, least, samples, metric="manhattan").tolist() == numbered(expected)


@pytest.mark.parametrize("shift", [0, 10, 20])
def test_rows_with_nothing_in_common_are_noise_wherever_they_stand(shift):
    X = np.eye(120, 122)
    X[100:110, 120] = X[110:, 121] = 3
    expected = np.roll([-1] * 100 + [0] * 10 + [1] * 10, shift)
    found = cluster.hdbscan(np.roll(X, shift, axis=0), metric="cosine")
    assert found.tolist() == numbered(expected)


def test_the_classes_take_every_metric(fingerprints):
    found = ours.DBSCAN(0.3, metric="tanimoto").fit_predict(fingerprints)
    assert found.tolist() == cluster.dbscan(fingerprints, 0.3, metric="jaccard").tolist()
    places = [[48.85, 2.35], [48.86, 2.34], [51.5, -0.12], [51.51, -0.13]]
    assert ours.HDBSCAN(2, metric="earth_km").fit_predict(places).tolist() == [0, 0, 1, 1]


def test_weighted_clusters_go_by_their_lowest_row_too():
    X = [[0], [10], [10.1], [10.2], [0.9], [1.5], [1.6]]
    found = ours.DBSCAN(1, min_samples=3).fit_predict(X, sample_weight=np.ones(7))
    assert found.tolist() == [0, 1, 1, 1, 0, 0, 0]


@pytest.mark.parametrize("method", ["eom", "leaf"])
def test_epsilon_joins_the_clusters_that_part_below_it(blobs, method):
    """scikit-learn 1.9 fails on this option under the newest NumPy, so the definition judges."""
    options = {"cluster_selection_method": method}
    plain = cluster.find(blobs, "hdbscan", **options)
    rows = plain.labels >= 0
    parts = hierarchy.fcluster(plain.tree.to_linkage(), 0.9, "distance")
    firsts = np.array([np.argmax(plain.strengths * (plain.labels == at)) for at in plain.labels])
    found = cluster.hdbscan(blobs, cluster_selection_epsilon=0.9, **options)
    assert 0 < found.max() < plain.labels.max()
    assert numbered(found[rows]) == numbered(parts[firsts[rows]])
    options["cluster_selection_epsilon"] = 100
    assert cluster.hdbscan(blobs, **options).max() == 1
    assert not cluster.hdbscan(blobs, allow_single_cluster=True, **options).any()


def test_the_limits_of_hdbscan_hold_to_the_letter():
    line, options = np.arange(30.0)[:, None], {"allow_single_cluster": True}
    assert np.sum(cluster.hdbscan(line, max_cluster_size=26, **options) == 0) == 26
    assert (cluster.hdbscan(line, max_cluster_size=25, **options) == -1).all()
    options = {"cluster_selection_method": "leaf", "cluster_selection_epsilon": 3}
    found = cluster.hdbscan(np.c_[[0, 1, 3, 4, 7, 8, 100, 101]], 2, 1, **options)
    assert found.tolist() == [0, 0, 0, 0, 1, 1, 2, 2]


def test_hdbscan_is_scikit_learns_without_ties(blobs):
    options = {"min_cluster_size": 15, "min_samples": 1, "store_centers": "both", "copy": True}
    blobs[3, 0], blobs[8, 1] = np.nan, np.inf
    found = pickle.loads(pickle.dumps(ours.HDBSCAN(**options).fit(blobs)))
    finite = np.isfinite(blobs).all(axis=1)
    expected = theirs.HDBSCAN(**options).fit(blobs[finite])
    assert found.labels_[finite].tolist() == numbered(expected.labels_)
    assert found.labels_[[3, 8]].tolist() == [-3, -2]
    np.testing.assert_allclose(found.probabilities_[finite], expected.probabilities_)
    np.testing.assert_allclose(np.sort(found.medoids_, 0), np.sort(expected.medoids_, 0))
    assert found.dbscan_clustering(0.3)[finite].tolist() == numbered(
        expected.dbscan_clustering(0.3)
    )


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_hdbscan_agrees_on_handwritten_digits(metric):
    digits = datasets.load_digits().data
    options = {"min_cluster_size": 15, "min_samples": 5, "metric": metric, "copy": True}
    found, expected = (module.HDBSCAN(**options).fit_predict(digits) for module in (ours, theirs))
    assert found.max() == expected.max() > 5
    # A row that ties with the edge that parts two clusters is in neither here.
    is_in_both = (found >= 0) & (expected >= 0)
    assert numbered(found[is_in_both]) == numbered(expected[is_in_both])
    assert np.mean((found < 0) != (expected < 0)) < 0.02


def test_precomputed_distances_are_left_to_scikit_learn(blobs):
    distances = squareform(pdist(blobs))
    for name in ("DBSCAN", "HDBSCAN"):
        found = getattr(ours, name)(metric="precomputed").fit_predict(distances)
        assert adjusted_rand_score(found, getattr(ours, name)().fit_predict(blobs)) > 0.95


@pytest.mark.parametrize("rows", [0, 1, 2, 100_000])
def test_copies_of_one_row(rows):
    X = np.ones((rows, 3))
    tree = nearkin.spanning_tree(X)
    assert tree.edges.tolist() == [[0, row] for row in range(1, rows)]
    assert not tree.weights.any()
    assert tree.to_linkage().shape == (max(rows - 1, 0), 4)
    assert cluster.components(X, 0).tolist() == cluster.butina(X, 0).tolist() == [0] * rows
    assert cluster.dbscan(X, 0).tolist() == [0 if rows >= 5 else -1] * rows
    assert cluster.hdbscan(X).tolist() == [-1] * rows
    assert cluster.hdbscan(X, allow_single_cluster=True).tolist() == [0 if rows >= 5 else -1] * rows


@pytest.mark.parametrize("method", [cluster.components, cluster.butina])
def test_zero_rows_are_not_similar_to_each_other(method):
    assert method(np.zeros((30, 3)), 0.5, metric="cosine").tolist() == list(range(30))
    assert method(np.zeros((30, 3)), 1, metric="cosine").tolist() == [0] * 30


@pytest.mark.parametrize(
    ("method", "options", "words"),
    [
        ("components", {}, "components needs radius or min_similarity"),
        ("butina", {"radius": 1, "min_samples": 2}, "min_samples does not apply to butina"),
        ("dbscan", {"radius": 1, "min_cluster_size": 2}, "min_cluster_size does not apply"),
        ("dbscan", {"radius": 1, "min_samples": 0}, "min_samples must be at least 1"),
        ("dbscan", {"radius": 1, "min_similarity": 1}, "not both"),
        ("dbscan", {"min_similarity": 0.5}, "euclidean has no similarity"),
        ("dbscan", {"min_similarity": 80, "metric": "cosine"}, "from -1 to 1"),
        ("hdbscan", {"radius": 1}, "radius does not apply to hdbscan"),
        ("hdbscan", {"metric": "dot"}, "needs distances"),
        ("hdbscan", {"min_cluster_size": 1}, "at least 2"),
        ("hdbscan", {"cluster_selection_method": "best"}, "choose from eom, leaf"),
        ("kmeans", {}, "choose from components"),
    ],
)
def test_usage_errors(points, method, options, words):
    with pytest.raises(nearkin.Error, match=words.replace("_", ".")):
        cluster.find(points, method, **options)


def test_a_keyword_of_another_method_names_the_call(points):
    with pytest.raises(TypeError, match=r"components\(\) got .* 'min_samples'"):
        cluster.components(points, 1, min_samples=3)
    with pytest.raises(nearkin.Error, match="is 301, but the data has only 300 rows"):
        nearkin.spanning_tree(points, min_samples=301)
