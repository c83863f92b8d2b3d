#include "cpu/executor.hpp"

#include <unistd.h>

#include <algorithm>

#include "core/host.hpp"
#include "core/numbers.hpp"
#include "core/parallel.hpp"
#include "cpu/inverted.hpp"

namespace nearkin::cpu {
namespace {

// Fastest first.
std::vector<std::pair<std::string, const Kernels*>> usable_kernels() {
  std::vector<std::pair<std::string, const Kernels*>> usable;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq")) {
    usable.emplace_back("vnni", &kVnniKernels);
  }
  if (__builtin_cpu_supports("avx2")) usable.emplace_back("avx2", &kAvx2Kernels);
#endif
  usable.emplace_back("portable", &kPortableKernels);
  return usable;
}

class CpuExecutor final : public Executor {
 public:
  CpuExecutor(const Plan& plan, const Kernels& kernels, MemoryMeter& meter)
      : plan_(plan), kernels_(kernels), meter_(meter) {}

  Appetite appetite(double /*pairs*/) const override {
    std::size_t scratch = plan_.is_sparse ? 0 : ExactTiler::scratch_bytes(plan_);
    if (plan_.route == Route::quantized) scratch += FilterTiler::scratch_bytes(plan_);
    if (plan_.route == Route::inverted) scratch += kScanScratchBytes;
    scratch *= current_threads();
    // Enough panels for every thread to have work, and few enough that a join takes moments.
    const std::int64_t panels = round_up(std::max(128, 8 * current_threads()), 16);
    return {
        .block_rows = panels * kPanelRows, .least_workspace = scratch, .best_workspace = scratch};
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
    const std::size_t panel_bytes = std::size_t{kPanelRows} * plan_.sketch_width;
    block->facts.resize(slice.count);
    block->addresses.resize(plan_.is_sparse ? 0 : slice.count);
    block->widened.resize(slice.count * row_bytes);
    block->sketches.resize(num_panels * panel_bytes);
    block->panels.resize(num_panels);
    if (plan_.route != Route::exact) block->bounds.resize(num_panels * kPanelRows);
    parallel_for(slice.count, kPanelRows, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t at = begin; at < end; ++at) {
        block->facts[at] = slice.facts(at);
        if (plan_.is_sparse) continue;
        std::byte* copy = block->widened.data() + at * row_bytes;
        if (!rows.is_addressable()) rows.copy(slice.row(at), copy);
        block->addresses[at] = rows.is_addressable() ? rows.address(slice.row(at)) : copy;
      }
      if (plan_.route != Route::quantized) return;
      const std::int64_t panel = begin / kPanelRows;
      block->panels[panel] =
          sketch_panel(plan_, slice, panel, kLayout, &block->sketches[panel * panel_bytes],
                       &block->bounds[begin]);
    });
    if (plan_.route == Route::inverted) {
      block->segments.resize(ceil_div(slice.count, Segment::kRows));
      parallel_for(std::ssize(block->segments), 1, [&](std::int64_t segment, std::int64_t /*end*/) {
        block->segments[segment] = build_segment(plan_.space, *block, segment);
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
    lists->demands = Array<std::atomic<Demand>>(round_up(slice.count, kPanelRows));
    for (std::int64_t row = slice.count; row < std::ssize(lists->demands); ++row) {
      lists->demands[row] = kNoDemand;
    }
    parallel_for(slice.count, 4096, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t row = begin; row < end; ++row) {
        lists->publish(plan_.space, static_cast<const CpuBlock&>(block), row);
      }
    });
    return lists;
  }

  void join(const Join& join, Monitor& monitor, Tally& tally) override {
    if (plan_.route == Route::inverted) {
      join_segments(join, monitor, tally);
    } else {
      join_panels(join, monitor, tally);
    }
  }

  void fetch(const Block& /*block*/, Lists& /*lists*/) override {}

 private:
  static std::size_t widened_bytes(const Rows& rows) {
    return rows.is_addressable() ? 0 : rows.columns * rows.value_bytes();
  }

  std::size_t block_bytes(const Slice& slice) const {
    const std::size_t per_row = sizeof(RowFacts) + sizeof(void*) + sizeof(RowBound) + 1 +
                                plan_.sketch_width + widened_bytes(slice.side->rows);
    const bool is_inverted = plan_.route == Route::inverted;
    return round_up(slice.count, kPanelRows) * per_row +
           (is_inverted ? segment_bytes(slice.count, slice.entries()) : 0);
  }

