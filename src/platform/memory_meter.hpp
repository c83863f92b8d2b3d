#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>

namespace nearkin {

// Counts a job's working memory. It must outlive its leases.
class MemoryMeter {
 public:
  using Lease = std::shared_ptr<void>;

  // The bytes count until the last copy of the lease goes.
  Lease lease(std::size_t bytes);
  std::size_t used() const;
  std::size_t peak() const;

  // For tests: a lease that would take a meter past this fails as a real allocation does.
  static std::atomic<std::size_t>& simulated_capacity();

 private:
  mutable std::mutex mutex_;
  std::size_t used_ = 0;
  std::size_t peak_ = 0;
};

}  // namespace nearkin
