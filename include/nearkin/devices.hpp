#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace nearkin {

/// `automatic` picks CUDA, then an OpenCL GPU that is stronger than the CPU, and then the CPU,
/// which also gets the small jobs.
enum class Backend : std::uint8_t { automatic, cpu, cuda, opencl };

/// "auto", "cpu", "cuda" or "opencl".
const char* name_of(Backend backend);
/// Throws `UsageError` for any other name.
Backend parse_backend(std::string_view name);

struct DeviceInfo {
  Backend backend = Backend::cpu;
  /// The number that `Options::device` takes.
  int index = 0;
  std::string name;
  bool is_gpu = false;
  bool has_float64 = true;
  std::size_t memory_bytes = 0;
  std::size_t max_allocation_bytes = 0;
  /// The names that `Options::kernel` takes here, fastest first.
  std::vector<std::string> kernels;
};

struct BackendInfo {
  Backend backend = Backend::cpu;
  std::vector<DeviceInfo> devices;
  /// Why `devices` is empty.
  std::string reason;
};

/// What one back end can run on. It never throws for a missing driver or device.
BackendInfo probe(Backend backend);
/// The same for the CPU, CUDA and OpenCL, in that order.
std::vector<BackendInfo> devices();

}  // namespace nearkin
