#include "backends/gpu/workspace.hpp"

#include <algorithm>
#include <climits>
#include <numeric>
#include <optional>

#include "backends/gpu/keeper.hpp"
#include "backends/gpu/marker.hpp"
#include "math/boxes.h"
#include "platform/stopwatch.hpp"
#include "tuning/constants.hpp"
#include "tuning/optimizations.hpp"

namespace nearkin::gpu {
namespace {

// The exact kernel counts its pairs in 32 bits.
constexpr std::int64_t kMostExactTiles = INT_MAX / kTilePairs;

// Whether the exact kernel would have been faster for a dense round.
bool favours_exact(double columns, std::int64_t tiles, std::int64_t hits, std::int64_t rescored) {
  const double filtered = tuning::kHitPs * static_cast<double>(hits) +
                          tuning::rescored_pair_ps(columns) * static_cast<double>(rescored);
  return filtered > tuning::exact_pair_ps(columns) * static_cast<double>(tiles * kTilePairs);
}

class DeviceWorkspace final : public Workspace {
 public:
  DeviceWorkspace(const Context& context, std::int64_t capacity)
      : context_(context),
        plan_(context.plan),
        capacity_(capacity),
        queue_(context.kernels->borrow_queue()),
        runs_(context.allocate(capacity / kHitsPerRun * sizeof(TileRun))),
        keeper_(context, *queue_, capacity),
        exact_sizer_(plan_.is_pairwise() ? 64 : 1e5 / (plan_.space.width + 16)),
        descent_sizer_(1 << 16) {
    if (plan_.has_filter()) filter_.emplace(context, capacity);
    if (context.tests_tiles() && is_on(Optimization::leaf_axes)) marker_.emplace(context, capacity);
  }
  DeviceWorkspace(const DeviceWorkspace&) = delete;
  DeviceWorkspace& operator=(const DeviceWorkspace&) = delete;
  // The queue goes first, which waits for the work that uses the buffers.
  ~DeviceWorkspace() override { queue_.reset(); }

  std::unique_ptr<Lists> open(const Block& block, Store& store, bool is_new) override {
    return open_lists(context_, *queue_, static_cast<const DeviceBlock&>(block), store, is_new);
  }

  void fetch(const Block& block, Lists& lists) override {
    const device::Buffer& heaps = device_lists(&lists).heaps;
    const int rows = static_cast<int>(block.slice.count);
    // The host wants long lists sorted. Only a descent leaves them otherwise.
    if (const int k = lists.store->list_size(); k > kShortList && plan_.route == Route::boxes) {
      queue_->launch("sort_lists", context_.kernels->grid_for(rows), {rows, k, heaps});
    }
    if (const auto& outlet = lists.store->outlet) {
      count(Optimization::outlets, rows);
      return std::visit([&](const auto& target) { hand_over(block.slice, lists, target); },
                        *outlet);
    }
    static_cast<DeviceLists&>(lists).pages.clear();
    queue_->read(heaps, lists.store->list(block.slice.begin), heaps.bytes);
  }

  void read_cutoffs(const Block& block, Lists& lists) override {
    const device::Buffer& cutoffs = device_lists(&lists).cutoffs;
    queue_->launch("find_cutoffs", {block.slice.num_leaves(), context_.kernels->group_size},
                   {static_cast<int>(block.slice.count), lists.store->list_size(),
                    device_lists(&lists).heaps, cutoffs});
    queue_->read(cutoffs, &lists.store->leaf_cutoffs[block.slice.first_leaf()], cutoffs.bytes);
  }

  void find_fronts(const Block& block, const Lists* lists, std::span<const FrontTask> tasks,
                   std::span<const std::int8_t> axes, std::span<Front> fronts) override {
    const Sketches& sketches = static_cast<const DeviceBlock&>(block).sketches;
    const std::size_t width = plan_.sketch_width;
    const std::size_t most =
        std::min(keeper_.keys.bytes / width, static_cast<std::size_t>(context_.safe_tiles()) + 1);
    for (std::size_t first = 0; first < tasks.size(); first += most) {
      const std::size_t count = std::min(most, tasks.size() - first);
      queue_->write(keeper_.pairs, &tasks[first], count * sizeof(FrontTask));
      queue_->write(keeper_.keys, &axes[first * width], count * width);
      queue_->launch("find_node_fronts",
                     {static_cast<std::int64_t>(count), context_.kernels->group_size},
                     {plan_.sketch_width, keeper_.pairs, keeper_.keys, sketches.bytes,
                      sketches.leaves, device_lists(lists).demands, keeper_.links});
      queue_->read(keeper_.links, &fronts[first], count * sizeof(Front));
    }
  }

