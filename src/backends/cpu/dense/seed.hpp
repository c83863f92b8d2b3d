#pragma once

#include "backends/cpu/dense/strip_filter.hpp"

namespace nearkin::cpu {

// A list that takes rows as they come changes about k ln(n / k) times. So before a join, each
// empty list has its threshold lowered to the k-th key of the rows that look nearest in a few
// leaves. Those rows are not kept; the join finds them again.
class Seeder {
 public:
  // How many leaves are worth looking at, or 0.
  static int leaves_for(int k);
  static std::size_t scratch_bytes(const Plan& plan);

  explicit Seeder(Scorer& scorer) : scorer_(scorer) {}

  // `rows` of the scorer's `a` lie in one leaf, from the start of a strip.
  void run(Range rows, std::span<const int> b_leaves);

 private:
  // Sets the tops of the group of rows from `first` on, which is the n-th row that is unpacked.
  void score_group(std::int64_t first, int n, std::span<const int> b_leaves);
  void lower_threshold(std::int64_t row, std::span<const int> found);

  Scorer& scorer_;
  PlainSketches plain_;
  Array<float> halves_;  // Of the rows of the leaves, and infinite for padding.
  int period_ = 0;       // See `ScoreTask`.
  Array<float> tops_;
  Array<int> found_;
  std::vector<double> keys_;
};

}  // namespace nearkin::cpu
