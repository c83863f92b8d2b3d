#pragma once

#include <algorithm>
#include <atomic>

#include "nearkin/graph.hpp"

namespace nearkin {

// Carries a job's progress to the caller, and the caller's stop request to the job.
class Monitor {
 public:
  Monitor(ProgressFunction progress, std::stop_token stop)
      : progress_(std::move(progress)), stop_(std::move(stop)) {}

  // Any thread may call these.
  const std::stop_token& stop() const { return stop_; }
  void check() const {
    if (stop_.stop_requested()) throw Interrupted();
  }
  double share() const { return share_; }
  bool is_watched() const { return static_cast<bool>(progress_); }

  // Only the job's own thread may say how much of it is done.
  void report(double share) {
    check();
    share_ = std::clamp(share, share_.load(), 1.0);
    if (progress_) progress_(share_);
  }

 private:
  ProgressFunction progress_;
  std::stop_token stop_;
  std::atomic<double> share_ = 0;
};

// A stage of a job, which covers its shares from `first` to `last`.
struct Stage {
  Monitor& monitor;
  double first = 0;
  double last = 1;

  double at(double share) const { return first + (last - first) * share; }
  Stage part(double from, double to) const { return {monitor, at(from), at(to)}; }
  void report(double share) const { monitor.report(at(share)); }
};

}  // namespace nearkin