  void compare(const Join& join, const Band& band, const Stage& stage) override {
    if (!has_ties_ || band.is_cold()) {
      exact_rounds_ = 0;
      back_off_ = 1;
    }
    entering_share_ = band.entering_share;
    // For long lists, the passes that choose the best cost more than the rescoring that they save.
    best_first_ =
        band.is_large && join.of_a.store->list_size() <= kShortList && is_on(Optimization::seeding);
    if (band.is_cold()) {
      const double sure_tiles = static_cast<double>(capacity_) / kTilePairs;
      exact_sizer_.expect_everything(sure_tiles);
      if (filter_) filter_->sizer(false).expect_everything(sure_tiles * tuning::kFirstFullness);
    }
    if (band.is_nearest || !marker_) return run_whole(join, band.patches, stage);
    const double each = 1 / static_cast<double>(band.patches.size());
    for (std::size_t done = 0; done < band.patches.size();) {
      const Stopwatch stopwatch;
      const Marks marks = marker_->mark(*queue_, join, band.patches.subspan(done));
      tally.filter_seconds += stopwatch.seconds();
      const double first = each * static_cast<double>(done);
      done += marks.patches().size();
      run_marked(join, marks, stage.part(first, each * static_cast<double>(done)));
    }
  }

  void descend(const Block& a, Lists& of_a, const Block& b, const Stage& stage) override {
    const Sides sides({a, of_a, b, nullptr});
    const int rows = static_cast<int>(a.slice.count);
    count(Optimization::box_route, rows);
    DescentTask task{.first_row = 0,
                     .end_row = 0,
                     .list_size = sides.k,
                     .is_capped = of_a.store->is_capped() ? 1 : 0,
                     .columns = static_cast<int>(b.slice.coordinates(plan_.space.metric).size()),
                     .first_lowest = sides.b.first_lowest,
                     .capacity = static_cast<std::uint32_t>(capacity_),
                     .skipped = 0};
    // Pairs are counted in 32 bits.
    const std::int64_t most_rows = task.is_capped != 0 ? rows : UINT32_MAX / b.slice.count;
    while (task.first_row < rows) {
      const Stopwatch stopwatch;
      const std::int64_t size = task.skipped > 0 ? 1
                                                 : std::min({descent_sizer_.most_units(), most_rows,
                                                             std::int64_t{rows - task.first_row}});
      task.end_row = task.first_row + static_cast<int>(size);
      const std::uint32_t found = launch_descent(sides, task) - task.skipped;
      descent_sizer_.learn(size, static_cast<double>(found) / task.capacity, stopwatch.seconds());
      if (found > task.capacity && size > 1) continue;
      keeper_.keep(sides, static_cast<int>(std::min(found, task.capacity)));
      // One row finds its pairs in the same order each time, so it can hand them over in parts.
      task.skipped = found > task.capacity ? task.skipped + task.capacity : 0;
      if (task.skipped == 0) task.first_row = task.end_row;
      stage.report(static_cast<double>(task.first_row) / rows);
    }
  }

 private:
  void hand_over(const Slice& slice, const Lists& lists, const ListSink& sink) {
    const device::Buffer& heaps = device_lists(&lists).heaps;
    const std::size_t list_bytes = lists.store->list_size() * sizeof(Entry);
    const auto consume = [&](std::size_t offset, std::span<const std::byte> chunk) {
      sink(slice.begin + static_cast<std::int64_t>(offset / list_bytes),
           {reinterpret_cast<const Entry*>(chunk.data()), chunk.size() / sizeof(Entry)});
    };
    queue_->download(heaps, heaps.bytes, consume, list_bytes);
  }

