// For code that calls CUDA itself.
#pragma once

#include <cuda_runtime_api.h>

#include "device/device.hpp"

namespace nearkin::cuda {

// Throws `OutOfMemory` or `Error`. `action` completes "CUDA failed while ...".
void check(cudaError_t status, const char* action);

// The stream of a CUDA device's queue. That device becomes the thread's current one.
cudaStream_t stream_of(device::Queue& queue);

// The kernel that `Queue::launch` runs under this name.
const void* find_kernel(std::string_view name);

}  // namespace nearkin::cuda
