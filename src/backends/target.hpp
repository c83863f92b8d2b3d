// Picks the device and the kernel for a job, and makes its worker.
#pragma once

#include "platform/device/device.hpp"
#include "search/worker.hpp"

namespace nearkin {

// Where a job runs.
struct Target {
  DeviceInfo info;
  std::string kernel;
  device::Device* device = nullptr;  // Null for the CPU.
  Capabilities capabilities;
  double startup_seconds = 0;

  // Whether a search there can read rows that lie at `location` in place.
  bool can_reach(const Location& location) const {
    return location.memory == Memory::cuda && info.backend == Backend::cuda &&
           info.index == location.device;
  }
  std::size_t free_bytes() const;
};

// Starts the device. `location` is the corpus's, and `cpu_seconds` a guess at one core's time.
Target choose_target(const Options& options, const Location& location, double cpu_seconds);

// The target itself, or the CPU if the plan leaves it nothing to do.
Target target_for(const Plan& plan, const Target& target);

std::unique_ptr<Worker> make_worker(const Target& target, const Plan& plan, MemoryMeter& meter);

}  // namespace nearkin
