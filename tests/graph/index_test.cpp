// An index that grows, and one beside other threads, forks and failures.

#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <future>
#include <limits>

#include "every_kernel.hpp"
#include "platform/memory_meter.hpp"
#include "samples.hpp"
#include "switched.hpp"

namespace nearkin::test {
namespace {

// Runs `work` while another thread is in the middle of a search, whose result it returns.
template <class Work>
Neighbors during_a_search(const Index& index, const Input& queries, const Work& work) {
  std::promise<void> has_begun;
  std::promise<void> may_end;
  bool is_first = true;
  const auto wait = [&](double /*share*/) {
    if (!std::exchange(is_first, false)) return;
    has_begun.set_value();
    may_end.get_future().wait();
  };
  auto other =
      std::async(std::launch::async, [&] { return index.search(queries, {.progress = wait}); });
  has_begun.get_future().wait();
  work();
  may_end.set_value();
  return other.get();
}

TEST(IndexOnTheCpu, AnswersInAChildThatWasForkedDuringASearch) {
  const Input rows = store(draw(Kind::bell, {900, 12}));
  // Within a budget searches take turns, and the child has to take over its parent's.
  for (const std::size_t memory : {0, 1 << 28}) {
    const Index index(rows.matrix, {.backend = Backend::cpu, .threads = 1, .memory = memory});
    const Neighbors expected = index.search(rows);
    during_a_search(index, rows, [&] {
      const pid_t child = fork();
      if (child == 0) {
        alarm(60);
        _exit(difference(index.search(rows), expected).empty() ? 0 : 1);
      }
      int status = -1;
      waitpid(child, &status, 0);
      EXPECT_EQ(status, 0);
    });
  }
}

class Indexes : public EveryKernel {
 protected:
  void TearDown() override {
    MemoryMeter::simulated_capacity() = std::numeric_limits<std::size_t>::max();
  }
};
NEARKIN_ON_EVERY_KERNEL(Indexes);

TEST_P(Indexes, AnswerAndGrowWhileAnotherSearchIsUnderWay) {
  const Input rows = store(draw(Kind::bell, {300, 12}));
  Index index(rows.matrix, here());
  const Neighbors expected = index.search(rows);
  const Neighbors begun_before = during_a_search(index, rows, [&] {
    EXPECT_EQ(difference(index.search(rows), expected), "");
    index.add(rows);
    EXPECT_EQ(index.search(rows, {.k = 2}).indices[1], 300);
  });
  EXPECT_EQ(difference(begun_before, expected), "");
}

TEST_P(Indexes, GrownInAnyStepsGiveTheBytesOfAFreshSearch) {
  using enum Storage;
  Random random(1);
  for (int round = 0; round < 2 * std::ssize(kMetrics); ++round) {
    const Metric metric = kMetrics[round / 2];
    const bool is_sparse = round % 2 == 1;
    const auto storage = [&] {
      return is_sparse ? random.pick({csr32, csr64, untidy_csr})
                       : random.pick({row_major, column_major, padded, reversed});
    };
    const Kind kind = random.pick({Kind::bell, Kind::counts, Kind::copies, Kind::constant_rows});
    const Table drawn = draw(kind, {1000, random.pick({3, 20}), is_sparse ? 3 : 0}, random);
    const Input queries = store(drawn.slice(970, random.pick({971, 1000})), storage());
    Index index(Matrix(), here({.metric = metric}));
    Table table{drawn.columns, {}};
    for (const int size : {random.pick({0, 1, 70}), 600, random.pick({5, 200}), 64, 1}) {
      const Input added = store(drawn.slice(table.size(), table.size() + size), storage(),
                                random.pick({Scalar::float32, Scalar::float64}));
      index.add(added);
      table.rows.insert(table.rows.end(), added.table.rows.begin(), added.table.rows.end());
    }
    Job job{.corpus = store(table, storage()), .queries = queries, .options = {.metric = metric}};
    SCOPED_TRACE(job.description());
    EXPECT_EQ(index.rows(), table.size());
    set_radius(job, 0, 20);
    for (const SearchOptions& own : {SearchOptions{.k = 6}, SearchOptions{.k = table.size()},
                                     SearchOptions{.radius = job.options.radius},
                                     SearchOptions{.k = 9, .radius = job.options.radius}}) {
      const Options fresh{
          .k = own.k, .metric = metric, .radius = own.radius, .backend = Backend::cpu};
      const Neighbors expected = run(job, fresh);
      const Neighbors found = index.search(queries, own);
      EXPECT_EQ(difference(found, expected), "");
      EXPECT_EQ(std::pair(found.k, found.corpus_rows), std::pair(expected.k, table.size()));
      EXPECT_EQ(difference(search(index.data(), queries, fresh), expected), "");
    }
  }
}

TEST(IndexOnTheCpu, PreparesEachAddedRowOnlyAFewTimes) {
  const Switched tree(Optimization::tree, Switch::forced);
  const Table table = draw(Kind::bell, {32 * 300, 6});
  Index index(Matrix(), {.backend = Backend::cpu});
  for (int first = 0; first < table.size(); first += 300)
    index.add(store(table.slice(first, first + 300)));
  EXPECT_GE(tree.uses(), table.size());
  EXPECT_LE(tree.uses(), 4 * table.size());
}

TEST(IndexOnTheCpu, IsAsItWasAfterARefusedAddition) {
  const Input rows = store(draw(Kind::bell, {40, 4}));
  Index index(rows.matrix, {.backend = Backend::cpu});
  const Neighbors expected = index.search(rows);
  const auto refusal = [&](const Input& added, const AddOptions& options = {}) {
    return message_of<Error>([&] { index.add(added, options); });
  };
  EXPECT_TRUE(mentions(refusal(store(draw(Kind::bell, {2, 5}))), {"4 columns", "have 5"}));
  EXPECT_TRUE(mentions(refusal(store(rows.table, Storage::csr32)), {"must be dense"}));
  EXPECT_TRUE(mentions(refusal(rows, {.groups = std::vector<std::int64_t>(40)}), {"no groups"}));
  Table bad = rows.table;
  bad.rows[3][2].value = INFINITY;
  EXPECT_TRUE(mentions(refusal(store(bad)), {"row 3, column 2 of the added rows"}));
  std::stop_source stopper;
  stopper.request_stop();
  EXPECT_THROW(index.add(rows, {.stop = stopper.get_token()}), Interrupted);
  EXPECT_EQ(index.rows(), 40);
  EXPECT_EQ(difference(index.search(rows), expected), "");
}

TEST_P(Indexes, ShareOneBudgetAmongTheirTiers) {
  constexpr std::size_t kBudget = 8 << 20;
  const Table table = draw(Kind::uniform, {7000, 128});
  const Input queries = store(table.slice(0, 20));
  Index index(Matrix(), here({.threads = 1, .memory = kBudget}));
  for (const auto& [begin, end] : {std::pair{0, 4000}, {4000, 6000}, {6000, 7000}})
    index.add(store(table.slice(begin, end)));
  const Neighbors found = index.search(queries);
  EXPECT_EQ(difference(found, search(store(table), queries, {.backend = Backend::cpu})), "");
  EXPECT_LE(found.stats.peak_memory_bytes, kBudget);
}

TEST_P(Indexes, AnswerAFewQueriesOfEveryKind) {
  const Switched scans(Optimization::leaf_scans);
  Random random(1);
  for (int kind = 0; kind < kNumKinds; ++kind) {
    const Table table = draw(static_cast<Kind>(kind), {700, random.pick({9, 37, 130})}, random);
    const Input rows = store(table);
    for (const Metric metric :
         {Metric::euclidean, Metric::cosine, Metric::correlation, Metric::dot}) {
      const Index index(rows.matrix, here({.metric = metric}));
      const Job job{.corpus = rows,
                    .queries = store(table.slice(300, 300 + random.pick({1, 3, 4}))),
                    .options = {.metric = metric}};
      EXPECT_EQ(Judge(job).fault_in(index.search(*job.queries)), "") << job.description();
    }
  }
  EXPECT_EQ(scans.uses() > 0, on_cpu());
}

TEST_P(Indexes, AnswerAFewQueriesWithoutAxesOrSeeds) {
  const Switched tree(Optimization::tree, Switch::forced);
  const Switched few_queries(Optimization::few_queries);
  const Switched leaf_axes(Optimization::leaf_axes);
  const Table table = draw(Kind::tight_clusters, {3000, 21});
  const Input rows = store(table);
  for (const Metric metric : {Metric::euclidean, Metric::cosine, Metric::dot}) {
    const Index index(rows.matrix, here({.metric = metric}));
    for (const int count : {1, 2, 4, 8}) {
      const Job job{
          .corpus = rows, .queries = store(table.slice(0, count)), .options = {.metric = metric}};
      EXPECT_EQ(Judge(job).fault_in(index.search(*job.queries)), "") << job.description();
    }
  }
  EXPECT_GE(few_queries.uses(), 12);
  if (on_cpu()) {
    EXPECT_EQ(leaf_axes.uses(), 0);
  }
}

TEST_P(Indexes, StillWorkAfterAFailedAllocation) {
  for (const Storage storage : kDenseAndSparse) {
    const Input rows = store(draw(Kind::copies, {2000, 12}), storage);
    Table huge = draw(Kind::bell, {5, 12});
    for (Entry& entry : huge.rows[2]) entry.value *= 1e40;
    const Input queries = store(huge, storage);
    const Index index(rows.matrix, here());
    // The second k needs more copies of each row than the index has kept.
    for (const int k : {3, 400}) {
      MemoryMeter::simulated_capacity() = 1000;
      EXPECT_THROW(index.search(queries, {.k = k}), OutOfMemory);
      MemoryMeter::simulated_capacity() = std::numeric_limits<std::size_t>::max();
      const Job job{.corpus = rows, .queries = queries, .options = {.k = k}};
      EXPECT_EQ(Judge(job).fault_in(index.search(queries, {.k = k})), "");
    }
  }
}

}  // namespace
}  // namespace nearkin::test
