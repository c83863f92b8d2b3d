#include "platform/memory_meter.hpp"

#include <algorithm>
#include <limits>

#include "nearkin/error.hpp"
#include "platform/numbers.hpp"

namespace nearkin {

MemoryMeter::Lease MemoryMeter::lease(std::size_t bytes) {
  {
    const std::scoped_lock lock(mutex_);
    if (used_ + bytes > simulated_capacity()) {
      throw OutOfMemory("an allocation of " + format_bytes(bytes) + " failed");
    }
    used_ += bytes;
    peak_ = std::max(peak_, used_);
  }
  return {this, [this, bytes](void* /*meter*/) {
            const std::scoped_lock lock(mutex_);
            used_ -= bytes;
          }};
}

std::size_t MemoryMeter::used() const {
  const std::scoped_lock lock(mutex_);
  return used_;
}

std::size_t MemoryMeter::peak() const {
  const std::scoped_lock lock(mutex_);
  return peak_;
}

std::atomic<std::size_t>& MemoryMeter::simulated_capacity() {
  static std::atomic<std::size_t> bytes = std::numeric_limits<std::size_t>::max();
  return bytes;
}

}  // namespace nearkin
