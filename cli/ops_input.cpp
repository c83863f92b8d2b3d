#include "ops_input.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "platform/host.hpp"
#include "platform/numbers.hpp"
#include "platform/scalar.hpp"

namespace nearkin::cli {
namespace {

// The narrowest type of `ops` that holds a `T`.
template <class T>
using Widened =
    std::conditional_t<std::is_integral_v<T>,
                       std::conditional_t<sizeof(T) < 4 || std::is_same_v<T, std::int32_t>,
                                          std::int32_t, std::int64_t>,
                       std::conditional_t<sizeof(T) < 8, float, double>>;

template <class T>
Widened<T> widen(T value) {
  if constexpr (std::is_same_v<T, std::uint64_t>) {
    if (value > INT64_MAX)
      throw Error(fmt::format("{} does not fit a signed 64-bit integer", value));
  }
  return static_cast<Widened<T>>(value);
}

template <class T>
T* allocate(FlatArray& flat, std::int64_t count) {
  require_memory("the array", static_cast<double>(count), sizeof(T));
  const auto values = std::make_shared<Array<T>>(count);
  flat.values = std::span<const T>(*values);
  flat.owner = values;
  return values->data();
}

template <class T>
FlatArray flatten_dense(const Matrix& matrix, const T* values, std::int64_t size) {
  const auto& dense = std::get<DenseView>(matrix.view());
  FlatArray flat;
  if constexpr (std::is_same_v<T, Widened<T>>) {
    if ((dense.columns == 1 || dense.column_stride == 1) &&
        (dense.rows == 1 || dense.row_stride == dense.columns)) {
      flat.values = std::span(values, size);
      flat.owner = matrix.owner();
      return flat;
    }
  }
  auto* out = allocate<Widened<T>>(flat, size);
  for (std::int64_t row = 0; row < dense.rows; ++row) {
    for (std::int64_t column = 0; column < dense.columns; ++column) {
      *out++ = widen(values[row * dense.row_stride + column * dense.column_stride]);
    }
  }
  return flat;
}

// The readers give each row's columns in rising order.
template <class T>
FlatArray flatten_sparse(const CsrView& csr, const T* values, std::int64_t size,
                         std::int64_t most_zeros) {
  const std::int64_t stored = index_at(csr.offsets, csr.rows) - index_at(csr.offsets, 0);
  std::int64_t zeros = std::min(most_zeros, size - stored);
  FlatArray flat;
  flat.zeros_left_out = size - stored - zeros;
  auto* out = allocate<Widened<T>>(flat, stored + zeros);
  if (flat.zeros_left_out > 0) flat.positions.reserve(stored + zeros);
  const auto add = [&](std::int64_t position, Widened<T> value) {
    *out++ = value;
    if (flat.zeros_left_out > 0) flat.positions.push_back(position);
  };
  std::int64_t next = 0;
  const auto add_zeros_before = [&](std::int64_t position) {
    for (; next < position && zeros > 0; ++next, --zeros) add(next, 0);
    next = position + 1;
  };
  for (std::int64_t row = 0; row < csr.rows; ++row) {
    for (auto at = index_at(csr.offsets, row); at < index_at(csr.offsets, row + 1); ++at) {
      const std::int64_t position = row * csr.columns + index_at(csr.indices, at);
      add_zeros_before(position);
      add(position, widen(values[at]));
    }
  }
  add_zeros_before(size);
  return flat;
}

}  // namespace

FlatArray flatten(const Matrix& matrix, std::int64_t most_zeros) {
  std::int64_t size = 0;
  if (__builtin_mul_overflow(matrix.rows(), matrix.columns(), &size) || size == INT64_MAX) {
    throw Error(fmt::format("positions in a {} x {} matrix overflow a 64-bit integer",
                            matrix.rows(), matrix.columns()));
  }
  if (const auto* csr = std::get_if<CsrView>(&matrix.view())) {
    return visit_values(csr->values, [&](const auto* values) {
      return flatten_sparse(*csr, values, size, most_zeros);
    });
  }
  return visit_values(std::get<DenseView>(matrix.view()).values,
                      [&](const auto* values) { return flatten_dense(matrix, values, size); });
}

void require_memory(const char* what, double count, std::size_t entry_bytes) {
  const std::size_t available = available_memory();
  if (count * static_cast<double>(entry_bytes) <= static_cast<double>(available)) return;
  throw OutOfMemory(fmt::format("{} has {:.0f} entries of {} bytes, but only {} of memory is free",
                                what, count, entry_bytes, format_bytes(available, Rounded::down)));
}

}  // namespace nearkin::cli
