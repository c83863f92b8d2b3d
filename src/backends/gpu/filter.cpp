#include "backends/gpu/filter.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "platform/numbers.hpp"
#include "platform/stopwatch.hpp"
#include "tuning/constants.hpp"

namespace nearkin::gpu {

Round send_runs(device::Queue& queue, const device::Buffer& buffer, std::span<const TileRun> runs,
                const Join& join) {
  queue.write(buffer, runs.data(), runs.size_bytes());
  const bool is_mutual = join.of_b != nullptr;
  return {.num_runs = static_cast<int>(runs.size()),
          .a_rows = static_cast<int>(join.a.slice.count),
          .b_rows = static_cast<int>(join.b.slice.count),
          .is_diagonal = join.is_diagonal() && is_mutual ? 1 : 0,
          .is_mutual = is_mutual ? 1 : 0};
}

Filter::Filter(const Context& context, std::int64_t capacity)
    : hits(context.allocate(capacity * sizeof(Hit))),
      counts(context.allocate(fixed_bytes(context))),
      context_(context),
      capacity_(capacity),
      whole_sizer_(context.safe_tiles()),
      gathered_sizer_(context.safe_tiles()) {}

std::size_t Filter::fixed_bytes(const Context& context) {
  const Tiling tiling = context.tiling();
  return sizeof(std::uint32_t) *
         std::max(tiling.tiles_at_once * tiling.groups_per_tile, context.kernels->gathering_groups);
}

std::int64_t Filter::best_capacity(double pairs) {
  const double hits = std::min(pairs, tuning::kHitsPerRow * std::sqrt(2 * pairs));
  return round_up(static_cast<std::int64_t>(std::clamp(hits, 1.0, 0x1p26)), kTilePairs);
}

const Backlog::Round& Filter::next_round(Backlog& backlog, bool is_gathered) {
  const Kernels& kernels = *context_.kernels;
  const int wanted_runs =
      is_gathered ? 2 * kernels.gathering_groups : 16 * context_.tiling().tiles_at_once;
  return backlog.next(sizer(is_gathered).most_units(), wanted_runs, capacity_ / kHitsPerRun);
}

HitCounts Filter::run(device::Queue& queue, const Round& round, const FilterSide& a,
                      const FilterSide& b, const device::Buffer& runs, const device::Buffer& masks,
                      Tally& tally) const {
  const Stopwatch stopwatch;
  const Plan& plan = context_.plan;
  const Kernels& kernels = *context_.kernels;
  const Tiling tiling = context_.tiling();
  const int groups = masks.bytes > 0
                         ? std::min(round.num_runs, kernels.gathering_groups)
                         : std::min(round.num_runs, tiling.tiles_at_once) * tiling.groups_per_tile;
  const FilterTask task{.round = round,
                        .width = plan.sketch_width,
                        .segment_hits = static_cast<int>(capacity_ / groups),
                        .least_product = plan.route == Route::folded ? 1 : kAlwaysReached,
                        .has_groups = plan.has_groups ? 1 : 0};
  const FilterCall call{task, a, b, hits, runs, masks, counts};
  if (masks.bytes > 0) {
    kernels.launch_filter(
        queue, task.width > kStepBytes ? "filter_wide_gathered" : "filter_gathered", groups, call);
  } else {
    kernels.filter(queue, groups, plan.space.product, call);
  }
  HitCounts found{.by_segment = std::vector<std::uint32_t>(groups), .capacity = task.segment_hits};
  queue.read(counts, found.by_segment.data(), groups * sizeof(std::uint32_t));
  found.fullest = std::ranges::max(found.by_segment);
  found.total = std::reduce(found.by_segment.begin(), found.by_segment.end(), std::int64_t{0});
  tally.filter_seconds += stopwatch.seconds();
  return found;
}

}  // namespace nearkin::gpu
