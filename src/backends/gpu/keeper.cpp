#include "backends/gpu/keeper.hpp"

#include <climits>

#include "platform/numbers.hpp"
#include "platform/parallel.hpp"
#include "tuning/constants.hpp"
#include "tuning/optimizations.hpp"

namespace nearkin::gpu {

Keeper::Keeper(const Context& context, device::Queue& queue, std::int64_t capacity)
    : pairs(context.allocate(capacity * sizeof(Pair))),
      keys(context.allocate(capacity * sizeof(double))),
      links(context.allocate(capacity * 2 * sizeof(int))),
      counters(context.allocate(kCounters * sizeof(std::uint32_t))),
      context_(context),
      queue_(queue) {}

std::int64_t Keeper::take_hits(const Sides& sides, const Round& round, const Filter& filter,
                               const HitCounts& counts, bool best_first) {
  device::Grid grid = context_.kernels->grid_for(counts.fullest);
  const SiftTask task{.round = round,
                      .segment_hits = counts.capacity,
                      .groups_per_segment = static_cast<int>(grid.groups),
                      .num_slots = DeviceLists::slots_per_row(context_.plan, sides.k)};
  grid.groups *= std::ssize(counts.by_segment);
  const Sketches& a = sides.a.sketches;
  const Sketches& b = sides.b.sketches;
  const device::Buffer products = context_.plan.route == Route::bits ? keys : device::Buffer();
  // Runs a kernel of sift.cl, and then rescores and keeps what it chose.
  const auto take = [&](std::string_view kernel) {
    queue_.fill(counters, sizeof(std::uint32_t), 0);
    queue_.launch(kernel, grid,
                  {task, filter.hits, filter.counts, a.bounds, sides.of_a.demands, sides.of_a.slots,
                   b.bounds, sides.of_b.demands, sides.of_b.slots, pairs, products, counters});
    const auto count = static_cast<int>(count_pairs());
    sort_pairs(sides, count);
    rescore(sides, count);
    keep(sides, count);
    return count;
  };
  if (!best_first) return take("take_rest");
  const auto empty = static_cast<std::uint32_t>(INT_MIN);
  queue_.fill(sides.of_a.slots, sides.of_a.slots.bytes, empty);
  if (sides.has_two_lists()) queue_.fill(sides.of_b.slots, sides.of_b.slots.bytes, empty);
  queue_.launch("rank_hits", grid,
                {task, filter.hits, filter.counts, a.bounds, sides.of_a.demands, sides.of_a.slots,
                 b.bounds, sides.of_b.demands, sides.of_b.slots});
  const std::int64_t winners = take("take_winners");
  count(Optimization::seeding, winners);
  return winners + take("take_rest");
}

std::uint32_t Keeper::count_pairs() {
  std::uint32_t count = 0;
  queue_.read(counters, &count, sizeof(count));
  return count;
}

void Keeper::rescore(const Sides& sides, int count) {
  const DeviceBlock& a = sides.a;
  const DeviceBlock& b = sides.b;
  const Plan& plan = context_.plan;
  const bool is_plain = plan.route != Route::bits && plan.space.in_lanes == 0;
  const bool is_dense = is_plain && !plan.is_sparse;
  queue_.launch(is_dense   ? "rescore_dense"
                : is_plain ? "rescore_sparse"
                           : "rescore_pairs",
                context_.kernels->grid_for(std::int64_t{count} * (is_dense ? kLanes : 1)),
                {context_.plan.space, a.storage, a.values, a.ids, a.offsets, a.facts, b.storage,
                 b.values, b.ids, b.offsets, b.facts, pairs, count, keys});
}

void Keeper::sort_pairs(const Sides& sides, int count) {
  constexpr int kLeastBinPairs = 4;
  const auto a_rows = static_cast<int>(sides.a.slice.count);
  if (sides.b.storage.columns < tuning::kLeastSortedColumns || count / 2 < a_rows ||
      !use(Optimization::sorted_pairs, count)) {
    return;
  }
  const int ranges = static_cast<int>(
      std::clamp<std::int64_t>(count / kLeastBinPairs / a_rows, 1,
                               ceil_div<std::int64_t>(sides.b.values.bytes, tuning::kCachedBytes)));
  const Bins bins{.a_rows = a_rows,
                  .range_rows = ceil_div(static_cast<int>(sides.b.slice.count), ranges),
                  .count = a_rows * ranges};

  // The keys and the links are free until the pairs are rescored.
  const Kernels& kernels = *context_.kernels;
  queue_.fill(keys, bins.count * sizeof(std::uint32_t), 0);
  queue_.fill(counters, sizeof(std::uint32_t), 0);
  queue_.launch("count_bins", kernels.grid_for(count), {bins, pairs, count, keys});
  queue_.launch("start_bins", kernels.grid_for(bins.count), {bins, keys, counters});
  queue_.launch("fill_bins", kernels.grid_for(count), {bins, pairs, count, keys, links});
  std::swap(pairs, links);
}

void Keeper::keep(const Sides& sides, int count) {
  if (count == 0) return;
  if (!sides.of_a.store->is_capped()) {
    send_edges(sides, count);
    return;
  }
  const Kernels& kernels = *context_.kernels;
  const int chains = sides.of_a.chains_per_row;
  queue_.launch("link_pairs", kernels.grid_for(count),
                {pairs, keys, count, sides.k, chains, sides.of_a.heaps, sides.of_a.chains,
                 sides.of_b.heaps, sides.of_b.chains, links, sides.b.facts, sides.of_a.allowed});
  const auto follow = [&](const DeviceBlock& block, const DeviceLists& lists,
                          const DeviceBlock& other) {
    const auto rows = static_cast<int>(block.slice.count);
    queue_.launch("merge_into_lists", kernels.grid_for(std::int64_t{rows} * chains),
                  {context_.plan.space, rows, sides.k, chains, lists.heaps, lists.chains,
                   block.sketches.bounds, lists.demands, other.facts, pairs, keys, links});
  };
  follow(sides.a, sides.of_a, sides.b);
  if (sides.has_two_lists()) follow(sides.b, sides.of_b, sides.a);
}

void Keeper::send_edges(const Sides& sides, int count) {
  Array<Pair> found(count);
  Array<double> found_keys(count);
  queue_.read(pairs, found.data(), count * sizeof(Pair));
  queue_.read(keys, found_keys.data(), count * sizeof(double));
  const auto send = [&](Store& store, const Slice& own, int Pair::* own_row, const Slice& other,
                        int Pair::* other_row) {
    parallel_for(count, 1 << 12, [&](std::int64_t begin, std::int64_t end) {
      std::vector<Entry> edges;
      edges.reserve(end - begin);
      for (std::int64_t at = begin; at < end; ++at) {
        const std::int64_t position = own.begin + found[at].*own_row;
        const int row = other.row(found[at].*other_row);
        if (found_keys[at] <= *store.thresholds(position) && store.allows(row))
          edges.push_back({found_keys[at], row, static_cast<int>(position)});
      }
      store.add_edges(edges);
    });
  };
  send(*sides.of_a.store, sides.a.slice, &Pair::a, sides.b.slice, &Pair::b);
  if (sides.of_b.store != nullptr)
    send(*sides.of_b.store, sides.b.slice, &Pair::b, sides.a.slice, &Pair::a);
}

}  // namespace nearkin::gpu
