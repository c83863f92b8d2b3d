// Parallel array operations on int32, int64, float32 and float64 values, on the host or a device.
//
// Each takes an `ArrayView` or a contiguous range, leaves it unchanged, and has finished when it
// returns. NaN and empty input are treated as NumPy treats them, on every back end.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <ranges>
#include <type_traits>
#include <utility>

#include "nearkin/array.hpp"
#include "nearkin/graph.hpp"

namespace nearkin::ops {

/// Borrowed contiguous values. On OpenCL, `data` is a `cl_mem` cast to `T*`.
template <class T>
struct ArrayView {
  using value_type = std::remove_const_t<T>;

  T* data = nullptr;
  std::int64_t size = 0;
  Location location = {};

  ArrayView() = default;
  ArrayView(T* address, std::int64_t count, const Location& where = {})
      : data(address), size(count), location(where) {}
  template <std::same_as<value_type> U>
  ArrayView(const ArrayView<U>& other) : ArrayView(other.data, other.size, other.location) {}
  template <std::ranges::contiguous_range Range>
  ArrayView(Range&& range) : ArrayView(std::ranges::data(range), std::ranges::ssize(range)) {}
};

/// A range or view of one of the four types.
template <class Input, class T = typename Input::value_type>
concept Numbers = std::convertible_to<const Input&, ArrayView<const T>> &&
                  (std::same_as<T, std::int32_t> || std::same_as<T, std::int64_t> ||
                   std::same_as<T, float> || std::same_as<T, double>);

/// What values of type `T` are added up in.
template <class T>
using SumOf = std::conditional_t<std::is_integral_v<T>, std::int64_t, double>;

struct Options {
  /// `automatic` works where the data is, since moving it costs more than any of these operations.
  Backend backend = Backend::automatic;
  /// For data on the host. Other data says which device it is on.
  int device = 0;
  /// 0 uses every core that the process may use.
  int threads = 0;
  /// Receives the back end, the device, its peak memory and the times.
  Stats* stats = nullptr;
};

/// Positions are those of the first of equals. If there is a NaN, both extremes are the first one.
template <class T>
struct Extremes {
  T min = 0;
  T max = 0;
  std::int64_t argmin = 0;
  std::int64_t argmax = 0;
};

/// With neither field set, each integer from 0 to the largest value has a bin.
struct Bins {
  /// Bins of equal width, at most `kMaxBins`. With only a range there are 10.
  std::optional<std::int64_t> count = {};
  /// Values outside it, and NaN, are left out. Unset, it runs from the least value to the greatest.
  std::optional<std::pair<double, double>> range = {};
};

inline constexpr std::int64_t kMaxBins = std::int64_t{1} << 26;

/// Bin i holds the values from `edges[i]` up to `edges[i + 1]`, which only the last bin includes.
struct Histogram {
  Array<std::int64_t> counts;
  Array<double> edges;
};

enum class Scan : std::uint8_t { inclusive, exclusive };
enum class Select : std::uint8_t { largest, smallest };
enum class Scale : std::uint8_t { none, divide_by_norm };

/// Best first, and equal values by position. NaN counts as larger than any number.
template <class T>
struct Top {
  Array<T> values;
  Array<std::int64_t> indices;
};

/// The extremes of an outer product, at `row * size + column`, and the vector's Euclidean norm.
struct Outer : Extremes<double> {
  double norm = 0;
};

namespace detail {

template <class T>
struct Typed {
  using Input = ArrayView<const T>;
  static SumOf<T> sum(Input values, const Options& options);
  static Extremes<T> minmax(Input values, const Options& options);
  static Histogram histogram(Input values, const Bins& bins, const Options& options);
  static void scan(Input values, ArrayView<SumOf<T>> sums, Scan kind, const Options& options);
  static Top<T> topk(Input values, std::int64_t k, Select select, const Options& options);
  static Outer outer(Input values, const ArrayView<double>* matrix, Scale scale,
                     const Options& options);
};

}  // namespace detail

/// Integer sums are exact, and one that does not fit 64 bits is an error. A float sum of n values
/// is within n * 2^-53 * (the sum of their magnitudes) of the true one.
template <Numbers Input, class T = typename Input::value_type>
SumOf<T> sum(const Input& values, const Options& options = {}) {
  return detail::Typed<T>::sum(values, options);
}

/// Both extremes in one pass. Empty input is an error.
template <Numbers Input, class T = typename Input::value_type>
Extremes<T> minmax(const Input& values, const Options& options = {}) {
  return detail::Typed<T>::minmax(values, options);
}

/// The counts and edges of `numpy.histogram`, or with no `bins` the counts of `numpy.bincount`.
template <Numbers Input, class T = typename Input::value_type>
Histogram histogram(const Input& values, const Bins& bins = {}, const Options& options = {}) {
  return detail::Typed<T>::histogram(values, bins, options);
}

/// Writes the running sums, each as `sum` promises, to `sums`, which has the size of `values`.
template <Numbers Input, class T = typename Input::value_type>
void scan(const Input& values, ArrayView<SumOf<T>> sums, Scan kind = Scan::inclusive,
          const Options& options = {}) {
  detail::Typed<T>::scan(values, sums, kind, options);
}

template <Numbers Input, class T = typename Input::value_type>
Array<SumOf<T>> scan(const Input& values, Scan kind = Scan::inclusive,
                     const Options& options = {}) {
  const ArrayView<const T> view = values;
  Array<SumOf<T>> sums(view.size > 0 ? view.size : 0);
  detail::Typed<T>::scan(view, sums, kind, options);
  return sums;
}

/// The k largest or smallest values with their positions. More than there are is an error.
template <Numbers Input, class T = typename Input::value_type>
Top<T> topk(const Input& values, std::int64_t k, Select select = Select::largest,
            const Options& options = {}) {
  return detail::Typed<T>::topk(values, k, select, options);
}

/// The extremes of the float64 matrix `v[i] * v[j]`, or `v[i] * v[j] / norm`, without storing it.
template <Numbers Input, class T = typename Input::value_type>
Outer outer(const Input& values, Scale scale = Scale::none, const Options& options = {}) {
  return detail::Typed<T>::outer(values, nullptr, scale, options);
}

/// The same, and writes the size x size entries to `matrix`.
template <Numbers Input, class T = typename Input::value_type>
Outer outer(const Input& values, ArrayView<double> matrix, Scale scale = Scale::none,
            const Options& options = {}) {
  return detail::Typed<T>::outer(values, &matrix, scale, options);
}

}  // namespace nearkin::ops
