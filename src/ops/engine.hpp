// What a back end does for `nearkin::ops`. Arguments have been checked, and no input is empty.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "nearkin/ops.hpp"
#include "ops/binning.hpp"
#include "ops/ranking.hpp"

namespace nearkin::ops {

// A sum that cannot overflow.
template <class T>
using Total = std::conditional_t<std::is_integral_v<T>, __int128_t, double>;

template <class T>
class Engine {
 public:
  using Input = ArrayView<const T>;

  virtual ~Engine() = default;

  virtual Total<T> sum(Input values) = 0;
  virtual Extremes<T> minmax(Input values) = 0;
  // Adds to `counts`.
  virtual void count(Input values, const Binning<T>& binning, std::span<std::int64_t> counts) = 0;
  // False if a running sum overflows.
  virtual bool scan(Input values, ArrayView<SumOf<T>> sums, Scan kind) = 0;
  // Entries in any order, among which are the best k.
  virtual std::vector<Ranked<T>> candidates(Input values, std::int64_t k, Select select) = 0;
  // The values in host memory, which lasts as long as the engine.
  virtual std::span<const T> on_host(Input values) = 0;
  // Writes `v[i] * v[j] / divisor`. A device may still be at it until `finish`.
  virtual void start_outer(std::span<const double> vector, double divisor,
                           ArrayView<double> matrix) = 0;
  virtual void finish() = 0;
};

class Workspace;

template <class T>
std::unique_ptr<Engine<T>> make_cpu_engine();
template <class T>
std::unique_ptr<Engine<T>> make_device_engine(Workspace& workspace);

// Takes into `best` the extremes of another part of the array.
template <class T>
void merge(Extremes<T>& best, const Extremes<T>& other) {
  if (is_nan(best.min) || is_nan(other.min)) {
    if (is_nan(other.min) && (!is_nan(best.min) || other.argmin < best.argmin)) best = other;
    return;
  }
  if (other.min < best.min || (other.min == best.min && other.argmin < best.argmin)) {
    best.min = other.min;
    best.argmin = other.argmin;
  }
  if (other.max > best.max || (other.max == best.max && other.argmax < best.argmax)) {
    best.max = other.max;
    best.argmax = other.argmax;
  }
}

// Adds `value` to `sum`, modulo 2^64 for integers, and tells whether that overflowed.
inline bool add_overflows(std::int64_t& sum, std::int64_t value) {
  return __builtin_add_overflow(sum, value, &sum);
}
inline bool add_overflows(double& sum, double value) {
  sum += value;
  return false;
}

}  // namespace nearkin::ops
