#include "corpus/row_math.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <functional>

#include "math/bound.h"
#include "math/metrics.hpp"
#include "platform/clones.hpp"

namespace nearkin {
namespace {

template <class Term>
[[gnu::always_inline]] inline double lane_sum(std::span<const double> values, const Term& term_of) {
  return total_by_lanes(values.size(), [&](std::size_t at) { return term_of(values[at]); });
}

bool is_constant(std::span<const double> values) {
  return std::ranges::adjacent_find(values, std::not_equal_to()) == values.end();
}

// Adding and taking away 1.5 * 2^52 rounds to the nearest integer on any vector unit.
[[gnu::always_inline]] inline double nearest(double value) { return (value + 0x1.8p52) - 0x1.8p52; }

[[gnu::always_inline]] inline double value_of(double value) { return value; }
[[gnu::always_inline]] inline double value_of(const Unaligned<float>& stored) {
  return stored.value;
}

template <int kMetric, class Source>
[[gnu::always_inline]] inline void convert_as(const Source* source, double mean, double factor,
                                              std::span<const double> centre,
                                              std::span<double> values) {
  for (std::size_t at = 0; at < centre.size(); ++at)
    values[at] = coordinate(kMetric, value_of(source[at]), mean, factor) - centre[at];
  for (std::size_t at = centre.size(); at < values.size(); ++at)
    values[at] = coordinate(kMetric, value_of(source[at]), mean, factor);
}

// One loop per kind of operand, so that each vectorises.
template <class Source>
[[gnu::always_inline]] inline void convert(const Source* source, int metric, double mean,
                                           double factor, std::span<const double> centre,
                                           std::span<double> values) {
  if (has(metric, kPresence)) return convert_as<kPresence>(source, mean, factor, centre, values);
  if (has(metric, kMismatches)) return convert_as<kMismatches>(source, 0, 1, centre, values);
  if (uses_unit_rows(metric)) return convert_as<kLessMean>(source, mean, factor, centre, values);
  convert_as<kSquares>(source, 0, 1, centre, values);
}

}  // namespace

NEARKIN_VECTOR_CLONES double peak_of(std::span<const double> values) {
  // As integers, magnitudes keep their order, and infinity and NaN come last.
  std::int64_t peak = 0;
  for (const double value : values) peak = std::max(peak, std::bit_cast<std::int64_t>(fabs(value)));
  return std::bit_cast<double>(peak);
}

NEARKIN_VECTOR_CLONES void clear_signs_of_zeros(std::span<double> values) {
  for (double& value : values) value += 0.0;
}

NEARKIN_VECTOR_CLONES double square_of(std::span<const double> values) {
  return lane_sum(values, [](double x) { return x * x; });
}

NEARKIN_VECTOR_CLONES RowSize size_of(std::span<const double> values) {
  std::array<double, kLanes> peaks{};
  std::array<double, kLanes> squares{};
  by_lanes(values.size(), [&](std::size_t at, std::size_t lane) {
    const double magnitude = fabs(values[at]);
    peaks[lane] = peaks[lane] > magnitude ? peaks[lane] : magnitude;
    squares[lane] += values[at] * values[at];
  });
  return {std::ranges::max(peaks), NK_TOTAL_OF_LANES(kSquares, squares.data())};
}

NEARKIN_VECTOR_CLONES double squared_distance(std::span<const double> x,
                                              std::span<const double> y) {
  return total_by_lanes(x.size(),
                        [&](std::size_t at) { return (x[at] - y[at]) * (x[at] - y[at]); });
}

NEARKIN_VECTOR_CLONES void narrow_row(std::span<const double> values, double factor,
                                      float* target) {
  for (std::size_t at = 0; at < values.size(); ++at)
    target[at] = static_cast<float>(values[at] * factor);
}

NEARKIN_VECTOR_CLONES RowFacts dense_facts(int metric, std::span<const double> values) {
  RowFacts facts{};
  if (has(metric, kSphere)) {
    facts.norm = cosine_of(values[0], has(metric, kDegrees));
  } else if (has(metric, kPresence)) {
    facts.norm = lane_sum(values, [](double x) { return operand(kPresence, x, 0); });
  } else if (uses_unit_rows(metric) && !values.empty()) {
    if (has(metric, kLessMean)) {
      const double sum = lane_sum(values, [](double x) { return x; });
      facts.mean = is_constant(values) ? values[0] : sum / static_cast<double>(values.size());
    }
    facts.norm =
        lane_sum(values, [mean = facts.mean](double x) { return (x - mean) * (x - mean); });
  }
  return facts;
}

RowFacts sparse_facts(int metric, double width, std::span<const double> values) {
  RowFacts facts{};
  const double absent = width - static_cast<double>(values.size());
  if (has(metric, kLessMean) && !values.empty()) {
    for (const double value : values) facts.mean += value;
    facts.mean = absent == 0 && is_constant(values) ? values[0] : facts.mean / width;
  }
  facts.norm = with_metric(metric, [&]<int kMetric>() {
    double norm = 0;
    for (const double value : values) {
      const double x = operand(kMetric, value, facts.mean);
      norm = combine(kMetric, norm, term(kMetric, x, uses_differences(kMetric) ? 0 : x));
    }
    return norm;
  });
  facts.norm += absent * (facts.mean * facts.mean);
  return facts;
}

NEARKIN_VECTOR_CLONES void to_coordinates(int metric, double mean, double factor,
                                          std::span<const double> centre,
                                          std::span<double> values) {
  convert(values.data(), metric, mean, factor, centre, values);
}

NEARKIN_VECTOR_CLONES void floats_to_coordinates(const Unaligned<float>* source, int metric,
                                                 double mean, double factor,
                                                 std::span<const double> centre,
                                                 std::span<double> values) {
  convert(source, metric, mean, factor, centre, values);
}

NEARKIN_VECTOR_CLONES void mix_row(std::span<double> values) {
  const std::size_t stride = values.size() / kMixedValues;
#pragma GCC ivdep
  for (std::size_t first = 0; first < stride; ++first) {
    double set[kMixedValues];
    NK_UNROLL for (int at = 0; at < kMixedValues; ++at) set[at] = values[first + at * stride];
    mix_values(set);
    NK_UNROLL for (int at = 0; at < kMixedValues; ++at) values[first + at * stride] = set[at];
  }
}

NEARKIN_VECTOR_CLONES Rounding round_row(std::span<const double> values, double steps,
                                         std::int8_t* target) {
  for (std::size_t at = 0; at < values.size(); ++at) {
    target[at] = static_cast<std::int8_t>(static_cast<int>(nearest(values[at] * steps)));
  }
  std::array<double, kLanes> squares{};
  std::array<double, kLanes> misses{};
  by_lanes(values.size(), [&](std::size_t at, std::size_t lane) {
    const double value = values[at] * steps;
    const double rounded = nearest(value);
    squares[lane] += rounded * rounded;
    misses[lane] += (value - rounded) * (value - rounded);
  });
  return {NK_TOTAL_OF_LANES(kSquares, squares.data()), NK_TOTAL_OF_LANES(kSquares, misses.data())};
}

NEARKIN_VECTOR_CLONES double round_clamped_row(std::span<const double> values, double steps,
                                               std::int8_t* target) {
  const auto clamped = [&](std::size_t at) {
    const double value = values[at] * steps;
    const double raised = value > -127 ? value : -127;
    return raised < 127 ? raised : 127;
  };
  for (std::size_t at = 0; at < values.size(); ++at)
    target[at] = static_cast<std::int8_t>(static_cast<int>(nearest(clamped(at))));
  return total_by_lanes(values.size(),
                        [&](std::size_t at) { return fabs(clamped(at) - nearest(clamped(at))); });
}

}  // namespace nearkin
