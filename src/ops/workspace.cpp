#include "ops/workspace.hpp"

#include <fmt/format.h>

#include <map>
#include <mutex>
#include <numeric>

#include "backends/registry.hpp"
#include "platform/device/queue_pool.hpp"
#include "platform/stopwatch.hpp"

namespace nearkin::ops {
namespace {

// Allocating takes as long as a kernel, so buffers up to this size are kept for the next call.
constexpr std::size_t kKeptBytes = std::size_t{16} << 20;

std::shared_ptr<Workspace::Scratch> borrow_scratch(device::Device& device) {
  static std::mutex mutex;
  // Never destroyed, like the devices.
  static auto& pools = *new std::map<device::Device*, device::QueuePool<Workspace::Scratch>>;
  const std::scoped_lock lock(mutex);
  return pools[&device].borrow();
}

// Null for an array that is empty or on the host.
device::Device* device_holding(const Extent& array) {
  if (array.bytes == 0 || array.location.memory == Memory::host) return nullptr;
  return &backend_of(array.location.memory).holding(array.address, array.location);
}

device::Device* choose_device(const Extent& input, const Extent& output, const Options& options) {
  device::Device* of_input = device_holding(input);
  device::Device* of_output = device_holding(output);
  if (of_input != nullptr && of_output != nullptr && of_input != of_output) {
    throw UsageError("the input and the output are on different devices");
  }
  if (device::Device* device = of_input != nullptr ? of_input : of_output) {
    const Backend backend = device->info().backend;
    if (options.backend == Backend::automatic || options.backend == backend) return device;
    throw UsageError(fmt::format("the {} back end cannot work on {} memory",
                                 name_of(options.backend), name_of(backend)));
  }
  return open_device(options.backend, options.device);
}

}  // namespace

Workspace::Workspace(device::Device& device, double startup_seconds)
    : device_(device), startup_seconds_(startup_seconds) {
  const Stopwatch clock;
  queue_ = device.borrow_queue();
  scratch_ = borrow_scratch(device);
  startup_seconds_ += clock.seconds();
}

Workspace::~Workspace() {
  try {
    if (std::uncaught_exceptions() > 0) queue_->finish();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the first failure is on its way.
  }
  for (device::Buffer& buffer : *scratch_) {
    if (buffer.bytes > kKeptBytes) buffer = {};
  }
}

const Kernels& Workspace::kernels(Scalar type, Operation operation) {
  const Stopwatch clock;
  kernels_ = backend_of(device_).array_kernels(device_, type, operation);
  startup_seconds_ += clock.seconds();
  return *kernels_;
}

const device::Buffer& Workspace::scratch(Slot slot, std::size_t bytes) {
  const auto index = static_cast<std::size_t>(slot);
  device::Buffer& buffer = (*scratch_)[index];
  if (buffer.bytes < bytes) {
    queue_->finish();  // Queued work may still use the old one.
    buffer = {};
    buffer = device_.allocate(bytes);
  }
  used_bytes_[index] = std::max(used_bytes_[index], bytes);
  return buffer;
}

device::Buffer Workspace::borrow(const Extent& array) {
  device::Buffer buffer = backend_of(array.location.memory).borrow(array.address, array.bytes);
  if (buffer.bytes < array.bytes) {
    throw UsageError(fmt::format("an array of {} bytes does not fit its OpenCL buffer of {}",
                                 array.bytes, buffer.bytes));
  }
  return buffer;
}

Stats Workspace::stats() const {
  Stats stats;
  stats.backend = device_.info().backend;
  stats.device = device_.info().name;
  stats.peak_memory_bytes = std::reduce(used_bytes_.begin(), used_bytes_.end());
  stats.startup_seconds = startup_seconds_;
  return stats;
}

std::unique_ptr<Workspace> open_workspace(const Extent& input, const Extent& output,
                                          const Options& options) {
  const Stopwatch clock;
  device::Device* device = choose_device(input, output, options);
  return device != nullptr ? std::make_unique<Workspace>(*device, clock.seconds()) : nullptr;
}

}  // namespace nearkin::ops
