// The kernels on 8-bit sketches, written once for any instruction set. Besides what
// float_kernels.hpp needs, `Isa` supplies:
//
//   Ints, and `signs(ints)`: a bit for each negative lane
//   kPassVectors             the vectors of a strip that a group's sums have registers for
//   unpack(ints)             one step of a vector of `b` rows, ready to be multiplied
//   add_products(sums, b, a) adds four products to each lane; `a` is one step in every lane
//   kSpeed                   see `Kernels::product_speed`
//   kBias                    what those products take to be added to each byte of `b`
//
// It may also have what short_sums.hpp needs.
#pragma once

#include "backends/cpu/isa/bit_kernels.hpp"
#include "backends/cpu/isa/difference_kernels.hpp"
#include "backends/cpu/isa/short_sums.hpp"
#include "backends/cpu/isa/sparse_kernels.hpp"
#include "backends/cpu/isa/sparse_key.hpp"

namespace nearkin::cpu {

template <class Isa>
struct SketchKernels {
  using Ints = typename Isa::Ints;
  using Floats = typename Isa::Floats;
  static constexpr int kLanes = sizeof(Ints) / sizeof(int);
  static constexpr int kRows = kGroupRows;
  static constexpr int kVectors = Isa::kPassVectors;
  static constexpr int kPassRows = kVectors * kLanes;
  static constexpr int kStepStride = kStripRows * kStepBytes;

  static Ints ints_at(const void* source) { return load<Ints>(source); }
  static Floats floats_at(const void* source) { return load<Floats>(source); }
  template <class Vector>
  static void store(void* target, Vector vector) {
    __builtin_memcpy(target, &vector, sizeof(vector));
  }

  // Starting here takes off the bias. Sums may wrap on the way.
  static Ints first_sums(int byte_sum) {
    return static_cast<int>(0U - Isa::kBias * static_cast<unsigned>(byte_sum)) + Ints{};
  }

  static Ints step_at(const std::int8_t* bytes) { return load<int>(bytes) + Ints{}; }

  static constexpr bool kHasShorts = requires { &Isa::pair_products; };

  // The products of a group of rows with `kPassRows` rows of a strip, all in registers.
  [[gnu::always_inline]] static void sum_group(const PlainRows& a, const std::uint8_t* chosen,
                                               const std::uint8_t* b,
                                               Ints (&sums)[kGroupRows][kVectors]) {
    const std::int8_t* rows[kGroupRows];
    const std::int64_t width = a.width;
#pragma GCC unroll 8
    for (int row = 0; row < kGroupRows; ++row) {
      rows[row] = a.bytes + chosen[row] * std::int64_t{a.stride};
#pragma GCC unroll 4
      for (int at = 0; at < kVectors; ++at) sums[row][at] = first_sums(a.sums[chosen[row]]);
    }
    std::int64_t column = 0;
    do {
      decltype(Isa::unpack(Ints{})) values[kVectors];
#pragma GCC unroll 4
      for (int at = 0; at < kVectors; ++at)
        values[at] = Isa::unpack(ints_at(b + at * sizeof(Ints)));
#pragma GCC unroll 8
      for (int row = 0; row < kGroupRows; ++row) {
        const Ints step = step_at(rows[row] + column);
#pragma GCC unroll 4
        for (int at = 0; at < kVectors; ++at) Isa::add_products(sums[row][at], values[at], step);
      }
      b += kStepStride;
      column += kStepBytes;
    } while (column < width);
  }

  // The products of one row with `kSums` vectors of rows, from the start of a strip. It starts to
  // fetch the bytes that lie `kFetchedAhead` further on.
  template <int kSums, int kFetchedAhead = 0>
  [[gnu::always_inline]] static void sum_row(PlainRows a, const std::uint8_t* b,
                                             Ints (&sums)[kSums]) {
#pragma GCC unroll 8
    for (Ints& sum : sums) sum = first_sums(a.sums[0]);
    for (int column = 0; column < a.width; column += kStepBytes, b += kStepStride) {
      for (int line = 0; kFetchedAhead > 0 && line < kStepStride; line += 64)
        __builtin_prefetch(b + kFetchedAhead + line);
      const Ints step = step_at(a.bytes + column);
#pragma GCC unroll 8
      for (int at = 0; at < kSums; ++at)
        Isa::add_products(sums[at], Isa::unpack(ints_at(row_in(b, a.width, at * kLanes))), step);
    }
  }

  // Which of the products of row `a` with the vector of rows from `b` are too small.
  [[gnu::always_inline]] static Ints fails(const FilterTask& task, Ints products, int a, int b) {
    const Ints for_a = task.a_limits.needs[a] + ints_at(task.b_limits.halves + b);
    const Ints for_b = task.a_limits.halves[a] + ints_at(task.b_limits.needs + b);
    return products < (for_a < for_b ? for_a : for_b);
  }

