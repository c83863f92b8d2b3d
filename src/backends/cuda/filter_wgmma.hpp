#pragma once

#include "backends/gpu/kernels.hpp"

namespace nearkin::cuda {

constexpr int kWgmmaGroupsPerTile = 2;

// Readies the kernel on the current device, and returns how many tiles it works on at once.
int start_wgmma();

// For any product but `kDifferences`.
void launch_wgmma(device::Queue& queue, int groups, int product, const gpu::FilterCall& call);

}  // namespace nearkin::cuda
