// For code that calls CUDA itself.
#pragma once

#include <cuda_runtime_api.h>

#include <map>

#include "backends/cuda/runtime.hpp"

namespace nearkin::cuda {

// Throws `OutOfMemory` or `Error`. `action` completes "CUDA failed while ...".
void check(cudaError_t status, const char* action);

// The calling thread's `CUcontext`, or null.
void* current_context();

// Makes a device the thread's current one, and at its end puts back what the caller had. Every
// call into CUDA that needs a current device is made inside one.
class DeviceScope {
 public:
  explicit DeviceScope(int index);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  void* outer_context_;
};

// The scope of the device that a CUDA queue belongs to, and the only way to the queue's stream.
class QueueScope : DeviceScope {
 public:
  explicit QueueScope(device::Queue& queue);

  cudaStream_t stream() const { return stream_; }

 private:
  cudaStream_t stream_;
};

void launch(device::Queue& queue, const void* kernel, device::Grid grid,
            std::initializer_list<device::Argument> arguments);

// The kernels that `Queue::launch` runs, by name.
const std::map<std::string_view, const void*>& kernel_table();

}  // namespace nearkin::cuda
