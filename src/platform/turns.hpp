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
  // The turn lasts as long as the result, which is null if another thread has it.
  std::shared_ptr<void> try_take() {
    const pid_t self = getpid();
    if (holder_.exchange(self, std::memory_order_acquire) == self) return nullptr;
    return {this, [](Turns* turns) { turns->holder_.store(0, std::memory_order_release); }};
  }

  std::shared_ptr<void> take() {
    for (int tries = 0;; ++tries) {
      if (std::shared_ptr<void> turn = try_take()) return turn;
      check_stop();
      std::this_thread::sleep_for(std::chrono::microseconds(tries < 16 ? 1 : 500));
    }
  }

 private:
  std::atomic<pid_t> holder_ = 0;
};

// A value that never changes, but that any thread may replace while others go on with the old one.
template <class T>
class Latest {
 public:
  std::shared_ptr<const T> get() const {
    const std::shared_ptr<void> turn = access_.take();
    return value_;
  }

  std::shared_ptr<const T> set(T value) {
    auto made = std::make_shared<const T>(std::move(value));
    std::shared_ptr<const T> earlier = made;  // It goes after the turn, as that may take long.
    const std::shared_ptr<void> turn = access_.take();
    std::swap(value_, earlier);
    return made;
  }

 private:
  mutable Turns access_;
  std::shared_ptr<const T> value_;
};

}  // namespace nearkin
