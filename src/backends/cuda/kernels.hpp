#pragma once

#include "backends/gpu/kernels.hpp"

namespace nearkin::cuda {

// `name` is one of the device's `DeviceInfo::kernels`. The first call loads them.
std::unique_ptr<gpu::Kernels> make_kernels(device::Device& device, const std::string& name);

}  // namespace nearkin::cuda
