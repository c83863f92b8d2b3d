#include "backends/registry.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "backends/cpu/worker.hpp"
#include "backends/cuda/kernels.hpp"
#include "backends/cuda/runtime.hpp"
#include "backends/opencl/kernels.hpp"
#include "backends/opencl/runtime.hpp"

namespace nearkin {
namespace {

constexpr std::array kDeviceBackends{
    DeviceBackend{
        .backend = Backend::cuda,
        .memory = Memory::cuda,
        .probe = cuda::probe,
        .open = cuda::open,
        .strength = [](int /*index*/) -> double { return INFINITY; },
        .holding = [](const void* /*array*/, const Location& location) -> device::Device& {
          device::Device& device = cuda::open(location.device);
          cuda::wait_for(location);
          return device;
        },
        .borrow = [](const void* array, std::size_t bytes) -> device::Buffer {
          return {{const_cast<void*>(array), [](void*) {}}, bytes};
        },
        .graph_kernels = cuda::make_kernels,
        .array_kernels =
            [](device::Device& device, Scalar type, ops::Operation /*operation*/) {
              return ops::cuda_kernels(device, type);
            }},
    DeviceBackend{
        .backend = Backend::opencl,
        .memory = Memory::opencl,
        .probe = opencl::probe,
        .open = opencl::open,
        .strength = opencl::strength,
        .holding = opencl::open_for,
        .borrow = [](const void* array, std::size_t /*bytes*/) { return opencl::borrow(array); },
        .graph_kernels = opencl::make_kernels,
        .array_kernels = ops::opencl_kernels}};

// Null for the CPU.
const DeviceBackend* find(Backend backend) {
  const auto* found = std::ranges::find(kDeviceBackends, backend, &DeviceBackend::backend);
  return found != kDeviceBackends.end() ? found : nullptr;
}

}  // namespace

std::span<const DeviceBackend> device_backends() { return kDeviceBackends; }

const DeviceBackend& backend_of(const device::Device& device) {
  return *find(device.info().backend);
}

const DeviceBackend& backend_of(Memory memory) {
  return *std::ranges::find(kDeviceBackends, memory, &DeviceBackend::memory);
}

device::Device* open_device(Backend backend, int index) {
  if (const DeviceBackend* entry = find(backend)) return &entry->open(index);
  if (backend == Backend::cpu && index != 0)
    throw Error(fmt::format("there is no CPU device {}; the CPU is device 0", index));
  return nullptr;
}

BackendInfo probe(Backend backend) {
  const DeviceBackend* entry = find(backend);
  return entry != nullptr ? entry->probe() : cpu::probe();
}

std::vector<BackendInfo> devices() {
  std::vector<BackendInfo> all{cpu::probe()};
  for (const DeviceBackend& entry : kDeviceBackends) all.push_back(entry.probe());
  return all;
}

}  // namespace nearkin
