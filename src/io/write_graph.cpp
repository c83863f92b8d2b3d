// Neighbours as tables, as an edge list, or as a sparse matrix.

#include <array>

#include "io/fault.hpp"
#include "io/npy.hpp"
#include "io/tables.hpp"

namespace nearkin {
namespace io {
namespace {

DenseView table_of(const Neighbors& graph, Values values) {
  if (!graph.k) {
    throw UsageError(
        "the rows of a radius search differ in length, and fit no table; write an "
        "edge list, .npz or .mtx");
  }
  return {.values = values, .rows = graph.rows, .columns = *graph.k};
}

// A spreadsheet runs a cell that starts like a formula, quoted or not, unless an apostrophe leads.
void append_name(Buffer& out, std::string_view name, char separator) {
  const bool is_formula = separator == ',' && name.find_first_of("=+-@\t\r") == 0;
  const std::string_view special = separator == ',' ? ",;\"\t\r\n" : "\"\t\r\n";
  const bool needs_quotes = name.empty() || name.find_first_of(special) != std::string_view::npos ||
                            name.front() == ' ' || name.back() == ' ';
  if (needs_quotes) out.append("\"");
  if (is_formula) out.append("'");
  for (const char c : name) {
    if (c == '"') out.append("\"");
    *out.extend(1) = c;
  }
  if (needs_quotes) out.append("\"");
  *out.extend(1) = separator;
}

void write_edges(OutputFile& file, const Neighbors& graph, const WriteOptions& options) {
  if ((!options.row_names.empty() && std::ssize(options.row_names) != graph.rows) ||
      (!options.neighbor_names.empty() &&
       std::ssize(options.neighbor_names) != graph.corpus_rows)) {
    throw UsageError("an edge list needs a name for every row, or none");
  }
  const char separator = separator_of(file);
  file.write(fmt::format("row{0}neighbor{0}distance\n", separator));
  const auto format = [&](std::int64_t begin, std::int64_t end, Buffer& out) {
    const auto append_row = [&](std::int64_t row, std::span<const std::string> names) {
      if (names.empty()) {
        out.append_number(row, separator);
      } else {
        append_name(out, names[row], separator);
      }
    };
    for (std::int64_t row = begin; row < end; ++row) {
      for (std::int64_t at = graph.offsets[row]; at < graph.offsets[row + 1]; ++at) {
        append_row(row, options.row_names);
        append_row(graph.indices[at], options.neighbor_names);
        out.append_number(graph.distances[at], '\n');
      }
    }
  };
  write_rows(file, graph.rows, std::ssize(graph.indices), format);
}

// big-ann-benchmarks wants squared Euclidean distances, and the similarity for cosine.
void write_ground_truth(OutputFile& file, const Neighbors& graph) {
  Array<double> scores = graph.distances;
  for (double& score : scores) {
    if (graph.metric == Metric::euclidean) score *= score;
    if (graph.metric == Metric::cosine) score = 1 - score;
  }
  write_table(file, Format::ibin, table_of(graph, graph.indices.data()), {});
  write_binary_rows(file, table_of(graph, scores.data()), {Scalar::float32, true});
}

// With int32 indices where they fit, as SciPy itself would save it.
void write_scipy(OutputFile& file, const Neighbors& graph, CsrView view) {
  Array<std::int32_t> offsets;
  Array<std::int32_t> indices;
  if (std::max(graph.corpus_rows, std::ssize(graph.indices)) <= INT32_MAX) {
    offsets.assign(graph.offsets.begin(), graph.offsets.end());
    indices.assign(graph.indices.begin(), graph.indices.end());
    view.offsets = offsets.data();
    view.indices = indices.data();
  }
  write_npz(file, view);
}

}  // namespace
}  // namespace io

void write_indices(OutputFile& file, const Neighbors& graph, const WriteOptions& options) {
  io::with_format(file, Content::indices, options, [&](Format format) {
    io::write_table(file, format, io::table_of(graph, graph.indices.data()), {Scalar::int64});
  });
}

void write_distances(OutputFile& file, const Neighbors& graph, const WriteOptions& options) {
  io::with_format(file, Content::distances, options, [&](Format format) {
    io::write_table(file, format, io::table_of(graph, graph.distances.data()),
                    {.round = format == Format::fvecs});
  });
}

void write_graph(OutputFile& file, const Neighbors& graph, const WriteOptions& options) {
  const CsrView view{graph.offsets.data(), graph.indices.data(), graph.distances.data(), graph.rows,
                     graph.corpus_rows};
  const Content content = graph.k ? Content::graph : Content::ragged_graph;
  io::with_format(file, content, options, [&](Format format) {
    if (format == Format::npz) {
      io::write_scipy(file, graph, view);
    } else if (format == Format::mtx) {
      io::write_coordinates(file, view, {});
    } else if (format == Format::ibin) {
      io::write_ground_truth(file, graph);
    } else {
      io::write_edges(file, graph, options);
    }
  });
}

}  // namespace nearkin
