#include "backends/cpu/worker.hpp"

#include <unistd.h>

#include <algorithm>

#include "backends/cpu/dense/axis.hpp"
#include "backends/cpu/dense/tiles.hpp"
#include "backends/cpu/descent.hpp"
#include "backends/cpu/isa/usable.hpp"
#include "backends/cpu/load.hpp"
#include "backends/cpu/sparse/inverted.hpp"
#include "platform/host.hpp"
#include "platform/numbers.hpp"
#include "platform/parallel.hpp"
#include "sketches/sketch.hpp"

namespace nearkin::cpu {
namespace {

std::size_t lists_bytes(const Slice& slice) {
  return std::size_t{kLeafRows} * slice.num_leaves() *
         (sizeof(CpuLists::Row) + 2 * sizeof(Demand) + sizeof(float));
}

class CpuWorkspace final : public Workspace {
 public:
  CpuWorkspace(const Plan& plan, const Kernels& kernels, MemoryMeter& meter, std::size_t bytes)
      : plan_(plan), kernels_(kernels), meter_(meter), scratch_(meter.lease(bytes)) {}

  std::unique_ptr<Lists> open(const Block& block, Store& store, bool is_new) override {
    const Slice& slice = block.slice;
    if (is_new) store.clear(slice.begin, slice.count);
    auto lists = std::make_unique<CpuLists>();
    lists->store = &store;
    if (plan_.route == Route::boxes) return lists;  // Each row's list then has one thread.
    const std::int64_t positions = std::int64_t{kLeafRows} * slice.num_leaves();
    lists->lease = meter_.lease(lists_bytes(slice));
    lists->rows = Array<CpuLists::Row>(slice.count);
    lists->demands = Demands(positions);
    lists->projected_demands = Demands(plan_.projection ? positions : 0);
    lists->reaches.resize(plan_.has_axes() ? positions : 0);
    lists->least_reaches.resize(lists->reaches.size() / kLeafRows);
    const bool fills = is_new && store.list_size() > kShortList && store.list_size() <= UINT16_MAX;
    const auto unfilled = static_cast<std::uint16_t>(fills ? store.list_size() : 0);
    parallel_each(positions, 4096, [&](std::int64_t row) {
      lists->demands[row].store(kNoDemand, std::memory_order_relaxed);
      if (plan_.projection)
        lists->projected_demands[row].store(kNoDemand, std::memory_order_relaxed);
      if (row >= slice.count) return;
      lists->publish(plan_.space, static_cast<const CpuBlock&>(block), row);
      lists->rows[row].unfilled = unfilled;
    });
    return lists;
  }

  void fetch(const Block& block, Lists& any_lists) override {
    auto& lists = static_cast<CpuLists&>(any_lists);
    if (lists.store->list_size() <= kShortList) return;
    parallel_each(std::ssize(lists.rows), 256, [&](std::int64_t row) {
      lists.settle(static_cast<const CpuBlock&>(block), row);
    });
  }

  void read_cutoffs(const Block& block, Lists& any_lists) override {
    auto& lists = static_cast<CpuLists&>(any_lists);
    if (lists.rows.empty()) return lists.store->read_cutoffs(block.slice.begin, block.slice.count);
    const Demands& demands = plan_.projection ? lists.projected_demands : lists.demands;
    parallel_each(block.slice.num_leaves(), 32, [&](std::int64_t leaf) {
      const Range rows = leaf_rows(block, leaf);
      double most = -INFINITY;
      for (std::int64_t row = rows.begin; row < rows.end; ++row)
        most = std::max(most, lists.cutoff(row));
      lists.store->leaf_cutoffs[block.slice.first_leaf() + leaf] = most;
      if (lists.reaches.empty()) return;
      const std::span reaches = std::span(lists.reaches).subspan(rows.begin, kLeafRows);
      for (int at = 0; at < kLeafRows; ++at)
        reaches[at] = demands[rows.begin + at].load(std::memory_order_relaxed).weight1;
      lists.least_reaches[leaf] = std::ranges::min(reaches.first(rows.size()));
    });
  }

