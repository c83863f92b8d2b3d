#pragma once

#include "backends/cpu/dense/shortlist.hpp"

namespace nearkin::cpu {

// A list that takes rows as they come changes about k ln(n / k) times. So before a join, each
// empty list has its threshold lowered to the k-th key of the rows that look nearest in a few
// leaves. Those rows are not kept; the join finds them again.
//
// A row's nearest outside its group may lie in any direction. So with groups there are many
// leaves, and each strip looks only at a shortlist of the rows that are nearest to its centre.
class Seeder {
 public:
  // How many leaves are worth looking at, or 0.
  static int leaves_for(const Plan& plan, int k);
  static std::size_t scratch_bytes(const Plan& plan);

  explicit Seeder(Scorer& scorer) : scorer_(scorer) {}

  // `rows` of the scorer's `a` lie in one leaf, from the start of a strip.
  void run(Range rows, std::span<const int> b_leaves);

 private:
  // `part` is of `rows`, which are unpacked.
  void seed(Range rows, Range part, Shortlist& shortlist);
  void score_centres(Range rows);

  Scorer& scorer_;
  PlainSketches plain_;
  Shortlist near_;
  Shortlist shortlist_;
  std::vector<double> keys_;
};

}  // namespace nearkin::cpu
