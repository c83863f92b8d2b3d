import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn import neighbors
from sklearn.base import clone
from sklearn.cluster import DBSCAN
from sklearn.manifold import TSNE, Isomap
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from nearkin.sklearn import KNeighborsTransformer, NearestNeighbors

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.EfficiencyWarning")


def assert_same_graph(ours, theirs):
    assert (type(ours), ours.shape) == (type(theirs), theirs.shape)
    np.testing.assert_array_equal(ours.indptr, theirs.indptr)
    np.testing.assert_array_equal(ours.indices, theirs.indices)
    np.testing.assert_allclose(ours.data, theirs.data, atol=1e-6)


@pytest.mark.parametrize("estimator", [KNeighborsTransformer(), NearestNeighbors()], ids=repr)
def test_check_estimator(estimator):
    results = check_estimator(estimator, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 35


@pytest.mark.parametrize("mode", ["distance", "connectivity"])
@pytest.mark.parametrize("options", [{}, {"p": 1}, {"metric": "l2"}, {"metric": "cosine"}])
def test_the_transformer_is_scikit_learns(points, mode, options):
    ours = KNeighborsTransformer(mode=mode, **options)
    theirs = neighbors.KNeighborsTransformer(mode=mode, **options)
    assert_same_graph(ours.fit_transform(points[50:]), theirs.fit_transform(points[50:]))
    assert_same_graph(ours.transform(points[:50]), theirs.transform(points[:50]))
    assert list(ours.get_feature_names_out()) == list(theirs.get_feature_names_out())


@pytest.mark.parametrize("queries", [None, slice(20), slice(None)])
def test_nearest_neighbors_is_scikit_learns(points, queries):
    queries = queries and points[queries]
    ours = NearestNeighbors(radius=3).fit(points)
    theirs = neighbors.NearestNeighbors(radius=3).fit(points)
    np.testing.assert_allclose(ours.kneighbors(queries), theirs.kneighbors(queries))
    assert_same_graph(ours.kneighbors_graph(queries, 3), theirs.kneighbors_graph(queries, 3))
    options = {"mode": "distance", "sort_results": True}
    assert_same_graph(
        ours.radius_neighbors_graph(queries, **options),
        theirs.radius_neighbors_graph(queries, **options),
    )
    found = ours.radius_neighbors(queries), theirs.radius_neighbors(queries, sort_results=True)
    for our_rows, their_rows in zip(*found, strict=True):
        assert (our_rows.dtype, our_rows.shape) == (their_rows.dtype, their_rows.shape)
        np.testing.assert_allclose(np.concatenate(our_rows), np.concatenate(their_rows))


@pytest.mark.parametrize(
    ("last", "k", "method"),
    [
        (
            TSNE(metric="precomputed", init="random", perplexity=5, max_iter=250, random_state=0),
            16,
            "fit_transform",
        ),
        (Isomap(metric="precomputed", n_neighbors=8, eigen_solver="dense"), 8, "fit_transform"),
        (neighbors.LocalOutlierFactor(metric="precomputed", n_neighbors=8), 8, "fit_predict"),
    ],
)
def test_pipelines(points, last, k, method):
    # Sums of these squares are exact, so t-SNE has no last bit to magnify.
    points = np.round(points[:120] * 4096)
    ours, theirs = (
        getattr(make_pipeline(first(n_neighbors=k), clone(last)), method)(points)
        for first in (KNeighborsTransformer, neighbors.KNeighborsTransformer)
    )
    np.testing.assert_allclose(ours, theirs, rtol=1e-6)


def test_dbscan_on_a_radius_graph(points):
    graph = NearestNeighbors(radius=2.8).fit(points).radius_neighbors_graph(points, mode="distance")
    expected = DBSCAN(eps=2.8).fit_predict(points)
    assert len(set(expected)) > 1
    np.testing.assert_array_equal(
        DBSCAN(eps=2.8, metric="precomputed").fit_predict(graph), expected
    )


@pytest.mark.parametrize("form", [sparse.csr_matrix, sparse.csr_matrix.toarray])
def test_every_row_comes_before_its_copies(counts, form):
    transformer = KNeighborsTransformer(n_neighbors=1, metric="cosine").fit(form(counts))
    graph = transformer.transform(form(counts.copy()))
    assert graph.indices[::2].tolist() == list(range(300))
    assert not graph.data[::2].any()


def test_pickles_after_a_search(points):
    fitted = NearestNeighbors().fit(points)
    expected = fitted.kneighbors(points[:9])
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(fitted)).kneighbors(points[:9]), expected
    )


@pytest.mark.parametrize(
    "options", [{"p": 3}, {"metric": "dot"}, {"metric": "hamming"}, {"metric_params": {"w": [1]}}]
)
def test_other_metrics_are_refused(points, options):
    with pytest.raises(ValueError, match="p=3|products|hamming|metric_params"):
        NearestNeighbors(**options).fit(points)
