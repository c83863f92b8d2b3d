#include "gpu/filter.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/numbers.hpp"
#include "core/stopwatch.hpp"

namespace nearkin::gpu {
namespace {

// Longer runs load their panel of `a` less often, but share less of the cache and of the work.
int run_tiles_for(const Round& round, int tiles_at_once) {
  constexpr std::int64_t kLongestRun = 32;
  constexpr std::int64_t kRunsPerGroup = 16;
  const auto most = static_cast<int>(
      std::clamp<std::int64_t>(tiles_in(round) / (kRunsPerGroup * tiles_at_once), 1, kLongestRun));
  return ceil_div(round.num_shifts, ceil_div(round.num_shifts, most));
}

}  // namespace

Filter::Filter(const Context& context, std::int64_t capacity)
    : hits(context.allocate(capacity * sizeof(Hit))),
      counts(context.allocate(counts_bytes(*context.kernels))),
      pace(2e7 * context.kernels->product_speed / context.plan.sketch_width),
      context_(context),
      capacity_(capacity) {}

std::size_t Filter::counts_bytes(const Kernels& kernels) {
  return sizeof(std::uint32_t) * kernels.tiles_at_once * kernels.groups_per_tile;
}

std::int64_t Filter::best_capacity(double pairs) {
  constexpr double kHitsPerRow = 128;
  const double hits = std::min(pairs, kHitsPerRow * std::sqrt(2 * pairs));
  return round_up(static_cast<std::int64_t>(std::clamp(hits, 1.0, 0x1p26)), kTilePairs);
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
  kernels.filter(queue, groups, is_signed, {task, a, b, hits, counts});
  Segments segments{.counts = std::vector<std::uint32_t>(groups), .capacity = task.segment_hits};
  queue.read(counts, segments.counts.data(), groups * sizeof(std::uint32_t));
  segments.fullest = std::ranges::max(segments.counts);
  segments.total = std::reduce(segments.counts.begin(), segments.counts.end(), std::int64_t{0});
  tally.filter_seconds += stopwatch.seconds();
  return segments;
}

}  // namespace nearkin::gpu
