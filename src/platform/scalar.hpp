#pragma once

#include <bit>
#include <cstdint>
#include <limits>

#include "nearkin/matrix.hpp"

namespace nearkin {

// An IEEE binary16 number as it is stored.
struct Float16 {
  std::uint16_t bits;

  operator float() const {
    const std::uint32_t magnitude = bits & 0x7fffU;
    float value = std::bit_cast<float>(magnitude << 13) * 0x1p112F;
    if (magnitude < 0x400) value = static_cast<float>(magnitude) * 0x1p-24F;
    if (magnitude == 0x7c00) value = std::numeric_limits<float>::infinity();
    if (magnitude > 0x7c00) value = std::numeric_limits<float>::quiet_NaN();
    return (bits & 0x8000U) != 0 ? -value : value;
  }
};

// Calls `function` with `values` as a pointer of its real type.
template <class Function>
decltype(auto) visit_values(Values values, Function&& function) {
  // clang-format off
  switch (values.type) {
    case Scalar::float32: return function(static_cast<const float*>(values.data));
    case Scalar::float64: return function(static_cast<const double*>(values.data));
    case Scalar::float16: return function(static_cast<const Float16*>(values.data));
    case Scalar::int8:    return function(static_cast<const std::int8_t*>(values.data));
    case Scalar::uint8:   return function(static_cast<const std::uint8_t*>(values.data));
    case Scalar::int16:   return function(static_cast<const std::int16_t*>(values.data));
    case Scalar::uint16:  return function(static_cast<const std::uint16_t*>(values.data));
    case Scalar::int32:   return function(static_cast<const std::int32_t*>(values.data));
    case Scalar::uint32:  return function(static_cast<const std::uint32_t*>(values.data));
    case Scalar::int64:   return function(static_cast<const std::int64_t*>(values.data));
    case Scalar::uint64:  return function(static_cast<const std::uint64_t*>(values.data));
  }
  // clang-format on
  throw Error("unknown number type");
}

// Entry `at` of a CSR matrix's offsets or indices.
inline std::int64_t index_at(Values indices, std::int64_t at) {
  return indices.type == Scalar::int32 ? static_cast<const std::int32_t*>(indices.data)[at]
                                       : static_cast<const std::int64_t*>(indices.data)[at];
}

// The narrower of float32 and float64 that holds values of `type`. For 64-bit integers that is
// true only of those that `widens_exactly`.
inline Scalar widened(Scalar type) {
  return type == Scalar::float32 || size_of(type) <= 2 ? Scalar::float32 : Scalar::float64;
}

template <class T>
constexpr bool widens_exactly(T value) {
  if constexpr (std::is_integral_v<T> && sizeof(T) == 8) {
    const auto wide = static_cast<double>(value);
    return wide < static_cast<double>(std::numeric_limits<T>::max()) &&
           static_cast<T>(wide) == value;
  }
  return true;
}

}  // namespace nearkin
