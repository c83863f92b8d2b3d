#pragma once

#include "backends/cuda/stream.hpp"

namespace nearkin::cuda {

// Memory pools are optional, and virtual GPUs often lack them.
bool has_memory_pools(int device);

// Hands out a device's memory to any thread. Like its device, it is never destroyed.
class Allocator {
 public:
  // Freeing to a pool does not wait for running kernels, as `cudaFree` does.
  Allocator(int device, bool uses_pool);

  // Throws `OutOfMemory`.
  device::Buffer allocate(std::size_t bytes) const;

 private:
  void release(void* memory) const noexcept;

  int device_;
  // Both are null without a pool.
  cudaMemPool_t pool_ = nullptr;
  cudaStream_t stream_ = nullptr;
};

}  // namespace nearkin::cuda
