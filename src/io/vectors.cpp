// The binary files of the nearest-neighbour benchmarks. They have no signature, so their sizes are
// checked to the byte.
//
//   .fvecs .ivecs .bvecs         for each row: int32 columns, then the values
//   .fbin .ibin .u8bin .i8bin    uint32 rows, uint32 columns, then the values
//   .csr                         int64 rows, columns, entries; int64 offsets; int32 indices;
//                                float32 values

#include "io/readers.hpp"
#include "io/sparse.hpp"

#include "platform/parallel.hpp"

namespace nearkin::io {
namespace {

void require_header(const Bytes& bytes, std::size_t size) {
  if (bytes.view.size() < size) {
    fail("the file has {} bytes, too few for its header of {}", bytes.view.size(), size);
  }
}

}  // namespace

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

Dataset read_big_ann_csr(const Bytes& bytes) {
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

}  // namespace nearkin::io
