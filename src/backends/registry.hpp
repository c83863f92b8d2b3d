// The one list of the back ends, for searches and for the array operations alike.
#pragma once

#include <span>

#include "nearkin/devices.hpp"
#include "ops/kernels.hpp"

namespace nearkin {

namespace gpu {
class Kernels;
}

// A back end whose devices have memory of their own. The CPU is the one that has none.
struct DeviceBackend {
  Backend backend;
  Memory memory;
  BackendInfo (*probe)();
  // Starts a device on first use. Throws `Error`, with the reason, if it cannot run.
  device::Device& (*open)(int index);
  // About how many of the CPU's cores a device is worth. It does not start the device.
  double (*strength)(int index);
  // The device that holds a caller's array, once the caller's work on that has finished.
  device::Device& (*holding)(const void* array, const Location& location);
  // That array as a buffer that does not own it, and is `bytes` long unless the device knows
  // better.
  device::Buffer (*borrow)(const void* array, std::size_t bytes);
  std::unique_ptr<gpu::Kernels> (*graph_kernels)(device::Device& device, const std::string& name);
  std::unique_ptr<ops::Kernels> (*array_kernels)(device::Device& device, Scalar type,
                                                 ops::Operation operation);
};

// In the order in which `Backend::automatic` tries them.
std::span<const DeviceBackend> device_backends();
const DeviceBackend& backend_of(const device::Device& device);
const DeviceBackend& backend_of(Memory memory);

// Null for the CPU.
device::Device* open_device(Backend backend, int index);

}  // namespace nearkin
