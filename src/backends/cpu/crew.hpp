#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "backends/cpu/blocks.hpp"
#include "platform/parallel.hpp"

namespace nearkin::cpu {

// What a route needs to carry out one join.
struct Assignment {
  const Plan& plan;
  const Kernels& kernels;
  const Join& join;
  Monitor& monitor;
  Tally& tally;
};

// The threads of a join. Each keeps one `Worker`, made from its scorer, from task to task, since
// fresh memory costs page faults, which do not scale.
template <class Worker>
class Crew {
 public:
  explicit Crew(const Assignment& assignment)
      : assignment_(assignment), members_(current_threads()) {}

  // Runs `task(worker, index)` for each index, starting them in order.
  template <class Task>
  void run(std::int64_t count, const Task& task) {
    std::atomic<std::int64_t> next = 0;
    parallel_for(std::min(count, std::ssize(members_)), 1,
                 [&](std::int64_t slot, std::int64_t /*end*/) {
                   std::unique_ptr<Member>& member = members_[slot];
                   for (std::int64_t index = next++; index < count; index = next++) {
                     assignment_.monitor.check();
                     if (!member) member = std::make_unique<Member>(assignment_);
                     task(member->worker, index);
                     member->scorer.flush();
                   }
                 });
    for (const std::unique_ptr<Member>& member : members_) {
      const Tally tally = member ? std::exchange(member->scorer.tally, {}) : Tally{};
      assignment_.tally.candidates += tally.candidates;
      assignment_.tally.tiled_pairs += tally.tiled_pairs;
    }
  }

 private:
  struct Member {
    explicit Member(const Assignment& assignment)
        : scorer(assignment.plan, assignment.kernels, assignment.join), worker(scorer) {}

    Scorer scorer;
    Worker worker;
  };

  const Assignment& assignment_;
  std::vector<std::unique_ptr<Member>> members_;
};

}  // namespace nearkin::cpu