  static std::size_t lists_bytes(const Slice& slice) {
    return round_up(slice.count, kPanelRows) * (sizeof(CpuLists::Row) + sizeof(Demand));
  }

  // Runs `task(scorer, index)` for each index, in parallel.
  template <class Task>
  void run_tasks(const Join& join, std::int64_t count, Tally& tally, const Task& task) {
    std::mutex mutex;
    parallel_for(count, 1, [&](std::int64_t index, std::int64_t /*end*/) {
      Scorer scorer(plan_, kernels_, join);
      task(scorer, index);
      scorer.flush();
      const std::scoped_lock lock(mutex);
      tally.candidates += scorer.tally.candidates;
      tally.tiled_pairs += scorer.tally.tiled_pairs;
    });
  }

  // Goes through bands of `b` panels. Within a block these are diagonals, nearest first, since
  // rows that are near in the order are often near in space.
  void join_panels(const Join& join, Monitor& monitor, Tally& tally) {
    constexpr std::int64_t kRunPanels = 16;
    const std::int64_t a_count = join.a.slice.count;
    const std::int64_t b_panels = ceil_div(join.b.slice.count, kPanelRows);
    // With few rows in `a`, the threads get a strip each, and runs of `b` side by side.
    const std::int64_t wanted_tasks = std::int64_t{4} * current_threads();
    const bool has_few_tiles = ceil_div(a_count, kPanelRows) * b_panels < wanted_tasks;
    const std::int64_t piece_rows = has_few_tiles ? kStripRows : kPanelRows;
    const std::int64_t pieces = ceil_div(a_count, piece_rows);
    for (std::int64_t done = 0; done < b_panels;) {
      const std::int64_t run = done == 0 && join.of_a.seen == 0 ? 1 : kRunPanels;
      const std::int64_t runs = run == 1 ? 1 : ceil_div(wanted_tasks, pieces);
      run_tasks(join, pieces * runs, tally, [&](Scorer& scorer, std::int64_t index) {
        const std::int64_t first_row = index % pieces * piece_rows;
        const Range rows{first_row, std::min(first_row + piece_rows, a_count)};
        const std::int64_t first =
            done + index / pieces * run + (join.is_diagonal() ? first_row / kPanelRows : 0);
        if (first >= b_panels) return;
        std::optional<FilterTiler> filter;
        if (plan_.route == Route::quantized) filter.emplace(scorer, rows);
        ExactTiler exact;
        for (std::int64_t panel = first; panel < std::min(first + run, b_panels); ++panel) {
          monitor.check();
          filter ? filter->run(panel) : exact.run(scorer, rows, panel_rows(join.b, panel));
        }
      });
      done = std::min(done + run * runs, b_panels);
      const double left = 1 - static_cast<double>(done) / static_cast<double>(b_panels);
      monitor.report(1 - (join.is_diagonal() ? left * left : left));
    }
  }

  void join_segments(const Join& join, Monitor& monitor, Tally& tally) {
    const auto& a = static_cast<const CpuBlock&>(join.a).segments;
    const auto& b = static_cast<const CpuBlock&>(join.b).segments;
    constexpr std::int64_t kPieceRows = 1024;
    const std::int64_t a_count = join.a.slice.count;
    for (std::int64_t band = 0; band < std::ssize(b); ++band) {
      const auto partner_of = [&](std::int64_t segment) {
        return band + (join.is_diagonal() ? segment : 0);
      };
      std::vector<Array<int>> matches(a.size());
      parallel_for(std::ssize(a), 1, [&](std::int64_t segment, std::int64_t /*end*/) {
        if (partner_of(segment) >= std::ssize(b)) return;
        matches[segment] = match_columns(a[segment], b[partner_of(segment)]);
      });
      run_tasks(join, ceil_div(a_count, kPieceRows), tally,
                [&](Scorer& scorer, std::int64_t piece) {
                  const Range rows{piece * kPieceRows, std::min((piece + 1) * kPieceRows, a_count)};
                  const std::int64_t segment = rows.begin / Segment::kRows;
                  if (partner_of(segment) >= std::ssize(b)) return;
                  monitor.check();
                  scan_segment(scorer, rows, partner_of(segment), matches[segment]);
                });
      monitor.report(static_cast<double>(band + 1) / static_cast<double>(b.size()));
    }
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
