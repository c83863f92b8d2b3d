#include "nearkin/graph.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include "api/request.hpp"
#include "arrays.hpp"
#include "io/text/number.hpp"
#include "platform/prefix.hpp"
#include "waiting.hpp"

namespace nearkin::python {
namespace {

using namespace nb::literals;
using Groups = HostVector<std::int64_t>;
using Tables = std::optional<std::pair<AnyArray, AnyArray>>;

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
                     std::optional<double> min_similarity, bool packed) {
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
          .min_similarity = min_similarity,
          .packed = packed};
}

// nearkin._arrays has checked that the table may be written to.
template <class T>
T* table_of(const AnyArray& table, const char* name, std::int64_t rows, std::int64_t k) {
  if (table.dtype() != nb::dtype<T>()) {
    throw nb::type_error(
        fmt::format("the {} of out must be {}", name, name_of(scalar_of<T>())).c_str());
  }
  const std::span shape(table.shape_ptr(), table.ndim());
  if (!std::ranges::equal(shape, std::array{rows, k})) {
    throw Error(fmt::format("the {} of out must have the shape ({}, {}), not ({})", name, rows, k,
                            fmt::join(shape, ", ")));
  }
  const bool is_contiguous =
      (k <= 1 || table.stride(1) == 1) && (rows <= 1 || table.stride(0) == k);
  if (rows > 0 &&
      (!is_contiguous || reinterpret_cast<std::uintptr_t>(table.data()) % sizeof(T) != 0))
    throw Error(fmt::format("the {} of out must be contiguous, in row order, and aligned", name));
  return static_cast<T*>(const_cast<void*>(table.data()));
}

// Unset if there is nothing to write.
std::optional<OutputView> output_of(const Tables& tables, std::int64_t rows,
                                    const Options& options) {
  if (!tables) return {};
  if (options.radius || options.min_similarity)
    throw UsageError("a radius search is ragged, so it cannot fill the tables of out");
  const auto& [indices, distances] = *tables;
  const std::int64_t k = options.k.value_or(kDefaultK);
  const OutputView output{table_of<std::int64_t>(indices, "indices", rows, k),
                          table_of<double>(distances, "distances", rows, k), location_of(indices)};
  const Location other = location_of(distances);
  if (other.memory != output.location.memory || other.device != output.location.device)
    throw Error("the tables of out must both be on the host, or both on one GPU");
  const auto [low, high] = std::minmax({reinterpret_cast<std::uintptr_t>(output.indices),
                                        reinterpret_cast<std::uintptr_t>(output.distances)});
  if (high - low < indices.nbytes()) throw Error("the tables of out overlap");
  return rows > 0 ? std::optional(output) : std::nullopt;
}

// Returns `find()`, or with `output` what goes with the lists that `find(*output)` writes.
template <class Find>
Neighbors find_into(const std::optional<OutputView>& output, std::int64_t rows,
                    std::int64_t corpus_rows, const Options& options, const Find& find) {
  if (!output) return find();
  Neighbors found;
  found.stats = find(*output);
  found.rows = rows;
  found.corpus_rows = corpus_rows;
  found.k = options.k.value_or(kDefaultK);
  found.metric = options.metric;
  with_threads(options.threads, [&] {
    found.offsets = offsets_of(rows, [k = *found.k](std::int64_t /*row*/) { return k; });
  });
  return found;
}

nb::tuple graph_of(const Matrix& data, const Groups& groups, const Tables& tables, Options options,
                   nb::handle progress) {
  options.groups = span_of(groups);
  const std::optional<OutputView> output = output_of(tables, data.rows(), options);
  return to_python(run(options, progress, [&](const Options& all) {
    return find_into(output, data.rows(), data.rows(), all,
                     [&](const auto&... into) { return knn_graph(data, all, into...); });
  }));
}

nb::tuple search_in(const Matrix& corpus, const Matrix& queries, const Groups& groups,
                    const Groups& query_groups, const Tables& tables, Options options,
                    nb::handle progress) {
  options.groups = span_of(groups);
  options.query_groups = span_of(query_groups);
  const std::optional<OutputView> output = output_of(tables, queries.rows(), options);
  return to_python(run(options, progress, [&](const Options& all) {
    return find_into(output, queries.rows(), corpus.rows(), all,
                     [&](const auto&... into) { return search(corpus, queries, all, into...); });
  }));
}

Index make_index(const Matrix& corpus, const Groups& groups, Options options) {
  options.groups = span_of(groups);
  return run(options, nb::none(), [&](const Options& all) { return Index(corpus, all); });
}

void add_to_index(Index& index, const Matrix& rows, const Groups& groups) {
  interruptibly(nb::none(), [&](const ProgressFunction& /*report*/, std::stop_token stop) {
    index.add(rows, {span_of(groups), std::move(stop)});
  });
}

// A brief search runs on the caller's thread, as starting another would take longer than it does.
nb::tuple search_index(const Index& index, const Matrix& queries, const Groups& query_groups,
                       const HostVector<std::uint8_t>& allow, const Tables& tables,
                       const Options& options, nb::handle progress, bool is_brief) {
  SearchOptions own = search_options(options);
  own.query_groups = span_of(query_groups);
  if (allow.is_valid()) own.allow = span_of(allow);
  const std::optional<OutputView> output = output_of(tables, queries.rows(), options);
  const auto work = [&](const SearchOptions& all) {
    Neighbors found = find_into(output, queries.rows(), 0, options, [&](const auto&... into) {
      return index.search(queries, all, into...);
    });
    if (output) found.corpus_rows = index.rows();  // With any that were added meanwhile.
    return found;
  };
  if (!is_brief) return to_python(run(own, progress, work));
  Neighbors found;
  without_gil([&] { found = work(own); });
  return to_python(std::move(found));
}

// The arrays of its rows, their shape and their labels.
nb::tuple contents_of(const Index& index) {
  Matrix data;
  without_gil([&] { data = index.data(); });
  Array<std::int64_t> groups = index.groups();
  groups.resize(std::min<std::size_t>(groups.size(), data.rows()));  // Rows may have been added.
  return nb::make_tuple(arrays_of<nb::ro>(data), nb::make_tuple(data.rows(), data.columns()),
                        to_numpy(std::move(groups)));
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
           "route"_a, "fold_width"_a, "max_allocation"_a, "min_similarity"_a, "packed"_a);
  nb::class_<Index>(module, "Index")
      .def(nb::new_(&make_index), "corpus"_a, "groups"_a.none(), "options"_a)
      .def("add", add_to_index, "rows"_a, "groups"_a.none())
      .def("search", search_index, "queries"_a, "query_groups"_a.none(), "allow"_a.none(),
           "out"_a.none(), "options"_a, "progress"_a.none(), "is_brief"_a)
      .def("contents", contents_of)
      .def_prop_ro("rows", &Index::rows)
      .def_prop_ro("columns", &Index::columns);
  module.def("knn_graph", graph_of, "data"_a, "groups"_a.none(), "out"_a.none(), "options"_a,
             "progress"_a.none());
  module.def("search", search_in, "corpus"_a, "queries"_a, "groups"_a.none(),
             "query_groups"_a.none(), "out"_a.none(), "options"_a, "progress"_a.none());
}

}  // namespace nearkin::python
