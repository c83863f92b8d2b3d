// Lets a caller's stop request reach loops that know nothing of the job.
#pragma once

#include <stop_token>

namespace nearkin {

// While it lives, `check_stop` on this thread, and every parallel loop that this thread starts,
// throws `Interrupted` once `stop` is requested. One without a token shields what it covers.
class StopScope {
 public:
  explicit StopScope(std::stop_token stop = {});
  StopScope(const StopScope&) = delete;
  StopScope& operator=(const StopScope&) = delete;
  ~StopScope();

 private:
  std::stop_token stop_;
  const std::stop_token* outer_;
};

void check_stop();

}  // namespace nearkin
