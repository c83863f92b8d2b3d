#include "backends/cpu/dense/seed.hpp"

#include <algorithm>
#include <cmath>

#include "tuning/constants.hpp"
#include "tuning/optimizations.hpp"

namespace nearkin::cpu {
namespace {

using tuning::kMostSeedLeaves;
using tuning::kSeedLeavesWithGroups;
using tuning::kShortlistRows;
static_assert(kSeedLeavesWithGroups * kLeafRows <= Shortlist::kMostPeriod * kMostLaps);

bool has_shortlists(const Plan& plan, int k) {
  return plan.has_groups && 4 * k <= kShortlistRows && is_on(Optimization::shortlists);
}

}  // namespace

int Seeder::leaves_for(const Plan& plan, int k) {
  if (has_shortlists(plan, k)) return kSeedLeavesWithGroups;
  return 2 * k > Shortlist::kMostPeriod ? 0 : std::min(4 + k / 24, kMostSeedLeaves);
}

std::size_t Seeder::scratch_bytes(const Plan& plan) {
  const std::size_t width = plan.sketch_width;
  const std::size_t common = kLeafRows * width + Shortlist::kMostPeriod * sizeof(double);
  if (!plan.has_groups) return common + Shortlist::bytes(kMostSeedLeaves);
  return common + Shortlist::bytes(kSeedLeavesWithGroups) +
         Shortlist::bytes(kShortlistRows / kLeafRows) + kShortlistRows * width;
}

void Seeder::run(Range rows, std::span<const int> b_leaves) {
  plain_.unpack(scorer_.a, rows);
  near_.borrow(scorer_.b, b_leaves);
  if (!has_shortlists(scorer_.plan, scorer_.of_a.store->list_size())) {
    seed(rows, rows, near_);
    return;
  }
  count(Optimization::shortlists);
  score_centres(rows);
  for (int strip = 0; strip * kStripRows < rows.size(); ++strip) {
    const std::span<const int> found = near_.nearest(scorer_.kernels, strip);
    shortlist_.gather(scorer_.b, found.first(std::min<std::size_t>(found.size(), kShortlistRows)));
    const std::int64_t first = rows.begin + std::int64_t{strip} * kStripRows;
    seed(rows, {first, std::min(first + kStripRows, rows.end)}, shortlist_);
  }
}

void Seeder::score_centres(Range rows) {
  static_assert(kLeafStrips == kGroupRows);
  const int width = scorer_.plan.sketch_width;
  std::vector<std::int8_t> centres(static_cast<std::size_t>(kLeafStrips) * width);
  std::array<int, kLeafStrips> sums{};
  std::array<int, kLeafStrips> labels{};
  for (int strip = 0; strip * kStripRows < rows.size(); ++strip) {
    const int first = strip * kStripRows;
    const int count = std::min(kStripRows, rows.size() - first);
    std::vector<int> totals(width);
    for (int row = first; row < first + count; ++row) {
      std::transform(totals.begin(), totals.end(), plain_.from(row).bytes, totals.begin(),
                     std::plus());
    }
    for (int column = 0; column < width; ++column) {
      centres[strip * width + column] = static_cast<std::int8_t>(totals[column] / count);
      sums[strip] += totals[column] / count;
    }
    labels[strip] = scorer_.a.labels[rows.begin + first + count / 2];
  }
  // `nearest` may find a sixteenth more than is wanted.
  near_.score(scorer_.kernels, {centres.data(), sums.data(), width}, labels.data(),
              scorer_.a.leaves[rows.begin / kLeafRows].steps, kShortlistRows * 16 / 17);
}

void Seeder::seed(Range rows, Range part, Shortlist& shortlist) {
  const int k = scorer_.of_a.store->list_size();
  const float steps = scorer_.a.leaves[rows.begin / kLeafRows].steps;
  for (std::int64_t i = part.begin; i < part.end; ++i) {
    const auto row = static_cast<int>(i - rows.begin);
    if (row % kGroupRows == 0)
      shortlist.score(scorer_.kernels, plain_.from(row), &scorer_.a.labels[i], steps, k);
    std::span<const int> found = shortlist.nearest(scorer_.kernels, row % kGroupRows);
    if (std::ssize(found) < k) continue;
    found = found.first(std::min<std::size_t>(found.size(), std::size_t{2} * k));
    for (const int j : found) scorer_.b.fetch(j);
    keys_.clear();
    for (std::size_t at = 0; at < found.size(); ++at)
      keys_.push_back(scorer_.key(i, found[at], i, found[std::min(at + 1, found.size() - 1)]));
    scorer_.tally.candidates += std::ssize(found);
    std::ranges::nth_element(keys_, keys_.begin() + k - 1);
    scorer_.of_a.lower(scorer_.plan.space, scorer_.a, i, keys_[k - 1]);
  }
}

}  // namespace nearkin::cpu
