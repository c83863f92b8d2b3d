#pragma once

#include "gpu/executor.hpp"

namespace nearkin::gpu {

std::unique_ptr<Executor> make_hybrid_executor(const Plan& plan, device::Device& device,
                                               std::unique_ptr<Filter> filter, MemoryMeter& meter);

}  // namespace nearkin::gpu
