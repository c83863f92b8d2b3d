// The filter on AMX. It multiplies a batch of 32 rows of `a` with a strip, 64 columns at a time, in
// these tile registers:
//
//                         strip rows 0-15: 6     strip rows 16-31: 7
//     a rows  0-15: 4          sums: 0                sums: 1
//     a rows 16-31: 5          sums: 2                sums: 3
//
// A strip is already laid out as the instruction wants it. It stays in the level-1 cache while the
// rows of `a` stream past. The sums are the same integers as in sketch_kernels.hpp, and go through
// the same test.
#pragma once

#include "backends/cpu/isa/sketch_kernels.hpp"

namespace nearkin::cpu {

// `Tiles` supplies the instructions, as in amx.hpp.
template <class Isa, class Tiles>
class AmxFilter {
 public:
  static constexpr Kernels kernels() {
    Kernels kernels = kernels_for<Isa>();
    kernels.product_speed = 2.6 * Isa::kSpeed;  // Measured on whole jobs of 931 columns.
    kernels.filter = filter;
    kernels.row_alignment = kDepth;
    return kernels;
  }

 private:
  using Vectors = SketchKernels<Isa>;
  using Ints = typename Isa::Ints;
  static constexpr int kTileRows = 16;
  static constexpr int kDepth = 64;
  static constexpr int kBatchRows = 2 * kTileRows;
  static constexpr int kStretch = 8 * kDepth;  // The columns that are packed at once.
  static constexpr int kCacheLine = 64;
  // Below these sizes of `a`, vectors are done before the tiles have been set up.
  static constexpr int kLeastWidth = 32;
  static constexpr int kLeastBytes = 4096;
  static_assert(kStripRows == 2 * kTileRows && kDepth <= kMostRowAlignment);

  using Sums = int[kBatchRows][kStripRows];

  static int filter(const FilterTask& shared_task) {
    const std::int64_t width = shared_task.a.width;
    if (width < kLeastWidth || width * shared_task.num_chosen < kLeastBytes)
      return Vectors::filter(shared_task);
    const FilterTask task = shared_task;  // A copy, which the stores below cannot alias.
    AmxFilter multiplier;
    multiplier.begin(task);
    // Other code on this thread may have given the tiles another shape.
    Tiles::configure();
    alignas(kCacheLine) Sums sums;
    int count = 0;
    // Each batch is tested while the next one's products are under way.
    for (int first = 0; first < task.num_chosen + kBatchRows; first += kBatchRows) {
      if (first < task.num_chosen) multiplier.multiply(task, first);
      if (first > 0) count = add_hits(task, first - kBatchRows, sums, count);
      if (first < task.num_chosen) store(sums);
    }
    Tiles::release();
    return count;
  }

  void begin(const FilterTask& task) {
    const std::int64_t width = task.a.width;
    // A tile would reach past the strip's end, so it reads a copy of the last columns. The rest of
    // that meets the zeros which pad `a`.
    __builtin_memcpy(tail_, task.strip + width / kDepth * kDepth * kStripRows,
                     width % kDepth * kStripRows);
    upcoming_ = reinterpret_cast<std::uintptr_t>(task.strip + width * kStripRows);
  }

  // Leaves the products of the chosen rows from `first` on in the registers.
  void multiply(const FilterTask& task, int first) {
    Tiles::template zero<0>();
    Tiles::template zero<1>();
    Tiles::template zero<2>();
    Tiles::template zero<3>();
    const std::int64_t stride = task.a.stride;
    const std::uint8_t* chosen = task.chosen + first;
    const int rows = task.num_chosen - first < kBatchRows ? task.num_chosen - first : kBatchRows;
    if (rows == kBatchRows && chosen[rows - 1] - chosen[0] == rows - 1) {
      add_columns(task, task.a.bytes + chosen[0] * stride, stride, 0, stride);
      return;
    }
    // A tile's rows must lie evenly apart. Those past the last get sums that no one reads.
    for (std::int64_t begin = 0; begin < stride; begin += kStretch) {
      const std::int64_t end = begin + kStretch < stride ? begin + kStretch : stride;
      for (std::int64_t column = begin; column < end; column += kDepth) {
        for (int row = 0; row < rows; ++row) {
          __builtin_memcpy(&packed_[row][column - begin],
                           task.a.bytes + chosen[row] * stride + column, kDepth);
        }
      }
      add_columns(task, packed_[0], sizeof(packed_[0]), begin, end);
    }
  }

