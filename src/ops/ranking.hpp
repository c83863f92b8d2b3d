// The order of `topk`, as unsigned keys.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "nearkin/ops.hpp"

namespace nearkin::ops {

template <class T>
using BitsOf = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

template <class T>
bool is_nan(T value) {
  if constexpr (std::is_floating_point_v<T>) return std::isnan(value);
  return false;
}

template <class T>
BitsOf<T> flip_for(Select select) {
  return select == Select::smallest ? ~BitsOf<T>{0} : 0;
}

// Better values have larger keys. Both zeros share a key, and so do all NaNs.
template <class T>
BitsOf<T> rank_key(T value, BitsOf<T> flip) {
  constexpr BitsOf<T> kSign = BitsOf<T>{1} << (8 * sizeof(T) - 1);
  const auto bits = std::bit_cast<BitsOf<T>>(value);
  if constexpr (std::is_integral_v<T>) return bits ^ kSign ^ flip;
  if (is_nan(value)) return ~flip;
  const BitsOf<T> magnitude = bits & ~kSign;
  return (bits == magnitude ? kSign + magnitude : kSign - magnitude) ^ flip;
}

template <class T>
struct Ranked {
  BitsOf<T> key;
  T value;
  std::int64_t position;

  // The better one sorts first.
  bool operator<(const Ranked& other) const {
    return key != other.key ? key > other.key : position < other.position;
  }
};

// Drops all but the best `k`, of which the worst then comes last.
template <class T>
void keep_best(std::vector<Ranked<T>>& entries, std::int64_t k) {
  if (std::ssize(entries) <= k) return;
  std::nth_element(entries.begin(), entries.begin() + k - 1, entries.end());
  entries.resize(k);
}

}  // namespace nearkin::ops
