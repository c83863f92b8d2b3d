// Products of many rows with a few vectors, in float32, and the vectors along which rows vary most.
#pragma once

#include <cstdint>
#include <span>

#include "nearkin/array.hpp"

namespace nearkin {

// A small matrix by rows.
struct FloatRows {
  FloatRows(std::int64_t count, std::int64_t width)
      : count(count), width(width), values(count * width) {}

  std::int64_t count;
  std::int64_t width;
  Array<float> values;

  std::span<float> operator[](std::int64_t row) {
    return {values.data() + row * width, static_cast<std::size_t>(width)};
  }
  std::span<const float> operator[](std::int64_t row) const {
    return {values.data() + row * width, static_cast<std::size_t>(width)};
  }
};

class Directions {
 public:
  static constexpr int kPack = 16;
  static constexpr int kRowsAtOnce = 6;  // Their sums fill twelve AVX2 registers.

  Directions() = default;
  explicit Directions(const FloatRows& vectors);

  // A multiple of `kPack`; the added vectors are zero.
  std::int64_t count() const { return count_; }
  // Writes `count()` products for each of `num_rows` rows, which are as wide as the vectors.
  void multiply(const float* rows, std::int64_t num_rows, float* products) const;
  // The same on all threads.
  FloatRows multiply(const FloatRows& rows) const;

 private:
  std::int64_t count_ = 0;
  std::int64_t width_ = 0;
  Array<float> packed_;  // [pack][column][kPack]
};

float product_of(std::span<const float> x, std::span<const float> y);
// y += weight * x
void add_scaled(float weight, std::span<const float> x, std::span<float> y);

// By Gram and Schmidt. A vector within the span of the earlier ones becomes zero.
void orthonormalize(FloatRows& vectors);

// `count` vectors, orthonormal or zero, that span about the leading principal components of
// `sample`. `count` is a multiple of `Directions::kPack`.
FloatRows leading_directions(const FloatRows& sample, std::int64_t count);

}  // namespace nearkin
