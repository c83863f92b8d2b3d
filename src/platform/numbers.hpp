#pragma once

#include <cstddef>
#include <string>
#include <type_traits>

namespace nearkin {

template <class T>
constexpr T ceil_div(T value, std::type_identity_t<T> divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
constexpr T round_up(T value, std::type_identity_t<T> multiple) {
  return ceil_div(value, multiple) * multiple;
}

// Such as "1.5GiB", rounded up, in a form that `--memory` takes.
std::string format_bytes(std::size_t bytes);

}  // namespace nearkin
