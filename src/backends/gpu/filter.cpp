#include "backends/gpu/filter.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "platform/numbers.hpp"
#include "platform/stopwatch.hpp"
#include "tuning/constants.hpp"
#include "tuning/optimizations.hpp"

namespace nearkin::gpu {
namespace {

int spare_segments(int groups) { return ceil_div(groups, tuning::kGroupsPerSpareSegment); }

HitCounts count_hits(std::vector<std::uint32_t> by_segment, const FilterTask& task) {
  const std::span own = std::span(by_segment).first(by_segment.size() - task.spare_segments);
  const std::span spare = std::span(by_segment).last(task.spare_segments);
  const auto total = std::reduce(own.begin(), own.end(), std::int64_t{0});
  const auto capacity = static_cast<std::uint32_t>(task.segment_hits);
  std::int64_t excess = 0;
  for (const std::uint32_t hits : own) excess += hits - std::min(hits, capacity);
  const double mean = static_cast<double>(total) / static_cast<double>(by_segment.size());
  // A spare segment's count stops soon after it is full, but `excess` is all that was to spill.
  const double most =
      spare.empty() ? std::ranges::max(own)
                    : std::max<double>({mean, static_cast<double>(excess) / task.spare_segments,
                                        static_cast<double>(std::ranges::max(spare))});
  if (most <= capacity) count(Optimization::spilling, excess);
  const auto fullest = std::min(std::ranges::max(own), capacity);
  return {.by_segment = std::move(by_segment),
          .capacity = task.segment_hits,
          .fullest = static_cast<int>(fullest),
          .total = total,
          .fullness = most / task.segment_hits};
}

}  // namespace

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
  const int gathering = context.kernels->gathering_groups;
  return sizeof(std::uint32_t) * std::max(tiling.tiles_at_once * tiling.groups_per_tile,
                                          gathering + spare_segments(gathering));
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
  const int spare = masks.bytes > 0 && is_on(Optimization::spilling) ? spare_segments(groups) : 0;
  std::vector<std::uint32_t> by_segment(groups + spare);
  const std::size_t count_bytes = std::span(by_segment).size_bytes();
  const FilterTask task{.round = round,
                        .width = plan.sketch_width,
                        .segment_hits = static_cast<int>(capacity_ / (groups + spare)),
                        .spare_segments = spare,
                        .least_product = plan.route == Route::folded ? 1 : kAlwaysReached,
                        .has_groups = plan.has_groups ? 1 : 0};
  const FilterCall call{task, a, b, hits, runs, masks, counts};
  if (masks.bytes > 0) {
    queue.fill(counts, count_bytes, 0);
    kernels.launch_filter(
        queue, task.width > kStepBytes ? "filter_wide_gathered" : "filter_gathered", groups, call);
  } else {
    kernels.filter(queue, groups, plan.space.product, call);
  }
  queue.read(counts, by_segment.data(), count_bytes);
  tally.filter_seconds += stopwatch.seconds();
  return count_hits(std::move(by_segment), task);
}

}  // namespace nearkin::gpu
