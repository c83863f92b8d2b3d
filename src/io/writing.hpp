// What the writers share: formatting on every core, and rows in binary.
#pragma once

#include <fmt/compile.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <utility>

#include "io/format.hpp"
#include "io/rows.hpp"

namespace nearkin::io {

class Buffer {
 public:
  // Room for `count` more bytes.
  char* extend(std::size_t count) {
    if (size_ + count > bytes_.size()) bytes_.resize(2 * (size_ + count));
    return bytes_.data() + std::exchange(size_, size_ + count);
  }

  void append(std::string_view text) { text.copy(extend(text.size()), text.size()); }

  // The shortest text that reads back as `value`, and then `after`.
  template <class Number>
  void append_number(Number value, char after) {
    constexpr std::size_t kLongest = 32;
    char* const end = fmt::format_to(extend(kLongest), FMT_COMPILE("{}"), value);
    *end = after;
    size_ = end + 1 - bytes_.data();
  }

  std::string_view view() const { return {bytes_.data(), size_}; }
  void clear() { size_ = 0; }

 private:
  Array<char> bytes_;
  std::size_t size_ = 0;
};

template <class T, std::size_t kExtent>
void write_bytes(OutputFile& file, std::span<T, kExtent> values) {
  file.write({reinterpret_cast<const char*>(values.data()), values.size_bytes()});
}

// Formats runs of rows in parallel, and writes them in order. `entries` is the work in all rows.
void write_rows(OutputFile& file, std::int64_t rows, std::int64_t entries,
                const std::function<void(std::int64_t, std::int64_t, Buffer&)>& format);

// Calls `visit(row number, row)` for a range of rows.
template <class Visit>
void for_each_row(const MatrixView& matrix, std::int64_t begin, std::int64_t end, Visit visit) {
  SparseRow row;
  for (std::int64_t at = begin; at < end; ++at) {
    row.load(matrix, at);
    visit(at, row);
  }
}

// Where each `SparseRow` would start if they were laid end to end.
Array<std::int64_t> offsets_of(const MatrixView& matrix);

// A copy in CSR form, with int64 offsets, and int32 indices if they fit.
Matrix as_csr(const MatrixView& matrix, Conversion conversion);

// Throws for a matrix that should not be written with all its zeros.
void check_dense_size(const MatrixView& matrix, bool needs_columns);

// The values alone, row by row.
void append_binary_rows(Buffer& out, const MatrixView& matrix, std::int64_t begin, std::int64_t end,
                        Conversion conversion, bool with_lengths = false);
void write_binary_rows(OutputFile& file, const MatrixView& matrix, Conversion conversion,
                       bool with_lengths = false);

// The graph's indices or distances as rows x k, and all of it as a sparse matrix.
DenseView table_of(const Neighbors& graph, Values values);
CsrView csr_of(const Neighbors& graph);

}  // namespace nearkin::io
