#include "prepare/components.hpp"

#include <algorithm>

#include "platform/parallel.hpp"
#include "prepare/row_math.hpp"
#include "prepare/sketch.hpp"

namespace nearkin {
namespace {

constexpr std::int64_t kFewRows = 61;

std::int64_t sample_size(const Side& side, std::int64_t count) {
  return std::clamp(side.size() / 32, 2 * count, std::max<std::int64_t>(2 * count, 1024));
}

// A few huge rows must not choose the components for all.
FloatRows read_sample(const ScaledRows& rows, std::int64_t size) {
  constexpr double kMostPeak = 4;
  const std::vector<int> chosen = sample_rows(rows.side.size(), size);
  FloatRows sample(std::ssize(chosen), rows.side.rows.columns);
  parallel_for(sample.count, 32, [&](std::int64_t begin, std::int64_t end) {
    Array<double> scratch(sample.width);
    for (std::int64_t at = begin; at < end; ++at) {
      rows.read(rows.side.order[chosen[at]], kMostPeak, scratch, sample[at]);
    }
  });
  return sample;
}

void take_off(std::span<const float> mean, FloatRows& rows) {
  for (std::int64_t at = 0; at < rows.count; ++at) add_scaled(-1, mean, rows[at]);
}

}  // namespace

ScaledRows::ScaledRows(const Plan& plan, const Side& side) : side(side), plan_(plan) {
  Array<double> values(side.rows.columns);
  std::vector<double> peaks;
  for (const int position : sample_rows(side.size(), kFewRows)) {
    embed_columns(plan, side, side.order[position], values);
    peaks.push_back(peak_of(values));
  }
  std::ranges::sort(peaks);
  scale_ = 1 / std::max(peaks[peaks.size() / 2], 1e-100);
}

double ScaledRows::read(int row, double most, std::span<double> scratch,
                        std::span<float> target) const {
  embed_columns(plan_, side, row, scratch);
  const double peak = peak_of(scratch) * scale_;
  narrow_row(scratch, peak > most ? scale_ * (most / peak) : scale_, target.data());
  return peak;
}

Components principal_components(const ScaledRows& rows, std::int64_t count) {
  FloatRows sample = read_sample(rows, sample_size(rows.side, count));
  std::vector<float> mean(sample.width);
  for (std::int64_t at = 0; at < sample.count; ++at) {
    add_scaled(1 / static_cast<float>(sample.count), sample[at], mean);
  }
  take_off(mean, sample);
  FloatRows vectors = leading_directions(sample, count);

  FloatRows others = read_sample(rows, kFewRows);
  take_off(mean, others);
  const FloatRows kept = Directions(vectors).multiply(others);
  const double share =
      product_of(kept.values, kept.values) / (product_of(others.values, others.values) + 1e-30);
  return {std::move(vectors), std::move(mean), share};
}

std::size_t components_bytes(const Side& side, std::int64_t count) {
  return sizeof(float) * (2 * sample_size(side, count) + 4 * count) * side.rows.columns;
}

}  // namespace nearkin
