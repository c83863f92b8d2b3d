// The route of bits on the CPU: some rows of one leaf against leaf after leaf. The counts are
// exact, so a pair that passes has its key at once. isa/bit_kernels.hpp has the arithmetic.
#pragma once

#include <array>

#include "backends/cpu/blocks.hpp"

namespace nearkin::cpu {

// A leaf has one for each bit of a sketch, and then an empty one.
inline std::int64_t bit_columns_of(const Plan& plan) {
  return std::int64_t{8} * plan.sketch_width + 1;
}

// Writes the columns of one leaf's rows. Column n is bit n % 8 of byte n / 8.
void transpose_bits(const Slice& leaf, std::span<BitColumn> columns);

class BitTiler {
 public:
  static std::size_t scratch_bytes(const Plan& plan);

  explicit BitTiler(Scorer& scorer) : scorer_(scorer) {}
  // `a` lies within one leaf.
  void run(Range a, std::int64_t b_leaf);

 private:
  void list_ones(Range a);
  void run_listed(Range a, std::int64_t b_leaf);

  Scorer& scorer_;
  Range listed_;
  int most_ones_ = 0;
  Array<std::uint32_t> ones_;
  std::array<int, kLeafRows + 1> starts_{};
  std::array<int, kLeafRows> a_needs_{};
  std::array<int, kLeafRows> b_needs_{};
  std::array<Hit, kMostBitHits> hits_{};
};

}  // namespace nearkin::cpu
