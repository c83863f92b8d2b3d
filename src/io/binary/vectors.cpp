// The binary files of the nearest-neighbour benchmarks. They have no signature, so their sizes are
// checked to the byte.
//
//   .fvecs .ivecs .bvecs         for each row: int32 columns, then the values
//   .fbin .ibin .u8bin .i8bin    uint32 rows, uint32 columns, then the values
//   .csr                         int64 rows, columns, entries; int64 offsets; int32 indices;
//                                float32 values

#include <array>

#include "io/sparse.hpp"
#include "io/writing.hpp"
#include "platform/parallel.hpp"

namespace nearkin::io {
namespace {

void require_header(const Bytes& bytes, std::size_t size) {
  if (bytes.view.size() < size) {
    fail("the file has {} bytes, too few for its header of {}", bytes.view.size(), size);
  }
}

Dataset read_vecs(const Bytes& bytes, Scalar type, const Request& request) {
  Dataset dataset;
  if (bytes.view.empty()) return dataset;
  require_header(bytes, 4);
  const std::int64_t columns = bytes.load<std::int32_t>(0);
  const auto item_bytes = static_cast<std::int64_t>(size_of(type));
  const std::int64_t row_bytes = 4 + columns * item_bytes;
  if (columns < 1 || std::ssize(bytes.view) % row_bytes != 0) {
    fail(
        "the first row promises {} values of {}, but {} bytes are no whole number of such rows; "
        "the file may be cut short",
        columns, name_of(type), bytes.view.size());
  }
  const std::int64_t rows = std::min(std::ssize(bytes.view) / row_bytes, request.max_rows());
  dataset.rows_left_out = std::ssize(bytes.view) / row_bytes - rows;
  parallel_for(rows, 1 << 14, [&](std::int64_t begin, std::int64_t end) {
    if (request.options.stop.stop_requested()) throw Interrupted();
    for (std::int64_t row = begin; row < end; ++row) {
      const auto length = bytes.load<std::int32_t>(row * row_bytes);
      if (length != columns) fail("row {} has {} values, but row 0 has {}", row, length, columns);
    }
  });
  dataset.matrix = {DenseView{{bytes.view.data() + 4, type}, rows, columns, row_bytes / item_bytes},
                    bytes.owner};
  return dataset;
}

Dataset read_bin(const Bytes& bytes, Scalar type) {
  require_header(bytes, 8);
  const auto rows = bytes.load<std::uint32_t>(0);
  const auto columns = bytes.load<std::uint32_t>(4);
  const std::size_t data_bytes = bytes.view.size() - 8;
  const auto holds = [&](std::size_t item_bytes) {
    return data_bytes % item_bytes == 0 && data_bytes / item_bytes == std::uint64_t{rows} * columns;
  };
  Dataset dataset;
  if (!holds(size_of(type))) {
    if (type != Scalar::int32 || !holds(8)) {
      fail(
          "the header promises {} x {} values of {}, but the file has {} bytes of data; if it "
          "was cropped, correct the header",
          rows, columns, name_of(type), data_bytes);
    }
    dataset.notes.emplace_back("this is ground truth: its ids are read, and its distances are not");
  }
  dataset.matrix = {DenseView{{bytes.view.data() + 8, type}, rows, columns}, bytes.owner};
  return dataset;
}

Dataset read_csr(const Bytes& bytes, const Request& /*request*/) {
  require_header(bytes, 24);
  const auto rows = bytes.load<std::int64_t>(0);
  const auto columns = bytes.load<std::int64_t>(8);
  const auto entries = bytes.load<std::int64_t>(16);
  const std::int64_t words = std::ssize(bytes.view) / 8;
  if (rows < 0 || columns < 0 || entries < 0 || rows > words || entries > words ||
      24 + 8 * (rows + 1 + entries) != std::ssize(bytes.view)) {
    fail(
        "the header of a big-ann .csr file promises {} rows and {} entries, which do not take "
        "the file's {} bytes",
        rows, entries, bytes.view.size());
  }
  const char* const offsets = bytes.view.data() + 24;
  const char* const indices = offsets + 8 * (rows + 1);
  const CsrView view{.offsets = {offsets, Scalar::int64},
                     .indices = {indices, Scalar::int32},
                     .values = {indices + 4 * entries, Scalar::float32},
                     .rows = rows,
                     .columns = columns};
  Dataset dataset;
  dataset.matrix = checked_csr({view, bytes.owner}, entries);
  return dataset;
}

void write_dense(OutputFile& file, const MatrixView& matrix, Conversion conversion, bool is_vecs) {
  check_dense_size(matrix, true);
  if (std::max(rows_of(matrix), columns_of(matrix)) > INT32_MAX)
    fail("the matrix is too large for this format");
  const std::array header{static_cast<std::int32_t>(rows_of(matrix)),
                          static_cast<std::int32_t>(columns_of(matrix))};
  if (!is_vecs) write_bytes(file, std::span(header));
  write_binary_rows(file, matrix, conversion, is_vecs);
}

// big-ann-benchmarks wants squared Euclidean distances, and the similarity for cosine.
void write_ground_truth(OutputFile& file, const Neighbors& graph, const WriteOptions& /*options*/) {
  Array<double> scores = graph.distances;
  for (double& score : scores) {
    if (graph.metric == Metric::euclidean) score *= score;
    if (graph.metric == Metric::cosine) score = 1 - score;
  }
  write_dense(file, table_of(graph, graph.indices.data()), {Scalar::int32}, false);
  write_binary_rows(file, table_of(graph, scores.data()), {Scalar::float32, true});
}

void write_csr(OutputFile& file, const MatrixView& matrix, Conversion conversion) {
  if (columns_of(matrix) > INT32_MAX)
    fail("{} columns are too many for this format; write .npz", columns_of(matrix));
  const Matrix copy = as_csr(matrix, {Scalar::float32, conversion.round});
  const auto& csr = std::get<CsrView>(copy.view());
  const std::array header{csr.rows, csr.columns, entries_of(csr)};
  write_bytes(file, std::span(header));
  write_bytes(file, std::span(static_cast<const std::int64_t*>(csr.offsets.data), csr.rows + 1));
  write_bytes(file, std::span(static_cast<const std::int32_t*>(csr.indices.data), header[2]));
  write_bytes(file, std::span(static_cast<const float*>(csr.values.data), header[2]));
}

FileFormat dense_format(const char* name, Scalar type, bool is_vecs) {
  return {.name = name,
          .extensions = {name},
          .description = is_vecs ? "TEXMEX vectors" : "big-ann vectors",
          .storage = Storage::bare,
          .read =
              [=](const Bytes& bytes, const Request& request) {
                return is_vecs ? read_vecs(bytes, type, request) : read_bin(bytes, type);
              },
          .contents = {Content::matrix},
          .write_matrix =
              [=](OutputFile& file, const MatrixView& matrix, Conversion conversion) {
                write_dense(file, matrix, {type, conversion.round}, is_vecs);
              },
          .stored_type = type};
}

}  // namespace

FileFormat vecs_format(const char* name, Scalar type) {
  FileFormat format = dense_format(name, type, true);
  if (type == Scalar::int32) format.contents.push_back(Content::indices);
  if (type == Scalar::float32) format.contents.push_back(Content::distances);
  return format;
}

FileFormat bin_format(const char* name, Scalar type) {
  FileFormat format = dense_format(name, type, false);
  if (type == Scalar::int32) {
    format.contents.push_back(Content::graph);
    format.write_graph = write_ground_truth;
  }
  return format;
}

FileFormat big_ann_csr_format() {
  return {.name = "csr",
          .extensions = {"csr"},
          .description = "a big-ann sparse matrix",
          .storage = Storage::bare,
          .read = read_csr,
          .contents = {Content::matrix},
          .write_matrix = write_csr,
          .stored_type = Scalar::float32};
}

}  // namespace nearkin::io
