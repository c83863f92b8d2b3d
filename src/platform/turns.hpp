#pragma once

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <thread>

#include "platform/stop.hpp"

namespace nearkin {

// A lock that hears a stop request, and that a forked child takes over from a thread of its parent.
class Turns {
 public:
  // The turn lasts as long as the result.
  std::shared_ptr<void> take() {
    const pid_t self = getpid();
    for (int tries = 0; holder_.exchange(self, std::memory_order_acquire) == self; ++tries) {
      check_stop();
      std::this_thread::sleep_for(std::chrono::microseconds(tries < 16 ? 1 : 500));
    }
    return {this, [](Turns* turns) { turns->holder_.store(0, std::memory_order_release); }};
  }

 private:
  std::atomic<pid_t> holder_ = 0;
};

}  // namespace nearkin
