#include "backends/cpu/executor.hpp"

#include <unistd.h>

#include <algorithm>

#include "backends/cpu/inverted.hpp"
#include "backends/cpu/panel_join.hpp"
#include "backends/cpu/panels.hpp"
#include "backends/cpu/tiles.hpp"
#include "platform/host.hpp"
#include "platform/numbers.hpp"
#include "platform/parallel.hpp"

namespace nearkin::cpu {
namespace {

// Fastest first.
std::vector<std::pair<std::string, const Kernels*>> usable_kernels() {
  std::vector<std::pair<std::string, const Kernels*>> usable;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq")) {
    if (__builtin_cpu_supports("avx512vnni")) usable.emplace_back("vnni", &kVnniKernels);
    usable.emplace_back("avx512", &kAvx512Kernels);
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
    usable.emplace_back("avx2", &kAvx2Kernels);
#endif
  usable.emplace_back("portable", &kPortableKernels);
  return usable;
}

Demands padded_demands(std::int64_t count) {
  Demands demands(round_up(count, kPanelRows));
  for (std::int64_t row = count; row < std::ssize(demands); ++row) demands[row] = kNoDemand;
  return demands;
}

class CpuExecutor final : public Executor {
 public:
  CpuExecutor(const Plan& plan, const Kernels& kernels, MemoryMeter& meter)
      : plan_(plan), kernels_(kernels), meter_(meter) {}

  Appetite appetite(double /*pairs*/) const override {
    const std::size_t scratch =
        current_threads() *
        (plan_.route == Route::inverted ? kScanScratchBytes : panel_scratch_bytes(plan_));
    return {.block_rows = block_rows(), .least_workspace = scratch, .best_workspace = scratch};
  }

  Footprint footprint(const Slice& panel, int list_size) const override {
    return {block_bytes(panel) + (list_size > 0 ? lists_bytes(panel) : 0), 0};
  }

  std::shared_ptr<void> reserve(std::size_t workspace_bytes) override {
    return meter_.lease(workspace_bytes);
  }

  std::unique_ptr<Block> load(const Slice& slice) override {
    auto block = std::make_unique<CpuBlock>();
    block->lease = meter_.lease(block_bytes(slice));
    block->slice = slice;
    const Rows& rows = slice.side->rows;
    const std::int64_t num_panels = ceil_div(slice.count, kPanelRows);
    const std::size_t row_bytes = widened_bytes(rows);
    block->facts.resize(slice.count);
    block->addresses.resize(plan_.is_sparse ? 0 : slice.count);
    block->extents.resize(plan_.is_sparse ? slice.count : 0);
    block->widened.resize(slice.count * row_bytes);
    block->labels.resize(plan_.route == Route::quantized ? num_panels * kPanelRows : 0);
    allocate_panels(plan_, *block);
    block->sole_labels.resize(block->balls.size());
    block->outlines.resize(block->balls.size());
    parallel_for(slice.count, kPanelRows, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t at = begin; at < end; ++at) {
        block->facts[at] = slice.facts(at);
        if (plan_.is_sparse) {
          block->extents[at] = {rows.offsets[slice.row(at)], rows.offsets[slice.row(at) + 1]};
          continue;
        }
        std::byte* copy = block->widened.data() + at * row_bytes;
        if (!rows.is_addressable()) rows.copy(slice.row(at), copy);
        block->addresses[at] = rows.is_addressable() ? rows.address(slice.row(at)) : copy;
      }
      describe_panel(*block, begin / kPanelRows);
    });
    if (plan_.route == Route::inverted) {
      block->segments.resize(ceil_div(slice.count, Segment::kRows));
      parallel_for(std::ssize(block->segments), 1, [&](std::int64_t segment, std::int64_t /*end*/) {
        const std::int64_t first = segment * Segment::kRows;
        const std::int64_t count = std::min<std::int64_t>(Segment::kRows, slice.count - first);
        block->segments[segment] =
            build_segment(plan_.space, {slice.side, slice.begin + first, count},
                          std::span(block->bounds).subspan(first, count));
      });
    }
    return block;
  }

