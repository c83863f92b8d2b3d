#include "backends/cpu/dense/shortlist.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "platform/numbers.hpp"

namespace nearkin::cpu {

std::size_t Shortlist::bytes(int leaves) {
  return sizeof(int) * (4 * leaves * kLeafRows + (kGroupRows + 1) * kMostPeriod);
}

void Shortlist::borrow(const CpuBlock& block, std::span<const int> leaves) {
  reset(leaves.size() * kLeafRows);
  for (std::size_t first = 0; const int leaf : leaves) {
    leaves_.push_back(block.sketches_from(std::int64_t{leaf} * kLeafRows));
    const int row = leaf * kLeafRows;
    std::iota(&rows_[first], &rows_[first] + kLeafRows, row);
    std::copy_n(&block.labels[row], kLeafRows, &labels_[first]);
    std::ranges::transform(std::span(&block.terms[row], kLeafRows), &halves_[first],
                           &Terms::half_square);
    std::fill_n(&units_[first], kLeafRows, 1 / block.leaves[leaf].steps);
    first += kLeafRows;
  }
}

void Shortlist::gather(const CpuBlock& block, std::span<const int> rows) {
  const std::size_t width = block.sketch_width;
  reset(round_up(rows.size(), kLeafRows));
  std::fill(std::ranges::copy(rows, rows_.begin()).out, rows_.end(), 0);
  gathered_.resize(rows_.size() * width);
  for (std::size_t first = 0; first < rows_.size(); first += kStripRows) {
    if (first % kLeafRows == 0) leaves_.push_back(&gathered_[first * width]);
    gather_strip(block, &rows_[first], &gathered_[first * width]);
  }
  for (std::size_t at = 0; at < rows_.size(); ++at) {
    labels_[at] = block.labels[rows_[at]];
    halves_[at] = at < rows.size() ? block.terms[rows_[at]].half_square : INFINITY;
    units_[at] = 1 / block.leaves[rows_[at] / kLeafRows].steps;
  }
}

void Shortlist::reset(std::size_t size) {
  leaves_.clear();
  rows_.resize(size);
  labels_.resize(size);
  halves_.resize(size);
  units_.resize(size);
}

void Shortlist::score(const Kernels& kernels, PlainRows group, const int* labels, float steps,
                      int wanted) {
  constexpr int kLeastPeriod = 128;
  // Few of the nearest rows should share a top.
  const unsigned least = std::max<unsigned>(8 * wanted, rows_.size() / kMostLaps);
  period_ = std::clamp(static_cast<int>(std::bit_ceil(least)), kLeastPeriod, kMostPeriod);
  wanted_ = wanted;
  tops_.assign(std::size_t{kGroupRows} * period_, -INFINITY);
  for (int first = 0; const std::uint8_t* leaf : leaves_) {
    kernels.score({.a = group,
                   .a_labels = labels,
                   .a_unit = 1 / steps,
                   .leaf = leaf,
                   .halves = &halves_[first],
                   .units = &units_[first],
                   .labels = &labels_[first],
                   .first = first,
                   .period = period_,
                   .tops = tops_.data()});
    first += kLeafRows;
  }
}

std::span<const int> Shortlist::nearest(const Kernels& kernels, int member) {
  found_.resize(period_);
  const float* tops = &tops_[static_cast<std::size_t>(member) * period_];
  const std::span found(found_.data(), kernels.nearest(tops, period_, wanted_, found_.data()));
  for (int& at : found) at = rows_[at];
  return found;
}

}  // namespace nearkin::cpu
