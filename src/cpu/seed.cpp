#include "cpu/seed.hpp"

#include <algorithm>
#include <bit>

namespace nearkin::cpu {

int Seeder::panels_for(const Plan& plan, int k) {
  // A row's nearest outside its group may lie in any direction.
  return 2 * k > kMostPeriod ? 0
         : plan.has_groups   ? kMostPanels
                             : std::min(4 + k / 32, kMostPanels);
}

std::size_t Seeder::scratch_bytes(const Plan& plan) {
  return sizeof(Seeder) + std::size_t{kPanelRows} * plan.sketch_width;
}

void Seeder::run(Scorer& scorer, Range rows, std::span<const int> b_panels) {
  const CpuBlock& b = scorer.b;
  const int k = scorer.of_a.store->list_size();
  const int size = static_cast<int>(b_panels.size()) * kPanelRows;
  // Few of the nearest rows should share a top.
  const int period = std::clamp(static_cast<int>(std::bit_ceil(8U * k)), kLeastPeriod, kMostPeriod);
  const float steps = scorer.a.panels[rows.begin / kPanelRows].steps;
  const auto row_at = [&](unsigned at) {
    return std::int64_t{b_panels[at / kPanelRows]} * kPanelRows + at % kPanelRows;
  };
  const auto score_group = [&](int row) {
    std::fill_n(tops_.begin(), kGroupRows * period, -INFINITY);
    for (int first = 0; first < size; first += kPanelRows) {
      const std::int64_t first_b = row_at(first);
      scorer.kernels.score({.a = plain_.from(row),
                            .a_labels = &scorer.a.labels[rows.begin + row],
                            .panel = b.sketches_from(first_b),
                            .halves = &halves_[first],
                            .labels = &b.labels[first_b],
                            .unit = 1 / (steps * b.panels[first_b / kPanelRows].steps),
                            .first = first,
                            .period = period,
                            .tops = tops_.data()});
    }
  };
  for (int at = 0; at < size; ++at) halves_[at] = b.terms[row_at(at)][0];  // Infinite for padding.
  plain_.unpack(scorer.a, rows);
  for (int row = 0; row < rows.size(); ++row) {
    if (row % kGroupRows == 0) score_group(row);
    const std::int64_t i = rows.begin + row;
    const float* tops = &tops_[static_cast<std::size_t>(row % kGroupRows) * period];
    const int count = std::min(2 * k, scorer.kernels.nearest(tops, period, k, found_.data()));
    if (count < k) continue;
    for (int at = 0; at < count; ++at) b.fetch(row_at(found_[at]));
    for (int at = 0; at < count; ++at) keys_[at] = scorer.key(i, row_at(found_[at]));
    scorer.tally.candidates += count;
    const std::span keys(keys_.data(), count);
    for (int surplus = count - k; surplus > 0; --surplus)
      *std::ranges::max_element(keys) = -INFINITY;
    scorer.of_a.lower(scorer.plan.space, scorer.a, i, std::ranges::max(keys));
  }
}

}  // namespace nearkin::cpu
