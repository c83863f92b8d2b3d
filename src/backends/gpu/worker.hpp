// The back end for CUDA and OpenCL devices.
#pragma once

#include "backends/gpu/kernels.hpp"
#include "search/worker.hpp"

namespace nearkin::gpu {

Capabilities capabilities_of(const Kernels& kernels, bool has_float64);

std::unique_ptr<Worker> make_worker(const Plan& plan, device::Device& device,
                                    std::unique_ptr<Kernels> kernels, MemoryMeter& meter);

// For a device without float64. It filters, and the host does the rest. The plan must have
// sketches.
std::unique_ptr<Worker> make_hybrid_worker(const Plan& plan, device::Device& device,
                                           std::unique_ptr<Kernels> kernels, MemoryMeter& meter);

}  // namespace nearkin::gpu
