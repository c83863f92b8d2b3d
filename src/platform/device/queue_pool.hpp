#pragma once

#include <memory>
#include <mutex>
#include <vector>

namespace nearkin::device {

// The idle queues of one device. It must outlive the queues that it lends.
template <class QueueType>
class QueuePool {
 public:
  // An idle queue, or else a new one made from `arguments`.
  template <class... Arguments>
  std::shared_ptr<QueueType> borrow(Arguments&&... arguments) {
    std::unique_ptr<QueueType> queue;
    if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
      queue = std::move(idle_.back());
      idle_.pop_back();
    }
    if (!queue) queue = std::make_unique<QueueType>(std::forward<Arguments>(arguments)...);
    return {queue.release(), [this](QueueType* returned) {
              const std::scoped_lock lock(mutex_);
              idle_.emplace_back(returned);
            }};
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<QueueType>> idle_;
};

}  // namespace nearkin::device
