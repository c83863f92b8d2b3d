// Kinds of input that other tools get wrong, or on which a filter is of no use.

#include <cmath>
#include <numbers>

#include "every_kernel.hpp"
#include "samples.hpp"

namespace nearkin::test {
namespace {

using std::numbers::sqrt2;

class HardInputs : public EveryKernel {};
NEARKIN_ON_EVERY_KERNEL(HardInputs);

Table counting(std::int64_t rows, std::int64_t columns) {
  Table table{.columns = columns, .rows = {Row{}}};
  for (std::int64_t row = 1; row < rows; ++row) {
    table.rows.push_back({{0, static_cast<double>(row)}});
  }
  return table;
}

TEST_P(HardInputs, LargeNormsDoNotCancel) {
  expect_lists(table_of({{10000, 0}, {10000, 1}, {10000, 3}}), {.k = 1},
               {{{1, 1}}, {{0, 1}}, {{1, 2}}}, Scalar::float32);
}

TEST_P(HardInputs, NearCopiesAreToldApart) {
  expect_lists(table_of({{1, 0}, {1, 3.0 / 16384}, {1, 1.0 / 16384}}), {.k = 1},
               {{{2, 1.0 / 16384}}}, Scalar::float32);
}

// A row that rounds to zero in a coarse leaf meets a far finer leaf, whose lists are not yet
// full. Both terms of its limit are then the lowest that there are.
TEST_P(HardInputs, LimitsAtTheEndOfTheirRange) {
  std::vector<double> values(258);
  for (int row = 0; row < 256; ++row) values[row] = 1e-11 * (row - 128);
  values[256] = 1;
  values[257] = 1000;
  expect_right({.corpus = store(column_of(values)), .options = {.k = 256}});
}

TEST_P(HardInputs, QueriesGetTheSameBytesAloneAndInABatch) {
  const Input corpus = store(draw(Kind::bell, {300, 6}), Storage::row_major, Scalar::float32);
  const Input batch = store(draw(Kind::bell, {70'000, 6}), Storage::row_major, Scalar::float32);
  const Neighbors together = search(corpus, batch, here());
  for (const std::int64_t row : {0, 255, 256, 65'535, 65'536, 69'999}) {
    const Job alone{.corpus = corpus, .queries = store(batch.table.slice(row, row + 1))};
    EXPECT_EQ(list_of(together, row), reference_list(alone, 0)) << row;
    EXPECT_EQ(list_of(together, row), list_of(run(alone, here()), 0)) << row;
  }
}

TEST_P(HardInputs, CopiesAreNeighborsAtZero) {
  expect_lists(column_of({7, 7, 9}), {.k = 1}, {{{1, 0}}, {{0, 0}}, {{0, 2}}});
  expect_lists(column_of({2, 2, 2, 2, 2, 2, 50}), {.k = 5},
               {{{1, 0}, {2, 0}, {3, 0}, {4, 0}, {5, 0}}});
}

TEST_P(HardInputs, SelfComesBeforeItsEarlierCopies) {
  expect_lists(column_of({7, 7, 7, 7, 9}), {.k = 2, .include_self = true},
               {{{0, 0}, {1, 0}}, {{1, 0}, {0, 0}}, {{2, 0}, {0, 0}}, {{3, 0}, {0, 0}}});
  expect_lists(column_of({7}), {.k = 1, .include_self = true}, {{{0, 0}}});
}

TEST_P(HardInputs, CopiesInOneGroupAreNotNeighbors) {
  const std::vector<std::int64_t> groups{4, 4, 4, 4, -1, 8};
  expect_lists(column_of({7, 7, 7, 7, 9, 7}), {.k = 2, .groups = groups},
               {{{5, 0}, {4, 2}}, {{5, 0}, {4, 2}}, {{5, 0}, {4, 2}}, {{5, 0}, {4, 2}}});
}

TEST_P(HardInputs, TiesGoToTheLowerRow) {
  expect_lists(column_of({0, 1, -1, 1, -1}), {.k = 3}, {{{1, 1}, {2, 1}, {3, 1}}});
}

TEST_P(HardInputs, TwoSquaresWithOneRootTie) {
  const Table table = table_of({{0, 0}, {1, 0x1p-26}, {1, 0}});
  expect_lists(table, {.k = 1}, {{{1, 1}}});
  expect_lists(table, {.radius = 1}, {{{1, 1}, {2, 1}}});
  expect_lists(table, {.k = 2, .metric = Metric::sqeuclidean}, {{{2, 1}, {1, 1 + 0x1p-52}}});
}

TEST_P(HardInputs, RowsOnTheRadiusAreWithinIt) {
  const Table table = table_of({{0, 0}, {3, 4}, {5, 0}, {0, 6}, {50, 50}});
  expect_lists(table, {.radius = 5}, {{{1, 5}, {2, 5}}});
  expect_lists(table, {.radius = std::nextafter(5.0, 0.0)}, {List{}});
  expect_lists(table, {.k = 1, .radius = 5}, {{{1, 5}}});
  expect_lists(table, {.metric = Metric::dot, .radius = 24}, {{}, {{4, 350}, {3, 24}}});
}

TEST_P(HardInputs, LargeK) {
  const Job job{.corpus = store(counting(5000, 1)), .options = {.k = 4096}};
  const Neighbors graph = run(job, here(job.options));
  for (std::int64_t place = 0; place < 4096; ++place) ASSERT_EQ(graph.indices[place], place + 1);
  for (const std::int64_t row : {1, 2047, 2500, 4096, 4999}) {
    EXPECT_TRUE(list_of(graph, row) == reference_list(job, row)) << row;
  }
}

TEST_P(HardInputs, SquaresThatOverflowFloat32) {
  const double near = 3e19F;
  const double far = 7e19F;
  expect_lists(column_of({0, near, far}), {.k = 1}, {{{1, near}}, {{0, near}}, {{1, far - near}}},
               Scalar::float32);
}

TEST_P(HardInputs, TheEndsOfTheAllowedRange) {
  const Table table = table_of({{1e70, 0, 1e-300},
                                {-1e70, 1e70, 0},
                                {1e-70, 0, 0},
                                {0, 1e-70, 5e-324},
                                {2e-70, 1e-70, 0},
                                {1, 2, 3},
                                {0, 0, 0}});
  for (const Metric metric : kMetrics) expect_lists(table, {.k = 3, .metric = metric}, {});
}

TEST_P(HardInputs, EmptyRowsAreAtCosineOneFromAll) {
  const double slanted = 1 - 1 / sqrt2;
  expect_lists(
      table_of({{0, 0}, {1, 0}, {1, 1}, {0, 0}}), {.k = 2, .metric = Metric::cosine},
      {{{1, 1}, {2, 1}}, {{2, slanted}, {0, 1}}, {{1, slanted}, {0, 1}}, {{0, 1}, {1, 1}}});
}

TEST_P(HardInputs, ConstantRowsAreAtCorrelationOneFromAll) {
  expect_lists(table_of({{0.1, 0.1, 0.1}, {1, 2, 3}, {3, 2, 1}, {0.1, 0.1, 0.1}, {0, 0, 0}}),
               {.k = 4, .metric = Metric::correlation},
               {{{1, 1}, {2, 1}, {3, 1}, {4, 1}}, {{0, 1}, {3, 1}, {4, 1}, {2, 2}}});
}

TEST_P(HardInputs, JaccardSeesOnlyWhatIsPresent) {
  expect_lists(table_of({{0, 0, 0}, {1e200, -2, 0}, {1e-200, 0, 0}, {0, 0, 0}}),
               {.k = 2, .metric = Metric::jaccard}, {{{3, 0}, {1, 1}}, {{2, 0.5}, {0, 1}}});
}

TEST_P(HardInputs, AProductIsNeverNegativeZero) {
  const std::vector<double> values{-1, 0.0, -0.0, 1, 0.0, -0.0};
  const Job job{.corpus = {table_of({{-1, 0}, {0, 1}, {0, 0}}), Matrix::dense(3, 2, values), ""},
                .options = {.k = 2, .metric = Metric::dot}};
  expect_right(job);
}

TEST_P(HardInputs, RowsThatShareNothingAreStillNeighbors) {
  expect_lists(identity(4), {.k = 2, .metric = Metric::cosine}, {{{1, 1}, {2, 1}}});
  expect_lists(table_of({{1, 0}, {-1, 0}, {0, 1}}), {.k = 2, .metric = Metric::dot},
               {{{2, 0}, {1, -1}}});
}

TEST_P(HardInputs, UntidyCsrIsSummedAndLeftUnchanged) {
  const std::vector<std::int32_t> offsets{0, 3, 5, 6};
  std::vector<std::int32_t> indices{2, 0, 0, 0, 2, 1};
  std::vector<double> values{5, 1, 2, 3, 5, 0};
  const CsrView view{offsets.data(), indices.data(), values.data(), 3, 3};
  const Neighbors graph = knn_graph(view, here({.k = 1}));
  EXPECT_EQ(list_of(graph, 0), (List{{1, 0}}));
  EXPECT_EQ(list_of(graph, 2), (List{{0, std::sqrt(34.0)}}));
  EXPECT_EQ(indices, (std::vector<std::int32_t>{2, 0, 0, 0, 2, 1}));
  EXPECT_EQ(values, (std::vector<double>{5, 1, 2, 3, 5, 0}));
}

TEST_P(HardInputs, RowsEitherSideOfATileEdge) {
  for (const std::int64_t rows : {255, 256, 257}) {
    expect_lists(counting(rows, 3), {.k = 2}, {{{1, 1}, {2, 2}}, {{0, 1}, {2, 1}}});
  }
}

TEST_P(HardInputs, MorePairsThanASigned32BitCount) {
  constexpr std::int64_t kRows = 46'341;
  const Neighbors graph = knn_graph(store(counting(kRows, 3)), here({.k = 2}));
  for (std::int64_t row = 1; row + 1 < kRows; ++row) {
    ASSERT_EQ(list_of(graph, row), (List{{row - 1, 1}, {row + 1, 1}}));
  }
}

TEST_P(HardInputs, SumsThatOverflow32Bits) {
  for (const double low : {0.0, -1.0}) {
    // Row i is 1 from column 1000 i on, so the 8-bit products are near their largest.
    std::vector<std::vector<double>> rows(5, std::vector<double>(200'000, 1));
    for (std::size_t row = 0; row < rows.size(); ++row) {
      std::fill_n(rows[row].begin(), 1000 * row, low);
    }
    const Input corpus = store(table_of(rows), Storage::row_major, Scalar::float32);
    const Metric metric = low == 0 ? Metric::euclidean : Metric::cosine;
    expect_right({.corpus = corpus, .options = {.k = 2, .metric = metric}});
  }
}

TEST_P(HardInputs, TinyProductsThatCancelStillShareAColumn) {
  constexpr double kTiny = 0x1.000002p-70;
  const Table table = table_of({{kTiny, kTiny, 0}, {kTiny, -kTiny, 0}, {0, 0, 1}});
  expect_lists(table, {.k = 1}, {{{1, 2 * kTiny}}, {{0, 2 * kTiny}}});
}

TEST_P(HardInputs, HashedColumnsCostNoMemory) {
  for (const std::int64_t column : {(std::int64_t{1} << 32) + 1, INT64_MAX - 1}) {
    const Table table{.columns = column + 1, .rows = {{{column, 1}}, {{1, 1}}}};
    const Job job{.corpus = store(table, Storage::csr64), .options = {.k = 1, .memory = 256 << 20}};
    EXPECT_EQ(reference_list(job, 0), (List{{1, sqrt2}}));
    expect_right(job);
  }
}

TEST_P(HardInputs, QueriesWithColumnsThatTheCorpusLacks) {
  const Table corpus{.columns = 1 << 20, .rows = {{{5, 1}}, {{5, 2}, {900'000, 1}}, {}}};
  const Table queries{.columns = 1 << 20, .rows = {{{4, 3}}, {{5, 2}, {6, 1}, {1'000'000, 1}}}};
  for (const Metric metric : kMetrics) {
    expect_right({.corpus = store(corpus, Storage::csr32),
                  .queries = store(queries, Storage::csr32),
                  .options = {.k = 2, .metric = metric}});
  }
}

// Small versions of the inputs that the benchmark times because they defeat a filter.
class SlowInputs : public EveryKernel {
 protected:
  static constexpr std::int64_t kRows = 1100;

  void expect_right_sparse(const Table& table) const {
    for (const Metric metric : {Metric::euclidean, Metric::cosine}) {
      expect_right({.corpus = store(table, Storage::csr32), .options = {.metric = metric}});
    }
  }
};
NEARKIN_ON_EVERY_KERNEL(SlowInputs);

TEST_P(SlowInputs, CopiesOfOneRow) {
  const Table table{.columns = 3, .rows = std::vector<Row>(20'000, {{0, 1}, {2, -2}})};
  for (const Storage storage : kDenseAndSparse) expect_right({.corpus = store(table, storage)});
}

TEST_P(SlowInputs, Identity) { expect_right_sparse(identity(kRows)); }

TEST_P(SlowInputs, OneHotRowsWithOneNorm) {
  Random random(1);
  Table table{.columns = 150, .rows = {}};
  while (table.size() < kRows) {
    table.rows.push_back(
        {{random.below(50), 1}, {50 + random.below(50), 1}, {100 + random.below(50), 1}});
  }
  expect_right_sparse(table);
  expect_right({.corpus = store(table)});
}

TEST_P(SlowInputs, UnitRowsThatShareFewColumns) {
  expect_right_sparse(normalized(draw(Kind::uniform, {kRows, 200'000, 3})));
}

TEST_P(SlowInputs, AnIdWithTwoCategories) {
  Table table = identity(kRows);
  table.columns += 5;
  for (std::int64_t row = 0; row < kRows; ++row) {
    table.rows[row].insert(table.rows[row].end(), {{kRows + row % 2, 1}, {kRows + 2 + row % 3, 1}});
  }
  expect_right_sparse(table);
}

TEST_P(SlowInputs, OneVeryLongRow) {
  Table table = draw(Kind::uniform, {600, 20'000, 10});
  table.rows[300] = draw(Kind::uniform, {1, 20'000}).rows[0];
  expect_right_sparse(table);
}

TEST_P(SlowInputs, OneColumnInEveryRow) {
  Table table = draw(Kind::uniform, {kRows, 5000, 5});
  for (Row& row : table.rows) row.push_back({table.columns, 0.5});
  ++table.columns;
  expect_right_sparse(table);
}

TEST_P(SlowInputs, DenseTablesThatEightBitsCannotSeparate) {
  for (const Kind kind : {Kind::huge_column, Kind::long_rows, Kind::tight_clusters,
                          Kind::sorted_clusters, Kind::descending_line, Kind::sentinels}) {
    SCOPED_TRACE(name_of(kind));
    expect_right({.corpus = store(draw(kind, {2100, 20}))});
  }
}

}  // namespace
}  // namespace nearkin::test
