#include "backends/cuda/kernels.hpp"

#include <map>
#include <mutex>

#include "backends/cuda/filter_wgmma.hpp"
#include "backends/cuda/stream.hpp"

namespace nearkin::cuda {
namespace {

class CudaKernels final : public gpu::Kernels {
 public:
  CudaKernels(device::Device& device, bool is_wgmma) : device_(device), is_wgmma_(is_wgmma) {
    const int index = device.info().index;
    const DeviceScope scope(index);
    // A kernel is otherwise loaded at its first launch, which then waits for all other streams.
    for (const auto& [name, kernel] : kernel_table()) {
      cudaFuncAttributes attributes{};
      check(cudaFuncGetAttributes(&attributes, kernel), "loading a kernel");
    }
    int processors = 0;
    check(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, index),
          "loading a kernel");
    product_speed = is_wgmma ? 1 : 0.5;
    group_size = kGroupSize;
    groups_per_tile = is_wgmma ? kWgmmaGroupsPerTile : 4;
    gathering_groups = 12 * processors;
    // A multiprocessor has the registers for two groups of the `mma` filter.
    tiles_at_once = is_wgmma ? start_wgmma() : std::max(2 * processors / groups_per_tile, 1);
  }

  std::shared_ptr<device::Queue> borrow_queue() const override { return device_.borrow_queue(); }

  void filter(device::Queue& queue, int groups, bool is_signed,
              const gpu::FilterCall& call) const override {
    if (is_wgmma_) {
      launch_wgmma(queue, groups, is_signed, call);
      return;
    }
    launch_filter(queue, is_signed ? "filter_signed" : "filter_unsigned", groups, call);
  }

  void launch_filter(device::Queue& queue, std::string_view kernel, int groups,
                     const gpu::FilterCall& call) const override {
    call.pass_to([&](auto arguments) { queue.launch(kernel, {groups, kGroupSize}, arguments); });
  }

 private:
  device::Device& device_;
  bool is_wgmma_;
};

}  // namespace

std::unique_ptr<gpu::Kernels> make_kernels(device::Device& device, const std::string& name) {
  static std::mutex mutex;
  static std::map<std::pair<device::Device*, std::string>, CudaKernels> loaded;
  const std::scoped_lock lock(mutex);
  return std::make_unique<CudaKernels>(
      loaded.try_emplace({&device, name}, device, name == "wgmma").first->second);
}

}  // namespace nearkin::cuda
