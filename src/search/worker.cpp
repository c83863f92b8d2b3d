#include "search/worker.hpp"

#include "platform/prefix.hpp"
#include "tuning/constants.hpp"
#include "tuning/optimizations.hpp"

namespace nearkin {

bool Join::has_few_queries() const {
  return of_b == nullptr && a.slice.count <= tuning::kFewQueries &&
         is_on(Optimization::few_queries);
}

std::int64_t tiles_in(std::span<const Patch> patches) {
  return sum_of(std::ssize(patches), 2048,
                [&](std::int64_t at) { return patches[at].num_tiles(); });
}

void set_runs(std::span<const Patch> patches, int most_tiles, Array<TileRun>& runs) {
  runs.clear();
  for (const Patch& patch : patches) {
    for (int at = 0; at < kBranchLeaves; ++at) {
      TileRun run{patch.a_first + at, patch.b_first, patch.open[at], 0};
      while (run.open != 0) runs.push_back(take_tiles(run, most_tiles));
    }
  }
}

Tally& Tally::operator+=(const Tally& other) {
  candidates += other.candidates;
  tiled_pairs += other.tiled_pairs;
  multiplied_pairs += other.multiplied_pairs;
  filter_seconds += other.filter_seconds;
  return *this;
}

}  // namespace nearkin
