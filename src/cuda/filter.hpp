#pragma once

#include "gpu/executor.hpp"

namespace nearkin::cuda {

std::unique_ptr<gpu::Filter> make_filter(device::Device& device, const std::string& kernel);

}  // namespace nearkin::cuda
