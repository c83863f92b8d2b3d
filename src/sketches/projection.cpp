#include "sketches/projection.hpp"

#include <algorithm>
#include <cmath>
#include <random>

#include "corpus/order/components.hpp"
#include "corpus/row_math.hpp"
#include "platform/parallel.hpp"
#include "tuning/constants.hpp"
#include "tuning/optimizations.hpp"

namespace nearkin {
namespace {

constexpr std::int64_t kWidth = tuning::kProjectedWidth;

bool is_worth_trying(std::int64_t rows, std::int64_t columns) {
  return columns >= 4 * kWidth && rows >= tuning::kLeastProjectedRows &&
         is_on(Optimization::projection);
}

// Random vectors in the span of all but the last. Along the components themselves the first
// coordinate would dwarf the rest, which 8 bits could then not hold.
FloatRows mixed(const FloatRows& components) {
  FloatRows vectors(components.count, components.width);
  std::ranges::fill(vectors.values, 0);
  std::minstd_rand random(1);
  for (std::int64_t at = 0; at + 1 < vectors.count; ++at) {
    for (std::int64_t other = 0; other + 1 < vectors.count; ++other) {
      add_scaled(static_cast<float>(random() % 2001) - 1000, components[other], vectors[at]);
    }
  }
  orthonormalize(vectors);
  orthonormalize(vectors);
  return vectors;
}

// Bounds the distance from the vectors that are not zero to orthonormal ones, by Gershgorin.
double skew_of(const FloatRows& vectors) {
  std::vector<double> skews(vectors.count);
  parallel_each(vectors.count, 4, [&](std::int64_t at) {
    for (std::int64_t other = 0; other < vectors.count; ++other) {
      const double product =
          std::transform_reduce(vectors[at].begin(), vectors[at].end(), vectors[other].begin(), 0.0,
                                std::plus(), [](double x, double y) { return x * y; });
      skews[at] += std::abs(product - (other == at && product != 0 ? 1 : 0));
    }
  });
  return std::ranges::max(skews) + 0x1p-30;
}

}  // namespace

std::shared_ptr<const Projection> Projection::find(const RowReader& read, std::int64_t rows,
                                                   std::int64_t columns, int metric) {
  if (!is_worth_trying(rows, columns)) return nullptr;
  const Sample sample(read, sample_rows(rows, components_sample_size(rows, kWidth)), columns,
                      metric);
  Components components = principal_components(sample, kWidth);
  if (components.share < tuning::kLeastProjectedShare) return nullptr;
  return std::make_shared<Projection>(mixed(components.vectors), std::move(components.mean));
}

std::size_t Projection::bytes(std::int64_t rows, std::int64_t columns) {
  return is_worth_trying(rows, columns) ? components_bytes(rows, columns, kWidth) : 0;
}

Projection::Projection(const FloatRows& vectors, std::vector<double> origin)
    : directions_(vectors), origin_(std::move(origin)) {
  // Each coordinate rounds a row to float32, and then each product and each partial sum.
  const double skew = skew_of(vectors);
  const double rounding = std::expm1(0x1p-24 * static_cast<double>(vectors.width + 4));
  relative_error_ = skew + std::sqrt(width()) * (1 + skew) * rounding;
}

void Projection::apply(const Space& space, const Slice& rows, double* coordinates,
                       double* errors) const {
  Array<double> values(origin_.size());
  FloatRows batch(Directions::kRowsAtOnce, std::ssize(origin_));
  FloatRows products(batch.count, width());
  std::vector<double> squares(batch.count);
  for (std::int64_t first = 0; first < rows.count; first += batch.count) {
    const std::int64_t count = std::min(batch.count, rows.count - first);
    for (std::int64_t at = 0; at < count; ++at) {
      rows.coordinates(space.metric).read(rows.row(first + at), origin_, values);
      squares[at] = square_of(values) * space.prescale * space.prescale;
      narrow_row(values, is_in_range(squares[at]) ? space.prescale : 0, batch[at].data());
    }
    directions_.multiply(batch.values.data(), count, products.values.data());
    for (std::int64_t at = 0; at < count; ++at) {
      const std::span<double> target(coordinates + (first + at) * width(), width());
      std::ranges::copy(products[at], target.begin());
      errors[first + at] = INFINITY;
      if (!is_in_range(squares[at])) continue;
      const double norm = std::sqrt(squares[at]);
      const double error = relative_error_ * norm + 0x1p-100;
      // The rest comes from a difference of squares, which is off by at most `square_error`.
      const double square_error = error * (2 * norm + error);
      const double rest = std::sqrt(std::max(squares[at] - square_of(target), 0.0));
      target.back() = rest;
      errors[first + at] = error + square_error / std::max(rest, std::sqrt(square_error));
    }
  }
}

}  // namespace nearkin