  // For so few rows that most of a group would be padding.
  [[gnu::noinline]] static int filter_singly(const FilterTask& task) {
    int count = 0;
    for (int chosen = 0; chosen < task.num_chosen; ++chosen) {
      const std::uint8_t a = task.chosen[chosen];
      Ints sums[kStripRows / kLanes];
      sum_row<kStripRows / kLanes, 1024>(
          {task.a.bytes + std::int64_t{a} * task.a.stride, task.a.sums + a, task.a.width},
          task.strip, sums);
      int products[kStripRows];
      unsigned mask = 0;
#pragma GCC unroll 8
      for (int b = 0; b < kStripRows; b += kLanes) {
        const Ints is_out = fails(task, sums[b / kLanes], a, b) |
                            (ints_at(task.b_limits.labels + b) == task.a_limits.labels[a]);
        mask |= Isa::signs(~is_out) << b;
        store(products + b, sums[b / kLanes]);
      }
      for (; mask != 0; mask &= task.wants_rows_only ? 0 : mask - 1) {
        const auto b = static_cast<std::uint16_t>(__builtin_ctz(mask));
        task.hits[count++] = {a, b, products[b]};
      }
    }
    return count;
  }

  // Tests the products of the chosen rows from `first` on with the strip's from `first_b` on.
  // There are `count` hits so far, and it returns how many there are then.
  template <int kSumRows, int kSumVectors>
  [[gnu::always_inline]] static int add_hits(const FilterTask& task, int first, int first_b,
                                             const Ints (&sums)[kSumRows][kSumVectors], int count) {
    constexpr int kRowPairs = kSumVectors * kLanes;
    constexpr std::uint64_t kRowBits = (std::uint64_t{1} << kRowPairs) - 1;
    int products[kSumRows][kRowPairs];
    Ints all_fail = ~Ints{};
#pragma GCC unroll 8
    for (int row = 0; row < kSumRows; ++row) {
#pragma GCC unroll 4
      for (int at = 0; at < kSumVectors; ++at) {
        all_fail &= fails(task, sums[row][at], task.chosen[first + row], first_b + at * kLanes);
      }
    }
    if (Isa::signs(~all_fail) == 0) [[likely]] {
      return count;
    }
    std::uint64_t masks[kSumRows * kRowPairs / 64] = {};
#pragma GCC unroll 8
    for (int row = 0; row < kSumRows; ++row) {
#pragma GCC unroll 4
      for (int at = 0; at < kSumVectors; ++at) {
        const int b = first_b + at * kLanes;
        const int a = task.chosen[first + row];
        const Ints is_out = fails(task, sums[row][at], a, b) |
                            (ints_at(task.b_limits.labels + b) == task.a_limits.labels[a]);
        const int pair = row * kRowPairs + at * kLanes;
        masks[pair / 64] |= std::uint64_t{Isa::signs(~is_out)} << pair % 64;
        store(&products[row][at * kLanes], sums[row][at]);
      }
    }
    for (unsigned word = 0; word < sizeof(masks) / sizeof(masks[0]); ++word) {
      for (std::uint64_t mask = masks[word]; mask != 0;) {
        const unsigned pair = 64 * word + __builtin_ctzll(mask);
        mask &= task.wants_rows_only ? ~(kRowBits << pair % 64 / kRowPairs * kRowPairs) : mask - 1;
        const int row = first + static_cast<int>(pair / kRowPairs);
        task.hits[count] = {task.chosen[row],
                            static_cast<std::uint16_t>(first_b + pair % kRowPairs),
                            products[pair / kRowPairs][pair % kRowPairs]};
        count += row < task.num_chosen ? 1 : 0;
      }
    }
    return count;
  }

  // `Sums` has a `sum_group`, of `kRows` rows with `kVectors` vectors of a strip.
  template <class Sums>
  [[gnu::noinline]] static int filter_by(const FilterTask& shared_task) {
    const FilterTask task = shared_task;  // A copy, which the stores below cannot alias.
    int count = 0;
    for (int first = 0; first < task.num_chosen; first += Sums::kRows) {
      for (int first_b = 0; first_b < kStripRows; first_b += Sums::kVectors * kLanes) {
        Ints sums[Sums::kRows][Sums::kVectors];
        Sums::sum_group(task.a, task.chosen + first, task.strip + first_b * kStepBytes, sums);
        count = add_hits(task, first, first_b, sums, count);
      }
    }
    return count;
  }

