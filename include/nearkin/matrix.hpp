#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>
#include <variant>

#include "nearkin/array.hpp"
#include "nearkin/error.hpp"

namespace nearkin {

/// The type of stored numbers, in the machine's byte order.
enum class Scalar : std::uint8_t {
  float32,
  float64,
  float16,
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
};

std::size_t size_of(Scalar type);
const char* name_of(Scalar type);

template <class T>
constexpr Scalar scalar_of() {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8);
  constexpr bool kSigned = std::is_signed_v<T>;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? Scalar::float32 : Scalar::float64;
  if (sizeof(T) == 1) return kSigned ? Scalar::int8 : Scalar::uint8;
  if (sizeof(T) == 2) return kSigned ? Scalar::int16 : Scalar::uint16;
  if (sizeof(T) == 4) return kSigned ? Scalar::int32 : Scalar::uint32;
  return kSigned ? Scalar::int64 : Scalar::uint64;
}

enum class Memory : std::uint8_t { host, cuda, opencl };

/// Where borrowed memory is. On OpenCL, which only `ops` accepts, the address is a `cl_mem`.
struct Location {
  Memory memory = Memory::host;
  int device = 0;
  /// The `cudaStream_t` or `cl_command_queue` whose queued work must finish first.
  void* stream = nullptr;
};

/// The address and type of borrowed numbers. It converts from any pointer to numbers.
struct Values {
  const void* data = nullptr;
  Scalar type = Scalar::float64;

  Values() = default;
  Values(const void* address, Scalar scalar) : data(address), type(scalar) {}
  template <class T>
  Values(const T* address) : data(address), type(scalar_of<T>()) {}
};

/// A borrowed dense matrix. Strides count elements, and may be negative or zero. For a search or a
/// graph, values on the host need not be aligned.
struct DenseView {
  Values values;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::int64_t row_stride = columns;
  std::int64_t column_stride = 1;
  Location location = {};
};

/// A borrowed matrix in compressed sparse rows. `offsets` (rows + 1 of them) and `indices` are
/// int32 or int64. Columns may come in any order: repeated ones are summed, and zeros are absent.
struct CsrView {
  Values offsets;
  Values indices;
  Values values;
  std::int64_t rows = 0;
  std::int64_t columns = 0;
  Location location = {};
};

using MatrixView = std::variant<DenseView, CsrView>;

inline std::int64_t rows_of(const MatrixView& view) {
  return std::visit([](const auto& matrix) { return matrix.rows; }, view);
}

inline std::int64_t columns_of(const MatrixView& view) {
  return std::visit([](const auto& matrix) { return matrix.columns; }, view);
}

inline Location location_of(const MatrixView& view) {
  return std::visit([](const auto& matrix) { return matrix.location; }, view);
}

/// An immutable matrix that keeps its memory alive. Copies share that memory.
class Matrix {
 public:
  Matrix() = default;
  /// `owner` is whatever keeps the memory of `view` valid, such as a mapped file.
  Matrix(const MatrixView& view, std::shared_ptr<const void> owner)
      : view_(view), owner_(std::move(owner)) {}

  /// Takes `values`, a vector in row order.
  template <class Vector>
  static Matrix dense(std::int64_t rows, std::int64_t columns, Vector values) {
    if (rows < 0 || columns < 0 || std::cmp_not_equal(values.size(), rows * columns)) {
      throw Error("a dense matrix needs rows x columns values");
    }
    auto owner = std::make_shared<const Vector>(std::move(values));
    return {DenseView{.values = owner->data(), .rows = rows, .columns = columns}, owner};
  }

  /// Takes the three vectors of a CSR matrix.
  template <class Offsets, class Indices, class Vector>
  static Matrix csr(std::int64_t columns, Offsets offsets, Indices indices, Vector values) {
    if (offsets.empty() || indices.size() != values.size() ||
        std::cmp_not_equal(offsets.back(), values.size())) {
      throw Error("a CSR matrix needs one index per value, and offsets that end at their count");
    }
    struct Parts {
      Offsets offsets;
      Indices indices;
      Vector values;
    };
    auto owner = std::make_shared<const Parts>(
        Parts{std::move(offsets), std::move(indices), std::move(values)});
    return {CsrView{.offsets = owner->offsets.data(),
                    .indices = owner->indices.data(),
                    .values = owner->values.data(),
                    .rows = static_cast<std::int64_t>(owner->offsets.size()) - 1,
                    .columns = columns},
            owner};
  }

  std::int64_t rows() const { return rows_of(view_); }
  std::int64_t columns() const { return columns_of(view_); }
  bool is_sparse() const { return std::holds_alternative<CsrView>(view_); }
  const MatrixView& view() const { return view_; }
  const std::shared_ptr<const void>& owner() const { return owner_; }
  operator const MatrixView&() const { return view_; }

 private:
  MatrixView view_;
  std::shared_ptr<const void> owner_;
};

}  // namespace nearkin
