#include "backends/gpu/filter.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "math/apart.h"
#include "platform/numbers.hpp"
#include "platform/stopwatch.hpp"

namespace nearkin::gpu {
namespace {

// Longer runs load their panel of `a` less often, but share less of the cache and of the work.
int run_tiles_for(const Round& round, int tiles_at_once) {
  constexpr std::int64_t kRunsPerGroup = 16;
  const auto most = static_cast<int>(
      std::clamp<std::int64_t>(tiles_in(round) / (kRunsPerGroup * tiles_at_once), 1, kLongestRun));
  return ceil_div(round.num_shifts, ceil_div(round.num_shifts, most));
}

std::size_t counts_bytes(const Kernels& kernels) {
  return sizeof(std::uint32_t) * kernels.tiles_at_once * kernels.groups_per_tile;
}

// A word for each run of the largest join.
std::size_t open_runs_bytes(const Plan& plan) {
  return plan.skips_tiles ? sizeof(std::uint32_t) << 16 : 0;
}

}  // namespace

Filter::Filter(const Context& context, std::int64_t capacity)
    : hits(context.allocate(capacity * sizeof(Hit))),
      counts(context.allocate(counts_bytes(*context.kernels))),
      pace(2e7 * context.kernels->product_speed / context.plan.sketch_width,
           context.plan.skips_tiles),
      context_(context),
      capacity_(capacity),
      open_runs_(context.allocate(open_runs_bytes(context.plan))) {}

std::size_t Filter::fixed_bytes(const Context& context) {
  return counts_bytes(*context.kernels) + open_runs_bytes(context.plan);
}

std::int64_t Filter::best_capacity(double pairs) {
  constexpr double kHitsPerRow = 128;
  const double hits = std::min(pairs, kHitsPerRow * std::sqrt(2 * pairs));
  return round_up(static_cast<std::int64_t>(std::clamp(hits, 1.0, 0x1p26)), kTilePairs);
}

bool Filter::open_tiles(device::Queue& queue, const FilterTask& task, const FilterSide& a,
                        const FilterSide& b) const {
  const Round& round = task.round;
  const std::size_t run_bytes = runs_in(task) * sizeof(std::uint32_t);
  // The hits' buffer is free until the filter runs.
  const bool fits = run_bytes <= open_runs_.bytes && tiles_in(round) * sizeof(Front) <= hits.bytes;
  if (a.sketches.centres.bytes == 0 || !fits) return false;
  const int size = context_.kernels->group_size;
  queue.fill(open_runs_, run_bytes, 0);
  queue.launch("find_fronts",
               {std::int64_t{round.num_panels} * ceil_div(round.num_shifts, size), size},
               {task, a.sketches.bytes, a.sketches.panels, a.sketches.centres, a.demands,
                b.sketches.bytes, b.sketches.panels, b.sketches.centres, b.demands, hits});
  queue.launch(
      "open_tiles",
      {std::int64_t{panels_in(round.b_rows)} * ceil_div(round.num_panels, size), size},
      {task, a.sketches.bytes, a.sketches.panels, a.sketches.centres, a.demands, b.sketches.bytes,
       b.sketches.panels, b.sketches.centres, b.demands, hits, open_runs_});
  return true;
}

Segments Filter::run(device::Queue& queue, const Round& round, const FilterSide& a,
                     const FilterSide& b, Tally& tally) const {
  const Stopwatch stopwatch;
  const Plan& plan = context_.plan;
  const Kernels& kernels = *context_.kernels;
  const bool is_signed = plan.route == Route::quantized;
  FilterTask task{.round = round,
                  .width = plan.sketch_width,
                  .run_tiles = run_tiles_for(round, kernels.tiles_at_once),
                  .segment_hits = 0,
                  .least_product = is_signed ? kAlwaysReached : 1,
                  .has_groups = plan.has_groups ? 1 : 0};
  const int groups = std::min(runs_in(task), kernels.tiles_at_once) * kernels.groups_per_tile;
  task.segment_hits = static_cast<int>(capacity_ / groups);
  const device::Buffer open_runs = open_tiles(queue, task, a, b) ? open_runs_ : device::Buffer();
  kernels.filter(queue, groups, is_signed, {task, a, b, hits, open_runs, counts});
  Segments segments{.counts = std::vector<std::uint32_t>(groups), .capacity = task.segment_hits};
  queue.read(counts, segments.counts.data(), groups * sizeof(std::uint32_t));
  segments.fullest = std::ranges::max(segments.counts);
  segments.total = std::reduce(segments.counts.begin(), segments.counts.end(), std::int64_t{0});
  tally.filter_seconds += stopwatch.seconds();
  return segments;
}

}  // namespace nearkin::gpu
