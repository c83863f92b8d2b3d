// An index beside other threads, forks and failures.

#include <sys/wait.h>
#include <unistd.h>

#include <future>
#include <limits>

#include "every_kernel.hpp"
#include "platform/memory_meter.hpp"
#include "samples.hpp"

namespace nearkin::test {
namespace {

// Runs `work` while another thread is in the middle of a search.
template <class Work>
void during_a_search(const Index& index, const Input& queries, const Work& work) {
  std::promise<void> has_begun;
  std::promise<void> may_end;
  bool is_first = true;
  const auto wait = [&](double /*share*/) {
    if (!std::exchange(is_first, false)) return;
    has_begun.set_value();
    may_end.get_future().wait();
  };
  auto other = std::async(std::launch::async, [&] { index.search(queries, {.progress = wait}); });
  has_begun.get_future().wait();
  work();
  may_end.set_value();
  other.get();
}

TEST(IndexOnTheCpu, AnswersWhileAnotherSearchIsUnderWay) {
  const Input rows = store(draw(Kind::bell, {900, 12}));
  const Index index(rows.matrix, {.backend = Backend::cpu});
  const Neighbors expected = index.search(rows);
  during_a_search(index, rows, [&] { EXPECT_EQ(difference(index.search(rows), expected), ""); });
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
