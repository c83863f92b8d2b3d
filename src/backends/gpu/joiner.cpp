#include "backends/gpu/joiner.hpp"

#include <climits>

#include "platform/numbers.hpp"
#include "platform/parallel.hpp"
#include "platform/stopwatch.hpp"

namespace nearkin::gpu {
namespace {

// The exact kernel counts its pairs in 32 bits.
constexpr std::int64_t kMostExactTiles = INT_MAX / kTilePairs;

// Whether the exact kernel would have been faster for a dense round. Picoseconds on an H100.
bool favours_exact(double columns, const Round& round, std::int64_t hits, std::int64_t rescored) {
  const double filtered =
      100.0 * static_cast<double>(hits) + (100 + 1.2 * columns) * static_cast<double>(rescored);
  return filtered > (10 + 0.27 * columns) * static_cast<double>(tiles_in(round) * kTilePairs);
}

}  // namespace

struct Joiner::Sides {
  const DeviceBlock& a;
  const DeviceLists& of_a;
  const DeviceBlock& b;
  const DeviceLists& of_b;  // Without a store or buffers in a search.
  int k = of_a.store->list_size();

  bool has_two_lists() const { return of_b.store != nullptr && &of_a != &of_b; }
};

std::size_t Joiner::fixed_bytes(const Context& context) {
  return Filter::fixed_bytes(context) + sizeof(std::uint32_t);
}

Joiner::Joiner(const Context& context, std::int64_t capacity)
    : context_(context),
      capacity_(capacity),
      pairs_(context.allocate(capacity * sizeof(Pair))),
      keys_(context.allocate(capacity * sizeof(double))),
      links_(context.allocate(capacity * 2 * sizeof(int))),
      counter_(context.allocate(sizeof(std::uint32_t))),
      exact_pace_(context.plan.is_sparse ? 64 : 1e5 / (context.plan.space.width + 16)),
      queue_(context.kernels->borrow_queue()) {
  if (context.plan.route != Route::exact) filter_.emplace(context, capacity);
}

void Joiner::join(const Join& join, Monitor& monitor, Tally& tally) {
  static const DeviceLists kNoLists;
  const Sides sides{static_cast<const DeviceBlock&>(join.a),
                    static_cast<const DeviceLists&>(join.of_a),
                    static_cast<const DeviceBlock&>(join.b),
                    join.of_b != nullptr ? static_cast<const DeviceLists&>(*join.of_b) : kNoLists};
  for (Sweep sweep(join); sweep.next_band();) {
    filter_pays_ = true;
    if (sweep.is_cold()) {
      const double sure_tiles = static_cast<double>(capacity_) / kTilePairs;
      exact_pace_.expect_everything(sure_tiles);
      if (filter_) filter_->pace.expect_everything(sure_tiles * 0.9);
    }
    while (true) {
      const bool is_filtered = filter_ && filter_pays_;
      Pace& pace = is_filtered ? filter_->pace : exact_pace_;
      const std::optional<Round> round = sweep.next_round(
          is_filtered ? pace.most_tiles() : std::min(pace.most_tiles(), kMostExactTiles));
      if (!round) break;
      const Stopwatch stopwatch;
      const double fullness = is_filtered ? run_filtered(sides, *round, sweep.is_leap(), tally)
                                          : run_exact(sides, *round, tally);
      queue_->finish();
      pace.learn(*round, fullness, stopwatch.seconds());
      if (fullness > 1) sweep.put_back(*round);
      monitor.report(sweep.share_done());
    }
  }
}

double Joiner::run_filtered(const Sides& sides, const Round& round, bool is_leap, Tally& tally) {
  const Segments segments = filter_->run(*queue_, round, {sides.a.sketches, sides.of_a.demands},
                                         {sides.b.sketches, sides.of_b.demands}, tally);
  if (segments.total == 0 || segments.fullness() > 1) return segments.fullness();

  device::Grid grid = context_.kernels->grid_for(segments.fullest);
  const SiftTask task{.round = round,
                      .segment_hits = segments.capacity,
                      .groups_per_segment = static_cast<int>(grid.groups),
                      .num_slots = DeviceLists::slots_per_row(sides.k)};
  grid.groups *= std::ssize(segments.counts);
  std::int64_t rescored = 0;
  if (is_leap) {
    const auto empty = static_cast<std::uint32_t>(INT_MIN);
    queue_->fill(sides.of_a.slots, sides.of_a.slots.bytes, empty);
    if (sides.has_two_lists()) queue_->fill(sides.of_b.slots, sides.of_b.slots.bytes, empty);
    queue_->launch(
        "rank_hits", grid,
        {task, filter_->hits, filter_->counts, sides.a.sketches.bounds, sides.of_a.demands,
         sides.of_a.slots, sides.b.sketches.bounds, sides.of_b.demands, sides.of_b.slots});
    rescored += take("take_winners", sides, task, grid);
  }
  rescored += take("take_rest", sides, task, grid);
  tally.candidates += rescored;
  const Plan& plan = context_.plan;
  filter_pays_ =
      plan.is_sparse || !favours_exact(plan.space.width, round, segments.total, rescored);
  return segments.fullness();
}

int Joiner::take(std::string_view kernel, const Sides& sides, const SiftTask& task,
                 device::Grid grid) {
  const DeviceBlock& a = sides.a;
  const DeviceBlock& b = sides.b;
  queue_->fill(counter_, counter_.bytes, 0);
  queue_->launch(kernel, grid,
                 {task, filter_->hits, filter_->counts, a.sketches.bounds, sides.of_a.demands,
                  sides.of_a.slots, b.sketches.bounds, sides.of_b.demands, sides.of_b.slots, pairs_,
                  counter_});
  const int count = count_pairs();
  sort_pairs(sides, task.round, count);
  const bool is_sparse = context_.plan.is_sparse;
  queue_->launch(is_sparse ? "rescore_sparse" : "rescore_dense",
                 context_.kernels->grid_for(std::int64_t{count} * (is_sparse ? 1 : kLanes)),
                 {context_.plan.space, a.storage, a.values, a.ids, a.offsets, a.facts, b.storage,
                  b.values, b.ids, b.offsets, b.facts, pairs_, count, keys_});
  keep(sides, count);
  return count;
}

double Joiner::run_exact(const Sides& sides, const Round& round, Tally& tally) {
  const DeviceBlock& a = sides.a;
  const DeviceBlock& b = sides.b;
  const bool is_sparse = context_.plan.is_sparse;
  const std::int64_t threads_per_tile =
      is_sparse ? kTilePairs : kTilePatches * std::int64_t{kLanes};
  queue_->fill(counter_, counter_.bytes, 0);
  queue_->launch(is_sparse ? "exact_sparse" : "exact_dense",
                 context_.kernels->grid_for(tiles_in(round) * threads_per_tile),
                 {context_.plan.space, round, a.storage, a.values, a.ids, a.offsets, a.facts,
                  sides.of_a.heaps, b.storage, b.values, b.ids, b.offsets, b.facts,
                  sides.of_b.heaps, sides.k, pairs_, keys_, static_cast<int>(capacity_), counter_});
  const auto count = static_cast<std::uint32_t>(count_pairs());
  if (count <= capacity_) {
    keep(sides, static_cast<int>(count));
    tally.tiled_pairs += tiles_in(round) * kTilePairs;
  }
  return count / static_cast<double>(capacity_);
}

int Joiner::count_pairs() {
  int count = 0;
  queue_->read(counter_, &count, sizeof(count));
  return count;
}

void Joiner::sort_pairs(const Sides& sides, const Round& round, int count) {
  constexpr std::int64_t kRangeBytes = 12 << 20;
  constexpr int kLeastCellPairs = 4;
  constexpr int kLongRow = 128;
  const int a_rows = round.num_panels * kPanelRows;
  if (sides.b.storage.columns < kLongRow || count < 2 * a_rows) return;
  const int ranges = static_cast<int>(
      std::clamp<std::int64_t>(count / kLeastCellPairs / a_rows, 1,
                               ceil_div<std::int64_t>(sides.b.values.bytes, kRangeBytes)));
  const Cells cells{.first_a = round.first_panel * kPanelRows,
                    .a_rows = a_rows,
                    .range_rows = ceil_div(round.b_rows, ranges),
                    .count = a_rows * ranges};

  // The keys and the links are free until the pairs are rescored.
  const Kernels& kernels = *context_.kernels;
  queue_->fill(keys_, cells.count * sizeof(std::uint32_t), 0);
  queue_->fill(counter_, counter_.bytes, 0);
  queue_->launch("count_cells", kernels.grid_for(count), {cells, pairs_, count, keys_});
  queue_->launch("start_cells", kernels.grid_for(cells.count), {cells, keys_, counter_});
  queue_->launch("fill_cells", kernels.grid_for(count), {cells, pairs_, count, keys_, links_});
  std::swap(pairs_, links_);
}

void Joiner::keep(const Sides& sides, int count) {
  if (count == 0) return;
  if (!sides.of_a.store->is_capped()) {
    send_edges(sides, count);
    return;
  }
  const Kernels& kernels = *context_.kernels;
  queue_->launch("link_pairs", kernels.grid_for(count),
                 {pairs_, keys_, count, sides.k, sides.of_a.heaps, sides.of_a.chains,
                  sides.of_b.heaps, sides.of_b.chains, links_});
  const auto walk = [&](const DeviceBlock& block, const DeviceLists& lists,
                        const DeviceBlock& other) {
    queue_->launch(
        sides.k <= kSmallHeap ? "walk_to_small_heaps" : "walk_chains",
        kernels.grid_for(block.slice.count),
        {context_.plan.space, static_cast<int>(block.slice.count), sides.k, lists.heaps,
         lists.chains, block.sketches.bounds, lists.demands, other.facts, pairs_, keys_, links_});
  };
  walk(sides.a, sides.of_a, sides.b);
  if (sides.has_two_lists()) walk(sides.b, sides.of_b, sides.a);
}

void Joiner::send_edges(const Sides& sides, int count) {
  Array<Pair> pairs(count);
  Array<double> keys(count);
  queue_->read(pairs_, pairs.data(), count * sizeof(Pair));
  queue_->read(keys_, keys.data(), count * sizeof(double));
  const auto send = [&](Store& store, const Slice& own, int Pair::* own_row, const Slice& other,
                        int Pair::* other_row) {
    parallel_for(count, 1 << 15, [&](std::int64_t begin, std::int64_t end) {
      std::vector<Entry> edges;
      for (std::int64_t at = begin; at < end; ++at) {
        const std::int64_t position = own.begin + pairs[at].*own_row;
        if (!(keys[at] <= *store.thresholds(position))) continue;
        edges.push_back({keys[at], other.row(pairs[at].*other_row), static_cast<int>(position)});
      }
      store.add_edges(edges);
    });
  };
  send(*sides.of_a.store, sides.a.slice, &Pair::a, sides.b.slice, &Pair::b);
  if (sides.of_b.store != nullptr)
    send(*sides.of_b.store, sides.b.slice, &Pair::b, sides.a.slice, &Pair::a);
}

}  // namespace nearkin::gpu