  static int filter(const FilterTask& task) {
    if constexpr (kHasShorts) {
      if (task.a.has_short_sums && task.num_chosen > 1) return filter_by<ShortSums<Isa>>(task);
    }
    return 2 * task.num_chosen * kVectors <= kGroupRows ? filter_singly(task)
                                                        : filter_by<SketchKernels>(task);
  }

  // Where row `row` of a leaf starts.
  static const std::uint8_t* row_in(const std::uint8_t* leaf, int width, std::int64_t row) {
    return leaf + row / kStripRows * kStripRows * width + row % kStripRows * kStepBytes;
  }

  static void score(const ScoreTask& task) {
    if constexpr (kHasShorts) {
      if (task.a.has_short_sums) return score_by<ShortSums<Isa>>(task);
    }
    score_by<SketchKernels>(task);
  }

  template <class Sums>
  static void score_by(const ScoreTask task) {
    for (int first = 0; first < kLeafRows; first += Sums::kVectors * kLanes) {
      for (int row = 0; row < kGroupRows; row += Sums::kRows) score_rows<Sums>(task, row, first);
    }
  }

  template <class Sums>
  [[gnu::always_inline]] static void score_rows(const ScoreTask& task, int first_row, int first) {
    static constexpr std::uint8_t kFirstGroup[kGroupRows] = {0, 1, 2, 3, 4, 5, 6, 7};
    Ints sums[Sums::kRows][Sums::kVectors];
    Sums::sum_group(task.a, kFirstGroup + first_row, row_in(task.leaf, task.a.width, first), sums);
    const int lap = (task.first + first) >> __builtin_ctz(task.period);
    float* tops = task.tops + first_row * task.period + ((task.first + first) & (task.period - 1));
#pragma GCC unroll 8
    for (int row = 0; row < Sums::kRows; ++row, tops += task.period) {
#pragma GCC unroll 4
      for (int at = 0; at < Sums::kVectors; ++at) {
        const int b = first + at * kLanes;
        const Floats plain = Isa::multiply_add(__builtin_convertvector(sums[row][at], Floats),
                                               task.unit - Floats{}, -floats_at(task.halves + b));
        // This makes padding's minus infinity a NaN, which is no better.
        const auto scores =
            reinterpret_cast<Floats>((reinterpret_cast<Ints>(plain) & -kMostLaps) | lap);
        const Floats top = floats_at(tops + at * kLanes);
        const Floats better = scores > top ? scores : top;
        store(tops + at * kLanes,
              ints_at(task.labels + b) != task.a_labels[first_row + row] ? better : top);
      }
    }
  }

  static void place(PlainRows axis, const std::uint8_t* leaf, int rows, float unit, float* places) {
    constexpr int kSums = 4;
    for (int first = 0; first < rows; first += kSums * kLanes) {
      Ints sums[kSums];
      sum_row(axis, row_in(leaf, axis.width, first), sums);
#pragma GCC unroll 8
      for (int at = 0; at < kSums; ++at) {
        store(places + first + at * kLanes, __builtin_convertvector(sums[at], Floats) * unit);
      }
    }
  }

  // A core reads several distant runs of memory a quarter faster than one, so this takes every
  // second strip at once.
  static void multiply_leaf(PlainRows a, const std::uint8_t* leaf, float unit, float* products) {
    constexpr int kStripVectors = kStripRows / kLanes;
    constexpr int kSums = kLeafStrips / 2 * kStripVectors;
    const auto row_of = [](int at) { return (at + at / kStripVectors * kStripVectors) * kLanes; };
    for (int first = 0; first < 2 * kStripRows; first += kStripRows) {
      Ints sums[kSums];
      for (Ints& sum : sums) sum = first_sums(a.sums[0]);
      const std::uint8_t* b = row_in(leaf, a.width, first);
      for (int column = 0; column < a.width; column += kStepBytes, b += kStepStride) {
        const Ints step = step_at(a.bytes + column);
#pragma GCC unroll 32
        for (int at = 0; at < kSums; ++at) {
          const std::uint8_t* bytes = row_in(b, a.width, row_of(at));
          if (at * sizeof(Ints) % 64 == 0) __builtin_prefetch(bytes + 2 * kStepStride);
          Isa::add_products(sums[at], Isa::unpack(ints_at(bytes)), step);
        }
      }
#pragma GCC unroll 32
      for (int at = 0; at < kSums; ++at)
        store(products + first + row_of(at), __builtin_convertvector(sums[at], Floats) * unit);
    }
  }

  static Floats lesser(Floats x, Floats y) { return x < y ? x : y; }

