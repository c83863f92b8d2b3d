// The 8-bit filter for a few queries. Their time goes into reading the sketches, which is faster
// for a whole leaf at once than strip by strip.
#pragma once

#include "backends/cpu/dense/strip_filter.hpp"

namespace nearkin::cpu {

class LeafScan {
 public:
  explicit LeafScan(Scorer& scorer) : scorer_(scorer) {}

  // Whether this tile is one for `run`.
  bool suits(Range a, std::int64_t b_leaf) const;
  // `a` starts at a strip and lies within one leaf.
  void run(Range a, std::int64_t b_leaf);

 private:
  Scorer& scorer_;
  Range unpacked_;
  PlainSketches plain_;
};

}  // namespace nearkin::cpu
