#include "backends/cpu/dense/axis.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <span>

#include "math/axis.h"
#include "platform/clones.hpp"
#include "platform/numbers.hpp"
#include "sketches/sketch.hpp"
#include "tuning/constants.hpp"
#include "tuning/optimizations.hpp"

namespace nearkin::cpu {
namespace {

constexpr int kRanks = 16;

// Ranks the rows of `b` by how deep into `a` they lie or reach, and gives those that meet no row
// of it `kRanks`.
NEARKIN_VECTOR_CLONES void rank_rows(AxisRows a, AxisRows b, Contact contact,
                                     int* __restrict ranks) {
  std::array<float, kLeafRows> depths;
  int deepest = 0;
  for (int row = 0; row < kLeafRows; ++row) {
    const float farthest = -farthest_place(-b.places[row], b.reaches[row], a.spread);
    const bool is_apart = (contact.farthest < b.places[row]) & (contact.place < farthest);
    const float depth = std::max(contact.farthest - b.places[row], contact.place - farthest);
    depths[row] = depth > 0 ? depth : 0;
    deepest = std::max(deepest, std::bit_cast<int>(depths[row]));
    ranks[row] = is_apart ? kRanks : 0;
  }
  const float unit = kRanks / std::bit_cast<float>(deepest);
  for (int row = 0; row < kLeafRows; ++row) {
    const float rank = kRanks - depths[row] * unit;  // An infinite reach makes NaN.
    const float within = rank > 0 ? rank : 0;
    ranks[row] = std::max(ranks[row], static_cast<int>(within < kRanks - 1 ? within : kRanks - 1));
  }
}

// A strip must meet every row that its foremost one does. Strips of rows that lie side by side
// along the axis meet about half as many as stored ones.
void gather(const Kernels& kernels, AxisRows a, AxisRows b, int b_rows, Contact contact,
            StripMasks& masks) {
  std::array<int, kLeafRows> ranks;
  rank_rows(a, b, contact, ranks.data());
  std::array<std::uint8_t, kLeafRows> rows;
  int size = 0;
  for (int row = 0; row < b_rows; ++row) {
    rows[size] = static_cast<std::uint8_t>(row);
    size += ranks[row] < kRanks ? 1 : 0;
  }
  std::array<int, kRanks + 1> starts{};
  for (const int row : std::span(rows).first(size)) ++starts[ranks[row] + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  alignas(64) std::array<float, kLeafRows> places;
  alignas(64) std::array<float, kLeafRows> reaches{};
  places.fill(INFINITY);
  masks.gathered.fill(0);
  for (const std::uint8_t row : std::span(rows).first(size)) {
    const int at = starts[ranks[row]]++;
    masks.gathered[at] = row;
    places[at] = b.places[row];
    reaches[at] = b.reaches[row];
  }
  masks.num_gathered = size;
  masks.count =
      size == 0
          ? 0
          : kernels.choose_rows(a, {places.data(), reaches.data(), b.spread}, masks.bits).count;
}

StripMasks every_pair() {
  StripMasks masks;
  masks.count = kLeafStrips * kLeafRows;
  for (auto& strip : masks.bits) std::ranges::fill(strip, ~std::uint64_t{0});
  return masks;
}

constexpr auto kNoReaches = [] {
  std::array<float, kLeafRows> reaches{};
  reaches.fill(-INFINITY);
  return reaches;
}();

// Writes the places of a leaf's rows, and `far` for its empty positions.
AxisRows rows_along(const Kernels& kernels, const CpuBlock& block, const CpuLists* lists,
                    std::int64_t leaf, const std::int8_t* axis, AxisSums sums, float far,
                    float* places) {
  const Sketches& sketches = block.narrowest();
  const LeafBound& bound = sketches.leaves[leaf];
  kernels.place({axis, &sums.sum, sketches.sketch_width}, sketches.sketches_from(leaf * kLeafRows),
                bound.rows, place_unit(sums.square, bound.steps), places);
  std::fill(places + bound.rows, places + kLeafRows, far);
  return {places, lists != nullptr ? &lists->reaches[leaf * kLeafRows] : kNoReaches.data(),
          bound.spread1};
}

NEARKIN_VECTOR_CLONES Front front_of_rows(AxisRows rows) {
  constexpr int kAtOnce = 16;
  std::array<float, kAtOnce> places;
  std::array<float, kAtOnce> farthest;
  places.fill(-INFINITY);
  farthest.fill(-INFINITY);
  for (int first = 0; first < kLeafRows; first += kAtOnce) {
#pragma GCC unroll 1
    for (int at = 0; at < kAtOnce; ++at) {
      const Front front =
          foremost({places[at], farthest[at]},
                   front_of_row(rows.places[first + at], rows.reaches[first + at], rows.spread));
      places[at] = front.place;
      farthest[at] = front.farthest;
    }
  }
  return {std::ranges::max(places), std::ranges::max(farthest)};
}

// It is finite, since an infinite reach from an infinite place would be NaN.
constexpr float kFar = 1e30F;

}  // namespace

Front front_of(const Kernels& kernels, const CpuBlock& block, const CpuLists* lists,
               const FrontTask& task, std::span<const std::int8_t> axis) {
  const AxisSums sums{std::accumulate(axis.begin(), axis.end(), 0), task.axis_square};
  alignas(64) float places[kLeafRows];
  Front front = no_front();
  for (int leaf = task.first_leaf; leaf < task.first_leaf + task.num_leaves; ++leaf)
    front = foremost(front, front_of_rows(rows_along(kernels, block, lists, leaf, axis.data(), sums,
                                                     -kFar, places)));
  return front;
}

StripMasks LeafAxis::masks_for(int a_leaf, int b_leaf, bool may_gather) {
  if (axis_.empty() || !is_on(Optimization::leaf_axes)) return every_pair();
  const Kernels& kernels = scorer_.kernels;
  const AxisSums sums = draw_axis(scorer_.a.centre(a_leaf), scorer_.b.centre(b_leaf), axis_.data());
  // If every row of one leaf reaches past the other's centre, an axis would part little.
  const auto reaches_past = [&](const CpuLists* lists, int leaf) {
    return lists != nullptr && sums.length <= lists->least_reaches[leaf];
  };
  if (reaches_past(&scorer_.of_a, a_leaf) || reaches_past(scorer_.of_b, b_leaf))
    return every_pair();

  ++tested_;
  const AxisRows a =
      rows_along(kernels, scorer_.a, &scorer_.of_a, a_leaf, axis_.data(), sums, -kFar, places_[0]);
  const AxisRows b =
      rows_along(kernels, scorer_.b, scorer_.of_b, b_leaf, axis_.data(), sums, kFar, places_[1]);
  StripMasks masks;
  const Contact contact = kernels.choose_rows(a, b, masks.bits);
  masks.count = contact.count;
  // Where nearly every pair is left, the axis parts too little for any order to help.
  const int b_rows = leaf_rows(scorer_.b, b_leaf).size();
  const int every = leaf_rows(scorer_.a, a_leaf).size() * ceil_div(b_rows, kStripRows);
  if (may_gather && tuning::kLeastGatheredStrips <= masks.count &&
      masks.count <= every - every / 14 && is_on(Optimization::gathering)) {
    ++gathered_;
    gather(kernels, a, b, b_rows, contact, masks);
  }
  return masks;
}

LeafAxis::~LeafAxis() {
  count(Optimization::leaf_axes, tested_);
  count(Optimization::gathering, gathered_);
}

}  // namespace nearkin::cpu
