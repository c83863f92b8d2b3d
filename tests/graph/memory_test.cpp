// Jobs that do not fit at once give the same bytes, within the budget.

#include <string>

#include "every_kernel.hpp"
#include "platform/memory_meter.hpp"
#include "samples.hpp"

namespace nearkin::test {
namespace {

// The size in a message that ends like "at least 1.5MiB", or 0.
std::size_t least_size_in(const std::string& message) {
  const std::string lead = "at least ";
  const std::size_t start = message.rfind(lead);
  if (start == std::string::npos) return 0;
  const std::string size = message.substr(start + lead.size());
  std::size_t digits = 0;
  double bytes = std::stod(size, &digits);
  for (const char* unit : {"B", "KiB", "MiB", "GiB"}) {
    if (size.substr(digits) == unit) return static_cast<std::size_t>(bytes);
    bytes *= 1024;
  }
  return 0;
}

// While it lives, an allocation that would take a job past `bytes` fails.
class Shortage {
 public:
  explicit Shortage(std::size_t bytes)
      : usual_(MemoryMeter::simulated_capacity().exchange(bytes)) {}
  Shortage(const Shortage&) = delete;
  Shortage& operator=(const Shortage&) = delete;
  ~Shortage() { MemoryMeter::simulated_capacity() = usual_; }

