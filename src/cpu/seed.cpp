#include "cpu/seed.hpp"

#include <algorithm>

namespace nearkin::cpu {

int Seeder::panels_for(const Plan& plan, int k) {
  // A row's nearest outside its group may lie in any direction.
  return 2 * k > kMostRows ? 0 : std::min(plan.has_groups ? kMostPanels : 4 + k / 32, kMostPanels);
}

std::size_t Seeder::scratch_bytes(const Plan& plan) {
  return sizeof(Seeder) + std::size_t{kPanelRows} * plan.sketch_width;
}

void Seeder::run(Scorer& scorer, Range rows, std::span<const int> b_panels) {
  const CpuBlock& b = scorer.b;
  const int k = scorer.of_a.store->list_size();
  const auto num_panels = static_cast<int>(b_panels.size());
  const int size = num_panels * kPanelRows;
  const auto row_at = [&](unsigned at) {
    return std::int64_t{b_panels[at / kPanelRows]} * kPanelRows + at % kPanelRows;
  };
  for (int at = 0; at < num_panels; ++at) {
    units_[at] =
        1 / (scorer.a.panels[rows.begin / kPanelRows].steps * b.panels[b_panels[at]].steps);
  }
  for (int at = 0; at < size; ++at) {
    halves_[at] = b.bounds[row_at(at)].half_square;  // Infinite for padding.
    labels_[at] = b.labels[row_at(at)];
  }
  plain_.unpack(scorer.a, rows);
  for (int row = 0; row < rows.size(); ++row) {
    for (int at = 0; at < size && row % kGroupRows == 0; at += kPanelRows) {
      scorer.kernels.multiply(plain_.from(row), b.sketches_from(row_at(at)), &products_[at], size);
    }
    const std::int64_t i = rows.begin + row;
    const int count = std::min(
        2 * k,
        scorer.kernels.nearest({&products_[static_cast<std::size_t>(row % kGroupRows) * size],
                                units_.data(), halves_.data(), labels_.data(), num_panels,
                                scorer.a.labels[i], k, scores_.data(), found_.data()}));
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
