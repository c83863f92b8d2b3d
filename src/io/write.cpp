// The public writers, which hand over to the format that the file's extension names.

#include <algorithm>
#include <array>

#include "io/source.hpp"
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
                                 "the result of a radius search"};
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
              [&](const FileFormat& format) { format.write_graph(file, graph, options); });
}

}  // namespace nearkin
