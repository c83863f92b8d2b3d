#include "platform/memory_meter.hpp"

#include <limits>

#include "nearkin/error.hpp"
#include "platform/numbers.hpp"

namespace nearkin {

MemoryMeter::Lease MemoryMeter::lease(std::size_t bytes) {
  const std::size_t used = used_ += bytes;
  Lease lease(this, [this, bytes](void* /*meter*/) { used_ -= bytes; });
  if (used > simulated_capacity())
    throw OutOfMemory("an allocation of " + format_bytes(bytes) + " failed");
  for (std::size_t peak = peak_; peak < used && !peak_.compare_exchange_weak(peak, used);) {
  }
  return lease;
}

std::atomic<std::size_t>& MemoryMeter::simulated_capacity() {
  static std::atomic<std::size_t> bytes = std::numeric_limits<std::size_t>::max();
  return bytes;
}

}  // namespace nearkin
