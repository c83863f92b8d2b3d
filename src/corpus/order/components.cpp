#include "corpus/order/components.hpp"

#include <algorithm>

#include "corpus/row_math.hpp"
#include "platform/parallel.hpp"

namespace nearkin {
namespace {

// One row in so many is held back, to judge the components by.
constexpr std::int64_t kHeldBack = 16;

}  // namespace

std::int64_t components_sample_size(std::int64_t rows, std::int64_t count) {
  return std::clamp(rows / 32, 2 * count, std::max<std::int64_t>(2 * count, 1024));
}

std::size_t components_bytes(std::int64_t rows, std::int64_t columns, std::int64_t count) {
  return sizeof(float) * (4 * components_sample_size(rows, count) + 4 * count) * columns;
}

double narrow_within(std::span<const double> values, double scale, double most, float* target) {
  const double peak = peak_of(values) * scale;
  narrow_row(values, peak > most ? scale * (most / peak) : scale, target);
  return peak;
}

Components principal_components(const Sample& sample, std::int64_t count) {
  // A few huge rows must not choose the components for all.
  constexpr double kMostPeak = 4;
  std::vector<double> origin = sample.middle();
  const double scale = 1 / sample.usual_peak(origin);
  FloatRows others(sample.size() / kHeldBack, sample.columns());
  FloatRows rows(sample.size() - others.count, sample.columns());
  parallel_for(sample.size(), 32, [&](std::int64_t begin, std::int64_t end) {
    Array<double> values(sample.columns());
    for (std::int64_t at = begin; at < end; ++at) {
      std::ranges::transform(sample[at], origin, values.begin(), std::minus());
      const bool is_held_back = at % kHeldBack == kHeldBack - 1;
      narrow_within(values, scale, kMostPeak,
                    (is_held_back ? others[at / kHeldBack] : rows[at - at / kHeldBack]).data());
    }
  });
  std::vector<float> mean(rows.width);
  for (std::int64_t at = 0; at < rows.count; ++at)
    add_scaled(1 / static_cast<float>(rows.count), rows[at], mean);
  for (FloatRows* part : {&rows, &others}) {
    for (std::int64_t at = 0; at < part->count; ++at) add_scaled(-1, mean, (*part)[at]);
  }
  for (std::size_t at = 0; at < origin.size(); ++at) origin[at] += mean[at] / scale;

  FloatRows vectors = leading_directions(rows, count);
  const FloatRows kept = Directions(vectors).multiply(others);
  const double share =
      product_of(kept.values, kept.values) / (product_of(others.values, others.values) + 1e-30);
  return {std::move(vectors), std::move(origin), share};
}

}  // namespace nearkin
