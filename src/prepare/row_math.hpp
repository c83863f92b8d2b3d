// Vectorised loops over one row's values as float64.
#pragma once

#include <cstdint>
#include <span>

#include "math/metric.h"
#include "platform/unaligned.hpp"

namespace nearkin {

// The largest magnitude. It is not finite if any value is not.
double peak_of(std::span<const double> values);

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

// Moves values into sketch space, in place. `centre` may be empty.
void embed_row(int metric, double mean, double factor, std::span<const double> centre,
               std::span<double> values);
// The same, from as many float32 values.
void embed_floats(const Unaligned<float>* source, int metric, double mean, double factor,
                  std::span<const double> centre, std::span<double> values);

// Applies `mix_values` to columns that lie a sixteenth of the row apart. Up to 15 last ones stay.
void mix_row(std::span<double> values);

struct Rounding {
  double square;  // The sum of the squared integers.
  double miss;    // That of the squared rounding errors.
};

// Rounds `values * steps`, which must lie within ±127.
Rounding round_row(std::span<const double> values, double steps, std::int8_t* target);

}  // namespace nearkin
