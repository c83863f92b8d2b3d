#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "arrays.hpp"
#include "extras.hpp"
#include "io/column_names.hpp"
#include "io/format.hpp"
#include "io/source.hpp"
#include "nearkin/io.hpp"
#include "platform/option_names.hpp"
#include "waiting.hpp"

namespace nearkin::python {
namespace {

using namespace nb::literals;
using Names = std::vector<std::string>;

// nearkin._files has checked the types.
ReadOptions read_options(const nb::dict& keywords) {
  ReadOptions options;
  const auto take = [&]<class T>(const char* keyword, T& field) {
    if (keywords.contains(keyword)) field = nb::cast<T>(keywords[keyword]);
  };
  std::string format = "auto";
  std::string totals;
  take("format", format);
  take("totals", totals);
  options.format = parse_format(format);
  if (!totals.empty()) options.totals = totals == "keep" ? Totals::keep : Totals::skip;
  take("transpose", options.transpose);
  take("use_columns", options.use_columns);
  take("skip_columns", options.skip_columns);
  take("id_column", options.id_column);
  take("skip_rows", options.skip_rows);
  take("max_rows", options.max_rows);
  take("columns", options.columns);
  take("index_base", options.index_base);
  take("header", options.header);
  take("delimiter", options.delimiter);
  take("decimal", options.decimal);
  take("quoted_newlines", options.quoted_newlines);
  take("encoding", options.encoding);
  take("key", options.key);
  take("threads", options.threads);
  return options;
}

nb::tuple read(const std::filesystem::path& path, const nb::dict& keywords, bool with_names) {
  ReadOptions options = read_options(keywords);
  Dataset dataset;
  interruptibly(nb::none(), [&](const ProgressFunction& /*report*/, std::stop_token stop) {
    options.stop = std::move(stop);
    dataset = read_dataset(path, options);
  });
  if (!with_names) dataset.row_names = dataset.column_names = {};
  nb::list notes;
  for (const std::string& note : dataset.notes) {
    notes.append(nb::bytes(note.data(), note.size()).attr("decode")("utf-8", "replace"));
  }
  nb::object ids = with_names ? ids_in(dataset.row_ids) : nb::none();
  nb::list column_names;
  io::with_place(path, {}, [&] {
    if (ids.is_none()) ids = to_python(dataset.row_names);
    column_names = to_python(dataset.column_names);
  });
  const io::Storage storage = io::format_of(dataset.format).storage;
  const bool is_own = storage == io::Storage::text || storage == io::Storage::external;
  const Matrix& matrix = dataset.matrix;
  return nb::make_tuple(is_own ? arrays_of<>(matrix) : arrays_of<nb::ro>(matrix),
                        nb::make_tuple(matrix.rows(), matrix.columns()), ids, column_names, notes);
}

// Checks that a result can be written there, and tells whether its ids can keep their type.
bool keeps_types(const std::filesystem::path& path) {
  const Format format = io::format_of_extension(io::extension_of(path));
  if (format != Format::parquet) return false;
  check_extension(path, Content::table);
  return true;
}

// From a list of text, or else from an Arrow column.
std::pair<Names, TypedIds> names_or_ids(const nb::object& ids) {
  if (nb::isinstance<nb::list>(ids)) return {nb::cast<Names>(ids), {}};
  return {{}, hold_ids(ids)};
}

template <class T>
Array<T> copy_of(const HostVector<T>& vector) {
  return {vector.data(), vector.data() + vector.size()};
}

void write(const std::filesystem::path& path, const HostVector<std::int64_t>& offsets,
           const HostVector<std::int64_t>& indices, const HostVector<double>& distances,
           std::int64_t corpus_rows, std::optional<std::int64_t> k, const std::string& metric,
           const nb::object& row_ids, const nb::object& neighbor_ids) {
  const auto rows = names_or_ids(row_ids);
  const auto neighbors = names_or_ids(neighbor_ids);
  without_gil([&] {
    const Neighbors graph{static_cast<std::int64_t>(offsets.size()) - 1,
                          corpus_rows,
                          k,
                          parse_metric(metric),
                          copy_of(offsets),
                          copy_of(indices),
                          copy_of(distances),
                          {}};
    // The caller may have written to the arrays, as UMAP does.
    const auto is_row = [&](std::int64_t index) { return index >= 0 && index < corpus_rows; };
    if (graph.rows < 0 || graph.offsets[0] != 0 || !std::ranges::is_sorted(graph.offsets) ||
        graph.offsets.back() != std::ssize(graph.indices) ||
        graph.indices.size() != graph.distances.size() ||
        !std::ranges::all_of(graph.indices, is_row)) {
      throw Error("the arrays were changed, and no longer make a graph");
    }
    OutputFile file(path);
    write_graph(file, graph,
                {.row_names = rows.first,
                 .neighbor_names = neighbors.first,
                 .row_ids = rows.second,
                 .neighbor_ids = neighbors.second});
    file.commit();
  });
}

}  // namespace

void bind_files(nb::module_& module) {
  set_option_style(OptionStyle::keywords);
  module.def("is_named_like_id", io::is_named_like_id, "name"_a);
  module.def(
      "check_column_order",
      [](const std::vector<std::string>& names, std::string_view metric) {
        io::check_column_order(names, parse_metric(metric));
      },
      "names"_a, "metric"_a);
  module.def("read", read, "path"_a, "options"_a, "with_names"_a);
  module.def("keeps_types", keeps_types);
  module.def("write", write);
}

}  // namespace nearkin::python
