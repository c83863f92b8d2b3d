#pragma once

#include "cpu/strip_filter.hpp"

namespace nearkin::cpu {

// A list that takes rows as they come changes about k ln(n / k) times. So before a join, each
// empty list has its threshold lowered to the k-th key of the rows that look nearest in a few
// panels. Those rows are not kept; the join finds them again.
class Seeder {
 public:
  // How many panels are worth looking at, or 0.
  static int panels_for(const Plan& plan, int k);
  static std::size_t scratch_bytes(const Plan& plan);

  // `rows` of the scorer's `a` lie in one panel, from the start of a strip.
  void run(Scorer& scorer, Range rows, std::span<const int> b_panels);

 private:
  static constexpr int kMostPanels = 20;
  static constexpr int kLeastPeriod = 128;
  static_assert(kMostPanels * kPanelRows <= kLeastPeriod * kMostLaps);
  static constexpr int kMostPeriod = 2048;

  PlainSketches plain_;
  alignas(64) std::array<float, std::size_t{kMostPanels} * kPanelRows> halves_;
  alignas(64) std::array<float, std::size_t{kGroupRows} * kMostPeriod> tops_;
  std::array<int, kMostPeriod> found_;
  std::array<double, kMostPeriod> keys_;
};

}  // namespace nearkin::cpu
