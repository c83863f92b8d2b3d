// Vectorised loops over one row's values as float64.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "math/metric.h"
#include "platform/unaligned.hpp"

namespace nearkin {

// Calls `visit(at, at % kLanes)` in a loop that vectorises.
template <class Visit>
[[gnu::always_inline]] inline void by_lanes(std::size_t count, const Visit& visit) {
  std::size_t at = 0;
  for (; at + kLanes <= count; at += kLanes) {
#pragma GCC unroll 1
    for (std::size_t lane = 0; lane < kLanes; ++lane) visit(at + lane, lane);
  }
  for (std::size_t lane = 0; at + lane < count; ++lane) visit(at + lane, lane);
}

// Combines terms in the order of a dense pair's total.
template <int kMetric = kSquares, class Term>
[[gnu::always_inline]] inline double total_by_lanes(std::size_t count, const Term& term_at) {
  std::array<double, kLanes> lanes{};
  by_lanes(count, [&](std::size_t at, std::size_t lane) {
    lanes[lane] = combine(kMetric, lanes[lane], term_at(at));
  });
  return NK_TOTAL_OF_LANES(kMetric, lanes.data());
}

// The largest magnitude. It is not finite if any value is not.
double peak_of(std::span<const double> values);

// Makes each -0 a 0, so that equal rows have equal bits.
void clear_signs_of_zeros(std::span<double> values);

double square_of(std::span<const double> values);
double squared_distance(std::span<const double> x, std::span<const double> y);

struct RowSize {
  double peak;
  double square;
};

// Both in one pass, for finite values.
RowSize size_of(std::span<const double> values);

// Writes `values * factor` as float32.
void narrow_row(std::span<const double> values, double factor, float* target);

// A row's `norm` and `mean`. A dense row under a metric that does not use them gets zeros.
RowFacts dense_facts(int metric, std::span<const double> values);
RowFacts sparse_facts(int metric, double width, std::span<const double> values);

// Turns stored values into coordinates less `centre`, which may be empty.
void to_coordinates(int metric, double mean, double factor, std::span<const double> centre,
                    std::span<double> values);
// The same, from as many float32 values.
void floats_to_coordinates(const Unaligned<float>* source, int metric, double mean, double factor,
                           std::span<const double> centre, std::span<double> values);

// Applies `mix_values` to columns that lie a sixteenth of the row apart. Up to 15 last ones stay.
void mix_row(std::span<double> values);

struct Rounding {
  double square;  // The sum of the squared integers.
  double misses;  // That of the squared rounding errors.
};

// Rounds `values * steps`, which must lie within ±127.
Rounding round_row(std::span<const double> values, double steps, std::int8_t* target);

// Brings `values * steps` within ±127 and rounds them. Returns the sum of the rounding errors'
// magnitudes. Clamping is no error, as it never moves two values apart.
double round_clamped_row(std::span<const double> values, double steps, std::int8_t* target);

}  // namespace nearkin
