// The CPU's inner loops, on the widest instruction set that it has.
#pragma once

#include <span>

#include "ops/engine.hpp"

namespace nearkin::ops {

// The extremes of a stretch of values, which mean nothing if it has a NaN.
template <class T>
struct Bounds {
  T low, high;
  bool has_nan;
};

// Each takes 1 to 2^30 values.
template <class T>
struct Simd {
  Total<T> (*sum)(std::span<const T> values);
  Bounds<T> (*bounds)(std::span<const T> values);
  // Writes each value's bin, or `guess.bins` for one outside them.
  void (*find_bins)(std::span<const T> values, const Binning<T>& binning, int* bins);
};

struct SimdLoops : Simd<std::int32_t>, Simd<std::int64_t>, Simd<float>, Simd<double> {
  // Writes `factor * vector[i] / divisor`.
  void (*outer_row)(std::span<const double> vector, double factor, double divisor, double* row);
};

const SimdLoops& simd_loops();

}  // namespace nearkin::ops
