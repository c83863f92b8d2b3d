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
    gains_from_sorted_norms = is_wgmma;
    group_size = kGroupSize;
    gathering_groups = 12 * processors;
    // A multiprocessor has the registers for two groups of the `mma` filter.
    tiling = {4, std::max(2 * processors / 4, 1)};
    if (is_wgmma) wgmma_tiling_ = {kWgmmaGroupsPerTile, start_wgmma()};
  }

  std::shared_ptr<device::Queue> borrow_queue() const override { return device_.borrow_queue(); }

  gpu::Tiling tiling_for(int product) const override {
    return takes_wgmma(product) ? wgmma_tiling_ : tiling;
  }

  void filter(device::Queue& queue, int groups, int product,
              const gpu::FilterCall& call) const override {
    takes_wgmma(product) ? launch_wgmma(queue, groups, product, call)
                         : Kernels::filter(queue, groups, product, call);
  }

  void launch_filter(device::Queue& queue, std::string_view kernel, int groups,
                     const gpu::FilterCall& call) const override {
    call.pass_to([&](auto arguments) { queue.launch(kernel, {groups, kGroupSize}, arguments); });
  }

 private:
  bool takes_wgmma(int product) const { return is_wgmma_ && product != kDifferences; }

  device::Device& device_;
  bool is_wgmma_;
  gpu::Tiling wgmma_tiling_;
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
