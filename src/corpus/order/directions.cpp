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

// The products of six rows, or of as many as are left, with `count` packed directions.
struct Group {
  const float* rows;
  std::int64_t num_rows;
  std::int64_t width;
  const float* packs;
  std::int64_t count;
  float* products;
};

// Takes as many directions at a time as fill two registers, from `first` on, and returns where it
// had to stop. `Floats` must be one register wide, since g++ keeps any other sums in memory.
template <class Floats>
[[gnu::always_inline]] inline std::int64_t multiply_from(std::int64_t first, Group group) {
  constexpr int kLanes = sizeof(Floats) / sizeof(float);
  const float* starts[kRowsAtOnce];
  for (int row = 0; row < kRowsAtOnce; ++row)
    starts[row] = group.rows + (row < group.num_rows ? row : 0) * group.width;
  for (; first + kLanes < group.count; first += std::int64_t{2} * kLanes) {
    const float* packed = group.packs + first / kPack * kPack * group.width + first % kPack;
    const std::int64_t second = kLanes == kPack ? kPack * group.width : kLanes;
    Floats lows[kRowsAtOnce] = {};
    Floats highs[kRowsAtOnce] = {};
    for (std::int64_t column = 0; column < group.width; ++column, packed += kPack) {
      Floats low;
      Floats high;
      std::memcpy(&low, packed, sizeof(low));
      std::memcpy(&high, packed + second, sizeof(high));
#pragma GCC unroll 6
      for (int row = 0; row < kRowsAtOnce; ++row) {
        lows[row] += starts[row][column] * low;
        highs[row] += starts[row][column] * high;
      }
    }
#pragma GCC unroll 6
    for (int row = 0; row < kRowsAtOnce; ++row) {
      if (row >= group.num_rows) break;
      const Floats low = lows[row];
      const Floats high = highs[row];
      std::memcpy(group.products + row * group.count + first, &low, sizeof(low));
      std::memcpy(group.products + row * group.count + first + kLanes, &high, sizeof(high));
    }
  }
  return first;
}

NEARKIN_VECTOR_CLONES void multiply_group(const Group& group) {
  using Floats16 = float __attribute__((vector_size(64)));
  using Floats8 = float __attribute__((vector_size(32)));
  using Floats4 = float __attribute__((vector_size(16)));
  const std::int64_t done = has_avx512() ? multiply_from<Floats16>(0, group) : 0;
  has_avx2() ? multiply_from<Floats8>(done, group) : multiply_from<Floats4>(done, group);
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
    multiply_group({rows + row * width_, num_rows - row, width_, packed_.data(), count_,
                    products + row * count_});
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
