#pragma once

#include <algorithm>
#include <cstddef>

namespace nearkin {

// Starts to fetch up to 256 bytes; the processor follows a longer run by itself. The number of
// requests is fixed, so that there is no branch on the length.
[[gnu::always_inline]] inline void prefetch(const void* start, std::size_t bytes) {
#pragma GCC unroll 5
  for (std::size_t offset = 0; offset <= 256; offset += 64) {
    __builtin_prefetch(static_cast<const std::byte*>(start) + std::min(offset, bytes));
  }
}

// All of a long run, into the second cache.
[[gnu::always_inline]] inline void prefetch_all(const void* start, std::size_t bytes) {
  for (std::size_t offset = 0; offset < bytes; offset += 64)
    __builtin_prefetch(static_cast<const std::byte*>(start) + offset, 0, 2);
}

}  // namespace nearkin
