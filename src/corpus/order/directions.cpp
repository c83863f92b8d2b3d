#include "corpus/order/directions.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <numeric>

#include "platform/clones.hpp"
#include "platform/numbers.hpp"
#include "platform/parallel.hpp"

namespace nearkin {
namespace {

constexpr int kPack = Directions::kPack;
constexpr int kRowsAtOnce = Directions::kRowsAtOnce;

// Six rows, or as many as are left, against consecutive packs.
template <int kPacks>
[[gnu::always_inline]] inline void multiply_packs(const float* rows, std::int64_t num_rows,
                                                  std::int64_t width, const float* packs,
                                                  float* products, std::int64_t stride) {
  const float* starts[kRowsAtOnce];
  float sums[kRowsAtOnce][kPacks][kPack] = {};
  for (int row = 0; row < kRowsAtOnce; ++row)
    starts[row] = rows + (row < num_rows ? row : 0) * width;
  for (std::int64_t column = 0; column < width; ++column) {
#pragma GCC unroll 6
    for (int row = 0; row < kRowsAtOnce; ++row) {
#pragma GCC unroll 2
      for (int pack = 0; pack < kPacks; ++pack) {
#pragma GCC unroll 1
        for (int at = 0; at < kPack; ++at)
          sums[row][pack][at] += starts[row][column] * packs[(pack * width + column) * kPack + at];
      }
    }
  }
#pragma GCC unroll 6
  for (int row = 0; row < kRowsAtOnce; ++row) {
    if (row >= num_rows) break;
    std::memcpy(products + row * stride, sums[row], sizeof(sums[row]));
  }
}

NEARKIN_VECTOR_CLONES void multiply_group(const float* rows, std::int64_t num_rows,
                                          std::int64_t width, const float* packs, float* products,
                                          std::int64_t count) {
  // Only AVX-512 has the registers for two packs, which then share each row's loads.
  std::int64_t first = 0;
  for (; has_avx512() && count - first > kPack; first += std::int64_t{2} * kPack) {
    multiply_packs<2>(rows, num_rows, width, packs + first * width, products + first, count);
  }
  for (; first < count; first += kPack) {
    multiply_packs<1>(rows, num_rows, width, packs + first * width, products + first, count);
  }
}

FloatRows transposed(const FloatRows& rows) {
  FloatRows columns(rows.width, rows.count);
  // A cache line is written at once: those of a sample's columns all compete for one set.
  constexpr std::int64_t kLine = 16;
  parallel_for(rows.count, 4 * kLine, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t first = begin; first < end; first += kLine) {
      const std::int64_t last = std::min(first + kLine, end);
      for (std::int64_t at = 0; at < rows.width; ++at) {
        for (std::int64_t row = first; row < last; ++row) columns[at][row] = rows[row][at];
      }
    }
  });
  return columns;
}

}  // namespace

Directions::Directions(const FloatRows& vectors)
    : count_(round_up(vectors.count, kPack)), width_(vectors.width), packed_(count_ * width_, 0) {
  for (std::int64_t at = 0; at < vectors.count; ++at) {
    for (std::int64_t column = 0; column < width_; ++column) {
      packed_[(at / kPack * width_ + column) * kPack + at % kPack] = vectors[at][column];
    }
  }
}

void Directions::multiply(const float* rows, std::int64_t num_rows, float* products) const {
  for (std::int64_t row = 0; row < num_rows; row += kRowsAtOnce) {
    multiply_group(rows + row * width_, num_rows - row, width_, packed_.data(),
                   products + row * count_, count_);
  }
}

FloatRows Directions::multiply(const FloatRows& rows) const {
  FloatRows products(rows.count, count_);
  parallel_for(rows.count, 8 * kRowsAtOnce, [&](std::int64_t begin, std::int64_t end) {
    multiply(rows[begin].data(), end - begin, products[begin].data());
  });
  return products;
}

NEARKIN_VECTOR_CLONES float product_of(std::span<const float> x, std::span<const float> y) {
  constexpr std::size_t kLanes = 8;
  std::array<float, kLanes> lanes{};
  std::size_t at = 0;
  for (; at + kLanes <= x.size(); at += kLanes) {
#pragma GCC unroll 1
    for (std::size_t lane = 0; lane < kLanes; ++lane) lanes[lane] += x[at + lane] * y[at + lane];
  }
  float sum = std::reduce(lanes.begin(), lanes.end());
  for (; at < x.size(); ++at) sum += x[at] * y[at];
  return sum;
}

NEARKIN_VECTOR_CLONES void add_scaled(float weight, std::span<const float> x, std::span<float> y) {
  for (std::size_t at = 0; at < x.size(); ++at) y[at] += weight * x[at];
}

void orthonormalize(FloatRows& vectors) {
  for (std::int64_t at = 0; at < vectors.count; ++at) {
    const std::span<float> vector = vectors[at];
    const float before = product_of(vector, vector);
    for (std::int64_t earlier = 0; earlier < at; ++earlier) {
      add_scaled(-product_of(vectors[earlier], vector), vectors[earlier], vector);
    }
    // What is left of a vector within the span of the others is only rounding.
    const float square = product_of(vector, vector);
    const float factor = square > 1e-9F * before + 1e-30F ? 1 / std::sqrt(square) : 0;
    for (float& value : vector) value *= factor;
  }
}

FloatRows leading_directions(const FloatRows& sample, std::int64_t count) {
  constexpr int kIterations = 2;
  const FloatRows columns = transposed(sample);
  FloatRows vectors(count, sample.width);
  for (std::int64_t at = 0; at < count; ++at) {
    std::ranges::copy(sample[at * sample.count / count], vectors[at].begin());
  }
  orthonormalize(vectors);
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    const FloatRows weights = transposed(Directions(vectors).multiply(sample));
    vectors = transposed(Directions(weights).multiply(columns));
    orthonormalize(vectors);
  }
  return vectors;
}

}  // namespace nearkin
