#include "nearkin/graph.hpp"

#include <fmt/format.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "arrays.hpp"
#include "io/text/number.hpp"
#include "waiting.hpp"

namespace nearkin::python {
namespace {

using namespace nb::literals;
using Groups = HostVector<std::int64_t>;

std::size_t bytes_of(const std::optional<std::string>& size) {
  if (!size) return 0;
  if (const auto bytes = io::parse_size(*size)) return *bytes;
  throw UsageError(fmt::format("'{}' is not a size such as 2GiB or 500MB", *size));
}

Options make_options(std::optional<std::int64_t> k, const std::string& metric,
                     std::optional<double> radius, bool include_self, const std::string& backend,
                     int device, int threads, const std::optional<std::string>& memory,
                     const std::optional<std::filesystem::path>& checkpoint,
                     double checkpoint_seconds, const std::string& kernel, const std::string& route,
                     int fold_width, const std::optional<std::string>& max_allocation,
                     std::optional<double> min_similarity) {
  return {.k = k,
          .metric = parse_metric(metric),
          .radius = radius,
          .include_self = include_self,
          .backend = parse_backend(backend),
          .device = device,
          .threads = threads,
          .memory = bytes_of(memory),
          .checkpoint = checkpoint.value_or(""),
          .kernel = kernel,
          .route = parse_route(route),
          .fold_width = fold_width,
          .max_allocation = bytes_of(max_allocation),
          .checkpoint_seconds = checkpoint_seconds,
          .min_similarity = min_similarity};
}

nb::tuple graph_of(const Matrix& data, const Groups& groups, Options options, nb::handle progress) {
  options.groups = span_of(groups);
  return to_python(
      run(options, progress, [&](const Options& all) { return knn_graph(data, all); }));
}

nb::tuple search_in(const Matrix& corpus, const Matrix& queries, const Options& options,
                    nb::handle progress) {
  return to_python(
      run(options, progress, [&](const Options& all) { return search(corpus, queries, all); }));
}

Index make_index(const Matrix& corpus, const Options& options) {
  return run(options, nb::none(), [&](const Options& all) { return Index(corpus, all); });
}

nb::tuple search_index(const Index& index, const Matrix& queries, const Options& options,
                       nb::handle progress) {
  return to_python(run(
      SearchOptions{
          .k = options.k, .radius = options.radius, .min_similarity = options.min_similarity},
      progress, [&](const SearchOptions& all) { return index.search(queries, all); }));
}

}  // namespace

nb::object to_dict(const Stats& stats) {
  return nb::builtins()["dict"](
      "backend"_a = name_of(stats.backend), "device"_a = stats.device, "kernel"_a = stats.kernel,
      "route"_a = name_of(stats.route), "sketch_width"_a = stats.sketch_width,
      "block_rows"_a = stats.block_rows, "candidates_per_row"_a = stats.candidates_per_row,
      "tiled_pairs_per_row"_a = stats.tiled_pairs_per_row, "empty_rows"_a = stats.empty_rows,
      "repeated_rows"_a = stats.repeated_rows, "peak_memory_bytes"_a = stats.peak_memory_bytes,
      "startup_seconds"_a = stats.startup_seconds, "compute_seconds"_a = stats.compute_seconds,
      "multiplied_share"_a = stats.multiplied_share);
}

nb::tuple to_python(Neighbors found) {
  return nb::make_tuple(to_numpy(std::move(found.offsets)), to_numpy(std::move(found.indices)),
                        to_numpy(std::move(found.distances)), found.corpus_rows, found.k,
                        name_of(found.metric), to_dict(found.stats));
}

void bind_graphs(nb::module_& module) {
  nb::class_<Options>(module, "Options")
      .def(nb::new_(&make_options), "k"_a, "metric"_a, "radius"_a, "include_self"_a, "backend"_a,
           "device"_a, "threads"_a, "memory"_a, "checkpoint"_a, "checkpoint_seconds"_a, "kernel"_a,
           "route"_a, "fold_width"_a, "max_allocation"_a, "min_similarity"_a);
  nb::class_<Index>(module, "Index")
      .def(nb::new_(&make_index))
      .def("search", search_index, "queries"_a, "options"_a, "progress"_a.none());
  module.def("knn_graph", graph_of, "data"_a, "groups"_a.none(), "options"_a, "progress"_a.none());
  module.def("search", search_in, "corpus"_a, "queries"_a, "options"_a, "progress"_a.none());
}

}  // namespace nearkin::python
