"""A pytest plugin that puts our classes in the place of scikit-learn's, for its own tests."""

import re

import pytest

# These search precomputed graphs, and so must bind scikit-learn's own classes first.
import sklearn.cluster
import sklearn.manifold
import sklearn.neighbors

import nearkin.sklearn

# The tests that fail for a difference that docs/python.md lists, by that difference.
DIFFERENCES = {
    "results are always sorted": "test_radius_neighbors_sort_results"
    "|test_k_and_radius_neighbors_(train_is_not_query|duplicates)",
    "algorithm has no effect": "test_auto_algorithm|test_predict_sparse_ball_kd_tree"
    "|test_neighbors_metrics.*haversine",
    "every metric takes sparse rows": "test_neighbors_validate_parameters",
    "p is 1 or 2": "test_neighbors_minkowski_semimetric_algo_warn",
}
OTHER_METRIC = "unknown metric|minkowski metric needs|are not supported|one of nearkin's names"

for name in set(nearkin.sklearn.__all__) & set(sklearn.neighbors.__all__):
    setattr(sklearn.neighbors, name, getattr(nearkin.sklearn, name))
sklearn.neighbors._graph.NearestNeighbors = nearkin.sklearn.NearestNeighbors


def pytest_collection_modifyitems(items):
    for item in items:
        for difference, pattern in DIFFERENCES.items():
            if re.match(pattern, item.name):
                item.add_marker(pytest.mark.xfail(reason=difference))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except (ValueError, AssertionError) as error:
        if re.search(OTHER_METRIC, str(error)):
            pytest.skip("a metric that nearkin does not have")
        raise
