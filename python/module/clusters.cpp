#include "nearkin/clusters.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "arrays.hpp"
#include "waiting.hpp"

namespace nearkin::python {
namespace {

using Count = std::optional<std::int64_t>;

// The stub's `Tree`.
nb::tuple tree_tuple(SpanningTree tree) {
  return nb::make_tuple(to_numpy(std::move(tree.edges)), to_numpy(std::move(tree.weights)),
                        to_numpy(std::move(tree.core_distances)), name_of(tree.metric),
                        to_dict(tree.stats));
}

nb::tuple tree_of(const Matrix& data, std::int64_t min_samples, const Options& options,
                  nb::handle progress) {
  return tree_tuple(run(options, progress,
                        [&](const Options& all) { return spanning_tree(data, all, min_samples); }));
}

nb::object linkage_of(const HostVector<std::int64_t>& edges, const HostVector<double>& weights) {
  Array<double> linkage;
  without_gil([&] { linkage = to_linkage(span_of(edges), span_of(weights)); });
  return to_numpy(std::move(linkage));
}

nb::tuple clusters_of(const Matrix& data, const std::string& method, Count min_samples,
                      Count min_cluster_size, Count max_cluster_size,
                      const std::optional<std::string>& selection, std::optional<double> epsilon,
                      bool allow_single_cluster, const Options& options, nb::handle progress) {
  ClusterOptions clustering{.method = parse_cluster_method(method),
                            .min_samples = min_samples,
                            .min_cluster_size = min_cluster_size,
                            .max_cluster_size = max_cluster_size,
                            .cluster_selection_epsilon = epsilon,
                            .allow_single_cluster = allow_single_cluster};
  if (selection) clustering.cluster_selection_method = parse_selection(*selection);
  Clusters found = run(options, progress,
                       [&](const Options& all) { return find_clusters(data, clustering, all); });
  return nb::make_tuple(to_numpy(std::move(found.labels)), to_numpy(std::move(found.centers)),
                        to_numpy(std::move(found.core_rows)), to_numpy(std::move(found.strengths)),
                        tree_tuple(std::move(found.tree)), to_dict(found.stats));
}

}  // namespace

void bind_clusters(nb::module_& module) {
  using namespace nb::literals;
  module.def("spanning_tree", tree_of, "data"_a, "min_samples"_a, "options"_a, "progress"_a.none());
  module.def("to_linkage", linkage_of);
  module.def("find_clusters", clusters_of, "data"_a, "method"_a, "min_samples"_a,
             "min_cluster_size"_a, "max_cluster_size"_a, "cluster_selection_method"_a,
             "cluster_selection_epsilon"_a, "allow_single_cluster"_a, "options"_a,
             "progress"_a.none());
}

}  // namespace nearkin::python
