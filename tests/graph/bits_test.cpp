// Packed rows, and the route of bits.

#include <string>

#include "every_kernel.hpp"
#include "math/bound.h"
#include "math/list.h"
#include "math/metrics.hpp"
#include "planner/plan.hpp"
#include "samples.hpp"
#include "switched.hpp"

namespace nearkin::test {
namespace {

constexpr std::array kCounted{Metric::hamming,   Metric::tanimoto,    Metric::jaccard,
                              Metric::euclidean, Metric::sqeuclidean, Metric::manhattan,
                              Metric::cosine,    Metric::dot};

class Bits : public EveryKernel {
 protected:
  Stats expect_counted_right(const Job& job) const {
    const Neighbors found = run(job, here(job.options));
    EXPECT_EQ(Judge(job).fault_in(found), "") << job.description();
    EXPECT_EQ(found.stats.route, Route::bits) << job.description();
    return found.stats;
  }
};
NEARKIN_ON_EVERY_KERNEL(Bits);

TEST_P(Bits, RandomJobs) {
  for (std::uint64_t seed = 0; seed < 64; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Random random(9000 + seed);
    const std::int64_t rows = random.pick({9, 64, 255, 257, 600});
    const std::int64_t columns = random.pick({8, 16, 56, 64, 168, 512, 520, 1096});
    const Table table =
        draw_bits({rows + 70, columns}, random.pick({0.01, 0.1, 0.5, 0.97}), random);
    using enum Storage;
    Job job{.corpus = pack(table.slice(0, rows),
                           random.pick({row_major, row_major, padded, reversed, csr32}),
                           random.pick({Scalar::uint8, Scalar::uint8, Scalar::float32})),
            .options = {.k = std::min<std::int64_t>(random.pick({1, 4, 40}), rows / 2 - 1),
                        .metric = kCounted[seed % kCounted.size()],
                        .packed = true}};
    if (random.chance(0.3)) {
      job.queries = pack(table.slice(rows - 5, rows + random.pick({-4, 70})));
    } else if (random.chance(0.4)) {
      job.groups = draw_groups(rows, random);
    }
    if (random.chance(0.3)) {
      set_radius(job, 0, random.below(8));
      if (random.chance(0.5)) job.options.k.reset();
    }
    expect_counted_right(job);
  }
}

TEST_P(Bits, PackedRowsServeEveryMetricAndRoute) {
  Random random(9100);
  const Input packed = pack(draw_bits({270, 40}, 0.3, random));
  for (const Metric metric : kMetrics)
    expect_right({.corpus = packed, .options = {.metric = metric, .packed = true}});
}

// Their counts need more planes than any constant, and the CPU lists few of them at a time.
TEST_P(Bits, VeryWideRows) {
  Random random(9200);
  expect_counted_right({.corpus = pack(draw_bits({40, 70'000}, 0.5, random)),
                        .options = {.metric = Metric::hamming, .packed = true}});
}

// Each row has a column to itself and one that all have, so every pair ties.
TEST_P(Bits, TiesStopAtTheFilter) {
  constexpr std::int64_t kRows = 4096;
  Table table{.columns = kRows + 8, .rows = {}};
  for (std::int64_t row = 0; row < kRows; ++row) table.rows.push_back({{0, 1}, {row + 1, 1}});
  const Input input = pack(table);
  for (const Metric metric : {Metric::hamming, Metric::tanimoto}) {
    const Switched ties(Optimization::ranked_ties);
    const Neighbors found = knn_graph(input, here({.k = 2, .metric = metric, .packed = true}));
    for (std::int64_t row = 2; row < kRows; ++row) {
      ASSERT_EQ(found.neighbors_of(row)[0], 0);
      ASSERT_EQ(found.neighbors_of(row)[1], 1);
    }
    EXPECT_GT(ties.uses(), 0);
    EXPECT_LT(found.stats.candidates_per_row, kRows / 6) << name_of(metric);
  }
}

// A pair must pass both tests whenever it would enter a list whose worst entry is another pair.
TEST(Bounds, OfSharedBits) {
  Random random(9300);
  for (int turn = 0; turn < 200'000; ++turn) {
    const int metric = description_of(kCounted[turn % kCounted.size()]);
    const std::int64_t width = random.pick({3, 16, 2048, 1 << 20});
    const std::int64_t rows = random.pick({10, 1 << 30});
    const Space space = plan_bits(rows, width, {.metric = metric, .goal = {}}).space;
    const auto count_up_to = [&](std::int64_t most) {
      const std::int64_t few = random.below(std::min<std::int64_t>(most, 3) + 1);
      return random.pick({few, most - few, random.below(most + 1)});
    };
    const std::int64_t ones = count_up_to(width);
    struct Other {
      RowFacts facts;
      std::int64_t shared;
      double key;
    };
    // It shares about as many as `shared`, and has about as many as `own` besides.
    const auto draw_other = [&, shared = count_up_to(ones), own = count_up_to(width - ones)] {
      const std::int64_t both = std::clamp<std::int64_t>(shared + random.below(3) - 1, 0, ones);
      const auto all = static_cast<double>(
          both + std::clamp<std::int64_t>(own + random.below(3) - 1, 0, width - ones));
      const auto id =
          static_cast<int>(random.below(random.pick<std::int64_t>({4, rows, INT32_MAX})));
      return Other{{all, 0, id, 0},
                   both,
                   key_of_counts(metric, space.width, static_cast<double>(both),
                                 static_cast<double>(ones), all)};
    };
    const Other other = draw_other();
    Other worst = draw_other();
    if (random.chance(0.2)) worst.facts.id = kPlaceholder;
    if (!comes_before(other.key, other.facts.id, {worst.key, worst.facts.id, 0})) continue;

    const RowBound own = bits_bound(space, {static_cast<double>(ones), 0, 0, 0});
    const RowBound bound = bits_bound(space, other.facts);
    const Demand demand = demand_for(space, own, worst.key, worst.facts.id);
    ASSERT_TRUE(may_enter(static_cast<float>(other.shared), demand, own, bound)) << "turn " << turn;
    ASSERT_GE(other.shared,
              limits_of(demand, own, 1, {1, bound.spread1, bound.spread2, 1}, true, false).need)
        << "turn " << turn;
  }
}

TEST(PackedRows, RefuseWhatIsNoByte) {
  for (const double value : {256.0, -1.0, 0.5}) {
    const Input input = store(table_of({{1, 2}, {3, 4}, {5, value}}));
    EXPECT_TRUE(mentions(message_of<Error>([&] { knn_graph(input, {.k = 1, .packed = true}); }),
                         {"row 2, column 1", "--packed"}));
  }
}

TEST(Tanimoto, RefusesCountsWhereverTheyAre) {
  Random random(9400);
  const Table good = draw_bits({400, 24}, 0.3, random);
  Table bad = good;
  bad.rows[399] = {{7, 2}};
  const Options options{.metric = Metric::tanimoto};
  for (const Storage storage : kDenseAndSparse) {
    EXPECT_TRUE(mentions(message_of<Error>([&] { knn_graph(store(bad, storage), options); }),
                         {"row 399, column 7 of the data", "--packed", "jaccard"}));
    EXPECT_TRUE(
        mentions(message_of<Error>([&] { search(store(good), store(bad, storage), options); }),
                 {"row 399, column 7 of the queries", "--packed"}));
  }
}

}  // namespace
}  // namespace nearkin::test
