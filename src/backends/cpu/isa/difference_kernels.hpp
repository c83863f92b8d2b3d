// The sums of absolute differences for the filter of `manhattan`, on the sketches' usual layout.
//
// The instruction for them adds up eight bytes, and a step has four. So two steps of a vector of
// rows are woven into two vectors with eight bytes a row, whose sums are put back in order at the
// end:
//
//   step s      rows 0 1 2 3   ->   0 0 1 1   ->   sums 0 - 1 -   ->   sums 0 1 2 3
//   step s + 1  rows 0 1 2 3        2 2 3 3        sums 2 - 3 -
//
// `Isa` may supply that instruction as `differences(a, b)`.
#pragma once

#include <utility>

#include "backends/cpu/isa/kernels.hpp"
#include "backends/cpu/isa/vector_of.hpp"

namespace nearkin::cpu {

template <class Isa>
struct DifferenceKernels {
  using Ints = typename Isa::Ints;
  using Words = typename VectorOf<std::uint64_t, sizeof(Ints)>::Type;
  using Bytes = typename VectorOf<std::uint8_t, sizeof(Ints)>::Type;
  static constexpr int kLanes = sizeof(Ints) / sizeof(int);
  static constexpr int kRows = kGroupRows;
  static constexpr int kVectors = Isa::kPassVectors;
  static constexpr int kRowsAtOnce = kGroupRows / 2;  // Each sum takes twice the registers.
  static constexpr auto kEachLane = std::make_integer_sequence<int, kLanes>();

  static Ints differences(Ints a, Ints b) {
    if constexpr (requires { Isa::differences(a, b); }) {
      return Isa::differences(a, b);
    } else {
      const auto x = reinterpret_cast<Bytes>(a);
      const auto y = reinterpret_cast<Bytes>(b);
      auto sums = reinterpret_cast<Words>((x > y ? x : y) - (x > y ? y : x));
      sums = (sums & 0x00ff00ff00ff00ffU) + (sums >> 8 & 0x00ff00ff00ff00ffU);
      sums += sums >> 32;
      return reinterpret_cast<Ints>((sums + (sums >> 16)) & 0xffff);
    }
  }

  template <int kHalf, int... kLane>
  static Ints weave(Ints x, Ints y, std::integer_sequence<int, kLane...> /*lanes*/) {
    return __builtin_shufflevector(
        x, y, (kLane / 4 * 4 + 2 * kHalf + kLane % 4 / 2 + kLane % 2 * kLanes)...);
  }

  template <int... kLane>
  static Ints unweave(Ints low, Ints high, std::integer_sequence<int, kLane...> /*lanes*/) {
    return __builtin_shufflevector(low, high,
                                   (kLane / 4 * 4 + kLane % 2 * 2 + kLane % 4 / 2 * kLanes)...);
  }

  // As `SketchKernels::sum_group`. The width is a multiple of two steps.
  [[gnu::always_inline]] static void sum_group(const PlainRows& a, const std::uint8_t* chosen,
                                               const std::uint8_t* strip,
                                               Ints (&sums)[kGroupRows][kVectors]) {
#pragma GCC unroll 2
    for (int first = 0; first < kGroupRows; first += kRowsAtOnce) {
      Ints woven_sums[kRowsAtOnce][2 * kVectors] = {};
      const std::int8_t* rows[kRowsAtOnce];
#pragma GCC unroll 4
      for (int row = 0; row < kRowsAtOnce; ++row)
        rows[row] = a.bytes + chosen[first + row] * std::int64_t{a.stride};
      for (std::int64_t column = 0; column < a.width; column += std::int64_t{2} * kStepBytes) {
        Ints woven[2 * kVectors];
#pragma GCC unroll 4
        for (int at = 0; at < kVectors; ++at) {
          const std::uint8_t* b = strip + column * kStripRows + at * sizeof(Ints);
          const auto step = load<Ints>(b);
          const auto next = load<Ints>(b + std::int64_t{kStripRows} * kStepBytes);
          woven[2 * at] = weave<0>(step, next, kEachLane);
          woven[2 * at + 1] = weave<1>(step, next, kEachLane);
        }
#pragma GCC unroll 4
        for (int row = 0; row < kRowsAtOnce; ++row) {
          // The bytes of `a` are signed, and those of the strip have 128 added.
          const Words own = load<std::uint64_t>(rows[row] + column) + Words{};
          const Ints raised = reinterpret_cast<Ints>(own) ^ static_cast<int>(0x80808080U);
#pragma GCC unroll 4
          for (int at = 0; at < 2 * kVectors; ++at)
            woven_sums[row][at] -= differences(raised, woven[at]);
        }
      }
#pragma GCC unroll 4
      for (int row = 0; row < kRowsAtOnce; ++row) {
#pragma GCC unroll 4
        for (int at = 0; at < kVectors; ++at)
          sums[first + row][at] =
              unweave(woven_sums[row][2 * at], woven_sums[row][2 * at + 1], kEachLane);
      }
    }
  }
};

}  // namespace nearkin::cpu