  std::unique_ptr<Lists> open(const Block& block, Store& store, bool is_new) override {
    const Slice& slice = block.slice;
    if (is_new) store.clear(slice.begin, slice.count);
    auto lists = std::make_unique<CpuLists>();
    lists->lease = meter_.lease(lists_bytes(slice));
    lists->store = &store;
    lists->rows = Array<CpuLists::Row>(slice.count);
    lists->demands = padded_demands(slice.count);
    if (plan_.projection) lists->projected_demands = padded_demands(slice.count);
    parallel_for(slice.count, 4096, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t row = begin; row < end; ++row) {
        lists->publish(plan_.space, static_cast<const CpuBlock&>(block), row);
      }
    });
    return lists;
  }

  void join(const Join& join, Monitor& monitor, Tally& tally) override {
    const auto run = plan_.route == Route::inverted ? join_segments : join_panels;
    run({plan_, kernels_, join, monitor, tally});
  }

  void fetch(const Block& /*block*/, Lists& /*lists*/) override {}

 private:
  // Enough panels for every thread to have work, and few enough that a join takes moments. Narrow
  // clustered rows allow more, and then each panel meets more of its nearest partners first.
  std::int64_t block_rows() const {
    const int threads = current_threads();
    const bool is_light =
        plan_.is_clustered && plan_.route == Route::quantized && plan_.sketch_width <= 128;
    const int panels = is_light ? 1024 : std::clamp(32 * threads, 128, 512);
    return std::max(panels, round_up(8 * threads, 16)) * std::int64_t{kPanelRows};
  }

  static std::size_t widened_bytes(const Rows& rows) {
    return rows.is_addressable() ? 0 : rows.columns * rows.value_bytes();
  }

  std::size_t block_bytes(const Slice& slice) const {
    const std::size_t per_row = sizeof(RowFacts) + sizeof(CpuBlock::Extent) + sizeof(RowBound) + 1 +
                                plan_.sketch_width + widened_bytes(slice.side->rows);
    const std::size_t rows = round_up(slice.count, kPanelRows);
    if (plan_.route == Route::inverted)
      return rows * per_row + segment_bytes(slice.count, slice.entries());
    const std::size_t ball_bytes =
        plan_.is_clustered ? slice.side->rows.columns * (sizeof(double) + 3 * sizeof(float)) : 0;
    const std::size_t projected_bytes =
        plan_.projection ? plan_.projection->width() + sizeof(RowBound) + sizeof(Terms) + 4 : 0;
    return rows * (per_row + projected_bytes + sizeof(Terms) + sizeof(int) +
                   panel_row_bytes(plan_, std::min(block_rows(), slice.side->size()))) +
           rows / kPanelRows * ball_bytes;
  }

  static std::size_t lists_bytes(const Slice& slice) {
    return round_up(slice.count, kPanelRows) * (sizeof(CpuLists::Row) + 2 * sizeof(Demand));
  }

  void describe_panel(CpuBlock& block, std::int64_t panel) const {
    const Range rows = panel_rows(block, panel);
    if (plan_.route == Route::quantized) {
      for (std::int64_t at = rows.begin; at < rows.begin + kPanelRows; ++at) {
        block.labels[at] = block.facts[std::min(at, rows.end - 1)].label;
      }
    }
    fill_panel(plan_, block, panel);
    if (!plan_.is_clustered) return;
    const std::span facts(&block.facts[rows.begin], rows.size());
    if (std::ranges::count(facts, facts[0].label, &RowFacts::label) == rows.size()) {
      block.sole_labels[panel] = facts[0].label;
    }
    if (plan_.route == Route::exact) return;
    block.outlines[panel] =
        outline_of(plan_.projection ? block.projected : block, panel, rows.size());
  }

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
  const auto usable = usable_kernels();
  const auto found = std::ranges::find(usable, name, [](const auto& entry) { return entry.first; });
  return *(found == usable.end() ? usable.front() : *found).second;
}

std::unique_ptr<Executor> make_executor(const Plan& plan, const Kernels& kernels,
                                        MemoryMeter& meter) {
  return std::make_unique<CpuExecutor>(plan, kernels, meter);
}

}  // namespace nearkin::cpu
