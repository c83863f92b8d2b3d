#include "backends/gpu/executor.hpp"

#include "backends/gpu/joiner.hpp"

namespace nearkin::gpu {
namespace {

class DeviceExecutor final : public Executor {
 public:
  explicit DeviceExecutor(Context context) : context_(std::move(context)) {}

  Appetite appetite(double pairs) const override {
    const std::size_t fixed = Joiner::fixed_bytes(context_);
    // Joins of this size dwarf their overheads, and the first can start early in a large job.
    constexpr std::int64_t kBlockRows = 1 << 18;
    return {.block_rows = kBlockRows,
            .least_workspace = fixed + kTilePairs * Joiner::kBytesPerHit,
            .best_workspace = fixed + Filter::best_capacity(pairs) * Joiner::kBytesPerHit,
            .workspace_parts = Joiner::kBytesPerHit / sizeof(Hit),
            .loads_ahead = true};
  }

  Footprint footprint(const Slice& panel, int list_size) const override {
    return DeviceBlock::footprint(context_.plan, panel) + DeviceLists::footprint(list_size);
  }

  std::shared_ptr<void> reserve(std::size_t workspace_bytes) override {
    const std::size_t hits =
        (workspace_bytes - Joiner::fixed_bytes(context_)) / Joiner::kBytesPerHit;
    auto joiner = std::make_shared<Joiner>(context_, hits);
    joiner_ = joiner.get();
    return joiner;
  }

  std::unique_ptr<Block> load(const Slice& slice) override { return load_block(context_, slice); }

  std::unique_ptr<Lists> open(const Block& block, Store& store, bool is_new) override {
    return open_lists(context_, joiner_->queue(), static_cast<const DeviceBlock&>(block), store,
                      is_new);
  }

  void join(const Join& join, Monitor& monitor, Tally& tally) override {
    joiner_->join(join, monitor, tally);
  }

  void fetch(const Block& block, Lists& lists) override {
    const device::Buffer& heaps = static_cast<DeviceLists&>(lists).heaps;
    const int rows = static_cast<int>(block.slice.count);
    if (const int k = lists.store->list_size(); k > kShortList) {
      joiner_->queue().launch("sort_lists", context_.kernels->grid_for(rows), {rows, k, heaps});
    }
    static_cast<DeviceLists&>(lists).pages = {};
    joiner_->queue().read(heaps, lists.store->list(block.slice.begin), heaps.bytes);
  }

 private:
  Context context_;
  Joiner* joiner_ = nullptr;
};

}  // namespace

std::unique_ptr<Executor> make_executor(const Plan& plan, device::Device& device,
                                        std::unique_ptr<Kernels> kernels, MemoryMeter& meter) {
  return std::make_unique<DeviceExecutor>(Context{plan, device, std::move(kernels), meter});
}

}  // namespace nearkin::gpu
