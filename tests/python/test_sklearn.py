import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from checks import run_python
from scipy import sparse
from sklearn import neighbors
from sklearn.base import clone
from sklearn.cluster import DBSCAN
from sklearn.manifold import TSNE, Isomap
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import nearkin.sklearn
from nearkin.sklearn import KNeighborsTransformer, NearestNeighbors

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.EfficiencyWarning")


def assert_same_graph(ours, theirs):
    assert (type(ours), ours.shape) == (type(theirs), theirs.shape)
    np.testing.assert_array_equal(ours.indptr, theirs.indptr)
    np.testing.assert_array_equal(ours.indices, theirs.indices)
    np.testing.assert_allclose(ours.data, theirs.data, atol=1e-6)


@pytest.mark.parametrize("name", nearkin.sklearn.__all__)
def test_check_estimator(name):
    results = check_estimator(getattr(nearkin.sklearn, name)(), on_skip=None)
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


@pytest.mark.parametrize("weights", ["uniform", "distance"])
@pytest.mark.parametrize("outputs", [0, slice(2)])
@pytest.mark.parametrize("name", ["KNeighborsClassifier", "KNeighborsRegressor"])
def test_predictions_are_scikit_learns(points, name, outputs, weights):
    y = np.digitize(points, [-1, 0, 1])[50:, outputs].copy()
    ours, theirs = (
        getattr(module, name)(7, weights=weights).fit(
            points[50:], y.copy() if module is neighbors else y
        )
        for module in (nearkin.sklearn, neighbors)
    )
    y[:] = 0
    for method in {"predict", "predict_proba"}.intersection(dir(theirs)):
        for queries in points[:50], None:
            np.testing.assert_allclose(
                getattr(ours, method)(queries), getattr(theirs, method)(queries)
            )


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("is_graph", [False, True])
def test_a_radius_for_each_query(points, form, is_graph):
    radii = np.random.default_rng(3).uniform(0, 4, 300)
    theirs = neighbors.NearestNeighbors(algorithm="kd_tree").fit(points)
    ours = NearestNeighbors().fit(form(points))
    options = {"radius": radii, "mode": "distance", "sort_results": True}
    assert_same_graph(
        ours.radius_neighbors_graph(None if is_graph else form(points + 0.1), **options),
        theirs.radius_neighbors_graph(None if is_graph else points + 0.1, **options),
    )
    with pytest.raises(ValueError, match="one for each of 9 rows"):
        ours.radius_neighbors(points[:9], radii)


@pytest.mark.parametrize("include_self", [False, True])
def test_scikit_learns_functions_take_our_estimator(points, include_self):
    ours = NearestNeighbors().fit(points)
    options = {"mode": "distance", "include_self": include_self}
    assert_same_graph(
        neighbors.kneighbors_graph(ours, 4, **options),
        neighbors.kneighbors_graph(points, 4, **options),
    )
    within = [
        neighbors.radius_neighbors_graph(X, 3, include_self=include_self) for X in (ours, points)
    ]
    assert within[0].nnz > 300 and (within[0] != within[1]).nnz == 0


def test_a_fitted_estimator_or_tree_as_input(points):
    expected = NearestNeighbors().fit(points).kneighbors()
    for source in (
        NearestNeighbors().fit(points),
        neighbors.NearestNeighbors().fit(points),
        neighbors.KDTree(points),
    ):
        np.testing.assert_array_equal(NearestNeighbors().fit(source).kneighbors(), expected)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames(points, frame):
    fitted = NearestNeighbors(n_neighbors=1).fit(frame({"id": [1, 2], "x": [5, 0]}))
    assert fitted.kneighbors(frame({"id": [2], "x": [1]}))[0].tolist() == [[1]]
    with pytest.raises(ValueError, match="order|column 'x'"):
        fitted.kneighbors(frame({"x": [1], "id": [2]}))
    vectors = NearestNeighbors().fit(frame({"embedding": points.tolist()}))
    np.testing.assert_array_equal(vectors.kneighbors(), NearestNeighbors().fit(points).kneighbors())


def test_categories_of_numbers_count_and_masked_values_do_not():
    fitted = NearestNeighbors(n_neighbors=1).fit(pd.DataFrame({"a": pd.Categorical([1, 4])}))
    assert fitted.kneighbors()[0].tolist() == [[3], [3]]
    with pytest.raises(ValueError, match="masked"):
        NearestNeighbors().fit(np.ma.masked_equal([[1], [2]], 2))


def test_numbers_as_names_and_integers_that_would_round(points):
    frame = pd.DataFrame(points)
    with pytest.raises(ValueError, match="column '11' where the data has '0'"):
        NearestNeighbors().fit(frame).kneighbors(frame.iloc[:, ::-1])
    rows = [[2**53 + 1, 0.5], [0, 1]]
    for data in rows, np.array(rows, object), pd.DataFrame(rows):
        with pytest.raises(ValueError, match="would round"):
            NearestNeighbors().fit(data)


def test_pickles_after_a_search(points):
    fitted = NearestNeighbors().fit(points)
    expected = fitted.kneighbors(points[:9])
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(fitted)).kneighbors(points[:9]), expected
    )


@pytest.mark.parametrize(
    "options", [{"p": 3}, {"metric": "dot"}, {"metric": "canberra"}, {"metric_params": {"w": [1]}}]
)
def test_other_metrics_are_refused(points, options):
    with pytest.raises(ValueError, match="p=3|products|canberra|metric_params"):
        NearestNeighbors(**options).fit(points)


def test_scikit_learns_own_tests():
    modules = [
        f"sklearn.neighbors.tests.test_{name}"
        for name in ("neighbors", "graph", "neighbors_pipeline")
    ]
    words = [
        "-q",
        "-p",
        "sklearn_swap",
        "-p",
        "no:cacheprovider",
        "--tb=short",
        "--pyargs",
        *modules,
    ]
    done = run_python(f"""
        import sys, pytest
        sys.path.append({str(Path(__file__).parent)!r})
        # t-SNE takes longer than all the others, and test_pipelines has it.
        pytest.main({words} + ["-k", "not test_tsne"])
    """)
    summary = done.stdout.splitlines()[-1]
    assert not re.search(r"\d (failed|error)", summary), done.stdout
    assert int(re.search(r"(\d+) passed", summary)[1]) > 400


def test_a_prediction_does_not_depend_on_its_batch():
    X = np.array([[0.0], [0], [5], [6]])
    model = nearkin.sklearn.KNeighborsClassifier(1).fit(X, [0, 1, 0, 1])
    assert model.predict(X).tolist() == [0, 0, 0, 1]
    assert model.predict(X[:3]).tolist() == [0, 0, 0]
