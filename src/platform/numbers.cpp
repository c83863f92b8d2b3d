#include "platform/numbers.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>

namespace nearkin {

std::string format_bytes(std::size_t bytes, Rounded rounded) {
  constexpr std::array kUnits{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  // A size such as 1.1MiB lost a part of a byte when it was read, and is to come out as it went in.
  const bool may_lack_a_part = rounded == Rounded::down && bytes >= 1024;
  double size = static_cast<double>(bytes) + (may_lack_a_part ? 0.9 : 0);
  std::size_t unit = 0;
  for (; size >= 1024; ++unit) size /= 1024;
  const double tenths = rounded == Rounded::up ? std::ceil(size * 10) : std::floor(size * 10);
  return fmt::format("{}{}", tenths / 10, kUnits[unit]);
}

}  // namespace nearkin
