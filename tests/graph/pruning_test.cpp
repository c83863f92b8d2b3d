// Jobs with structure, on which most pairs are never multiplied. Each test sees, by its counter,
// that the optimisation ran, and that the bytes are those of the CPU without any tree.

#include <cmath>

#include "every_kernel.hpp"
#include "samples.hpp"
#include "switched.hpp"

namespace nearkin::test {
namespace {

class Pruning : public EveryKernel {
 protected:
  // Two branches and more, which is as many as a simulated GPU gets through in moments.
  static constexpr std::int64_t kRows = 18'000;

  Stats expect_as_without_a_tree(const Job& job) const {
    const Neighbors found = run(job, here(job.options));
    const Switched tree(Optimization::tree, Switch::off);
    const Switched boxes(Optimization::box_route, Switch::off);
    Options options = job.options;
    options.backend = Backend::cpu;
    options.route = Route::automatic;
    options.memory = 0;
    EXPECT_EQ(difference(found, run(job, options)), "") << describe(job, job.options);
    return found.stats;
  }

  Stats expect_with_a_tree(const Job& job) const {
    const Switched tree(Optimization::tree, Switch::forced);
    const Stats stats = expect_as_without_a_tree(job);
    EXPECT_GT(tree.uses(), 0);
    return stats;
  }

