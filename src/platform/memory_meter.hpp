#pragma once

#include <atomic>
#include <cstddef>
#include <memory>

namespace nearkin {

// Counts a job's working memory. It must outlive its leases.
class MemoryMeter {
 public:
  using Lease = std::shared_ptr<void>;

  // The bytes count until the last copy of the lease goes.
  Lease lease(std::size_t bytes);
  std::size_t used() const { return used_; }
  std::size_t peak() const { return peak_; }

  // For tests: a lease that would take a meter past this fails as a real allocation does.
  static std::atomic<std::size_t>& simulated_capacity();

 private:
  // There is no lock, which a fork could leave held.
  std::atomic<std::size_t> used_ = 0;
  std::atomic<std::size_t> peak_ = 0;
};

}  // namespace nearkin
