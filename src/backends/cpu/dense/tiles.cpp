#include "backends/cpu/dense/tiles.hpp"

#include <algorithm>
#include <optional>

#include "backends/cpu/dense/bit_tiler.hpp"
#include "backends/cpu/dense/leaf_scan.hpp"
#include "backends/cpu/dense/seed.hpp"
#include "backends/cpu/dense/tilers.hpp"
#include "platform/numbers.hpp"
#include "tuning/constants.hpp"
#include "tuning/optimizations.hpp"

namespace nearkin::cpu {
namespace {

class Tilers {
 public:
  explicit Tilers(Scorer& scorer) : scorer_(scorer), axis_(scorer), scan_(scorer) {
    if (scorer.plan.route == Route::bits) {
      bits_.emplace(scorer);
    } else if (scorer.plan.has_filter()) {
      filter_.emplace(scorer, exact_);
    }
  }

  // `rows` lie in one leaf of `a`, from the start of a strip.
  void run(Range rows, int b_leaf) {
    if (!filter_) {
      const Range others = leaf_rows(scorer_.b, b_leaf);
      const bool is_own = scorer_.is_diagonal && rows.begin >= others.begin;
      scorer_.add_multiplied(std::int64_t{rows.size()} * others.size() / (is_own ? 2 : 1));
      return bits_ ? bits_->run(rows, b_leaf) : exact_.run(scorer_, rows, others);
    }
    if (scan_.suits(rows, b_leaf) && use(Optimization::leaf_scans)) return scan_.run(rows, b_leaf);
    const auto a_leaf = static_cast<int>(rows.begin / kLeafRows);
    // Gathering a strip pays only against a whole leaf, and not if a projection spares most of it.
    const bool may_gather =
        rows == leaf_rows(scorer_.a, a_leaf) && !scorer_.plan.projection && !filter_->is_flooded();
    const StripMasks masks = axis_.masks_for(a_leaf, b_leaf, may_gather);
    if (masks.count > 0) filter_->run(rows, b_leaf, masks);
  }

  void finish() {
    if (filter_) filter_->finish();
  }

 private:
  Scorer& scorer_;
  LeafAxis axis_;
  LeafScan scan_;
  ExactTiler exact_;
  std::optional<FilterTiler> filter_;
  std::optional<BitTiler> bits_;
};

// With few leaves to share out, the threads get a strip each.
std::int64_t pieces_of_leaf(std::int64_t leaves) {
  return leaves < std::int64_t{4} * current_threads() ? kLeafStrips : 1;
}

Range piece_of(const Block& block, std::int64_t leaf, std::int64_t piece, std::int64_t pieces) {
  const Range rows = leaf_rows(block, leaf);
  const std::int64_t begin = rows.begin + piece * kLeafRows / pieces;
  return {begin, std::min(begin + kLeafRows / pieces, rows.end)};
}

}  // namespace

std::size_t tile_scratch_bytes(const Plan& plan) {
  if (plan.route == Route::bits) return BitTiler::scratch_bytes(plan);
  const std::size_t exact = plan.is_sparse ? 0 : ExactTiler::scratch_bytes(plan);
  if (!plan.has_filter()) return exact;
  const std::size_t coordinates =
      plan.projection ? sizeof(double) * kLeafRows * plan.projection->width() : 0;
  return exact + coordinates + FilterTiler::scratch_bytes(plan) +
         (plan.is_sparse ? 0 : Seeder::scratch_bytes(plan));
}

void seed_lists(const Assignment& assignment, std::span<const std::vector<int>> partners) {
  const Join& join = assignment.join;
  const std::size_t most = Seeder::leaves_for(join.of_a.store->list_size());
  const std::int64_t pieces = pieces_of_leaf(std::ssize(partners));
  const std::int64_t before = assignment.tally.candidates;
  run_tasks<Seeder>(assignment, std::ssize(partners) * pieces,
                    [&](Seeder& seeder, std::int64_t index) {
                      const Range rows = piece_of(join.a, index / pieces, index % pieces, pieces);
                      const std::span<const int> leaves = partners[index / pieces];
                      if (rows.size() > 0 && most > 0 && !leaves.empty())
                        seeder.run(rows, leaves.first(std::min(most, leaves.size())));
                    });
  count(Optimization::seeding, assignment.tally.candidates - before);
}

void compare_tiles(const Assignment& assignment, const Band& band) {
  const std::int64_t tiles = tiles_in(band.patches);
  // A few queries pass through a tile in less time than it takes to wake a thread.
  const bool are_brief = assignment.join.has_few_queries();
  const auto most_tiles = are_brief ? tuning::kTaskTiles
                                    : static_cast<int>(std::clamp<std::int64_t>(
                                          tiles / 4 / current_threads(), 1, tuning::kTaskTiles));
  Array<TileRun> runs;
  set_runs(band.patches, most_tiles, runs);
  // Far runs stay by patch, which keeps their partners in the cache. Near ones are short, so a task
  // takes several of one leaf.
  if (band.is_near) std::ranges::stable_sort(runs, {}, &TileRun::leaf);
  std::vector<std::size_t> starts;
  for (int taken = 0; const TileRun& run : runs) {
    if (starts.empty() || run.leaf != runs[starts.back()].leaf || taken >= most_tiles) {
      starts.push_back(&run - runs.data());
      taken = 0;
    }
    taken += std::popcount(run.open);
  }
  const std::int64_t pieces = are_brief ? 1 : pieces_of_leaf(tiles);
  const std::int64_t tasks = std::ssize(starts) * pieces;
  starts.push_back(runs.size());
  run_tasks<Tilers>(assignment, tasks, [&](Tilers& tilers, std::int64_t index) {
    for (std::size_t at = starts[index / pieces]; at < starts[index / pieces + 1]; ++at) {
      const Range rows = piece_of(assignment.join.a, runs[at].leaf, index % pieces, pieces);
      for (std::uint32_t left = runs[at].open; left != 0 && rows.size() > 0; left &= left - 1) {
        assignment.stage.monitor.check();
        tilers.run(rows, runs[at].first_partner + std::countr_zero(left));
      }
    }
    tilers.finish();
  });
}

}  // namespace nearkin::cpu
