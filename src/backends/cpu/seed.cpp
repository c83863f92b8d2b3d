#include "backends/cpu/seed.hpp"

#include <algorithm>
#include <cmath>

namespace nearkin::cpu {
namespace {

constexpr int kMostPanels = 12;
constexpr int kPanelsWithGroups = 96;
constexpr int kShortlistRows = 3 * kPanelRows;
static_assert(kPanelsWithGroups * kPanelRows <= Pool::kMostPeriod * kMostLaps);

bool has_shortlists(const Plan& plan, int k) { return plan.has_groups && 4 * k <= kShortlistRows; }

}  // namespace

int Seeder::panels_for(const Plan& plan, int k) {
  if (has_shortlists(plan, k)) return kPanelsWithGroups;
  return 2 * k > Pool::kMostPeriod ? 0 : std::min(4 + k / 32, kMostPanels);
}

std::size_t Seeder::scratch_bytes(const Plan& plan) {
  const std::size_t width = plan.sketch_width;
  const std::size_t common = kPanelRows * width + Pool::kMostPeriod * sizeof(double);
  if (!plan.has_groups) return common + Pool::bytes(kMostPanels);
  return common + Pool::bytes(kPanelsWithGroups) + Pool::bytes(kShortlistRows / kPanelRows) +
         kShortlistRows * width;
}

void Seeder::run(Scorer& scorer, Range rows, std::span<const int> b_panels) {
  plain_.unpack(scorer.a, rows);
  near_.borrow(scorer.b, b_panels);
  if (!has_shortlists(scorer.plan, scorer.of_a.store->list_size())) {
    seed(scorer, rows, rows, near_);
    return;
  }
  score_centres(scorer, rows);
  for (int strip = 0; strip * kStripRows < rows.size(); ++strip) {
    const std::span<const int> found = near_.nearest(scorer.kernels, strip);
    shortlist_.gather(scorer.b, found.first(std::min<std::size_t>(found.size(), kShortlistRows)));
    const std::int64_t first = rows.begin + std::int64_t{strip} * kStripRows;
    seed(scorer, rows, {first, std::min(first + kStripRows, rows.end)}, shortlist_);
  }
}

void Seeder::score_centres(const Scorer& scorer, Range rows) {
  static_assert(kPanelStrips == kGroupRows);
  const int width = scorer.plan.sketch_width;
  std::vector<std::int8_t> centres(static_cast<std::size_t>(kPanelStrips) * width);
  std::array<int, kPanelStrips> sums{};
  std::array<int, kPanelStrips> labels{};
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
    labels[strip] = scorer.a.labels[rows.begin + first + count / 2];
  }
  // `nearest` may find a sixteenth more than is wanted.
  near_.score(scorer.kernels, {centres.data(), sums.data(), width}, labels.data(),
              scorer.a.panels[rows.begin / kPanelRows].steps, kShortlistRows * 16 / 17);
}

void Seeder::seed(Scorer& scorer, Range rows, Range part, Pool& pool) {
  const int k = scorer.of_a.store->list_size();
  const float steps = scorer.a.panels[rows.begin / kPanelRows].steps;
  for (std::int64_t i = part.begin; i < part.end; ++i) {
    const auto row = static_cast<int>(i - rows.begin);
    if (row % kGroupRows == 0)
      pool.score(scorer.kernels, plain_.from(row), &scorer.a.labels[i], steps, k);
    std::span<const int> found = pool.nearest(scorer.kernels, row % kGroupRows);
    if (std::ssize(found) < k) continue;
    found = found.first(std::min<std::size_t>(found.size(), std::size_t{2} * k));
    for (const int j : found) scorer.b.fetch(j);
    keys_.clear();
    for (std::size_t at = 0; at < found.size(); ++at)
      keys_.push_back(scorer.key(i, found[at], i, found[std::min(at + 1, found.size() - 1)]));
    scorer.tally.candidates += std::ssize(found);
    for (auto surplus = std::ssize(found) - k; surplus > 0; --surplus) {
      *std::ranges::max_element(keys_) = -INFINITY;
    }
    scorer.of_a.lower(scorer.plan.space, scorer.a, i, std::ranges::max(keys_));
  }
}

}  // namespace nearkin::cpu
