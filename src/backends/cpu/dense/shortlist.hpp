#pragma once

#include "backends/cpu/dense/strip_filter.hpp"

namespace nearkin::cpu {

// Rows of a block in leaves, to be searched for those that look nearest.
class Shortlist {
 public:
  static constexpr int kMostPeriod = 2048;

  // The memory of a shortlist of so many leaves, less the sketches that `gather` copies.
  static std::size_t bytes(int leaves);

  void borrow(const CpuBlock& block, std::span<const int> leaves);
  void gather(const CpuBlock& block, std::span<const int> rows);

  // Scores a group of sketches in `steps`, which pass over rows with their own labels.
  void score(const Kernels& kernels, PlainRows group, const int* labels, float steps, int wanted);
  // The rows that look nearest to one of that group: `wanted` or a few more, if there are.
  std::span<const int> nearest(const Kernels& kernels, int member);

 private:
  void reset(std::size_t size);

  Array<std::uint8_t> gathered_;
  std::vector<const std::uint8_t*> leaves_;
  Array<int> rows_;
  Array<int> labels_;
  Array<float> halves_;  // Infinite for padding.
  Array<float> units_;
  int wanted_ = 0;
  int period_ = 0;
  Array<float> tops_;
  Array<int> found_;
};

}  // namespace nearkin::cpu
