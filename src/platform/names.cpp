// The names that users type and read for the library's enumerations.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "math/metrics.hpp"
#include "nearkin/clusters.hpp"
#include "nearkin/graph.hpp"
#include "nearkin/graphs.hpp"
#include "platform/scalar.hpp"

namespace nearkin {
namespace {

constexpr std::array kScalars{"float32", "float64", "float16", "int8",  "uint8", "int16",
                              "uint16",  "int32",   "uint32",  "int64", "uint64"};
constexpr std::array kBackends{"auto", "cpu", "cuda", "opencl"};
constexpr std::array kSymmetries{"union", "mutual"};
constexpr std::array kWeights{"distance", "connectivity", "umap"};
constexpr std::array kMethods{"components", "butina", "dbscan", "hdbscan"};
constexpr std::array kSelections{"eom", "leaf"};
constexpr auto kMetrics = [] {
  std::array<const char*, kNumMetrics> names{};
  for (int at = 0; at < kNumMetrics; ++at) names[at] = entry_of(static_cast<Metric>(at)).name;
  return names;
}();
constexpr std::array kRoutes{"auto", "quantized", "folded", "inverted", "exact", "boxes", "bits"};

template <class Enum, class Names>
Enum parse(std::string_view name, const Names& names, const char* what) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) {
    throw UsageError(
        fmt::format("unknown {} '{}'; choose from {}", what, name, fmt::join(names, ", ")));
  }
  return static_cast<Enum>(found - names.begin());
}

}  // namespace

std::size_t size_of(Scalar type) {
  return visit_values({nullptr, type}, [](const auto* value) { return sizeof(*value); });
}

std::vector<Metric> all_metrics() {
  std::vector<Metric> metrics(kNumMetrics);
  for (int at = 0; at < kNumMetrics; ++at) metrics[at] = static_cast<Metric>(at);
  return metrics;
}

const char* name_of(Scalar type) { return kScalars.at(static_cast<std::size_t>(type)); }
const char* name_of(Backend backend) { return kBackends.at(static_cast<std::size_t>(backend)); }
const char* name_of(Metric metric) { return kMetrics.at(static_cast<std::size_t>(metric)); }
const char* name_of(Route route) { return kRoutes.at(static_cast<std::size_t>(route)); }
const char* name_of(ClusterMethod method) { return kMethods.at(static_cast<std::size_t>(method)); }

Backend parse_backend(std::string_view name) { return parse<Backend>(name, kBackends, "back end"); }
Metric parse_metric(std::string_view name) { return parse<Metric>(name, kMetrics, "metric"); }
Route parse_route(std::string_view name) { return parse<Route>(name, kRoutes, "route"); }
Weights parse_weights(std::string_view name) { return parse<Weights>(name, kWeights, "mode"); }
Symmetry parse_symmetry(std::string_view name) {
  return parse<Symmetry>(name, kSymmetries, "kind of symmetry");
}
ClusterMethod parse_cluster_method(std::string_view name) {
  return parse<ClusterMethod>(name, kMethods, "method");
}
Selection parse_selection(std::string_view name) {
  return parse<Selection>(name, kSelections, "selection method");
}

}  // namespace nearkin
