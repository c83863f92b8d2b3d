// A caller's matrix in the form that the engine reads. It borrows whatever is already in that form.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "math/metric.h"
#include "nearkin/matrix.hpp"

namespace nearkin {

// Row numbers are 32-bit inside the engine, with room to round up to whole leaves.
constexpr std::int64_t kMaxRows = 2'147'000'000;

// Turns sparse columns into 32-bit ids, keeping their order, since that is the order of summation.
class ColumnIds {
 public:
  ColumnIds() = default;
  // Columns are their own ids, unless tables indexed by them would dwarf the matrix.
  explicit ColumnIds(const CsrView& corpus);
  explicit ColumnIds(const DenseView& corpus) : limit_(static_cast<int>(corpus.columns)) {}

  // A column that the corpus lacks gets an id that the corpus lacks, though not one of its own.
  int id_of(std::int64_t column) const;
  bool is_identity() const { return known_.empty(); }
  // The corpus's ids are below this. Those of queries may not be.
  int limit() const { return limit_; }

 private:
  Array<std::int64_t> known_;
  int limit_ = 0;
};

struct Rows {
  std::string name;  // For messages: "the data" or "the queries".
  std::int64_t count = 0;
  std::int64_t columns = 0;
  bool is_sparse = false;
  bool is_float64 = false;  // Otherwise float32 holds every value.

  DenseView dense;

  // Eight columns to a byte, high bit first, if the metric sees no more of the rows than that.
  const std::uint8_t* bits = nullptr;
  std::int64_t bits_stride = 0;
  bool is_packed = false;  // Whether the bits are all there is. The rows then count as dense.

  // Sparse rows have rising ids and no zeros.
  const std::int64_t* offsets = nullptr;
  const int* ids = nullptr;
  const void* values = nullptr;
  MatrixView source;  // Its columns may differ from the ids.

  std::vector<std::shared_ptr<const void>> copies;
  std::size_t copied_bytes = 0;

  // Takes over an array, and gives its address.
  template <class T>
  T* keep(Array<T> array) {
    copied_bytes += array.size() * sizeof(T);
    auto owner = std::make_shared<Array<T>>(std::move(array));
    copies.push_back(owner);
    return owner->data();
  }

  std::size_t value_bytes() const { return is_float64 ? sizeof(double) : sizeof(float); }
  bool is_on_device() const { return dense.location.memory != Memory::host; }
  std::int64_t length(std::int64_t row) const {
    return is_sparse ? offsets[row + 1] - offsets[row] : columns;
  }
  std::span<const std::uint8_t> bits_of(std::int64_t row) const {
    return {bits + row * bits_stride, static_cast<std::size_t>(columns + 7) / 8};
  }
  SparseRow sparse_row(std::int64_t row) const {
    return {ids, values, offsets[row], offsets[row + 1], is_float64};
  }

  // For messages: the caller's column of a row's stored value.
  std::int64_t column_at(std::int64_t row, std::int64_t at) const;
  // Whether `address` works: the values lie side by side as float32 or float64. Dense ones may
  // be unaligned.
  bool is_addressable() const;
  const void* address(std::int64_t row) const;
  // Writes the `length(row)` stored values of a host row.
  void read(std::int64_t row, double* target) const;
  // The same as float32 or float64, by `is_float64`.
  void copy(std::int64_t row, void* target) const;
};

// Checks the shape and the pointers.
void check_view(const MatrixView& view, const std::string& name);

Rows dense_rows(const MatrixView& view, std::int64_t columns, std::string name);
Rows sparse_rows(const MatrixView& view, const ColumnIds& ids, std::string name);

[[noreturn]] void refuse_integer(const std::string& name, std::int64_t row, std::int64_t column);
[[noreturn]] void refuse_value(const std::string& name, std::int64_t row, std::int64_t column,
                               double value);

}  // namespace nearkin