  void hand_over(const Slice& slice, const Lists& lists, const DeviceTables& tables) {
    const std::span<const int> positions = slice.corpus->positions;
    const int k = lists.store->list_size();
    // The threads of a launch are counted in 32 bits.
    const std::size_t most = std::min<std::size_t>(keeper_.pairs.bytes / sizeof(int), 1 << 26);
    for (std::size_t first = 0; first < positions.size(); first += most) {
      const std::span some = positions.subspan(first, std::min(most, positions.size() - first));
      const TableTask task{.first_row = static_cast<int>(first),
                           .rows = static_cast<int>(some.size()),
                           .first_position = static_cast<int>(slice.begin),
                           .positions = static_cast<int>(slice.count),
                           .list_size = k,
                           .is_sorted = k > kShortList || plan_.route != Route::boxes ? 1 : 0,
                           .include_self = tables.include_self ? 1 : 0,
                           .metric = plan_.space.metric};
      queue_->write(keeper_.pairs, some.data(), some.size_bytes());
      queue_->launch(
          "write_tables", context_.kernels->grid_for(std::ssize(some) * kLanes),
          {task, keeper_.pairs, device_lists(&lists).heaps, tables.indices, tables.distances});
    }
    queue_->finish();
  }

  std::uint32_t launch_descent(const Sides& sides, const DescentTask& task) {
    const auto& [a, of_a, b, of_b, k] = sides;
    queue_->fill(keeper_.counters, keeper_.counters.bytes, 0);
    queue_->launch("descend_boxes", context_.kernels->grid_for(task.end_row - task.first_row),
                   {plan_.space,  task,       a.storage,     a.values,     a.ids,
                    a.offsets,    a.facts,    a.points,      b.storage,    b.values,
                    b.ids,        b.offsets,  b.facts,       b.points,     b.boxes,
                    b.box_labels, of_a.heaps, keeper_.pairs, keeper_.keys, keeper_.counters,
                    of_a.allowed});
    std::array<std::uint32_t, kCounters> counters{};
    queue_->read(keeper_.counters, counters.data(), sizeof(counters));
    tally.multiplied_pairs +=
        kBoxRows * std::accumulate(counters.begin() + 1, counters.end(), std::int64_t{0});
    return counters[0];
  }

  // Gathered rows give up the symmetry of a tile, and so pay only if few of them are left.
  void run_marked(const Join& join, const Marks& marks, const Stage& stage) {
    const std::int64_t tiles = marks.tiles();
    const bool are_few =
        static_cast<double>(marks.rows()) <=
        tuning::most_gathered_share(plan_.sketch_width) * static_cast<double>(tiles * kLeafRows);
    if (marker_->masks.bytes == 0 || exact_rounds_ > 0 ||
        !(are_few || is_forced(Optimization::gathering))) {
      return run_whole(join, marks.open_patches(), stage);
    }
    count(Optimization::gathering, tiles);
    tally.multiplied_pairs += marks.rows() * kLeafRows;
    const bool has_way_back = join.of_b != nullptr && !join.is_diagonal();
    backlog_.runs.clear();
    marks.add_gathered_runs(0, backlog_.runs);
    if (join.is_diagonal()) marks.add_gathered_runs(1, backlog_.runs);
    run_rounds({join.a, join.of_a, join.b, nullptr}, true, stage.part(0, has_way_back ? 0.5 : 1));
    if (!has_way_back) return;
    backlog_.runs.clear();
    marks.add_gathered_runs(1, backlog_.runs);
    run_rounds({join.b, *join.of_b, join.a, nullptr}, true, stage.part(0.5, 1));
  }

  void run_whole(const Join& join, std::span<const Patch> patches, const Stage& stage) {
    tally.multiplied_pairs += tiles_in(patches) * kTilePairs * (join.of_b != nullptr ? 2 : 1);
    set_runs(patches, kBranchLeaves, backlog_.runs);
    run_rounds(join, false, stage);
  }

