#include "platform/parallel.hpp"

#include <pthread.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include <algorithm>
#include <cfenv>
#include <map>
#include <utility>

#include "nearkin/error.hpp"
#include "platform/host.hpp"
#include "platform/numbers.hpp"
#include "platform/stop.hpp"

namespace nearkin {
namespace {

// A library built with -ffast-math turns on flush-to-zero for the thread that loads it.
class DefaultFloatMode {
 public:
  DefaultFloatMode() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  ~DefaultFloatMode() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

// False in a child that was forked after the first call. It has lost oneTBB's workers, and any of
// them may have held one of oneTBB's locks, so it must not call oneTBB again.
bool has_workers() {
  static bool is_child = false;
  [[maybe_unused]] static const int watch =
      pthread_atfork(nullptr, nullptr, [] { is_child = true; });
  return !is_child;
}

thread_local const std::stop_token* current_stop = nullptr;

void check(const std::stop_token* stop) {
  if (stop != nullptr && stop->stop_requested()) throw Interrupted();
}

}  // namespace

StopScope::StopScope(std::stop_token stop)
    : stop_(std::move(stop)), outer_(std::exchange(current_stop, &stop_)) {}

StopScope::~StopScope() { current_stop = outer_; }

void check_stop() { check(current_stop); }

void with_threads(int threads, const std::function<void()>& work) {
  if (threads < 0) throw UsageError("the number of threads cannot be negative");
  const auto in_default_mode = [&] {
    const DefaultFloatMode mode;
    work();
  };
  if (!has_workers()) return in_default_mode();
  threads =
      threads == 0 ? available_threads() : std::min(threads, tbb::info::default_concurrency());
  // Making an arena costs more than a small job. Each caller has its own, so that `work` always
  // runs on the calling thread.
  thread_local std::map<int, tbb::task_arena> arenas;
  arenas.try_emplace(threads, threads).first->second.execute(in_default_mode);
}

int current_threads() { return has_workers() ? tbb::this_task_arena::max_concurrency() : 1; }

void parallel_for(std::int64_t count, std::int64_t grain,
                  const std::function<void(std::int64_t, std::int64_t)>& body) {
  if (count <= grain) {
    if (count > 0) body(0, count);
    return;
  }
  const std::int64_t chunks = ceil_div(count, grain);
  const auto run_chunk = [&, stop = current_stop](std::int64_t chunk) {
    check(stop);
    body(chunk * grain, std::min(count, (chunk + 1) * grain));
  };
  if (!has_workers()) {
    for (std::int64_t chunk = 0; chunk < chunks; ++chunk) run_chunk(chunk);
    return;
  }
  tbb::task_group_context context;
  context.capture_fp_settings();
  tbb::parallel_for(std::int64_t{0}, chunks, run_chunk, tbb::simple_partitioner(), context);
}

}  // namespace nearkin
