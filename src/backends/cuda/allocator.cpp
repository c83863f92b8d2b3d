#include "backends/cuda/allocator.hpp"

#include <exception>

namespace nearkin::cuda {

bool has_memory_pools(int device) {
  int is_supported = 0;
  check(cudaDeviceGetAttribute(&is_supported, cudaDevAttrMemoryPoolsSupported, device),
        "asking about the device");
  return is_supported != 0;
}

Allocator::Allocator(int device, bool uses_pool) : device_(device) {
  if (!uses_pool) return;
  const DeviceScope scope(device_);
  check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "starting the device");
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {.type = cudaMemLocationTypeDevice, .id = device_};
  check(cudaMemPoolCreate(&pool_, &properties), "creating a memory pool");
  std::uint64_t kept_bytes = std::uint64_t{256} << 20;  // Enough for small jobs.
  check(cudaMemPoolSetAttribute(pool_, cudaMemPoolAttrReleaseThreshold, &kept_bytes),
        "creating a memory pool");
}

device::Buffer Allocator::allocate(std::size_t bytes) const {
  if (bytes == 0) return {};
  const DeviceScope scope(device_);
  void* memory = nullptr;
  check(pool_ != nullptr ? cudaMallocFromPoolAsync(&memory, bytes, pool_, stream_)
                         : cudaMalloc(&memory, bytes),
        "allocating memory");
  device::Buffer buffer{{memory, [this](void* address) { release(address); }}, bytes};
  if (pool_ != nullptr) check(cudaStreamSynchronize(stream_), "allocating memory");
  return buffer;
}

void Allocator::release(void* memory) const noexcept {
  // An exception can leave work queued on the memory.
  const bool may_be_in_use = std::uncaught_exceptions() > 0;
  try {
    const DeviceScope scope(device_);
    if (may_be_in_use) cudaDeviceSynchronize();
    check(pool_ != nullptr ? cudaFreeAsync(memory, stream_) : cudaFree(memory), "freeing memory");
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a lost device has no memory to free.
  }
}

}  // namespace nearkin::cuda
