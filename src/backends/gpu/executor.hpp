// The back end for CUDA and OpenCL devices.
#pragma once

#include "backends/gpu/kernels.hpp"
#include "join/executor.hpp"

namespace nearkin::gpu {

std::unique_ptr<Executor> make_executor(const Plan& plan, device::Device& device,
                                        std::unique_ptr<Kernels> kernels, MemoryMeter& meter);

// For a device without float64. It filters, and the host does the rest. The plan must have
// sketches.
std::unique_ptr<Executor> make_hybrid_executor(const Plan& plan, device::Device& device,
                                               std::unique_ptr<Kernels> kernels,
                                               MemoryMeter& meter);

}  // namespace nearkin::gpu
