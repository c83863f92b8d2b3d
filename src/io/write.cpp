// The public writers, which hand over to the format that the file's extension names.

#include <algorithm>
#include <array>

#include "io/source.hpp"
#include "io/table.hpp"
#include "io/writing.hpp"
#include "platform/parallel.hpp"

namespace nearkin {
namespace {

using io::FileFormat;

const FileFormat& format_for(const std::filesystem::path& path, Content content) {
  // In the order of `Content`.
  constexpr std::array kContents{"a matrix",
                                 "an array",
                                 "a table of indices",
                                 "a table of distances",
                                 "a graph",
                                 "a radius search or a symmetric graph",
                                 "a table"};
  const std::string extension = io::extension_of(path);
  // Such as /dev/stdout. A matrix has no format that always suits it.
  if (extension.empty() && content != Content::matrix) return io::format_of(Format::csv);
  const Format format = io::format_of_extension(extension);
  if (format == Format::automatic ||
      std::ranges::count(io::format_of(format).contents, content) == 0) {
    throw UsageError(fmt::format("{}: the name of a file for {} must end in one of {}",
                                 path.string(), kContents.at(static_cast<std::size_t>(content)),
                                 io::extensions_for(content)));
  }
  io::with_place(path, {}, io::format_of(format).require);
  return io::format_of(format);
}

void with_format(OutputFile& file, Content content, const WriteOptions& options,
                 const std::function<void(const FileFormat&)>& write) {
  const FileFormat& format = format_for(file.path(), content);
  try {
    with_threads(options.threads, [&] { io::with_place(file.path(), {}, [&] { write(format); }); });
  } catch (...) {
    file.discard();
    throw;
  }
}

io::Conversion conversion_for(const MatrixView& matrix, const WriteOptions& options) {
  if (std::visit([](const auto& any) { return any.location.memory; }, matrix) != Memory::host) {
    throw UsageError("only a matrix in host memory can be written");
  }
  if (options.type && options.type != Scalar::float32 && options.type != Scalar::float64) {
    throw UsageError(option("dtype") + " must be float32 or float64");
  }
  return {options.type.value_or(io::type_of(matrix)), options.type == Scalar::float32};
}

ResultTable edge_list_of(const Neighbors& graph, const WriteOptions& options) {
  if ((!options.row_names.empty() && std::ssize(options.row_names) != graph.rows) ||
      (!options.neighbor_names.empty() &&
       std::ssize(options.neighbor_names) != graph.corpus_rows)) {
    throw UsageError("an edge list needs a name for every row, or none");
  }
  return {.rows = graph.rows,
          .columns = {{"row", Holds::rows},
                      {"neighbor", Holds::neighbors, graph.indices.data()},
                      {"distance", Holds::numbers, graph.distances.data()}},
          .offsets = graph.offsets};
}

void check_column(const ResultTable& table, const ResultColumn& column,
                  const WriteOptions& options) {
  const auto refuse = [&](const char* fault) {
    throw UsageError(fmt::format("the column '{}' needs {}", column.name, fault));
  };
  const std::int64_t lines = io::lines_of(table);
  const std::int64_t names = std::ssize(io::names_for(column, options));
  if (lines == 0) return;
  if (column.values.data == nullptr) {
    if (column.holds != Holds::rows) refuse("values");
    if (names > 0 && names != table.rows) refuse("a name for every row, or none");
    return;
  }
  if (column.values.type != (io::holds_integers(column) ? Scalar::int64 : Scalar::float64)) {
    refuse("int64 values, or float64 for plain numbers");
  }
  for (std::int64_t line = 0; names > 0 && line < lines; ++line) {
    const std::int64_t row = io::integer_at(column, 0, line);
    if (row < 0 || row >= names) refuse("a name for every row, or none");
  }
}

}  // namespace

void check_extension(const std::filesystem::path& path, Content content) {
  format_for(path, content);
}

void write_matrix(OutputFile& file, const MatrixView& matrix, const WriteOptions& options) {
  const io::Conversion conversion = conversion_for(matrix, options);
  with_format(file, Content::matrix, options,
              [&](const FileFormat& format) { format.write_matrix(file, matrix, conversion); });
}

void write_array(OutputFile& file, Values values, std::int64_t count, const WriteOptions& options) {
  const DenseView column{.values = values, .rows = count, .columns = 1};
  const io::Conversion conversion = conversion_for(column, options);
  with_format(file, Content::array, options,
              [&](const FileFormat& format) { format.write_array(file, column, conversion); });
}

void write_indices(OutputFile& file, const Neighbors& graph, const WriteOptions& options) {
  with_format(file, Content::indices, options, [&](const FileFormat& format) {
    format.write_matrix(file, io::table_of(graph, graph.indices.data()), {Scalar::int64});
  });
}

void write_distances(OutputFile& file, const Neighbors& graph, const WriteOptions& options) {
  with_format(file, Content::distances, options, [&](const FileFormat& format) {
    format.write_matrix(file, io::table_of(graph, graph.distances.data()),
                        {.round = format.stored_type == Scalar::float32});
  });
}

void write_graph(OutputFile& file, const Neighbors& graph, const WriteOptions& options) {
  with_format(file, graph.k ? Content::graph : Content::ragged_graph, options,
              [&](const FileFormat& format) {
                if (format.write_graph) {
                  format.write_graph(file, graph, options);
                } else {
                  format.write_table(file, edge_list_of(graph, options), options);
                }
              });
}

void write_table(OutputFile& file, const ResultTable& table, const WriteOptions& options) {
  for (const ResultColumn& column : table.columns) check_column(table, column, options);
  with_format(file, Content::table, options,
              [&](const FileFormat& format) { format.write_table(file, table, options); });
}

}  // namespace nearkin
