// The planner and the order of rows, without a back end.

#include <gtest/gtest.h>

#include <algorithm>
#include <set>
#include <string>

#include "corpus/order/directions.hpp"
#include "prepared.hpp"
#include "samples.hpp"
#include "switched.hpp"

namespace nearkin::test {
namespace {

Plan plan_for(const Input& input, bool on_device, Metric metric = Metric::cosine) {
  return prepare(input, graph_of(input, metric, Route::automatic, on_device)).plan;
}

TEST(Planner, AlwaysGivesAPlanThatTheHardwareCanRun) {
  for (std::uint64_t seed = 1; seed <= 120; ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Random random(seed);
    const bool sparse = random.chance(0.6);
    const bool on_device = random.chance(0.5);
    const Metric metric = kMetrics[random.below(kMetrics.size())];
    const Shape shape{random.pick({1, 30, 400}),
                      sparse ? random.pick({3, 500, 90'000}) : random.pick({1, 33}),
                      sparse ? random.pick({1, 20}) : 0};
    const Input input = store(draw(static_cast<Kind>(random.below(kNumKinds)), shape, random),
                              sparse ? Storage::csr32 : Storage::row_major);
    const Plan plan = plan_for(input, on_device, metric);

    EXPECT_NE(plan.route, Route::automatic);
    EXPECT_NE(plan.route, on_device ? Route::inverted : Route::folded);
    EXPECT_TRUE(sparse || (plan.route != Route::folded && plan.route != Route::inverted));
    EXPECT_TRUE(plan.route != Route::boxes || shape.columns <= 8);
    EXPECT_TRUE(can_be_quantized(metric, sparse) || plan.route != Route::quantized);
    EXPECT_TRUE(plan.route != Route::quantized || plan.sketch_width >= shape.columns);
    EXPECT_EQ(plan.sketch_width > 0, plan.route == Route::quantized || plan.route == Route::folded);
    EXPECT_EQ(plan.sketch_width % (on_device ? 64 : 4), 0);
    EXPECT_TRUE(std::ranges::all_of(
        plan.buckets, [&](int bucket) { return bucket >= 0 && bucket < plan.sketch_width; }));
    EXPECT_TRUE((!sparse && metric != Metric::dot) ||
                (plan.centre.empty() && plan.order != Order::cluster));

    const Plan again = plan_for(input, on_device, metric);
    EXPECT_EQ(std::tie(again.route, again.sketch_width, again.centre, again.buckets),
              std::tie(plan.route, plan.sketch_width, plan.centre, plan.buckets));
  }
}

TEST(Planner, MixesColumnsOnlyIfSomeLead) {
  for (const std::int64_t columns : {16, 37, 100}) {
    EXPECT_TRUE(plan_for(store(draw(Kind::leading_columns, {400, columns})), false).is_mixed);
    EXPECT_FALSE(plan_for(store(draw(Kind::uniform, {400, columns})), false).is_mixed);
  }
}

TEST(Planner, FoldsLongerRowsWider) {
  const Plan of_short =
      plan_for(store(draw(Kind::uniform, {3000, 30'000, 4}), Storage::csr32), true);
  const Plan of_long =
      plan_for(store(draw(Kind::uniform, {3000, 30'000, 80}), Storage::csr32), true);
  ASSERT_EQ(of_short.route, Route::folded);
  ASSERT_EQ(of_long.route, Route::folded);
  EXPECT_LT(of_short.sketch_width, of_long.sketch_width);
}

TEST(Planner, IndexesSparseRowsOnTheCpuUnlessTheyAreNearlyFull) {
  EXPECT_EQ(plan_for(store(draw(Kind::uniform, {3000, 4000, 8}), Storage::csr32), false).route,
            Route::inverted);
  EXPECT_EQ(plan_for(store(draw(Kind::bell, {3000, 64}), Storage::csr32), false).route,
            Route::quantized);
}

TEST(Planner, CentresDataFarFromTheOrigin) {
  const Plan plan =
      plan_for(store(draw(Kind::far_from_origin, {1000, 6})), false, Metric::euclidean);
  EXPECT_EQ(plan.route, Route::quantized);
  ASSERT_EQ(plan.centre.size(), 6U);
  for (const double value : plan.centre) EXPECT_NEAR(value, 1e4, 2);
}

TEST(Planner, IsNotSwayedByARunOfZerosOrByOneHugeValue) {
  Table table = draw(Kind::bell, {20'000, 16});
  const Plan plain = plan_for(store(table), false, Metric::euclidean);
  std::fill_n(table.rows.begin(), 12'000, Row());
  for (std::int64_t row = 12'000; row < 20'000; row += 100) table.rows[row][0].value = 1e30;
  const Plan strange = plan_for(store(table), false, Metric::euclidean);
  EXPECT_EQ(strange.route, plain.route);
  EXPECT_NEAR(std::log2(strange.space.prescale / plain.space.prescale), 0, 1);
}

TEST(Planner, SamplesDistinctRowsFromEveryPart) {
  for (const std::int64_t count : {0, 1, 63, 64, 65, 100'000}) {
    const std::vector<int> rows = sample_rows(count, 64);
    ASSERT_EQ(std::ssize(rows), std::min<std::int64_t>(count, 64));
    for (std::int64_t at = 0; at < std::ssize(rows); ++at) {
      EXPECT_GE(rows[at], at * count / std::ssize(rows));
      EXPECT_LT(rows[at], (at + 1) * count / std::ssize(rows));
    }
  }
}

TEST(NormOrder, SortsEachLeafAndMovesNoRowToAnother) {
  const Input input = store(draw(Kind::bell, {700, 20}));
  PlanRequest request = graph_of(input, Metric::euclidean, Route::automatic, true);
  request.device.gains_from_sorted_norms = true;
  const auto prepare_with = [&](Switch position) {
    const Switched sorted_norms(Optimization::sorted_norms, position);
    Prepared prepared = prepare(input, request);
    EXPECT_EQ(sorted_norms.uses(), position == Switch::on ? 1 : 0);
    return prepared;
  };
  const Prepared sorted = prepare_with(Switch::on);
  const Prepared plain = prepare_with(Switch::off);
  ASSERT_TRUE(sorted.corpus.is_valid(700));
  const Slice all{&sorted.corpus, 0, sorted.corpus.size()};
  std::vector<double> values(20);
  for (int leaf = 0; leaf < all.num_leaves(); ++leaf) {
    double last = 0;
    for (const int row : all.leaf(leaf).rows()) {
      EXPECT_EQ(plain.corpus.positions[row] / kLeafRows, leaf);
      all.coordinates(request.metric).read(row, sorted.plan.centre, values);
      EXPECT_GT(square_of(values), last * (1 - 1e-5));
      last = square_of(values);
    }
  }
}

TEST(ClusterOrder, KeepsEveryRowAndPutsClustersTogether) {
  constexpr std::int64_t kRows = 7000;
  for (const std::int64_t columns : {6, 50}) {
    // In this kind, each thousand rows are one cluster. A long stride mixes them.
    const Table sorted = draw(Kind::sorted_clusters, {kRows, columns});
    Table mixed{.columns = columns, .rows = {}};
    for (std::int64_t row = 0; row < kRows; ++row)
      mixed.rows.push_back(sorted.rows[row * 1013 % kRows]);
    const Input input = store(mixed);
    const auto [corpus, plan] =
        prepare(input, graph_of(input, Metric::euclidean, Route::automatic, false));
    ASSERT_EQ(plan.order, Order::cluster);
    ASSERT_TRUE(corpus.is_valid(kRows));
    EXPECT_EQ(corpus.size() - std::ranges::count(corpus.order, kNoRow), kRows);
    EXPECT_LT(corpus.size(), kRows * 5 / 4);
    // Leaves end at the edges of the clusters.
    const Slice all{&corpus, 0, corpus.size()};
    int mixed_leaves = 0;
    for (int leaf = 0; leaf < all.num_leaves(); ++leaf) {
      std::set<std::int64_t> clusters;
      for (const std::int64_t row : all.leaf(leaf).rows())
        clusters.insert(row * 1013 % kRows / 1000);
      mixed_leaves += clusters.size() > 1 ? 1 : 0;
    }
    EXPECT_LT(mixed_leaves, all.num_leaves() / 3);
  }
}

// Small whole numbers, whose sums float32 holds in any order.
FloatRows whole_numbers(std::int64_t count, std::int64_t width) {
  FloatRows rows(count, width);
  for (std::int64_t at = 0; at < count * width; ++at)
    rows.values[at] = static_cast<float>((at * at + count) % 19 - 9);
  return rows;
}

TEST(Directions, GiveEveryProductAtTheEdgesOfTheirPacks) {
  for (const int count : {1, 16, 17, 33, 64}) {
    for (const int num_rows : {1, 5, 6, 7}) {
      const FloatRows vectors = whole_numbers(count, 11);
      const FloatRows rows = whole_numbers(num_rows, 11);
      const FloatRows products = Directions(vectors).multiply(rows);
      for (int row = 0; row < num_rows; ++row) {
        for (int at = 0; at < products.width; ++at)
          ASSERT_EQ(products[row][at], at < count ? product_of(rows[row], vectors[at]) : 0);
      }
    }
  }
}

}  // namespace
}  // namespace nearkin::test
