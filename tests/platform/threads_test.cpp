// Each part of the library that runs on several threads, on just enough data to do so. These cases
// are for ThreadSanitizer (scripts/races), under which the other suites would take many minutes.

#include <future>
#include <numeric>
#include <random>

#include "io/scratch.hpp"
#include "nearkin/nearkin.hpp"

namespace nearkin {
namespace {

// Rows around twenty points. Every hundredth row is a copy of the first.
Matrix clustered(std::int64_t rows, std::int64_t columns) {
  std::minstd_rand random(1);
  std::uniform_real_distribution<float> unit;
  std::vector<float> centres(20 * columns);
  for (float& value : centres) value = 20 * unit(random);
  std::vector<float> values(rows * columns);
  for (std::int64_t at = 0; at < rows * columns; ++at) {
    const bool is_copy = at >= columns && at / columns % 100 == 0;
    values[at] = is_copy ? values[at % columns] : centres[at % centres.size()] + unit(random);
  }
  return Matrix::dense(rows, columns, std::move(values));
}

// Each row has one entry in each fifth of the columns.
Matrix sparse(std::int64_t rows, std::int64_t columns) {
  std::minstd_rand random(2);
  std::vector<std::int64_t> offsets{0};
  std::vector<std::int64_t> indices;
  std::vector<double> values;
  for (std::int64_t row = 0; row < rows; ++row) {
    for (std::int64_t fifth = 0; fifth < 5; ++fifth) {
      indices.push_back(columns / 5 * fifth + static_cast<std::int64_t>(random()) % (columns / 5));
      values.push_back(static_cast<double>(1 + random() % 999) / 7);
    }
    offsets.push_back(std::ssize(indices));
  }
  return Matrix::csr(columns, std::move(offsets), std::move(indices), std::move(values));
}

bool are_equal(const Neighbors& a, const Neighbors& b) {
  return a.offsets == b.offsets && a.indices == b.indices && a.distances == b.distances;
}

Neighbors expect_as_on_one_thread(const Matrix& data, Options options) {
  if (options.backend == Backend::automatic) options.backend = Backend::cpu;
  Neighbors found = knn_graph(data, options);
  options.threads = 1;
  EXPECT_TRUE(are_equal(found, knn_graph(data, options)));
  return found;
}

TEST(Threads, DenseGraphs) {
  expect_as_on_one_thread(clustered(9000, 3), {.k = 3});
  expect_as_on_one_thread(clustered(2500, 40), {.k = 20, .metric = Metric::cosine});
  expect_as_on_one_thread(clustered(2500, 4), {.metric = Metric::manhattan});
  expect_as_on_one_thread(clustered(900, 4), {.route = Route::exact});
}

// Enough rows for all threads to share the first cuts of the tree.
TEST(Threads, ATreeOfFewColumns) {
  const Matrix data = clustered(300'000, 2);
  const Matrix queries = clustered(200, 2);
  const Neighbors alone = search(data, queries, {.backend = Backend::cpu, .threads = 1});
  const Neighbors shared = search(data, queries, {.backend = Backend::cpu});
  EXPECT_TRUE(are_equal(shared, alone));
  EXPECT_LT(shared.stats.multiplied_share, 2 * alone.stats.multiplied_share);
}

TEST(Threads, RadiiAndGroups) {
  const Matrix data = clustered(2500, 4);
  std::vector<std::int64_t> groups(data.rows());
  for (std::int64_t row = 0; row < data.rows(); ++row) groups[row] = row % 7;
  expect_as_on_one_thread(data, {.radius = 0.8});
  expect_as_on_one_thread(data, {.groups = groups});
}

TEST(Threads, SparseGraphs) {
  expect_as_on_one_thread(sparse(5000, 500), {.metric = Metric::cosine, .route = Route::inverted});
  expect_as_on_one_thread(sparse(900, 50), {.route = Route::quantized});
  expect_as_on_one_thread(sparse(900, 1 << 30), {.metric = Metric::jaccard});
}

// Enough pairs for a device to load one block while it joins others.
void expect_several_blocks(Options options) {
  const Matrix data = clustered(15'000, 16);
  options.threads = 3;
  const Neighbors whole = knn_graph(data, {.backend = Backend::cpu});
  const Neighbors found = knn_graph(data, options);
  EXPECT_LT(found.stats.block_rows, data.rows());
  EXPECT_TRUE(are_equal(found, whole));
}

TEST(Threads, SeveralBlocks) {
  expect_several_blocks({.backend = Backend::cpu, .threads = 2, .memory = 4'000'000});
}

TEST(Threads, WideRowsOfLowRank) { expect_as_on_one_thread(clustered(8200, 384), {.k = 1}); }

void expect_searches_at_once(const Matrix& data, const Options& options) {
  const Index shared(data, options);
  const auto ask_shared = [&] { return shared.search(data); };
  std::array searches{std::async(std::launch::async, ask_shared),
                      std::async(std::launch::async, ask_shared),
                      std::async(std::launch::async, [&] { return search(data, data, options); })};
  const Neighbors expected = search(data, data, {.backend = Backend::cpu});
  for (std::future<Neighbors>& found : searches) EXPECT_TRUE(are_equal(found.get(), expected));
}

TEST(Threads, CallersShareAnIndex) {
  expect_searches_at_once(clustered(900, 8), {.backend = Backend::cpu});
  expect_searches_at_once(sparse(900, 500), {.backend = Backend::cpu});
}

// Whatever number of copies of `data` a search finds in the index, it must find them whole.
void expect_searches_beside_additions(const Matrix& data, const Options& options) {
  constexpr int kCopies = 7;
  Index index(data, options);
  const auto add = [&] {
    for (int copy = 0; copy < kCopies / 2; ++copy) index.add(data);
  };
  const std::int64_t near = index.search(data, {.radius = 0}).offsets.back();
  const auto ask = [&] {
    for (std::int64_t rows = 0; rows < kCopies * data.rows();) {
      const Neighbors found = index.search(data, {.radius = 0});
      rows = found.corpus_rows;
      EXPECT_EQ(found.offsets.back() * data.rows(), near * rows);
    }
    std::vector<std::uint8_t> allow(kCopies * data.rows());
    std::fill_n(allow.begin(), data.rows(), 1);
    EXPECT_TRUE(are_equal(index.search(data, {.allow = allow}), search(data, data, options)));
  };
  std::array threads{std::async(std::launch::async, ask), std::async(std::launch::async, add),
                     std::async(std::launch::async, ask), std::async(std::launch::async, add)};
  for (std::future<void>& thread : threads) thread.get();
}

TEST(Threads, CallersAddToAnIndexThatOthersSearch) {
  expect_searches_beside_additions(clustered(300, 8), {.backend = Backend::cpu});
  expect_searches_beside_additions(sparse(200, 500), {.backend = Backend::cpu, .memory = 1 << 28});
}

TEST(Threads, OnAnOpenclDevice) {
  const BackendInfo opencl = probe(Backend::opencl);
  if (opencl.devices.empty()) GTEST_SKIP() << opencl.reason;
  for (const char* kernel : {"portable", "hybrid"}) {
    expect_searches_at_once(clustered(600, 8), {.backend = Backend::opencl, .kernel = kernel});
  }
  expect_searches_beside_additions(clustered(100, 8), {.backend = Backend::opencl});
  expect_several_blocks({.backend = Backend::opencl, .max_allocation = 1 << 20});
}

TEST(Threads, ArrayOperations) {
  constexpr std::int64_t kCount = 1'000'000;
  const ops::Options on_cpu{.backend = Backend::cpu};
  std::vector<std::int32_t> values(kCount);
  std::iota(values.begin(), values.end(), 1);
  EXPECT_EQ(ops::sum(values, on_cpu), kCount * (kCount + 1) / 2);
  EXPECT_EQ(ops::scan(values, ops::Scan::inclusive, on_cpu).back(), kCount * (kCount + 1) / 2);
  EXPECT_EQ(ops::minmax(values, on_cpu).argmax, kCount - 1);
  EXPECT_THAT(ops::histogram(values, {.count = 4}, on_cpu).counts, testing::Each(kCount / 4));
  EXPECT_EQ(ops::topk(values, 3, ops::Select::largest, on_cpu).values[2], kCount - 2);
}

using ThreadsOnFiles = Scratch;

TEST_F(ThreadsOnFiles, TextOfSeveralPieces) {
  const Matrix data = sparse(30'000, 10);
  const Rows expected = rows_in(data);
  for (const char* name : {"rows.svm", "rows.csv", "rows.mtx"}) {
    OutputFile file(path(name));
    write_matrix(file, data);
    file.commit();
    EXPECT_GT(std::filesystem::file_size(path(name)), 2U << 20) << name;
    EXPECT_TRUE(rows_in(read_matrix(path(name))) == expected) << name;
  }
}

}  // namespace
}  // namespace nearkin
