#include "platform/radix_sort.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

#include "platform/numbers.hpp"

namespace nearkin {

void radix_sort(std::span<Ranked> items) {
  constexpr int kDigitBits = 8;
  constexpr std::uint32_t kDigits = 1U << kDigitBits;
  const std::int64_t count = std::ssize(items);
  const std::int64_t grain =
      std::max<std::int64_t>(ceil_div(count, 2 * current_threads()), 1 << 12);
  // Digits in which all keys agree need no pass.
  std::atomic<std::uint32_t> differing = 0;
  parallel_for(count, grain, [&](std::int64_t begin, std::int64_t end) {
    std::uint32_t bits = 0;
    for (std::int64_t at = begin; at < end; ++at) bits |= items[at].key ^ items[0].key;
    differing |= bits;
  });
  if (differing == 0) return;
  Array<Ranked> scratch(count);
  std::span<Ranked> sorted = scratch;
  std::vector<std::array<std::int64_t, kDigits>> places(ceil_div(count, grain));
  for (int shift = 0; shift < 32; shift += kDigitBits) {
    if ((differing >> shift) % kDigits == 0) continue;
    const auto digit_of = [shift](const Ranked& item) { return (item.key >> shift) % kDigits; };
    parallel_for(count, grain, [&](std::int64_t begin, std::int64_t end) {
      std::array<std::int64_t, kDigits> counts{};
      for (std::int64_t at = begin; at < end; ++at) ++counts[digit_of(items[at])];
      places[begin / grain] = counts;
    });
    std::int64_t next = 0;
    for (std::uint32_t digit = 0; digit < kDigits; ++digit) {
      for (auto& chunk : places) next += std::exchange(chunk[digit], next);
    }
    parallel_for(count, grain, [&](std::int64_t begin, std::int64_t end) {
      auto targets = places[begin / grain];
      for (std::int64_t at = begin; at < end; ++at)
        sorted[targets[digit_of(items[at])]++] = items[at];
    });
    std::swap(items, sorted);
  }
  if (items.data() != scratch.data()) return;
  parallel_for(count, grain, [&](std::int64_t begin, std::int64_t end) {
    std::copy(items.begin() + begin, items.begin() + end, sorted.begin() + begin);
  });
}

}  // namespace nearkin