  // Rows near a plane that is turned against the columns, so that boxes part less than axes do.
  static Table sheet(std::int64_t rows, std::int64_t columns = 12) {
    return widened(draw(Kind::bell, {rows, 2}), columns, 0.01);
  }
};
NEARKIN_ON_EVERY_KERNEL(Pruning);

TEST_P(Pruning, AGraphAtEveryLevel) {
  const Switched boxes(Optimization::boxes);
  const Switched axes(Optimization::axes);
  const Switched leaf_axes(Optimization::leaf_axes);
  const Switched near_first(Optimization::near_first);
  const Switched seeding(Optimization::seeding);
  const Stats stats = expect_with_a_tree({.corpus = store(sheet(3 * kRows)), .options = {.k = 7}});
  EXPECT_LT(stats.multiplied_share, 0.35);
  EXPECT_GT(boxes.uses(), 0);
  EXPECT_GT(near_first.uses(), 0);
  if (is_hybrid()) return;
  EXPECT_GT(axes.uses() + leaf_axes.uses(), 0);
  EXPECT_GT(seeding.uses(), 0);
}

TEST_P(Pruning, GatheredRowsOfARadius) {
  const Switched gathering(Optimization::gathering);
  for (const std::int64_t columns : {12, 70}) {
    Job job{.corpus = store(sheet(columns == 12 ? kRows : kRows / 3, columns))};
    set_radius(job, 0, 40);
    EXPECT_LT(expect_with_a_tree(job).multiplied_share, columns == 12 ? 0.25 : 0.8);
  }
  if (!is_hybrid()) {
    EXPECT_GT(gathering.uses(), 0);
  }
}

TEST_P(Pruning, HitsOfAFewGatheredRunsSpill) {
  if (on_cpu() || is_hybrid()) GTEST_SKIP() << "it gathers no rows on a device";
  const Switched gathering(Optimization::gathering, Switch::forced);
  // All pairs of the denser rows lie within the radius, and few of the others do.
  Table table = sheet(4000);
  for (std::int64_t row = 0; row < 900; ++row) {
    for (Entry& entry : table.rows[row]) entry.value /= 1000;
  }
  Job job{.corpus = store(table)};
  set_radius(job, 2000, 5);
  for (const Switch position : {Switch::on, Switch::off}) {
    const Switched spilling(Optimization::spilling, position);
    expect_with_a_tree(job);
    EXPECT_EQ(spilling.uses() > 0, position == Switch::on);
  }
}

TEST_P(Pruning, ASearchWithAndWithoutABudget) {
  const Table table = sheet(kRows + 3000);
  Job job{.corpus = store(table.slice(0, kRows)),
          .queries = store(table.slice(kRows, table.size())),
          .options = {.k = 3, .metric = Metric::correlation}};
  expect_with_a_tree(job);
  job.options = {.k = 3, .threads = 1, .memory = on_cpu() ? 4'800'000U : 5'000'000U};
  expect_with_a_tree(job);
}

TEST_P(Pruning, BlocksThatStreamWithGatheredRows) {
  const Switched gathering(Optimization::gathering, Switch::forced);
  const std::size_t memory = on_cpu() ? 5'200'000 : is_hybrid() ? 2'000'000 : 6'000'000;
  const Stats stats = expect_with_a_tree(
      {.corpus = store(sheet(kRows)), .options = {.threads = 1, .memory = memory}});
  EXPECT_LT(stats.block_rows, kRows / 2);
  EXPECT_LT(stats.multiplied_share, 0.5);
}

TEST_P(Pruning, RowsThatDifferOnlyInColumnsOfTheirOwn) {
  const Switched lone_columns(Optimization::lone_columns);
  constexpr std::int64_t kCount = 300;
  Random random(1);
  Table table{.columns = 2 * kCount + 5, .rows = {}};
  for (std::int64_t row = 0; row < kCount; ++row) {
    // Some ids are shared by two rows, and some lie before the categories.
    const Entry id{row % 50 == 1 ? row - 1 : row, row % 7 == 0 ? -0.3 : 0.1};
    const Entry first{kCount + random.below(2), 0.7};
    const Entry second{kCount + 2 + random.below(3), 1};
    table.rows.push_back(row % 3 == 0 ? Row{first, second, {kCount + 5 + row, id.value}}
                                      : Row{id, first, second});
  }
  for (const Metric metric : kMetrics) {
    Job job{.corpus = store(table, Storage::csr32), .options = {.k = 3, .metric = metric}};
    const Neighbors found = run(job, here(job.options));
    EXPECT_EQ(found.stats.repeated_rows, 0);
    EXPECT_LT(found.stats.block_rows, kCount / 2);
    const Switched off(Optimization::lone_columns, Switch::off);
    EXPECT_EQ(difference(found, run(job, here(job.options))), "") << name_of(metric);
  }
  EXPECT_GT(lone_columns.uses(), 0);
}

TEST_P(Pruning, NothingIsSearchedForTheRowItself) {
  const Neighbors found = knn_graph(store(sheet(2000)), here({.k = 1, .include_self = true}));
  EXPECT_EQ(found.stats.multiplied_share, 0);
  EXPECT_EQ(found.indices[1999], 1999);
}

TEST_P(Pruning, GroupsThatFollowTheClusters) {
  const Switched boxes(Optimization::boxes);
  Job job{.corpus = store(draw(Kind::sorted_clusters, {8000, 10}))};
  for (std::int64_t row = 0; row < 8000; ++row) job.groups.push_back(row / 7000);
  // Under a quarter of the pairs are left, but a device also multiplies empty positions.
  EXPECT_LT(expect_with_a_tree(job).multiplied_share, 0.5);
  EXPECT_GT(boxes.uses(), 0);
}

TEST_P(Pruning, RowsThatEightBitsCannotPart) {
  const Switched fallback(Optimization::exact_fallback);
  const Stats stats = expect_with_a_tree({.corpus = store(draw(Kind::huge_column, {8000, 8}))});
  EXPECT_LT(stats.tiled_pairs_per_row + stats.candidates_per_row, 8000 / 8);
  if (!is_hybrid()) {
    EXPECT_GT(fallback.uses(), 0);
  }
}

// Two columns side by side hold nearly all of a row, so their two products are the largest.
TEST_P(Pruning, RowsOfTwoLargeColumns) {
  Random random(1);
  for (const int columns : {6, 16, 22, 47}) {
    std::vector<std::vector<double>> rows;
    for (int row = 0; row < 600; ++row) {
      rows.emplace_back(columns, 0);
      const int first = 2 * (row % (columns / 2));
      for (const int column : {first, first + 1})
        rows.back()[column] = (row / 50 % 2 == 0 ? 1 : -1) * (1000.0 + random.below(20));
    }
    for (const Metric metric : {Metric::euclidean, Metric::dot}) {
      const Job job{.corpus = store(table_of(rows)),
                    .options = {.metric = metric, .route = Route::quantized}};
      EXPECT_EQ(Judge(job).fault_in(run(job, here(job.options))), "") << columns;
    }
  }
}

// All columns are at the peak, and near rows agree in nearly all, so their products are the
// largest.
TEST_P(Pruning, RowsOfOneMagnitude) {
  const Switched short_sums(Optimization::short_sums);
  std::vector<std::vector<double>> rows;
  for (int row = 0; row < 600; ++row) {
    rows.emplace_back(37, row % 2 == 0 ? 1.5 : -1.5);
    for (const int column : {row % 37, row / 37}) rows.back()[column] *= -1;
  }
  for (const Metric metric : {Metric::euclidean, Metric::dot}) {
    const Job job{.corpus = store(table_of(rows)), .options = {.metric = metric}};
    EXPECT_EQ(Judge(job).fault_in(run(job, here(job.options))), "");
  }
  EXPECT_EQ(short_sums.uses() > 0, std::string_view(GetParam().name) == "avx2");
}

TEST_P(Pruning, AFewQueriesTakeNoShortSums) {
  const Switched short_sums(Optimization::short_sums);
  expect_right(
      {.corpus = store(draw(Kind::bell, {600, 37})), .queries = store(draw(Kind::bell, {9, 37}))});
  EXPECT_EQ(short_sums.uses(), 0);
}

TEST_P(Pruning, OnlyHoppersFilterGetsSortedNorms) {
  const Switched sorted_norms(Optimization::sorted_norms);
  expect_right({.corpus = store(draw(Kind::bell, {600, 37}))});
  EXPECT_EQ(sorted_norms.uses() > 0, std::string_view(GetParam().name) == "wgmma");
}

TEST_P(Pruning, MetricsWithoutAxes) {
  for (const Metric metric : {Metric::manhattan, Metric::chebyshev}) {
    const Job job{.corpus = store(draw(Kind::tight_clusters, {5000, 10})),
                  .options = {.metric = metric}};
    EXPECT_LT(expect_with_a_tree(job).multiplied_share, 0.6);
  }
}

TEST_P(Pruning, FewColumnsUnderEveryMetric) {
  for (const Metric metric : kMetrics) {
    if (metric == Metric::jaccard || metric == Metric::hamming) continue;
    for (const Storage storage : kDenseAndSparse) {
      const Switched box_route(Optimization::box_route);
      const Job job{.corpus = store(draw(Kind::bell, {4000, 3}), storage),
                    .options = {.metric = metric}};
      const Stats stats = expect_as_without_a_tree(job);
      EXPECT_EQ(stats.route, Route::boxes);
      EXPECT_LT(stats.multiplied_share, 0.1) << name_of(metric);
      EXPECT_EQ(box_route.uses(), 4000);
    }
  }
}

TEST_P(Pruning, ADeviceLoadsTheNextBlockBesideAJoin) {
  const Switched loading(Optimization::loading_ahead);
  const Table table = draw(Kind::bell, {2 * kRows, 2});
  expect_as_without_a_tree(
      {.corpus = store(table.slice(0, kRows)), .queries = store(table.slice(kRows, 2 * kRows))});
  EXPECT_EQ(loading.uses() > 0, !on_cpu() && !is_hybrid());
}

TEST_P(Pruning, FewColumnsWithGroupsBudgetsAndLargeRadii) {
  const Table table = draw(Kind::sorted_clusters, {kRows, 2});
  Job job{.corpus = store(table)};
  for (std::int64_t row = 0; row < kRows; ++row) job.groups.push_back(row / 1000);
  EXPECT_LT(expect_as_without_a_tree(job).multiplied_share, 0.05);
  job.groups.clear();
  job.options = {.threads = 1, .memory = 4'400'000};
  EXPECT_LT(expect_as_without_a_tree(job).block_rows, kRows);
  // One row has more neighbours than a device's least workspace holds.
  expect_as_without_a_tree({.corpus = store(draw(Kind::bell, {70'000, 1})),
                            .queries = store(draw(Kind::bell, {2, 1})),
                            .options = {.radius = 100, .route = Route::boxes}});
}

TEST_P(Pruning, OneHugeValueSlowsOnlyItsOwnLeaf) {
  for (const Storage storage : kDenseAndSparse) {
    Table table = draw(Kind::bell, {3000, 40, storage == Storage::csr32 ? 8 : 0});
    const Stats plain = expect_as_without_a_tree({.corpus = store(table, storage)});
    table.rows[1234].back().value = 9.97e36;
    const Stats strange = expect_as_without_a_tree({.corpus = store(table, storage)});
    EXPECT_LT(strange.candidates_per_row + strange.tiled_pairs_per_row,
              plain.candidates_per_row + plain.tiled_pairs_per_row + 4 * 256);
  }
}

TEST_P(Pruning, LeadingColumnsAreMixedWithTheRest) {
  const Switched mixing(Optimization::mixing);
  const Job job{.corpus = store(draw(Kind::leading_columns, {600, 32}))};
  EXPECT_EQ(Judge(job).fault_in(run(job, here())), "");
  EXPECT_EQ(mixing.uses(), 1);
}

TEST_P(Pruning, WideRowsNearAFewDirections) {
  const Switched projection(Optimization::projection);
  const Switched sorted_pairs(Optimization::sorted_pairs);
  expect_with_a_tree({.corpus = store(sheet(on_cpu() ? 8200 : 600, 384))});
  EXPECT_EQ(projection.uses() > 0, on_cpu());
  EXPECT_EQ(sorted_pairs.uses() > 0, !on_cpu() && !is_hybrid());
}

TEST_P(Pruning, ShortSparseRows) {
  const Switched packing(Optimization::packing, Switch::off);
  const Switched seeds(Optimization::sparse_seeds);
  const Switched overlap(Optimization::counted_overlap);
  const Input rows = store(draw(Kind::counts, {700, 3000, 5}), Storage::csr32);
  for (const Metric metric : {Metric::euclidean, Metric::jaccard}) {
    const Job job{.corpus = rows, .options = {.metric = metric}};
    EXPECT_EQ(Judge(job).fault_in(run(job, here(job.options))), "");
  }
  EXPECT_GT(seeds.uses(), 0);
  EXPECT_EQ(overlap.uses() > 0, on_cpu());
}

TEST_P(Pruning, CopiesThatDifferInTheSignOfAZero) {
  const Switched copies(Optimization::copies);
  std::vector<float> values(std::size_t{1024} * 10);
  for (std::size_t at = 0; at < values.size(); ++at)
    values[at] = (at / 10 >> at % 10 & 1) != 0 ? -0.0F : 0.0F;
  const Neighbors found =
      knn_graph(DenseView{.values = values.data(), .rows = 1024, .columns = 10}, here({.k = 2}));
  EXPECT_EQ(copies.uses(), 1024 - 3);
  EXPECT_EQ(list_of(found, 1023), (List{{0, 0}, {1, 0}}));
}

TEST_P(Pruning, NoSwitchChangesAResult) {
  const Switched tree(Optimization::tree, Switch::forced);
  const Job dense{.corpus = store(draw(Kind::leading_columns, {1100, 20}))};
  const Job sparse{.corpus = store(draw(Kind::counts, {700, 300, 5}), Storage::csr32),
                   .options = {.metric = Metric::jaccard}};
  for (const Job& job : {dense, sparse}) {
    const Neighbors expected = run(job, here(job.options));
    for (int at = 0; at <= static_cast<int>(Optimization::loading_ahead); ++at) {
      if (static_cast<Optimization>(at) == Optimization::tree) continue;
      const Switched off(static_cast<Optimization>(at), Switch::off);
      EXPECT_EQ(difference(run(job, here(job.options)), expected), "") << at;
      EXPECT_EQ(off.uses(), 0) << at;
    }
  }
}

}  // namespace
}  // namespace nearkin::test
