// The part of oneTBB that nearkin calls, on plain threads, for ThreadSanitizer's build alone.
//
// The system's oneTBB is not instrumented, so the sanitizer cannot see that a loop has ended, and
// takes every use of the loop's results for a race. It does see threads start and join. Here,
// neighbouring steps of a loop also always go to different threads, however few cores there are and
// however short the steps are, so a race between them does not need luck to show.
//
// That build does not link oneTBB, so a call that is missing here fails to compile or link.
#pragma once

#include <algorithm>
#include <future>
#include <utility>
#include <vector>

namespace tbb {

namespace info {
inline int default_concurrency() { return 3; }
}  // namespace info

namespace this_task_arena {
inline thread_local int threads = info::default_concurrency();
inline int max_concurrency() { return threads; }
}  // namespace this_task_arena

class task_arena {
 public:
  explicit task_arena(int threads) : threads_(threads) {}

  template <class Work>
  void execute(const Work& work) const {
    struct Restore {
      int outer;
      ~Restore() { this_task_arena::threads = outer; }
    } const restore{std::exchange(this_task_arena::threads, threads_)};
    work();
  }

 private:
  int threads_;
};

struct task_group_context {
  // A new thread inherits the floating-point mode of the one that starts it.
  void capture_fp_settings() {}
};

struct simple_partitioner {};

template <class Index, class Step>
void parallel_for(Index first, Index end, const Step& step, simple_partitioner /*partitioner*/,
                  task_group_context& /*context*/) {
  const int threads = this_task_arena::threads;
  const auto run_share = [&](Index own_first) {
    this_task_arena::threads = threads;
    for (Index at = own_first; at < end; at += threads) step(at);
  };
  std::vector<std::future<void>> others;
  for (Index at = first + 1; at < std::min<Index>(first + threads, end); ++at) {
    others.push_back(std::async(std::launch::async, run_share, at));
  }
  run_share(first);
  for (std::future<void>& other : others) other.get();
}

template <class Iterator>
void parallel_sort(Iterator first, Iterator end) {
  std::sort(first, end);
}

}  // namespace tbb
