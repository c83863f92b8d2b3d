// Jobs large enough for rows to be ordered by cluster, and for far tiles to be left out.

#include <cmath>
#include <numeric>
#include <string>

#include "every_kernel.hpp"
#include "samples.hpp"
#include "switched.hpp"

namespace nearkin::test {
namespace {

class Clusters : public EveryKernel {
 protected:
  void expect_planned_right(const Job& job, Options options) const {
    EXPECT_EQ(Judge(job).fault_in(run(job, here(options))), "") << describe(job, options);
  }
  void expect_planned_right(const Job& job) const { expect_planned_right(job, job.options); }
  // A device orders rows only if they are many for its speed. The reference would take too long for
  // so many, so the CPU stands in for it.
  Stats expect_as_on_cpu(const Job& job) const {
    Options options = job.options;
    options.backend = Backend::cpu;
    options.memory = 0;
    const Neighbors found = run(job, here(job.options));
    const Neighbors expected = run(job, options);
    EXPECT_TRUE(found.indices == expected.indices && found.distances == expected.distances)
        << describe(job, job.options);
    return found.stats;
  }
};
NEARKIN_ON_EVERY_KERNEL(Clusters);

TEST_P(Clusters, EveryKindOfData) {
  const Switched tree(Optimization::tree, Switch::forced);
  for (int number = 0; number < kNumKinds; ++number) {
    const auto kind = static_cast<Kind>(number);
    Random random(7000 + number);
    SCOPED_TRACE("seed " + std::to_string(7000 + number) + ", " + name_of(kind));
    const Shape shape{2100 + random.below(600), random.pick({3, 5, 6, 12, 40})};
    Job job{
        .corpus = store(draw(kind, shape, random), Storage::row_major,
                        random.pick({Scalar::float32, Scalar::float64})),
        .options = {.k = random.pick({1, 5, 40}),
                    .metric = random.pick({Metric::euclidean, Metric::sqeuclidean, Metric::cosine,
                                           Metric::correlation, Metric::manhattan})}};
    if (random.chance(0.3)) job.groups = draw_groups(shape.rows, random);
    if (random.chance(0.3)) set_radius(job, random.below(shape.rows), random.below(12));
    expect_planned_right(job);
  }
}

TEST_P(Clusters, GroupsThatFollowThem) {
  constexpr std::int64_t kRows = 4200;
  Job job{.corpus = store(draw(Kind::sorted_clusters, {kRows, 10}))};
  for (std::int64_t row = 0; row < kRows; ++row) job.groups.push_back(row / 600);
  expect_planned_right(job);
}

// Enough rows for strips to be lined up, and for short and long lists to be seeded.
TEST_P(Clusters, GroupsOfManyRows) {
  if (!on_cpu()) GTEST_SKIP() << "only the CPU seeds and lines up";
  constexpr std::int64_t kRows = 9000;
  Job job{.corpus = store(draw(Kind::sorted_clusters, {kRows, 18}))};
  for (std::int64_t row = 0; row < kRows; ++row) job.groups.push_back(row * 7 / kRows);
  for (const int k : {1, 15, 200}) {
    const Neighbors found = run(job, here({.k = k, .threads = 2}));
    const Neighbors expected = run(job, here({.k = k, .route = Route::exact}));
    EXPECT_TRUE(found.indices == expected.indices && found.distances == expected.distances) << k;
    EXPECT_LT(found.stats.candidates_per_row, 10 + 6 * k);
  }
}

// A few rows have no threshold, and so reach anywhere for a while.
TEST_P(Clusters, RowsOfUnequalReach) {
  const Switched tree(Optimization::tree, Switch::forced);
  Random random(1);
  std::vector<std::vector<double>> rows;
  const int count = on_cpu() ? 5000 : 1500;
  for (int row = 0; row < count; ++row) {
    const int clump = row % 17;
    const auto near = [&](int at) {
      return 3 * at + static_cast<double>(random.below(1000)) / 1000;
    };
    rows.push_back({near(clump % 3), near(clump / 3 % 3), near(clump / 9)});
  }
  const Input data = store(table_of(rows));
  std::vector<double> thresholds(rows.size(), 0.5);
  for (std::size_t row = 0; row < rows.size(); row += 10) thresholds[row] = INFINITY;
  const Part part{.rows = data, .thresholds = thresholds};
  for (Options options : {Options{.k = 320}, Options{.k = 1100}, Options{.radius = 2.4}}) {
    options.threads = 2;
    options.route = Route::exact;
    const Neighbors within = join_within(part, here(options));
    const Neighbors searched = join_search(part, data, here(options));
    for (const Route route : {Route::quantized, Route::boxes}) {
      options.route = route;
      EXPECT_TRUE(within.indices == join_within(part, here(options)).indices);
      EXPECT_TRUE(searched.indices == join_search(part, data, here(options)).indices);
    }
  }
}

TEST_P(Clusters, SearchesAndRadii) {
  const Table table = draw(Kind::uniform, {5000, 3});
  Job job{.corpus = store(table.slice(0, 2900)), .queries = store(table.slice(2900, 5000))};
  expect_planned_right(job);
  set_radius(job, 0, 8);
  expect_planned_right(job);
}

TEST_P(Clusters, ManyBlocks) {
  const Switched tree(Optimization::tree, Switch::forced);
  if (!on_cpu()) {
    // A device's least memory depends on its size, so the largest allocation cuts its blocks.
    const std::int64_t rows = std::string_view(GetParam().name).ends_with("mma") ? 34'000 : 15'000;
    const Job job{.corpus = store(draw(Kind::sorted_clusters, {rows, 6})),
                  .options = {.max_allocation = 1'000'000}};
    EXPECT_LT(expect_as_on_cpu(job).block_rows, rows);
    return;
  }
  const Job job{.corpus = store(draw(Kind::sorted_clusters, {6000, 6}))};
  for (const std::size_t memory : {1'850'000, 2'300'000}) {
    expect_planned_right(job, {.threads = 1, .memory = memory});
  }
}

TEST_P(Clusters, ADeviceOrdersWideRowsToo) {
  const std::string_view kernel = GetParam().name;
  if (on_cpu()) GTEST_SKIP() << "the CPU is the judge here";
  const std::int64_t rows = kernel.ends_with("mma") ? 34'000 : 4300;
  Table table = widened(draw(Kind::uniform, {rows, 3}), 261, 0.001);
  // Copies are set aside before the rows are ordered, and huge rows come last.
  std::fill_n(table.rows.begin() + 100, 40, table.rows[0]);
  for (Entry& entry : table.rows[7]) entry.value *= 1e4;
  const Input floats = store(table, Storage::row_major, Scalar::float32);
  const Switched forced(Optimization::tree, Switch::forced);
  const Stats ordered = expect_as_on_cpu({.corpus = floats});
  expect_as_on_cpu(
      {.corpus = store(table, Storage::column_major), .options = {.metric = Metric::correlation}});
  // Within a budget, the rows come from the host again, and in several blocks.
  expect_as_on_cpu(
      {.corpus = floats, .options = {.memory = static_cast<std::size_t>(3000 * rows)}});

  const Switched tree(Optimization::tree, Switch::off);
  const Stats plain = expect_as_on_cpu({.corpus = floats});
  EXPECT_LT(ordered.candidates_per_row + ordered.tiled_pairs_per_row,
            plain.candidates_per_row + plain.tiled_pairs_per_row);
}

TEST_P(Clusters, RowsSoWideThatTheyComeInStretches) {
  if (!on_cpu()) GTEST_SKIP() << "only the CPU takes stretches";
  const Table table = draw(Kind::bell, {140, 2309});
  for (const Metric metric : {Metric::euclidean, Metric::correlation, Metric::chebyshev}) {
    const Options options{.metric = metric, .route = Route::exact};
    for (const Job& job : {Job{.corpus = store(table), .options = options},
                           Job{.corpus = store(table, Storage::column_major, Scalar::float32),
                               .queries = store(table.slice(0, 35)),
                               .options = options}}) {
      const Neighbors found = run(job, here(options));
      for (std::int64_t row = 0; row < found.rows; row += 17)
        EXPECT_EQ(list_of(found, row), reference_list(job, row));
    }
  }
}

TEST_P(Clusters, RowsWhoseColumnsAreMixed) {
  for (const std::int64_t columns : {16, 37, 100}) {
    const Table table = draw(Kind::leading_columns, {700, columns});
    expect_planned_right({.corpus = store(table)});
    expect_planned_right({.corpus = store(table.slice(0, 400)),
                          .queries = store(table.slice(400, 700)),
                          .options = {.metric = Metric::correlation}});
  }
}

// Rows in a few directions, with a little noise in all, are filtered by their projection first.
TEST_P(Clusters, WideRowsOfLowRank) {
  if (!on_cpu()) GTEST_SKIP() << "only the CPU projects";
  constexpr std::int64_t kRows = 8300;
  const Table table = widened(draw(Kind::sorted_clusters, {kRows, 6}), 390, 0.02);
  const Input corpus = store(table, Storage::row_major, Scalar::float32);
  for (const Metric metric : {Metric::euclidean, Metric::correlation}) {
    const Neighbors found = knn_graph(corpus, here({.metric = metric}));
    const Job job{.corpus = corpus, .options = {.metric = metric}};
    for (std::int64_t row = 0; row < kRows; row += 499)
      EXPECT_EQ(list_of(found, row), reference_list(job, row));
  }
}

TEST_P(Clusters, TheScaleOfUnitRowsChangesNothing) {
  if (!on_cpu()) GTEST_SKIP() << "only the CPU projects";
  Table table = widened(draw(Kind::sorted_clusters, {8200, 6}), 384, 0.02);
  const Options options = here({.metric = Metric::cosine, .threads = 1});
  const Neighbors plain = knn_graph(store(table), options);
  for (Row& row : table.rows) {
    for (Entry& entry : row) entry.value *= 0x1p100;
  }
  const Neighbors scaled = knn_graph(store(table), options);
  EXPECT_TRUE(scaled.indices == plain.indices && scaled.distances == plain.distances);
  EXPECT_EQ(scaled.stats.candidates_per_row, plain.stats.candidates_per_row);
}

}  // namespace
}  // namespace nearkin::test
