// What the writers share: formatting on every core, and dense tables in each format.
#pragma once

#include <fmt/compile.h>

#include <cstdint>
#include <functional>
#include <span>
#include <string_view>

#include "nearkin/io.hpp"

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

// Runs `write` on the threads asked for, with the format that the extension means for `content`.
void with_format(OutputFile& file, Content content, const WriteOptions& options,
                 const std::function<void(Format)>& write);

// A comma for .csv, and otherwise a tab.
char separator_of(const OutputFile& file);

// How values change on their way out.
struct Conversion {
  Scalar type = Scalar::float64;
  // Whether they are first rounded to float32.
  bool round = false;

  // Rounds `values` in place if asked to, and stores them at `out`, unless that is null.
  void apply(std::span<double> values, void* out) const;
};

// The values alone, row by row.
void write_binary_rows(OutputFile& file, const MatrixView& matrix, Conversion conversion,
                       bool with_lengths = false);

// Text, .npy, or one of the vecs and bin formats, which choose their own type.
void write_table(OutputFile& file, Format format, const MatrixView& matrix, Conversion conversion);

// Matrix Market's coordinate form. Stored zeros stay.
void write_coordinates(OutputFile& file, const MatrixView& matrix, Conversion conversion);

}  // namespace nearkin::io
