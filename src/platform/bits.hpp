#pragma once

#include <cstdint>

namespace nearkin {

// For x86-64's base instruction set, `std::popcount` is a library call, which takes much longer.
constexpr int count_bits(std::uint32_t word) {
  word -= word >> 1 & 0x55555555U;
  word = (word & 0x33333333U) + (word >> 2 & 0x33333333U);
  return static_cast<int>(((word + (word >> 4)) & 0x0f0f0f0fU) * 0x01010101U >> 24);
}

}  // namespace nearkin
