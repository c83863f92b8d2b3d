#include "ops/binning.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace nearkin::ops {
namespace {

// The least `T` that is at least `edge`, if there is one. As in NumPy, an int64 is compared once it
// has been rounded to float64.
template <class T>
std::optional<T> first_from(double edge) {
  using Limits = std::numeric_limits<T>;
  if constexpr (std::is_integral_v<T>) {
    if (edge > static_cast<double>(Limits::max())) return std::nullopt;
    if (edge <= static_cast<double>(Limits::min())) return Limits::min();
    T first = edge < static_cast<double>(Limits::max()) ? static_cast<T>(edge) : Limits::max();
    if (static_cast<double>(first) < edge) ++first;
    while (static_cast<double>(first - 1) >= edge) --first;
    return first;
  } else {
    return static_cast<T>(edge);
  }
}

template <class T>
T just_below(T value) {
  if constexpr (std::is_integral_v<T>) {
    return value - 1;
  } else {
    return std::nextafter(value, -std::numeric_limits<T>::infinity());
  }
}

template <class T>
void calibrate(Binning<T>& binning, std::span<const double> edges) {
  BinGuess<T>& guess = binning.guess;
  const std::size_t all_bins = edges.size() - 1;
  // Places stay below 2^31, with room for rounding and the bias.
  guess.shift = 29 - static_cast<int>(std::bit_width(all_bins));
  const double width = edges.back() - edges.front();
  const double scale = static_cast<double>(all_bins << guess.shift) / width;
  // If these are out of range, all values share one place and every one is looked up.
  using Real = typename BinGuess<T>::Real;
  constexpr double kLargest = std::numeric_limits<Real>::max() / 2;
  if (width < kLargest && scale < kLargest) {
    guess.origin = guess.first;
    guess.scale = static_cast<Real>(scale);
  }
  int bias = std::numeric_limits<int>::min();
  int excess = guess.place(guess.last) - (guess.bins << guess.shift);
  for (int bin = 0; bin < guess.bins; ++bin) {
    const T first = binning.firsts[bin];
    const int start = bin << guess.shift;
    bias = std::max(bias, start - guess.place(first));
    if (first > guess.first) excess = std::max(excess, guess.place(just_below(first)) - start);
  }
  guess.bias = bias;
  guess.doubt = std::max(excess + bias + 1, 0);
}

}  // namespace

template <class T, class Real>
Array<double> even_edges(Real low, Real high, std::int64_t bins) {
  using Edge = std::conditional_t<std::is_integral_v<T>, double, T>;
  if (low == high) {
    low -= Real{0.5};
    high += Real{0.5};
  }
  const Real step = (high - low) / static_cast<Real>(bins);
  Array<double> edges(bins + 1);
  for (std::int64_t i = 0; i < bins; ++i) {
    edges[i] = static_cast<Edge>(static_cast<Real>(i) * step + low);
  }
  edges[bins] = static_cast<Edge>(high);
  const auto stalls = [](double left, double right) { return !(left < right); };
  if (std::isinf(edges.front()) || std::isinf(edges.back()) ||
      std::ranges::adjacent_find(edges, stalls) != edges.end()) {
    throw Error(fmt::format("{} cannot hold the edges of {} equal bins from {} to {}",
                            name_of(scalar_of<Edge>()), bins, low, high));
  }
  return edges;
}

template <class T>
std::optional<Binning<T>> make_binning(std::span<const double> edges, bool is_closed) {
  T last = std::numeric_limits<T>::max();
  if constexpr (std::is_integral_v<T>) {
    const auto past =
        first_from<T>(is_closed ? std::nextafter(edges.back(), HUGE_VAL) : edges.back());
    if (past == std::numeric_limits<T>::min()) return std::nullopt;
    if (past) last = *past - 1;
  } else {
    last = static_cast<T>(edges.back());
  }
  Binning<T> binning;
  binning.firsts.reserve(edges.size());
  for (const double edge : edges.first(edges.size() - 1)) {
    const std::optional<T> first = first_from<T>(edge);
    if (!first || *first > last) break;
    binning.firsts.push_back(*first);
  }
  if (binning.firsts.empty()) return std::nullopt;
  binning.guess = {
      .first = binning.firsts[0], .last = last, .bins = static_cast<int>(binning.firsts.size())};
  calibrate(binning, edges);
  return binning;
}

template Array<double> even_edges<std::int32_t>(double, double, std::int64_t);
template Array<double> even_edges<std::int64_t>(double, double, std::int64_t);
template Array<double> even_edges<float>(float, float, std::int64_t);
template Array<double> even_edges<float>(double, double, std::int64_t);
template Array<double> even_edges<double>(double, double, std::int64_t);
template std::optional<Binning<std::int32_t>> make_binning(std::span<const double>, bool);
template std::optional<Binning<std::int64_t>> make_binning(std::span<const double>, bool);
template std::optional<Binning<float>> make_binning(std::span<const double>, bool);
template std::optional<Binning<double>> make_binning(std::span<const double>, bool);

}  // namespace nearkin::ops
