// The norm and the extremes of an outer product, from its vector alone.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "ops/engine.hpp"
#include "platform/numbers.hpp"
#include "platform/parallel.hpp"

namespace nearkin::ops {

// `bounds` are the extremes of `vector`. The order of the additions is fixed.
template <class T>
double euclidean_norm(std::span<const T> vector, const Extremes<T>& bounds) {
  const double largest = std::max(std::fabs(static_cast<double>(bounds.min)),
                                  std::fabs(static_cast<double>(bounds.max)));
  if (largest == 0 || !std::isfinite(largest)) return largest;
  // Scaling by a power of two is exact, and keeps the squares in range.
  const double scale = std::ldexp(1.0, -std::clamp(std::ilogb(largest), -1000, 1000));
  constexpr std::int64_t kGrain = 1 << 16;
  std::vector<double> partials(ceil_div(std::ssize(vector), kGrain));
  parallel_for(std::ssize(vector), kGrain, [&](std::int64_t begin, std::int64_t end) {
    double squares = 0;
    for (std::int64_t i = begin; i < end; ++i) {
      const double scaled = static_cast<double>(vector[i]) * scale;
      squares += scaled * scaled;
    }
    partials[begin / kGrain] = squares;
  });
  double squares = 0;
  for (const double partial : partials) squares += partial;
  return std::sqrt(squares) / scale;
}

// Along a row, entries rise or fall with the column's value, rounded or not. So a row holds an
// extreme only if it does so against the least or the greatest value, and holds a NaN only if it
// does so against those or a zero. Different products can round to one entry, which is why the
// first position is searched for and not taken from `bounds`.
template <class T>
Extremes<double> outer_extremes(std::span<const T> vector, const Extremes<T>& bounds,
                                double divisor) {
  const auto entry = [&](T left, T right) {
    return static_cast<double>(left) * static_cast<double>(right) / divisor;
  };
  const bool zero_matters = (std::isinf(bounds.min) || std::isinf(bounds.max)) &&
                            std::ranges::find(vector, T{0}) != vector.end();
  const std::array<T, 3> partners{bounds.min, bounds.max, zero_matters ? T{0} : bounds.max};
  const auto first_where = [&](const auto& matches) {
    const auto row = std::ranges::find_if(vector, [&](T value) {
      return std::ranges::any_of(partners, [&](T other) { return matches(entry(value, other)); });
    });
    const auto column = std::ranges::find_if(vector, [&](T v) { return matches(entry(*row, v)); });
    return std::pair(entry(*row, *column),
                     (row - vector.begin()) * std::ssize(vector) + (column - vector.begin()));
  };

  double least = HUGE_VAL;
  double greatest = -HUGE_VAL;
  for (const T left : partners) {
    for (const T right : partners) {
      const double corner = entry(left, right);
      if (std::isnan(corner)) {
        const auto [nan, at] = first_where([](double value) { return std::isnan(value); });
        return {nan, nan, at, at};
      }
      least = std::min(least, corner);
      greatest = std::max(greatest, corner);
    }
  }
  const auto [min, argmin] = first_where([&](double value) { return value == least; });
  const auto [max, argmax] = first_where([&](double value) { return value == greatest; });
  return {min, max, argmin, argmax};
}

}  // namespace nearkin::ops