  void run_rounds(const Join& join, bool is_gathered, const Stage& stage) {
    const Sides sides(join);
    for (backlog_.start(); !backlog_.is_empty();) {
      const Stopwatch stopwatch;
      const bool is_filtered = is_gathered || (filter_ && exact_rounds_ == 0);
      if (!is_filtered && exact_rounds_ > 0) --exact_rounds_;
      RoundSizer& sizer = is_filtered ? filter_->sizer(is_gathered) : exact_sizer_;
      const Backlog::Round& next =
          is_filtered ? filter_->next_round(backlog_, is_gathered)
                      : backlog_.next(std::min(sizer.most_units(), kMostExactTiles), INT_MAX,
                                      capacity_ / kHitsPerRun);
      const Round round = send_runs(*queue_, runs_, next.runs, join);
      // Above 1, the round has overflowed its buffer, and has changed no list.
      const double fullness = is_filtered ? run_filtered(sides, round, next.tiles, is_gathered)
                                          : run_exact(sides, round);
      queue_->finish();
      sizer.learn(next.tiles, fullness, stopwatch.seconds());
      if (fullness <= 1) backlog_.finish_round();
      stage.report(backlog_.share_done());
    }
  }

  double run_filtered(const Sides& sides, const Round& round, std::int64_t tiles,
                      bool is_gathered) {
    const HitCounts counts = filter_->run(*queue_, round, {sides.a.sketches, sides.of_a.demands},
                                          {sides.b.sketches, sides.of_b.demands}, runs_,
                                          is_gathered ? marker_->masks : device::Buffer(), tally);
    if (counts.total == 0 || counts.fullness > 1) return counts.fullness;
    const std::int64_t rescored = keeper_.take_hits(sides, round, *filter_, counts, best_first_);
    tally.candidates += rescored;
    has_ties_ = static_cast<double>(rescored) / static_cast<double>(tiles * kTilePairs) >
                std::max(tuning::kTiedExcess * entering_share_, 0.5);
    if (!plan_.is_sparse && plan_.route != Route::bits &&
        favours_exact(plan_.space.width, tiles, counts.total, rescored) &&
        use(Optimization::exact_fallback)) {
      exact_rounds_ = back_off_ = std::min(4 * back_off_, 1 << 20);
    }
    return counts.fullness;
  }

  double run_exact(const Sides& sides, const Round& round) {
    const auto& [a, of_a, b, of_b, k] = sides;
    const std::int64_t threads_per_tile =
        plan_.is_pairwise() ? kTilePairs : kTileCells * std::int64_t{kLanes};
    queue_->fill(keeper_.counters, sizeof(std::uint32_t), 0);
    queue_->launch(plan_.is_pairwise() ? "exact_pairs" : "exact_dense",
                   context_.kernels->grid_for(round.num_runs * threads_per_tile),
                   {plan_.space,
                    round,
                    runs_,
                    a.storage,
                    a.values,
                    a.ids,
                    a.offsets,
                    a.facts,
                    of_a.heaps,
                    b.storage,
                    b.values,
                    b.ids,
                    b.offsets,
                    b.facts,
                    of_b.heaps,
                    k,
                    keeper_.pairs,
                    keeper_.keys,
                    static_cast<int>(capacity_),
                    keeper_.counters});
    const std::uint32_t count = keeper_.count_pairs();
    if (count <= capacity_) {
      keeper_.keep(sides, static_cast<int>(count));
      tally.tiled_pairs += round.num_runs * kTilePairs;
    }
    return count / static_cast<double>(capacity_);
  }

  const Context& context_;
  const Plan& plan_;
  std::int64_t capacity_;
  std::shared_ptr<device::Queue> queue_;
  device::Buffer runs_;
  Keeper keeper_;
  std::optional<Filter> filter_;
  std::optional<Marker> marker_;
  Backlog backlog_;
  RoundSizer exact_sizer_;
  RoundSizer descent_sizer_;
  // Each time that the filter does not pay, more rounds go without it. The next band has tighter
  // thresholds and tries it again, unless most pairs passed and loose thresholds do not explain it.
  int exact_rounds_ = 0;
  int back_off_ = 1;
  bool has_ties_ = false;
  double entering_share_ = 1;
  bool best_first_ = false;
};

}  // namespace

WorkspaceBytes workspace_bytes(const Context& context) {
  return {Filter::fixed_bytes(context) + kCounters * sizeof(std::uint32_t),
          sizeof(Hit) + Keeper::kBytesPerHit + sizeof(TileRun) / kHitsPerRun +
              (context.tests_tiles() ? Marker::kBytesPerHit : 0)};
}

std::unique_ptr<Workspace> make_workspace(const Context& context, std::int64_t capacity) {
  return std::make_unique<DeviceWorkspace>(context, capacity);
}

}  // namespace nearkin::gpu
