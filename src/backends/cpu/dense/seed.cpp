#include "backends/cpu/dense/seed.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "tuning/constants.hpp"

namespace nearkin::cpu {
namespace {

using tuning::kMostSeedLeaves;
constexpr int kLeastPeriod = 128;
constexpr int kMostPeriod = 2048;
static_assert(kMostSeedLeaves * kLeafRows <= kMostPeriod * kMostLaps);

}  // namespace

int Seeder::leaves_for(int k) {
  return 2 * k > kMostPeriod ? 0 : std::min(4 + k / 24, kMostSeedLeaves);
}

std::size_t Seeder::scratch_bytes(const Plan& plan) {
  const int starts = PlainSketches::start_bytes(plan.sketch_width, plan.has_short_sums);
  return std::size_t{kLeafRows} * (plan.sketch_width + starts + kMostSeedLeaves * sizeof(float)) +
         kMostPeriod * (sizeof(double) + (kGroupRows + 1) * sizeof(int));
}

void Seeder::run(Range rows, std::span<const int> b_leaves) {
  const int k = scorer_.of_a.store->list_size();
  plain_.unpack(scorer_.a, rows);
  halves_.clear();
  for (const std::size_t leaf : b_leaves) {
    for (const Terms& terms : std::span(scorer_.b.terms).subspan(leaf * kLeafRows, kLeafRows))
      halves_.push_back(terms.half_square);
  }
  // Few of the nearest rows should share a top.
  const unsigned least = std::max<unsigned>(8 * k, halves_.size() / kMostLaps);
  period_ = std::clamp(static_cast<int>(std::bit_ceil(least)), kLeastPeriod, kMostPeriod);
  found_.resize(period_);
  for (int n = 0; n < rows.size(); ++n) {
    if (n % kGroupRows == 0) score_group(rows.begin + n, n, b_leaves);
    const float* tops = &tops_[static_cast<std::size_t>(n % kGroupRows) * period_];
    const int count = scorer_.kernels.nearest(tops, period_, k, found_.data());
    if (count < k) continue;
    const std::span found = std::span(found_).first(std::min(count, 2 * k));
    for (int& at : found) at = b_leaves[at / kLeafRows] * kLeafRows + at % kLeafRows;
    lower_threshold(rows.begin + n, found);
  }
}

void Seeder::score_group(std::int64_t first, int n, std::span<const int> b_leaves) {
  const CpuBlock& b = scorer_.b;
  tops_.assign(std::size_t{kGroupRows} * period_, -INFINITY);
  for (int at = 0; const std::int64_t leaf : b_leaves) {
    scorer_.kernels.score(
        {.a = plain_.from(n),
         .a_labels = &scorer_.a.labels[first],
         .unit = 1 / (scorer_.a.leaves[first / kLeafRows].steps * b.leaves[leaf].steps),
         .leaf = b.sketches_from(leaf * kLeafRows),
         .halves = &halves_[at],
         .labels = &b.labels[leaf * kLeafRows],
         .first = at,
         .period = period_,
         .tops = tops_.data()});
    at += kLeafRows;
  }
}

void Seeder::lower_threshold(std::int64_t row, std::span<const int> found) {
  const int k = scorer_.of_a.store->list_size();
  for (const int other : found) scorer_.b.fetch(other);
  keys_.clear();
  for (std::size_t at = 0; at < found.size(); ++at)
    keys_.push_back(scorer_.key(row, found[at], row, found[std::min(at + 1, found.size() - 1)]));
  scorer_.tally.candidates += std::ssize(found);
  std::ranges::nth_element(keys_, keys_.begin() + k - 1);
  scorer_.of_a.lower(scorer_.plan.space, scorer_.a, row, keys_[k - 1]);
}

}  // namespace nearkin::cpu
