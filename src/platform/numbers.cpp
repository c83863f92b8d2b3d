#include "platform/numbers.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>

namespace nearkin {

std::string format_bytes(std::size_t bytes) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto size = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; size >= 1024; ++unit) size /= 1024;
  return fmt::format("{}{}", std::ceil(size * 10) / 10, kUnits[unit]);
}

}  // namespace nearkin