  template <class Vector>
  static float least_of(Vector vector) {
    if constexpr (sizeof(Vector) == 4 * sizeof(float)) {
      const float low = vector[0] < vector[1] ? vector[0] : vector[1];
      const float high = vector[2] < vector[3] ? vector[2] : vector[3];
      return low < high ? low : high;
    } else {
      using Half = typename VectorOf<float, sizeof(Vector) / 2>::Type;
      Half halves[2];
      __builtin_memcpy(halves, &vector, sizeof(vector));
      return least_of<Half>(halves[0] < halves[1] ? halves[0] : halves[1]);
    }
  }

  // The least of `value_at(row)`, which gives a vector of rows.
  template <class ValueAt>
  static float least_over(int first, int count, const ValueAt& value_at) {
    Floats least = value_at(first);
    for (int at = kLanes; at < count; at += kLanes) least = lesser(least, value_at(first + at));
    return least_of(least);
  }

  static Contact choose_rows(AxisRows a, AxisRows b, std::uint64_t (*masks)[kLeafRows / 64]) {
    // Seen from `b`, the axis points the other way.
    float a_farthest[kLeafRows];
    float b_farthest[kLeafRows];
    for (int row = 0; row < kLeafRows; ++row) {
      a_farthest[row] = farthest_place(a.places[row], a.reaches[row], b.spread);
      b_farthest[row] = -farthest_place(-b.places[row], b.reaches[row], a.spread);
    }
    const float a_front =
        -least_over(0, kLeafRows, [&](int at) { return -floats_at(a.places + at); });
    const float a_reach =
        -least_over(0, kLeafRows, [&](int at) { return -floats_at(a_farthest + at); });
    int count = 0;
    for (int strip = 0; strip < kLeafStrips; ++strip) {
      const int first = strip * kStripRows;
      const float front =
          least_over(first, kStripRows, [&](int at) { return floats_at(b.places + at); });
      const float reach =
          least_over(first, kStripRows, [&](int at) { return floats_at(b_farthest + at); });
      for (std::uint64_t& mask : masks[strip]) mask = 0;
      if (a_reach < front && a_front < reach) continue;
#pragma GCC unroll 16
      for (int at = 0; at < kLeafRows; at += kLanes) {
        const unsigned mask = Isa::at_least(floats_at(a_farthest + at), front - Floats{}) |
                              Isa::at_least(floats_at(a.places + at), reach - Floats{});
        masks[strip][at / 64] |= std::uint64_t{mask} << at % 64;
      }
      for (const std::uint64_t mask : masks[strip]) count += __builtin_popcountll(mask);
    }
    return {a_front, a_reach, count};
  }

  static int nearest(const float* tops, int period, int wanted, int* found) {
    const Floats never = -__builtin_inff() - Floats{};
    const auto top_at = [&](int at) { return floats_at(tops + at); };
    // Bisects for a score that just enough rows reach.
    float low =
        least_over(0, period, [&](int at) { return top_at(at) == never ? -never : top_at(at); });
    float high = -least_over(0, period, [&](int at) { return -top_at(at); });
    for (int step = 0; step < 24; ++step) {
      const float middle = (low + high) / 2;
      int count = 0;
      for (int at = 0; at < period; at += kLanes) {
        count += __builtin_popcount(Isa::at_least(top_at(at), middle - Floats{}));
      }
      (count >= wanted ? low : high) = middle;
      if (count >= wanted && count <= wanted + wanted / 16) break;
    }
    int count = 0;
    for (int first = 0; first < period; first += 64) {
      std::uint64_t mask = 0;
#pragma GCC unroll 16
      for (int at = 0; at < 64; at += kLanes) {
        mask |= std::uint64_t{Isa::at_least(top_at(first + at), low - Floats{})} << at;
      }
      for (; mask != 0; mask &= mask - 1) {
        const int at = first + __builtin_ctzll(mask);
        found[count++] = (__builtin_bit_cast(int, tops[at]) & (kMostLaps - 1)) * period + at;
      }
    }
    return count;
  }
};

template <class Isa>
constexpr Kernels kernels_for() {
  using Sketch = SketchKernels<Isa>;
  using Float = FloatKernels<Isa>;
  return {Isa::kSpeed,
          Sketch::filter,
          Sketch::template filter_by<DifferenceKernels<Isa>>,
          BitKernels<Isa>::filter,
          Sketch::score,
          Sketch::place,
          Sketch::multiply_leaf,
          Sketch::choose_rows,
          Sketch::nearest,
          Float::dense_sum,
          Float::exact,
          SparseKey<Isa>::key,
          SparseKernels<Isa>::scatter,
          SparseKernels<Isa>::scan,
          Sketch::kHasShorts};
}

}  // namespace nearkin::cpu
