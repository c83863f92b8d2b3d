#include "backends/cuda/runtime.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include "backends/cuda/allocator.hpp"
#include "backends/cuda/stream.hpp"
#include "platform/device/queue_pool.hpp"

namespace nearkin::cuda {
namespace {

using device::Buffer;

class CudaQueue final : public device::Queue {
 public:
  explicit CudaQueue(int index) : index_(index) {
    const DeviceScope scope(index_);
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking), "creating a stream");
    for (Stage& stage : stages_) {
      check(cudaMallocHost(&stage.memory, kStagingBytes), "locking host memory");
      check(cudaEventCreateWithFlags(&stage.idle, cudaEventDisableTiming), "creating an event");
    }
  }

  int index() const { return index_; }
  cudaStream_t stream() const { return stream_; }

  void fill(const Buffer& target, std::size_t bytes, std::uint32_t word) override {
    const auto words = static_cast<std::int64_t>(bytes / sizeof(word));
    launch("fill_words", {(words + kGroupSize - 1) / kGroupSize, kGroupSize},
           {target, words, word});
  }

  void launch(std::string_view kernel, device::Grid grid,
              std::initializer_list<device::Argument> arguments) override {
    cuda::launch(*this, kernel_table().at(kernel), grid, arguments);
  }

  void finish() override {
    const DeviceScope scope(index_);
    check(cudaStreamSynchronize(stream_), "running a kernel");
  }

 private:
  struct Stage {
    void* memory = nullptr;
    cudaEvent_t idle = nullptr;
  };

  std::byte* take_stage(std::size_t stage, std::size_t /*bytes*/) override {
    const DeviceScope scope(index_);
    check(cudaEventSynchronize(stages_[stage].idle), "running a kernel or copying");
    return static_cast<std::byte*>(stages_[stage].memory);
  }

  void transfer(Direction direction, std::size_t stage, const Buffer& buffer, std::size_t offset,
                std::size_t bytes) override {
    void* source = stages_[stage].memory;
    void* target = static_cast<std::byte*>(buffer.handle.get()) + offset;
    if (direction == Direction::to_host) std::swap(source, target);
    const DeviceScope scope(index_);
    check(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, stream_), "queueing a copy");
    check(cudaEventRecord(stages_[stage].idle, stream_), "queueing a copy");
  }

  int index_;
  cudaStream_t stream_ = nullptr;
  std::array<Stage, kStages> stages_;
};

class CudaDevice final : public device::Device {
 public:
  explicit CudaDevice(DeviceInfo info)
      : info_(std::move(info)), allocator_(info_.index, has_memory_pools(info_.index)) {
    allocate(1);  // The first takes milliseconds, and belongs with starting the device.
  }

  const DeviceInfo& info() const override { return info_; }

  std::size_t free_bytes() override {
    const DeviceScope scope(info_.index);
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total), "asking for free memory");
    return free;
  }

  Buffer allocate(std::size_t bytes) override { return allocator_.allocate(bytes); }

  std::shared_ptr<device::Queue> borrow_queue() override { return queues_.borrow(info_.index); }

 private:
  DeviceInfo info_;
  Allocator allocator_;
  device::QueuePool<CudaQueue> queues_;
};

BackendInfo list_devices() {
  BackendInfo found{.backend = Backend::cuda, .devices = {}, .reason = {}};
  int count = 0;
  if (const cudaError_t status = cudaGetDeviceCount(&count); status != cudaSuccess) {
    found.reason = status == cudaErrorInsufficientDriver
                       ? fmt::format("no NVIDIA driver for CUDA {}", CUDART_VERSION / 1000)
                       : cudaGetErrorString(status);
    return found;
  }
  for (int index = 0; index < count; ++index) {
    cudaDeviceProp properties{};
    if (cudaGetDeviceProperties(&properties, index) != cudaSuccess) continue;
    if (10 * properties.major + properties.minor < 75) continue;
    std::vector<std::string> kernels{"mma"};
    if (properties.major == 9) kernels.insert(kernels.begin(), "wgmma");
    found.devices.push_back({.backend = Backend::cuda,
                             .index = index,
                             .name = properties.name,
                             .is_gpu = true,
                             .memory_bytes = properties.totalGlobalMem,
                             .max_allocation_bytes = properties.totalGlobalMem,
                             .kernels = std::move(kernels)});
  }
  if (found.devices.empty()) found.reason = "no GPU of compute capability 7.5 or later";
  return found;
}

}  // namespace

void check(cudaError_t status, const char* action) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Clears it, so that a retry starts clean.
  const auto message = fmt::format("CUDA failed while {}: {}", action, cudaGetErrorString(status));
  if (status == cudaErrorMemoryAllocation) throw OutOfMemory(message);
  throw Error(message);
}

QueueScope::QueueScope(device::Queue& queue)
    : DeviceScope(dynamic_cast<CudaQueue&>(queue).index()),
      stream_(static_cast<CudaQueue&>(queue).stream()) {}

void launch(device::Queue& queue, const void* kernel, device::Grid grid,
            std::initializer_list<device::Argument> arguments) {
  if (grid.groups == 0) return;
  std::vector<void*> addresses;
  addresses.reserve(arguments.size());
  for (const auto& argument : arguments) addresses.push_back(const_cast<void*>(argument.data()));
  const QueueScope scope(queue);
  check(cudaLaunchKernel(kernel, dim3(grid.groups), dim3(grid.group_size), addresses.data(), 0,
                         scope.stream()),
        "launching a kernel");
}

BackendInfo probe() {
  device::owns_drivers();
  static const BackendInfo found = list_devices();
  return found;
}

device::Device& open(int index) {
  device::require_drivers();
  static std::mutex mutex;
  // Never destroyed: at exit the driver may be gone first.
  static auto& started = *new std::map<int, CudaDevice>;
  const std::scoped_lock lock(mutex);
  if (const auto found = started.find(index); found != started.end()) return found->second;
  const BackendInfo backend = probe();
  if (backend.devices.empty()) throw Error("CUDA cannot run here: " + backend.reason);
  const auto info = std::ranges::find(backend.devices, index, &DeviceInfo::index);
  if (info == backend.devices.end()) {
    throw Error(fmt::format("there is no CUDA device {}; `nearkin devices` lists them", index));
  }
  return started.try_emplace(index, *info).first->second;
}

void wait_for(const Location& location) {
  const DeviceScope scope(location.device);
  check(cudaStreamSynchronize(static_cast<cudaStream_t>(location.stream)),
        "waiting for the caller's stream");
}

void copy(int device, void* target, const void* source, std::size_t bytes) {
  const DeviceScope scope(device);
  check(cudaMemcpyAsync(target, source, bytes, cudaMemcpyDefault, cudaStreamPerThread), "copying");
  check(cudaStreamSynchronize(cudaStreamPerThread), "copying");
}

}  // namespace nearkin::cuda
