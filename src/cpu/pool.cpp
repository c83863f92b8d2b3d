#include "cpu/pool.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "core/numbers.hpp"

namespace nearkin::cpu {

std::size_t Pool::bytes(int panels) {
  return sizeof(int) * (4 * panels * kPanelRows + (kGroupRows + 1) * kMostPeriod);
}

void Pool::borrow(const CpuBlock& block, std::span<const int> panels) {
  panels_.clear();
  rows_.resize(panels.size() * kPanelRows);
  for (auto first = rows_.begin(); const int panel : panels) {
    panels_.push_back(block.sketches_from(std::int64_t{panel} * kPanelRows));
    std::iota(first, first + kPanelRows, panel * kPanelRows);
    first += kPanelRows;
  }
  describe(block);
}

void Pool::gather(const CpuBlock& block, std::span<const int> rows) {
  const std::size_t width = block.sketch_width;
  rows_.assign(rows.begin(), rows.end());
  rows_.resize(round_up(rows.size(), kPanelRows), 0);
  gathered_.resize(rows_.size() * width);
  panels_.clear();
  for (std::size_t first = 0; first < rows_.size(); first += kStripRows) {
    if (first % kPanelRows == 0) panels_.push_back(&gathered_[first * width]);
    gather_strip(block, &rows_[first], &gathered_[first * width]);
  }
  describe(block);
  std::fill(halves_.begin() + std::ssize(rows), halves_.end(), INFINITY);
}

void Pool::describe(const CpuBlock& block) {
  labels_.resize(rows_.size());
  halves_.resize(rows_.size());
  units_.resize(rows_.size());
  for (std::size_t at = 0; at < rows_.size(); ++at) {
    labels_[at] = block.labels[rows_[at]];
    halves_[at] = block.terms[rows_[at]].half_square;  // Infinite for padding.
    units_[at] = block.panels[rows_[at] / kPanelRows].steps;
  }
  for (float& unit : units_) unit = 1 / unit;
}

void Pool::score(const Kernels& kernels, PlainRows group, const int* labels, float steps,
                 int wanted) {
  constexpr int kLeastPeriod = 128;
  // Few of the nearest rows should share a top.
  const unsigned least = std::max<unsigned>(8 * wanted, rows_.size() / kMostLaps);
  period_ = std::clamp(static_cast<int>(std::bit_ceil(least)), kLeastPeriod, kMostPeriod);
  wanted_ = wanted;
  tops_.assign(std::size_t{kGroupRows} * period_, -INFINITY);
  for (int first = 0; const std::uint8_t* panel : panels_) {
    kernels.score({.a = group,
                   .a_labels = labels,
                   .a_unit = 1 / steps,
                   .panel = panel,
                   .halves = &halves_[first],
                   .units = &units_[first],
                   .labels = &labels_[first],
                   .first = first,
                   .period = period_,
                   .tops = tops_.data()});
    first += kPanelRows;
  }
}

std::span<const int> Pool::nearest(const Kernels& kernels, int member) {
  found_.resize(period_);
  const float* tops = &tops_[static_cast<std::size_t>(member) * period_];
  const std::span found(found_.data(), kernels.nearest(tops, period_, wanted_, found_.data()));
  for (int& at : found) at = rows_[at];
  return found;
}

}  // namespace nearkin::cpu
