#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "backends/cpu/blocks.hpp"
#include "platform/parallel.hpp"
#include "platform/stop.hpp"

namespace nearkin::cpu {

// What a route needs to carry out one step of a join.
struct Assignment {
  const Plan& plan;
  const Kernels& kernels;
  const Join& join;
  Stage stage;
  Tally& tally;
};

// Runs `task(scratch, index)` for each index below `count`, starting them in order. A thread keeps
// one `Scratch`, made from its scorer, from task to task, since fresh memory costs page faults,
// which do not scale.
template <class Scratch, class Task>
void run_tasks(const Assignment& assignment, std::int64_t count, const Task& task) {
  constexpr std::int64_t kReports = 64;
  const std::thread::id own_thread = std::this_thread::get_id();
  std::atomic<std::int64_t> next = 0;
  std::mutex mutex;
  parallel_for(
      std::min<std::int64_t>(count, current_threads()), 1, [&](std::int64_t, std::int64_t) {
        const StopScope scope(assignment.stage.monitor.stop());
        Scorer scorer(assignment.plan, assignment.kernels, assignment.join);
        std::unique_ptr<Scratch> scratch;
        std::int64_t reported = 0;
        for (std::int64_t index = next++; index < count; index = next++) {
          assignment.stage.monitor.check();
          if (std::this_thread::get_id() == own_thread && index > reported + count / kReports) {
            reported = index;
            assignment.stage.report(static_cast<double>(index) / static_cast<double>(count));
          }
          if (!scratch) scratch = std::make_unique<Scratch>(scorer);
          task(*scratch, index);
        }
        scorer.flush();
        const std::scoped_lock lock(mutex);
        assignment.tally += scorer.tally;
      });
  assignment.stage.report(1);
}

}  // namespace nearkin::cpu
