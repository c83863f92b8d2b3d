// Counts the ones that a row shares with each row of a leaf, for the whole leaf at once.
//
// A leaf is stored by column, so one vector holds a column's bit for every row. Adding up the
// columns in which the row has a 1 gives all the counts. They are held as *planes*: plane p has bit
// p of every count. An adder takes three vectors of one weight, and gives one of that weight and
// one of twice as much, in five plain operations (two with AVX-512). So a 1 of the row costs a
// fiftieth of an operation for each pair, and a 0 nothing.
//
//     columns ---> [adder] -> planes[0]
//                     `-> [adder] -> planes[1]
//                            `-> ...
#pragma once

#include "backends/cpu/isa/kernels.hpp"
#include "backends/cpu/isa/vector_of.hpp"

namespace nearkin::cpu {

template <class Isa>
struct BitKernels {
  using Ints = typename Isa::Ints;
  static constexpr int kInts = sizeof(Ints) / sizeof(int);
  static constexpr int kBytes = sizeof(Ints) < sizeof(BitColumn) ? sizeof(Ints) : sizeof(BitColumn);
  static constexpr int kWords = kBytes / sizeof(std::uint64_t);
  using Bits = typename VectorOf<std::uint64_t, kBytes>::Type;
  static constexpr int kLowPlanes = 4;  // These stay in registers.
  static constexpr int kMostPlanes = 21;
  static_assert(kOnesAtOnce == 1 << kLowPlanes);

  static Bits majority(Bits x, Bits y, Bits z) { return (x & y) | ((x ^ y) & z); }

  // Adds 2^kPlanes columns to that many of the lowest planes, and returns what they carry.
  template <int kPlanes>
  [[gnu::always_inline]] static Bits add_columns(const char* columns, const std::uint32_t* ones,
                                                 Bits (&planes)[kLowPlanes]) {
    if constexpr (kPlanes == 0) {
      return load<Bits>(columns + ones[0]);
    } else {
      const Bits x = add_columns<kPlanes - 1>(columns, ones, planes);
      const Bits y = add_columns<kPlanes - 1>(columns, ones + (1 << (kPlanes - 1)), planes);
      const Bits carry = majority(x, y, planes[kPlanes - 1]);
      planes[kPlanes - 1] ^= x ^ y;
      return carry;
    }
  }

  [[gnu::always_inline]] static void count_shared(const char* columns, const std::uint32_t* ones,
                                                  const std::uint32_t* end, int num_planes,
                                                  Bits* planes) {
    Bits low[kLowPlanes] = {};
    for (; ones < end; ones += kOnesAtOnce) {
      Bits carry = add_columns<kLowPlanes>(columns, ones, low);
      for (int plane = kLowPlanes; plane < num_planes; ++plane) {
        const Bits before = planes[plane];
        planes[plane] = before ^ carry;
        carry &= before;
      }
    }
#pragma GCC unroll 4
    for (int plane = 0; plane < kLowPlanes; ++plane) planes[plane] = low[plane];
  }

  // Writes the planes of the rows' needs, inverted. No count reaches `never`.
  static void slice_needs(const BitTask& task, int num_planes, int never, BitColumn* planes) {
    for (int word = 0; word < kLeafRows / 64; ++word) {
      Ints needs[64 / kInts];
      for (int at = 0; at < 64 / kInts; ++at) {
        Ints need;
        __builtin_memcpy(&need, task.b_limits.needs + 64 * word + at * kInts, sizeof(need));
        needs[at] = ~(need < 0 ? Ints{} : need > never ? never + Ints{} : need);
      }
      for (int plane = 0; plane < num_planes; ++plane) {
        std::uint64_t bits = 0;
#pragma GCC unroll 16
        for (int at = 0; at < 64 / kInts; ++at)
          bits |= std::uint64_t{Isa::signs(needs[at] << (31 - plane))} << at * kInts;
        planes[plane].words[word] = bits;
      }
    }
  }

  // A count reaches a need if adding the inverted need and 1 to it carries out of the last plane.
  [[gnu::always_inline]] static Bits passing(const Bits* planes, int num_planes, int a_need,
                                             const BitColumn* b_needs, int word) {
    const Bits inverted[2] = {~Bits{}, Bits{}};
    Bits for_a = ~Bits{};
    Bits for_b = ~Bits{};
    for (int plane = 0; plane < num_planes; ++plane) {
      for_a = majority(planes[plane], inverted[a_need >> plane & 1], for_a);
      for_b = majority(planes[plane], load<Bits>(&b_needs[plane].words[word]), for_b);
    }
    return for_a | for_b;
  }

  static int add_hits(const BitTask& task, int a, int first_word, Bits passed, const Bits* planes,
                      int num_planes, int count) {
    for (int word = 0; word < kWords; ++word) {
      for (std::uint64_t mask = passed[word]; mask != 0; mask &= mask - 1) {
        const int bit = __builtin_ctzll(mask);
        const int b = 64 * (first_word + word) + bit;
        if (b >= task.b_rows) return count;
        if (task.b_limits.labels[b] == task.a_limits.labels[a]) continue;
        int shared = 0;
        for (int plane = 0; plane < num_planes; ++plane)
          shared |= static_cast<int>(planes[plane][word] >> bit & 1) << plane;
        task.hits[count++] = {static_cast<std::uint16_t>(a), static_cast<std::uint16_t>(b), shared};
      }
    }
    return count;
  }

  // With a constant number of planes, their loops unroll. 0 stands for any number.
  template <int kPlanes>
  static int filter_with(BitTask& shared_task, int any_planes) {
    const BitTask task = shared_task;  // A copy, which the stores below cannot alias.
    const int num_planes = kPlanes != 0 ? kPlanes : any_planes;
    const int never = (1 << num_planes) - 1;
    BitColumn b_needs[kPlanes != 0 ? kPlanes : kMostPlanes] = {};
    if (task.b_limits.needs != nullptr) slice_needs(task, num_planes, never, b_needs);
    int count = 0;
    int a = task.first_row;
    for (; a < task.a_rows && count + kLeafRows <= kMostBitHits; ++a) {
      const int need = task.a_limits.needs[a];
      for (int word = 0; 64 * word < task.b_rows; word += kWords) {
        Bits planes[kPlanes != 0 ? kPlanes : kMostPlanes] = {};
        count_shared(reinterpret_cast<const char*>(&task.columns->words[word]),
                     task.ones + task.starts[a], task.ones + task.starts[a + 1], num_planes,
                     planes);
        const Bits passed = passing(planes, num_planes,
                                    need < 0       ? 0
                                    : need > never ? never
                                                   : need,
                                    b_needs, word);
        std::uint64_t any = 0;
        for (int at = 0; at < kWords; ++at) any |= passed[at];
        if (any == 0) [[likely]] {
          continue;
        }
        Bits stored[kMostPlanes];  // Taking the address of the planes would keep them in memory.
        for (int plane = 0; plane < num_planes; ++plane) stored[plane] = planes[plane];
        count = add_hits(task, a, word, passed, stored, num_planes, count);
      }
    }
    shared_task.first_row = a;
    return count;
  }

  static int filter(BitTask& task) {
    // The largest number that the planes hold is more than any count.
    const int num_planes = 32 - __builtin_clz(task.most_ones + 1);
    if (num_planes <= 6) return filter_with<6>(task, 0);
    if (num_planes <= 8) return filter_with<8>(task, 0);
    return num_planes <= 10 ? filter_with<10>(task, 0) : filter_with<0>(task, num_planes);
  }
};

}  // namespace nearkin::cpu
