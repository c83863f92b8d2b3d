#pragma once

#include "backends/cpu/pool.hpp"

namespace nearkin::cpu {

// A list that takes rows as they come changes about k ln(n / k) times. So before a join, each
// empty list has its threshold lowered to the k-th key of the rows that look nearest in a few
// panels. Those rows are not kept; the join finds them again.
//
// A row's nearest outside its group may lie in any direction. So with groups there are many
// panels, and each strip looks only at a shortlist of the rows that are nearest to its centre.
class Seeder {
 public:
  // How many panels are worth looking at, or 0.
  static int panels_for(const Plan& plan, int k);
  static std::size_t scratch_bytes(const Plan& plan);

  // `rows` of the scorer's `a` lie in one panel, from the start of a strip.
  void run(Scorer& scorer, Range rows, std::span<const int> b_panels);

 private:
  // `part` is of `rows`, which are unpacked.
  void seed(Scorer& scorer, Range rows, Range part, Pool& pool);
  void score_centres(const Scorer& scorer, Range rows);

  PlainSketches plain_;
  Pool near_;
  Pool shortlist_;
  std::vector<double> keys_;
};

}  // namespace nearkin::cpu
