#include "core/radix_sort.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/numbers.hpp"

namespace nearkin {

void radix_sort(Array<Ranked>& items) {
  constexpr int kDigitBits = 8;
  constexpr std::uint32_t kDigits = 1U << kDigitBits;
  constexpr std::int64_t kGrain = 1 << 15;
  const std::int64_t count = std::ssize(items);
  Array<Ranked> sorted(count);
  std::vector<std::array<std::int64_t, kDigits>> places(ceil_div(count, kGrain));
  for (int shift = 0; shift < 32; shift += kDigitBits) {
    const auto digit_of = [shift](const Ranked& item) { return (item.key >> shift) % kDigits; };
    parallel_for(count, kGrain, [&](std::int64_t begin, std::int64_t end) {
      auto& counts = places[begin / kGrain];
      counts.fill(0);
      for (std::int64_t at = begin; at < end; ++at) ++counts[digit_of(items[at])];
    });
    std::int64_t next = 0;
    bool all_equal = false;
    for (std::uint32_t digit = 0; digit < kDigits; ++digit) {
      const std::int64_t first = next;
      for (auto& chunk : places) next += std::exchange(chunk[digit], next);
      all_equal |= next - first == count;
    }
    if (all_equal) continue;
    parallel_for(count, kGrain, [&](std::int64_t begin, std::int64_t end) {
      auto& targets = places[begin / kGrain];
      for (std::int64_t at = begin; at < end; ++at)
        sorted[targets[digit_of(items[at])]++] = items[at];
    });
    items.swap(sorted);
  }
}

}  // namespace nearkin
