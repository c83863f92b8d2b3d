#include "io/rows.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "io/fault.hpp"
#include "platform/scalar.hpp"

namespace nearkin::io {
namespace {

void widen_strided(Values values, std::int64_t first, std::int64_t stride, std::span<double> out) {
  visit_values(values, [&]<class T>(const T* in) {
    for (std::int64_t at = 0; at < std::ssize(out); ++at) {
      const T value = in[first + at * stride];
      if constexpr (std::is_integral_v<T>) {
        if (!widens_exactly(value)) fail("the integer {} has no exact float64 value", value);
      }
      out[at] = static_cast<double>(value);
    }
  });
}

template <class T>
bool fits(double value, bool round) {
  using Limits = std::numeric_limits<T>;
  if constexpr (std::is_integral_v<T>) {
    return value >= static_cast<double>(Limits::min()) && value < std::ldexp(1.0, Limits::digits) &&
           value == std::trunc(value);
  } else {
    const auto near = static_cast<T>(value);
    return !std::isfinite(value) || (round ? std::isfinite(near) : near == value);
  }
}

}  // namespace

void SparseRow::load(const MatrixView& matrix, std::int64_t row) {
  if (const auto column = read(matrix, row))
    fail("the integer in row {}, column {} has no exact float64 value", row, *column);
}

void read_dense_row(const MatrixView& matrix, std::int64_t row, std::span<double> out) {
  if (const auto* dense = std::get_if<DenseView>(&matrix)) {
    widen_strided(dense->values, row * dense->row_stride, dense->column_stride, out);
    return;
  }
  SparseRow sparse;
  sparse.load(matrix, row);
  std::ranges::fill(out, 0);
  for (std::size_t at = 0; at < sparse.values.size(); ++at) {
    out[sparse.columns[at]] = sparse.values[at];
  }
}

Scalar type_of(const MatrixView& matrix) {
  return std::visit([](const auto& view) { return view.values.type; }, matrix);
}

std::int64_t entries_of(const MatrixView& matrix) {
  const auto* csr = std::get_if<CsrView>(&matrix);
  return csr != nullptr ? index_at(csr->offsets, csr->rows) : rows_of(matrix) * columns_of(matrix);
}

void widen(Values values, std::span<double> out) { widen_strided(values, 0, 1, out); }

const double* narrow(std::span<const double> values, Scalar type, bool round, void* out) {
  return visit_values({nullptr, type}, [&]<class T>(const T* /*tag*/) -> const double* {
    if constexpr (std::is_arithmetic_v<T>) {
      auto* next = static_cast<char*>(out);
      for (const double& value : values) {
        if (!fits<T>(value, round)) return &value;
        const auto narrowed = static_cast<T>(value);
        std::memcpy(next, &narrowed, sizeof narrowed);
        next += sizeof narrowed;
      }
      return nullptr;
    }
    return values.data();  // Nothing is ever made float16.
  });
}

}  // namespace nearkin::io
