// Products of sketches for AVX2, which has no instruction for 8-bit dot products. Widening a step's
// sums takes as many multiplications as making them, and so does moving the signs to one side. So
// the steps of a short sum are first added in 16 bits, with `b` as it is stored, plus 128. They may
// wrap on the way, but begin with the row's start, which takes that bias off again.
//
// `Isa` supplies unsigned 16-bit `Shorts`, `pair_products` of unsigned and signed bytes, and
// `add_halves`, which takes those as signed. filter.h says why nothing overflows.
#pragma once

#include "backends/cpu/isa/kernels.hpp"
#include "backends/cpu/isa/vector_of.hpp"

namespace nearkin::cpu {

template <class Isa>
struct ShortSums {
  using Ints = typename Isa::Ints;
  using Shorts = typename Isa::Shorts;
  // Loads set the pace, and two rows against a whole strip need the fewest.
  static constexpr int kRows = 2;
  static constexpr int kVectors = kStripRows * sizeof(int) / sizeof(Ints);

  [[gnu::always_inline]] static void sum_group(const PlainRows& a, const std::uint8_t* chosen,
                                               const std::uint8_t* b,
                                               Ints (&sums)[kRows][kVectors]) {
    const std::int8_t* rows[kRows];
    const std::int8_t* starts[kRows];
#pragma GCC unroll 2
    for (int row = 0; row < kRows; ++row) {
      rows[row] = a.bytes + chosen[row] * std::int64_t{a.stride};
      starts[row] = rows[row] + a.width;
#pragma GCC unroll 4
      for (Ints& sum : sums[row]) sum = Ints{};
    }
    int left = a.width;
    for (; left >= kShortSumColumns; left -= kShortSumColumns)
      add_steps(kShortSumColumns / kStepBytes, rows, starts, b, sums);
    if (left > 0) add_steps(left / kStepBytes, rows, starts, b, sums);
  }

 private:
  static Ints take_word(const std::int8_t*& bytes) {
    const int word = load<int>(bytes);
    bytes += sizeof(word);
    return word + Ints{};
  }

  // Adds one short sum, and moves past it.
  [[gnu::always_inline]] static void add_steps(int steps, const std::int8_t* (&rows)[kRows],
                                               const std::int8_t* (&starts)[kRows],
                                               const std::uint8_t*& b,
                                               Ints (&sums)[kRows][kVectors]) {
    Shorts pairs[kRows][kVectors];
#pragma GCC unroll 2
    for (int row = 0; row < kRows; ++row) {
      const auto start = reinterpret_cast<Shorts>(take_word(starts[row]));
#pragma GCC unroll 4
      for (Shorts& pair : pairs[row]) pair = start;
    }
#pragma GCC unroll 4
    for (int step = 0; step < steps; ++step, b += std::ptrdiff_t{kStripRows} * kStepBytes) {
      const Ints words[kRows] = {take_word(rows[0]), take_word(rows[1])};
#pragma GCC unroll 4
      for (int at = 0; at < kVectors; ++at) {
        const Ints values = load<Ints>(b + at * sizeof(Ints));
#pragma GCC unroll 2
        for (int row = 0; row < kRows; ++row) {
          pairs[row][at] += Isa::pair_products(values, words[row]);
          asm("" : "+x"(pairs[row][at]));  // In any other order they would not fit in registers.
        }
      }
    }
#pragma GCC unroll 2
    for (int row = 0; row < kRows; ++row) {
#pragma GCC unroll 4
      for (int at = 0; at < kVectors; ++at) sums[row][at] += Isa::add_halves(pairs[row][at]);
    }
  }
};

}  // namespace nearkin::cpu