  void find_fronts(const Block& block, const Lists* lists, std::span<const FrontTask> tasks,
                   std::span<const std::int8_t> axes, std::span<Front> fronts) override {
    parallel_each(std::ssize(tasks), 4, [&](std::int64_t at) {
      fronts[at] = front_of(kernels_, static_cast<const CpuBlock&>(block),
                            static_cast<const CpuLists*>(lists), tasks[at],
                            axes.subspan(at * block.centre_width, block.centre_width));
    });
  }

  void seed(const Join& join, std::span<const std::vector<int>> partners,
            const Stage& stage) override {
    seed_lists({plan_, kernels_, join, stage, tally}, partners);
  }

  void compare(const Join& join, const Band& band, const Stage& stage) override {
    const auto run = plan_.route == Route::inverted ? scan_segments : compare_tiles;
    run({plan_, kernels_, join, stage, tally}, band);
  }

  void descend(const Block& a, Lists& of_a, const Block& b, const Stage& stage) override {
    descend_boxes({plan_, kernels_, {a, of_a, b, nullptr}, stage, tally});
  }

 private:
  const Plan& plan_;
  const Kernels& kernels_;
  MemoryMeter& meter_;
  MemoryMeter::Lease scratch_;
};

class CpuWorker final : public Worker {
 public:
  CpuWorker(const Plan& plan, const Kernels& kernels, MemoryMeter& meter)
      : plan_(plan), kernels_(kernels), meter_(meter) {}

  Preferences preferences(double /*pairs*/) const override {
    const int threads = current_threads();
    const std::size_t scratch =
        threads * (plan_.route == Route::inverted ? kScanScratchBytes : tile_scratch_bytes(plan_));
    // Enough leaves for every thread to have work, and few enough that a join takes moments.
    const int leaves = std::max(std::clamp(32 * threads, 128, 512), round_up(8 * threads, 32));
    return {.block_rows = leaves * std::int64_t{kLeafRows},
            .least_workspace = scratch,
            .best_workspace = scratch};
  }

  Footprint footprint(const Slice& leaf, int list_size) const override {
    const bool has_lists = list_size > 0 && plan_.route != Route::boxes;
    return {block_bytes(plan_, leaf) + (has_lists ? lists_bytes(leaf) : 0), 0};
  }

  std::unique_ptr<Block> load(const Slice& slice) const override {
    MemoryMeter::Lease lease = meter_.lease(block_bytes(plan_, slice));
    std::unique_ptr<CpuBlock> block = load_block(plan_, slice);
    block->lease = std::move(lease);
    return block;
  }

  std::unique_ptr<Workspace> start(std::size_t workspace_bytes) const override {
    return std::make_unique<CpuWorkspace>(plan_, kernels_, meter_, workspace_bytes);
  }

 private:
  const Plan& plan_;
  const Kernels& kernels_;
  MemoryMeter& meter_;
};

}  // namespace

BackendInfo probe() {
  static const std::size_t memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  DeviceInfo info{.name = processor_name(),
                  .memory_bytes = memory,
                  .max_allocation_bytes = memory,
                  .kernels = {}};
  for (const auto& [name, kernels] : usable_kernels()) info.kernels.push_back(name);
  return {.backend = Backend::cpu, .devices = {info}, .reason = {}};
}

const Kernels& kernels_named(const std::string& name) {
  const std::vector<NamedKernels>& usable = usable_kernels();
  const auto found = std::ranges::find(usable, name, &NamedKernels::name);
  return *(found == usable.end() ? usable.front() : *found).kernels;
}

Capabilities capabilities_of(const std::string& kernel) {
  return {.gains_from_short_sums = kernels_named(kernel).has_short_sums,
          .width_step = kStepBytes,
          .strip_rows = kStripRows,
          .product_speed = kernels_named(kernel).product_speed};
}

std::unique_ptr<Worker> make_worker(const Plan& plan, const Kernels& kernels, MemoryMeter& meter) {
  return std::make_unique<CpuWorker>(plan, kernels, meter);
}

}  // namespace nearkin::cpu
