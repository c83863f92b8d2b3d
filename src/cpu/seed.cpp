#include "cpu/seed.hpp"

#include <algorithm>

namespace nearkin::cpu {

int seed_panels_for(int k) {
  return 2 * k > kMostSeedPanels * kPanelRows ? 0 : std::min(4 + k / 32, kMostSeedPanels);
}

std::size_t seed_scratch_bytes() {
  return std::size_t{kMostSeedPanels} * kPanelRows * (kGroupRows + 6) * sizeof(int);
}

void seed_lists(Scorer& scorer, Range rows, std::span<const int> b_panels) {
  const CpuBlock& b = scorer.b;
  const int k = scorer.of_a.store->list_size();
  const auto num_panels = static_cast<int>(b_panels.size());
  const int size = num_panels * kPanelRows;
  const auto row_at = [&](int at) {
    return std::int64_t{b_panels[at / kPanelRows]} * kPanelRows + at % kPanelRows;
  };
  std::vector<float> units;
  for (const int panel : b_panels) {
    units.push_back(1 / (scorer.a.panels[rows.begin / kPanelRows].steps * b.panels[panel].steps));
  }
  Array<float> halves(size);
  Array<int> labels(size);
  for (int at = 0; at < size; ++at) {
    halves[at] = b.bounds[row_at(at)].half_square;  // Infinite for padding.
    labels[at] = b.labels[row_at(at)];
  }

  const PlainSketches sketches(scorer.a, rows, scorer.plan.sketch_width);
  Array<int> products(static_cast<std::size_t>(kGroupRows) * size);
  Array<float> scores(size);
  Array<int> found(size);
  Array<double> keys(size);
  for (int row = 0; row < rows.size(); ++row) {
    for (int at = 0; at < size && row % kGroupRows == 0; at += kPanelRows) {
      scorer.kernels.multiply(sketches.from(row), b.sketches_from(row_at(at)), &products[at], size);
    }
    const std::int64_t i = rows.begin + row;
    const int count = std::min(
        2 * k, scorer.kernels.nearest({&products[static_cast<std::size_t>(row % kGroupRows) * size],
                                       units.data(), halves.data(), labels.data(), num_panels,
                                       scorer.a.labels[i], k, scores.data(), found.data()}));
    if (count < k) continue;
    for (int at = 0; at < count; ++at) b.fetch(row_at(found[at]));
    for (int at = 0; at < count; ++at) keys[at] = scorer.key(i, row_at(found[at]));
    scorer.tally.candidates += count;
    const auto last = keys.begin() + count;
    for (int surplus = count - k; surplus > 0; --surplus) {
      *std::max_element(keys.begin(), last) = -INFINITY;
    }
    scorer.of_a.lower(scorer.plan.space, scorer.a, i, *std::max_element(keys.begin(), last));
  }
}

}  // namespace nearkin::cpu
