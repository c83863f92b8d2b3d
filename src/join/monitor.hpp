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

  // Any thread may call these two.
  void check() const {
    if (stop_.stop_requested()) throw Interrupted();
  }
  double share() const { return share_; }

  // What follows covers the shares of the job from `first` to `last`.
  void begin_stage(double first, double last) {
    first_ = first;
    last_ = last;
    report(0);
  }

  // Only the job's own thread may say how much of the stage is done.
  void report(double share_of_stage) {
    check();
    share_ = std::clamp(first_ + (last_ - first_) * share_of_stage, share_.load(), 1.0);
    if (progress_) progress_(share_);
  }

 private:
  ProgressFunction progress_;
  std::stop_token stop_;
  double first_ = 0;
  double last_ = 0;
  std::atomic<double> share_ = 0;
};

}  // namespace nearkin
