// For code that calls CUDA itself.
#pragma once

#include <cuda_runtime_api.h>

#include <map>

#include "backends/cuda/runtime.hpp"

namespace nearkin::cuda {

// Throws `OutOfMemory` or `Error`. `action` completes "CUDA failed while ...".
void check(cudaError_t status, const char* action);

// The stream of a CUDA device's queue. That device becomes the thread's current one.
cudaStream_t stream_of(device::Queue& queue);

void launch(device::Queue& queue, const void* kernel, device::Grid grid,
            std::initializer_list<device::Argument> arguments);

// The kernels that `Queue::launch` runs, by name.
const std::map<std::string_view, const void*>& kernel_table();

}  // namespace nearkin::cuda
