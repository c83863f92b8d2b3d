// The test of math/axis.h on the CPU: for a node's front, and for each row of a tile.
#pragma once

#include <array>

#include "backends/cpu/blocks.hpp"

namespace nearkin::cpu {

// `lists` may be null.
Front front_of(const Kernels& kernels, const CpuBlock& block, const CpuLists* lists,
               const FrontTask& task, std::span<const std::int8_t> axis);

// Which rows of one leaf, `a`, have to be multiplied with which strips of another, `b`.
struct StripMasks {
  int count = 0;                                    // Of the bits that are set.
  std::uint64_t bits[kLeafStrips][kLeafRows / 64];  // For each strip, one for each row of `a`.
  // Unless this is 0, the strips are not those that `b` stores, but cut from the gathered rows.
  int num_gathered = 0;
  std::array<std::uint8_t, kLeafRows> gathered;
};

class LeafAxis {
 public:
  explicit LeafAxis(const Scorer& scorer)
      : scorer_(scorer), axis_(scorer.has_few_queries ? 0 : scorer.a.centre_width) {}
  LeafAxis(const LeafAxis&) = delete;
  LeafAxis& operator=(const LeafAxis&) = delete;
  ~LeafAxis();

  // Leaves out what the axis between the two leaves' centres parts, if the plan has axes.
  StripMasks masks_for(int a_leaf, int b_leaf, bool may_gather);

 private:
  const Scorer& scorer_;
  std::vector<std::int8_t> axis_;
  std::int64_t tested_ = 0;
  std::int64_t gathered_ = 0;
  alignas(64) float places_[2][kLeafRows];
};

}  // namespace nearkin::cpu
