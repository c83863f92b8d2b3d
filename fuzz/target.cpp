#include <cstddef>

#include "harness.hpp"

// The first two bytes choose the reading options, and the rest is the file.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  if (size < 2) return -1;
  nearkin::fuzz::NEARKIN_FUZZ_TARGET({.flags = static_cast<std::uint8_t>(data[0]),
                                      .choice = static_cast<std::uint8_t>(data[1]),
                                      .content = {data + 2, size - 2}});
  return 0;
}
