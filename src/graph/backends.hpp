// The one place that lists the back ends, and picks one for a job.
#pragma once

#include "join/executor.hpp"
#include "platform/device/device.hpp"

namespace nearkin {

// Where a job runs.
struct Target {
  DeviceInfo info;
  std::string kernel;
  device::Device* device = nullptr;  // Null for the CPU.
  double product_speed = 1;          // See `PlanRequest`.
  double startup_seconds = 0;

  // Whether it can work on memory that lies there.
  bool can_reach(const Location& location) const {
    return location.memory == Memory::cuda && info.backend == Backend::cuda &&
           info.index == location.device;
  }
  // Whether it can only filter, and leaves float64 to the host.
  bool is_hybrid() const { return device != nullptr && (kernel == "hybrid" || !info.has_float64); }
  std::size_t free_bytes() const;
};

// Starts the device. `location` is the corpus's, and `cpu_seconds` a guess at one core's time.
Target choose_target(const Options& options, const Location& location, double cpu_seconds);

// The target itself, or the CPU if the plan leaves it nothing to do.
Target target_for(const Plan& plan, const Target& target);

// See gpu/cluster.hpp.
void order_on_device(const Target& target, const Plan& plan, MemoryMeter& meter, Side& side,
                     std::size_t room, bool may_keep);

std::unique_ptr<Executor> make_executor(const Target& target, const Plan& plan, MemoryMeter& meter);

}  // namespace nearkin
