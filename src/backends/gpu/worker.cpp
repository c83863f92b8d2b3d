#include "backends/gpu/worker.hpp"

#include "backends/gpu/filter.hpp"
#include "backends/gpu/workspace.hpp"
#include "tuning/constants.hpp"

namespace nearkin::gpu {
namespace {

class DeviceWorker final : public Worker {
 public:
  explicit DeviceWorker(Context context) : context_(std::move(context)) {}

  Preferences preferences(double pairs) const override {
    const auto [fixed, per_hit] = workspace_bytes(context_);
    return {.block_rows = tuning::kDeviceBlockRows,
            .least_workspace = fixed + kTilePairs * per_hit,
            .best_workspace = fixed + Filter::best_capacity(pairs) * per_hit,
            .workspace_parts = per_hit / sizeof(Hit),
            .loads_ahead = true,
            .has_slow_tiles =
                !context_.plan.has_filter() || context_.plan.space.product == kDifferences};
  }

  Footprint footprint(const Slice& leaf, int list_size) const override {
    return DeviceBlock::footprint(context_.plan, leaf) +
           DeviceLists::footprint(context_.plan, list_size);
  }

  std::unique_ptr<Block> load(const Slice& slice) const override {
    return load_block(context_, slice);
  }

  std::unique_ptr<Workspace> start(std::size_t bytes) const override {
    const auto [fixed, per_hit] = workspace_bytes(context_);
    return make_workspace(context_, static_cast<std::int64_t>((bytes - fixed) / per_hit));
  }

 private:
  Context context_;
};

}  // namespace

Capabilities capabilities_of(const Kernels& kernels, bool has_float64) {
  return {.is_host = false,
          .has_float64 = has_float64,
          .has_projections = false,
          .gains_from_sorted_norms = kernels.gains_from_sorted_norms,
          .sparse_route = Route::folded,
          .width_step = kStepBytes,
          .product_speed = kernels.product_speed};
}

std::unique_ptr<Worker> make_worker(const Plan& plan, device::Device& device,
                                    std::unique_ptr<Kernels> kernels, MemoryMeter& meter) {
  return std::make_unique<DeviceWorker>(Context{plan, device, std::move(kernels), meter});
}

}  // namespace nearkin::gpu
