#pragma once

#include "device/device.hpp"
#include "join/executor.hpp"

namespace nearkin::gpu {

class Filter {
 public:
  virtual ~Filter() = default;
  virtual double speed() const = 0;
};

std::unique_ptr<Executor> make_executor(const Plan& plan, device::Device& device,
                                        std::unique_ptr<Filter> filter, MemoryMeter& meter);

}  // namespace nearkin::gpu
