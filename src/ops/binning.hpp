// Which bin a value is in. That is defined by comparing with the edges, but nearly always found by
// one multiplication.
//
// A value's `place` is its distance from the origin in bins, as a fixed-point number. It is
// rounded, but never falls as the value rises. So trying it on both sides of every edge gives a
// `bias` and a `doubt` for which every value of bin i has
//
//   i << shift  <=  place  <  ((i + 1) << shift) + doubt
//
// A place whose fraction is at least `doubt` therefore names its bin. The rest are looked up.
#pragma once

#include <optional>
#include <span>
#include <type_traits>
#include <vector>

#include "nearkin/ops.hpp"

namespace nearkin::ops {

// Kernels take this as it is, and repeat the arithmetic of `place`.
template <class T>
struct BinGuess {
  using Real = std::conditional_t<std::is_integral_v<T>, float, T>;

  // The least and the greatest value that is counted.
  T first = 0;
  T last = 0;
  T origin = 0;
  Real scale = 0;
  int bias = 0;
  int doubt = 0;
  int shift = 0;
  int bins = 0;

  int place(T value) const {
    if constexpr (std::is_integral_v<T>) {
      using Unsigned = std::make_unsigned_t<T>;
      const auto distance = static_cast<Unsigned>(value) - static_cast<Unsigned>(origin);
      return static_cast<int>(static_cast<Real>(distance) * scale) + bias;
    } else {
      return static_cast<int>((value - origin) * scale) + bias;
    }
  }
};

template <class T>
struct Binning {
  BinGuess<T> guess;
  // The least value at or past each bin's lower edge. Bins past the largest `T` are left out.
  std::vector<T> firsts;
};

// NumPy's edges for `bins` equal bins of values of type `T`, computed in `Real`.
template <class T, class Real>
Array<double> even_edges(Real low, Real high, std::int64_t bins);

// Nothing if no value of type `T` lies between the edges, which rise strictly. Integers may leave
// the last edge open, which saves looking up all those that lie on an edge.
template <class T>
std::optional<Binning<T>> make_binning(std::span<const double> edges, bool is_closed);

}  // namespace nearkin::ops
