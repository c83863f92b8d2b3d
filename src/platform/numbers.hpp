#pragma once

#include <cstddef>
#include <cstdint>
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

// A message about a shortage rounds the need up and the room down, so that the two differ.
enum class Rounded : std::uint8_t { up, down };

// Such as "1.5GiB", in a form that `--memory` takes.
std::string format_bytes(std::size_t bytes, Rounded rounded = Rounded::up);

}  // namespace nearkin