  // `a` points at column `begin` of a batch.
  void add_columns(const FilterTask& task, const std::int8_t* a, std::int64_t stride,
                   std::int64_t begin, std::int64_t end) {
    for (std::int64_t column = begin; column < end; column += kDepth, a += kDepth) {
      const std::uint8_t* b =
          column + kDepth <= task.a.width ? task.strip + column * kStripRows : tail_;
      Tiles::template stream<4>(a, stride);
      Tiles::template load<6>(b, Vectors::kStepStride);
      Tiles::template add_products<0, 4, 6>();
      Tiles::template load<7>(b + kDepth, Vectors::kStepStride);
      Tiles::template add_products<1, 4, 7>();
      Tiles::template stream<5>(a + kTileRows * stride, stride);
      Tiles::template add_products<2, 5, 6>();
      Tiles::template add_products<3, 5, 7>();
      // Over a whole leaf of `a`, this brings the next stored strip into the level-2 cache.
      for (int line = 0; line < kDepth * kStripRows / kCacheLine / (kLeafRows / kBatchRows);
           ++line) {
        __builtin_prefetch(reinterpret_cast<const void*>(upcoming_), 0, 2);  // NOLINT(*-int-to-ptr)
        upcoming_ += kCacheLine;
      }
    }
  }

  static void store(Sums& sums) {
    Tiles::template store<0>(&sums[0][0], sizeof(sums[0]));
    Tiles::template store<1>(&sums[0][kTileRows], sizeof(sums[0]));
    Tiles::template store<2>(&sums[kTileRows][0], sizeof(sums[0]));
    Tiles::template store<3>(&sums[kTileRows][kTileRows], sizeof(sums[0]));
  }

  [[gnu::always_inline]] static int add_hits(const FilterTask& task, int first, const Sums& sums,
                                             int count) {
    for (int group = 0; group < kBatchRows && first + group < task.num_chosen;
         group += kGroupRows) {
      for (int first_b = 0; first_b < kStripRows; first_b += Vectors::kPassRows) {
        Ints products[kGroupRows][Vectors::kVectors];
#pragma GCC unroll 8
        for (int row = 0; row < kGroupRows; ++row) {
          const Ints start = Vectors::first_sums(task.a.sums[task.chosen[first + group + row]]);
#pragma GCC unroll 4
          for (int at = 0; at < Vectors::kVectors; ++at) {
            products[row][at] = wrapping_sum(
                start, Vectors::ints_at(&sums[group + row][first_b + at * Vectors::kLanes]));
          }
        }
        count = Vectors::add_hits(task, first + group, first_b, products, count);
      }
    }
    return count;
  }

  static Ints wrapping_sum(Ints x, Ints y) {
    using Words = typename VectorOf<unsigned, sizeof(Ints)>::Type;
    return reinterpret_cast<Ints>(reinterpret_cast<Words>(x) + reinterpret_cast<Words>(y));
  }

  static_assert(Isa::kBias == 128, "the tiles take the strip's bytes as unsigned");

  alignas(kCacheLine) std::uint8_t tail_[kDepth * kStripRows];
  // The extra line spreads a column's rows over the sets of the cache.
  alignas(kCacheLine) std::int8_t packed_[kBatchRows][kStretch + kCacheLine];
  std::uintptr_t upcoming_;
};

}  // namespace nearkin::cpu
