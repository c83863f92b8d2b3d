// The leading principal components of a sample.
#pragma once

#include "corpus/order/directions.hpp"
#include "corpus/sample.hpp"

namespace nearkin {

struct Components {
  FloatRows vectors;
  std::vector<double> mean;
  double share;  // Of the variance of rows that had no part in finding the vectors.
};

// How many of a matrix's `rows` to sample for `count` components, and the memory that this takes.
std::int64_t components_sample_size(std::int64_t rows, std::int64_t count);
std::size_t components_bytes(std::int64_t rows, std::int64_t columns, std::int64_t count);

// `count` is a multiple of `Directions::kPack`. The sample has rows.
Components principal_components(const Sample& sample, std::int64_t count);

// Writes `values * scale` as float32, or less if that would peak above `most`. Returns the peak
// that it would have had.
double narrow_within(std::span<const double> values, double scale, double most, float* target);

}  // namespace nearkin
