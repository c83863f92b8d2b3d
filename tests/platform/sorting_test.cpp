// The parallel sort, and the search for equal items that rests on it.

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>
#include <vector>

#include "platform/equal_items.hpp"
#include "platform/radix_sort.hpp"

namespace nearkin {
namespace {

constexpr int kItems = 20'000;  // Several threads' shares.

TEST(RadixSort, IsStableAfterAnyNumberOfPasses) {
  for (const std::uint32_t mask : {0U, 0xff00U, 0xff00ffU, 0xffffff00U, ~0U}) {
    std::mt19937 random(mask);
    std::vector<Ranked> items(kItems);
    for (int at = 0; at < kItems; ++at)
      items[at] = {static_cast<std::uint32_t>(random()) & mask, at};
    std::vector<Ranked> expected = items;
    std::ranges::stable_sort(expected, {}, &Ranked::key);
    radix_sort(items);
    EXPECT_TRUE(std::ranges::equal(items, expected, {}, &Ranked::index, &Ranked::index)) << mask;
  }
}

TEST(RadixSort, KeepsTheGivenOrderOfIndicesWithOneKey) {
  std::vector<int> indices{7, 2, 9, 4, 3, 0};
  sort_indices(indices, [](int index) { return static_cast<std::uint32_t>(index % 2); });
  EXPECT_EQ(indices, (std::vector{2, 4, 0, 7, 9, 3}));
}

// Most items are one value, and different values share a hash, or the part of it that is sorted.
TEST(EqualItems, KeepTheFirstOfEachValueThoughHashesCollide) {
  for (const int kept : {1, 3}) {
    std::mt19937 random(kept);
    std::vector<std::uint64_t> values(kItems);
    std::vector<std::uint64_t> hashes(kItems);
    std::map<std::uint64_t, std::vector<int>> originals;
    Array<int> stand_ins(kItems);
    for (int at = 0; at < kItems; ++at) {
      values[at] = random() % 4 == 0 ? random() % 2000 : 0;
      hashes[at] = values[at] / 4 << 54 | values[at] % 2;
      std::vector<int>& own = originals[values[at]];
      if (std::ssize(own) < kept) own.push_back(at);
      stand_ins[at] = own.back();
    }
    const EqualItems found =
        find_equal_items(hashes, kept, [&](int a, int b) { return values[a] == values[b]; });
    EXPECT_EQ(found.stand_ins, stand_ins);
    EXPECT_EQ(found.repeats, kItems - std::ssize(originals));
  }
}

}  // namespace
}  // namespace nearkin