 private:
  std::size_t usual_;
};

class Budgets : public EveryKernel {
 protected:
  void expect_right_in_least_memory(const Job& job) const {
    const Judge judge(job);
    for (Options options : variants_of(job)) {
      options.memory = 1;
      const std::string message = message_of<OutOfMemory>([&] { run(job, options); });
      const std::size_t least = least_size_in(message);
      ASSERT_GT(least, 0U) << describe(job, options) << ": " << message;
      for (const std::size_t budget : {least, 2 * least + 12'345}) {
        options.memory = budget;
        SCOPED_TRACE(describe(job, options));
        const Neighbors found = run(job, options);
        EXPECT_EQ(judge.fault_in(found), "");
        EXPECT_GT(found.stats.peak_memory_bytes, 0U);
        EXPECT_LE(found.stats.peak_memory_bytes, budget);
      }
    }
  }
};
NEARKIN_ON_EVERY_KERNEL(Budgets);

TEST_P(Budgets, DenseGraph) {
  expect_right_in_least_memory({.corpus = store(draw(Kind::sorted_clusters, {1300, 70}))});
}

TEST_P(Budgets, SparseGraphWithGroupsAndSelf) {
  Random random(1);
  expect_right_in_least_memory(
      {.corpus = store(draw(Kind::uniform, {1100, 300, 6}), Storage::csr32, Scalar::float32),
       .options = {.k = 10, .metric = Metric::cosine, .include_self = true},
       .groups = draw_groups(1100, random)});
}

TEST_P(Budgets, CopiesInDifferentBlocks) {
  expect_right_in_least_memory({.corpus = store(draw(Kind::copies, {3000, 10}))});
}

TEST_P(Budgets, MoreNeighborsThanRowsInALeaf) {
  expect_right_in_least_memory({.corpus = store(draw(Kind::counts, {600, 8})),
                                .options = {.k = 300, .metric = Metric::dot}});
}

TEST_P(Budgets, AFilterThatPassesEverything) {
  expect_right_in_least_memory({.corpus = store(draw(Kind::tight_clusters, {1100, 8}))});
}

TEST_P(Budgets, Searches) {
  for (const Storage storage : kDenseAndSparse) {
    expect_right_in_least_memory({.corpus = store(draw(Kind::bell, {900, 40, 8}), storage),
                                  .queries = store(draw(Kind::bell, {530, 40, 8}), storage),
                                  .options = {.metric = Metric::correlation}});
  }
}

TEST_P(Budgets, Radius) {
  for (const Storage storage : kDenseAndSparse) {
    Job job{.corpus = store(draw(Kind::uniform, {800, 40, 15}), storage),
            .options = {.metric = storage == Storage::csr32 ? Metric::jaccard : Metric::manhattan}};
    set_radius(job, 0, 10);
    expect_right_in_least_memory(job);
  }
}

TEST_P(Budgets, RowsOfVeryDifferentLengths) {
  Table table = draw(Kind::uniform, {800, 10'000, 4});
  table.rows[500] = draw(Kind::uniform, {1, 10'000}).rows[0];
  expect_right_in_least_memory({.corpus = store(table, Storage::csr32)});
}

TEST_P(Budgets, AMatrixLargerThanTheBudget) {
  constexpr std::size_t kBudget = 8 << 20;
  const Job job{.corpus = store(draw(Kind::uniform, {12'000, 128})),
                .queries = store(draw(Kind::uniform, {40, 128}))};
  const Neighbors found = run(job, here({.threads = 2, .memory = kBudget}));
  EXPECT_EQ(Judge(job).fault_in(found), "");
  EXPECT_LE(found.stats.peak_memory_bytes, kBudget);

  const Index index(job.corpus.matrix, here({.threads = 2, .memory = kBudget}));
  const Neighbors again = index.search(*job.queries);
  EXPECT_EQ(difference(again, found), "");
  EXPECT_LE(again.stats.peak_memory_bytes, kBudget);
}

TEST_P(Budgets, AFailedAllocationIsRetriedInLessMemory) {
  bool was_short = false;
  for (const Storage storage : kDenseAndSparse) {
    const Shape shape = storage == Storage::csr32 ? Shape{3000, 400, 30} : Shape{3000, 130};
    const Job job{.corpus = store(draw(Kind::uniform, shape), storage)};
    for (Options options : variants_of(job)) {
      SCOPED_TRACE(describe(job, options));
      const Neighbors plenty = run(job, options);
      options.memory = 1;
      const std::size_t least = least_size_in(message_of<OutOfMemory>([&] { run(job, options); }));
      options.memory = 0;
      // Each retry takes a quarter off, so one of them asks for at most 4/3 of the least.
      const std::size_t capacity = least / 3 * 4 + 1024;
      {
        const Shortage shortage(capacity);
        const Neighbors found = run(job, options);
        EXPECT_EQ(difference(found, plenty), "");
        EXPECT_LE(found.stats.peak_memory_bytes, capacity);
        was_short |= plenty.stats.peak_memory_bytes > capacity;
      }
      const Shortage shortage(1024);
      EXPECT_THROW(run(job, options), OutOfMemory);
    }
  }
  EXPECT_TRUE(was_short || on_cpu());
}

TEST_P(Budgets, AnIndexGivesUpItsLoadedCorpusWhenAnAllocationFails) {
  const Job job{.corpus = store(draw(Kind::uniform, {12'000, 128})),
                .queries = store(draw(Kind::uniform, {40, 128}))};
  const Options options = here({.threads = 2});
  const Index loaded(job.corpus.matrix, options);
  const Neighbors plenty = loaded.search(*job.queries);
  EXPECT_EQ(Judge(job).fault_in(plenty), "");

  const Shortage shortage(plenty.stats.peak_memory_bytes - 1);
  EXPECT_EQ(difference(loaded.search(*job.queries), plenty), "");
  const Neighbors found = Index(job.corpus.matrix, options).search(*job.queries);
  EXPECT_EQ(difference(found, plenty), "");
  EXPECT_LT(found.stats.peak_memory_bytes, plenty.stats.peak_memory_bytes);
}

TEST_P(Budgets, AMatrixLargerThanTheLargestAllocation) {
  for (const Storage storage : kDenseAndSparse) {
    const Shape shape = storage == Storage::csr32 ? Shape{1500, 400, 120} : Shape{1500, 130};
    const Table table = draw(Kind::uniform, shape);
    expect_right({.corpus = store(table, storage),
                  .queries = store(table.slice(0, 270), storage),
                  .options = {.max_allocation = 1 << 20}});
  }
  expect_right({.corpus = store(draw(Kind::bell, {1100, 130})),
                .options = {.k = 100, .max_allocation = 1 << 20}});
}

}  // namespace
}  // namespace nearkin::test
