#include "platform/equal_items.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>

#include "platform/radix_sort.hpp"

namespace nearkin {

EqualItems find_equal_items(std::span<const std::uint64_t> hashes, std::int64_t kept,
                            const std::function<bool(int, int)>& are_equal) {
  constexpr std::int64_t kGrain = 1 << 12;
  const std::int64_t count = std::ssize(hashes);
  Array<int> stand_ins(count);
  parallel_for(count, kGrain, [&](std::int64_t begin, std::int64_t end) {
    std::iota(stand_ins.begin() + begin, stand_ins.begin() + end, static_cast<int>(begin));
  });
  // Each byte of the key is a pass of the sort, so it has no more than keep most items apart.
  const int shift = count <= 1 << 13 ? 48 : count <= 1 << 21 ? 40 : 32;
  const Array<Ranked> sorted = sort_by_key(
      count, [&](std::int64_t item) { return static_cast<std::uint32_t>(hashes[item] >> shift); });

  const auto are_same = [&](int a, int b) { return hashes[a] == hashes[b] && are_equal(a, b); };
  // One run may have most of the items, so all threads first compare each with the one before it.
  // Until the next loop has reached an item, its stand-in is that one if they are equal.
  parallel_each(count - 1, kGrain, [&](std::int64_t at) {
    const auto [key, item] = sorted[at + 1];
    if (key == sorted[at].key && are_same(item, sorted[at].index))
      stand_ins[item] = sorted[at].index;
  });
  std::atomic<std::int64_t> repeats = 0;
  // A thread takes the runs of one key that start in its range.
  parallel_for(count, kGrain, [&](std::int64_t begin, std::int64_t end) {
    struct Original {
      int last_kept;
      std::int64_t copies;
    };
    std::vector<Original> originals;  // Of the current run; nearly always just one.
    auto match = originals.end();     // The original of the latest item.
    std::int64_t copies = 0;
    std::int64_t at = begin;
    while (at > 0 && at < end && sorted[at].key == sorted[at - 1].key) ++at;
    for (const std::int64_t first = at; first < end && at < count; ++at) {
      if (at == first || sorted[at].key != sorted[at - 1].key) {
        if (at >= end) break;
        originals.clear();
      }
      const int item = sorted[at].index;
      if (originals.empty() || stand_ins[item] == item) {
        match = std::ranges::find_if(originals, [&](const Original& original) {
          return are_same(item, original.last_kept);
        });
      }
      if (match == originals.end()) {
        match = originals.insert(match, {item, 1});
        continue;
      }
      ++copies;
      if (match->copies++ < kept) match->last_kept = item;
      stand_ins[item] = match->last_kept;
    }
    repeats += copies;
  });
  return {std::move(stand_ins), repeats};
}

}  // namespace nearkin
