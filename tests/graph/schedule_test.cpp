// Random layouts and schedules, without a back end.

#include "search/schedule.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <string>

#include "backends/gpu/rounds.hpp"
#include "samples.hpp"

namespace nearkin::test {
namespace {

SideFootprint draw_side(Random& random) {
  SideFootprint side{.rows = 1 + random.below(60 * kLeafRows),
                     .leaves = {},
                     .block_rows = kLeafRows * (1 + random.below(20))};
  const bool has_branches = random.chance(0.5);
  for (std::int64_t leaf = 0; has_branches && leaf * kLeafRows < side.rows;
       leaf += 1 + random.below(8))
    side.branch_starts.push_back(static_cast<int>(leaf));
  for (std::int64_t first = 0; first < side.rows; first += kLeafRows) {
    const auto bytes =
        static_cast<std::size_t>(100 + random.below(random.chance(0.05) ? 5000 : 100));
    side.leaves.push_back({bytes, bytes / 2});
  }
  return side;
}

Cuts draw_cuts(std::int64_t rows, Random& random) {
  Cuts cuts{0};
  while (cuts.back() < rows) cuts.push_back(std::min(cuts.back() + 1 + random.below(9), rows));
  return cuts;
}

// Checks the cuts of one side, and returns the bytes of its largest block.
std::size_t check_cuts(const Cuts& cuts, const SideFootprint& side, const Budget& budget) {
  EXPECT_EQ(cuts.front(), 0);
  EXPECT_EQ(cuts.back(), side.rows);
  std::size_t largest = 0;
  for (std::size_t block = 0; block + 1 < cuts.size(); ++block) {
    EXPECT_EQ(cuts[block] % kLeafRows, 0);
    EXPECT_GT(cuts[block + 1], cuts[block]);
    EXPECT_LE(cuts[block + 1] - cuts[block],
              side.block_rows + (side.branch_starts.empty() ? 0 : 7 * kLeafRows));
    std::size_t bytes = 0;
    std::size_t buffer = 0;
    for (std::int64_t row = cuts[block]; row < cuts[block + 1]; row += kLeafRows) {
      bytes += side.leaves[row / kLeafRows].bytes;
      buffer += side.leaves[row / kLeafRows].largest_buffer;
    }
    EXPECT_LE(buffer, budget.max_allocation);
    largest = std::max(largest, bytes);
  }
  return largest;
}

TEST(Schedule, BlocksCoverTheRowsWithinTheBudget) {
  int refused = 0;
  for (std::uint64_t seed = 1; seed <= 400; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Random random(seed);
    const SideFootprint a = draw_side(random);
    const SideFootprint b = random.chance(0.5) ? draw_side(random) : SideFootprint{};
    const Preferences preferences{.least_workspace = 300,
                                  .best_workspace = random.pick<std::size_t>({300, 9000})};
    const Budget budget{.bytes = static_cast<std::size_t>(random.below(40'000)),
                        .in_use = 500,
                        .max_allocation = random.pick<std::size_t>({3000, 1 << 20})};
    try {
      const Layout layout = lay_out(a, b, preferences, budget);
      const std::size_t largest =
          std::max(check_cuts(layout.a_cuts, a, budget), check_cuts(layout.b_cuts, b, budget));
      EXPECT_GE(layout.held_blocks, 1U);
      EXPECT_GE(layout.workspace_bytes, preferences.least_workspace);
      // Beside the held blocks, one passes by and the next is being loaded.
      const std::size_t blocks =
          std::min(a.bytes() + b.bytes(), (layout.held_blocks + 2) * largest);
      EXPECT_LE(budget.in_use + layout.workspace_bytes + blocks, budget.bytes);
    } catch (const OutOfMemory&) {
      ++refused;
      EXPECT_LT(budget.bytes, budget.in_use + preferences.least_workspace + 3 * 5100);
    }
  }
  EXPECT_LT(refused, 200);
}

TEST(Schedule, VisitsJoinEachMissingPairOfBlocks) {
  for (std::uint64_t seed = 1; seed <= 400; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Random random(seed);
    const bool is_graph = random.chance(0.5);
    const Cuts a_cuts = draw_cuts(1 + random.below(50), random);
    Ledger ledger(a_cuts, is_graph ? a_cuts : draw_cuts(1 + random.below(50), random));
    const auto set_done = [&](std::size_t a, std::size_t b) {
      ledger.set_done(a, b);
      if (is_graph) ledger.set_done(b, a);
    };
    for (std::int64_t left = random.pick({0, 5, 200}); left > 0; --left) {
      set_done(random.below(static_cast<std::int64_t>(ledger.num_a())),
               random.below(static_cast<std::int64_t>(ledger.num_b())));
    }

    const auto most_held = static_cast<std::size_t>(1 + random.below(6));
    std::vector<std::size_t> held;
    for (const Visit& visit : plan_visits(ledger, most_held, is_graph)) {
      if (visit.is_held) held.push_back(visit.block);
      EXPECT_LE(held.size(), most_held);
      for (const std::size_t a : held) {
        if (is_graph || !visit.is_a) set_done(a, visit.block);
      }
      if (visit.ends_sweep) held.clear();
    }
    EXPECT_TRUE(held.empty());
    EXPECT_EQ(std::ranges::count(ledger.done, false), 0);
    EXPECT_TRUE(plan_visits(ledger, most_held, is_graph).empty());
  }
}

TEST(Schedule, OtherCutsKeepJustThePairsThatWereDoneWhole) {
  for (std::uint64_t seed = 1; seed <= 100; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Random random(seed);
    constexpr std::int64_t kRows = 30;
    Ledger earlier(draw_cuts(kRows, random), draw_cuts(kRows, random));
    for (auto&& is_done : earlier.done) is_done = random.chance(0.8);
    Ledger ledger(draw_cuts(kRows, random), draw_cuts(kRows, random));
    ledger.carry_over(earlier);

    std::vector<bool> expected(ledger.done.size(), true);
    for (std::int64_t i = 0; i < kRows; ++i) {
      for (std::int64_t j = 0; j < kRows; ++j) {
        if (earlier.is_done(block_of(earlier.a_cuts, i), block_of(earlier.b_cuts, j))) continue;
        expected[block_of(ledger.a_cuts, i) * ledger.num_b() + block_of(ledger.b_cuts, j)] = false;
      }
    }
    EXPECT_EQ(ledger.done, expected);
  }
}

TEST(Rounds, TakeEachTileOnceWhateverOverflows) {
  for (std::uint64_t seed = 1; seed <= 100; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Random random(seed);
    Array<TileRun> runs(1 + random.below(20));
    for (int leaf = 0; TileRun & run : runs)
      run = {leaf++, 0, static_cast<unsigned>(random.below(UINT32_MAX)) | 1, 0};
    gpu::Backlog backlog;
    backlog.runs = runs;
    for (backlog.start(); !backlog.is_empty();) {
      const std::int64_t most_tiles = 1 + random.below(seed % 2 == 0 ? 90 : 400);
      const gpu::Backlog::Round& round = backlog.next(most_tiles, 1 + random.below(9), 12);
      ASSERT_TRUE(round.tiles >= 1 && round.tiles <= most_tiles && round.runs.size() <= 12);
      if (random.chance(0.3)) continue;
      for (const TileRun& run : round.runs) {
        ASSERT_EQ(runs[run.leaf].open & run.open, run.open);
        runs[run.leaf].open ^= run.open;
      }
      backlog.finish_round();
    }
    EXPECT_EQ(std::ranges::count(runs, 0U, &TileRun::open), std::ssize(runs));
  }
}

}  // namespace
}  // namespace nearkin::test
