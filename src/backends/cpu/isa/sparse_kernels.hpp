// The kernels of the inverted route, written once for any vector width. `Isa` supplies
// `multiply_add`, which may be fused, and `passing(sums, limits)`: a bit for each sum that reaches
// its limit and is not -0.
#pragma once

#include "backends/cpu/isa/float_kernels.hpp"

namespace nearkin::cpu {

template <class Isa>
struct SparseKernels {
  using Floats = typename Isa::Floats;
  static constexpr int kFloats = sizeof(Floats) / sizeof(float);

  static Floats floats_at(const float* source) { return load<Floats>(source); }

  // The lesser of a weight and -0 is -0, so either way a column that is not shared leaves that.
  template <bool kTakesLeast, class T>
  [[gnu::always_inline]] static T add_term(T weight, T value, T sum) {
    if constexpr (kTakesLeast) return (weight < value ? weight : value) + sum;
    return Isa::multiply_add(weight, value, sum);
  }

  static void scatter(const Postings* postings, const PostingList* lists, int count,
                      bool takes_least, float* sums) {
    (takes_least ? scatter_with<true> : scatter_with<false>)(postings, lists, count, sums);
  }

  // One more pack must follow the last.
  template <bool kTakesLeast>
  static void scatter_with(const Postings* postings, const PostingList* lists, int count,
                           float* sums) {
    for (const PostingList* list = lists; list < lists + count; ++list) {
      const float weight = list->weight;
      const Postings* pack = postings + list->begin;
      const Postings* end = postings + list->end;
      // A load may have to wait for the address of every store before it. So a pack's rows are
      // read a turn early, and its sums all before the first is written.
      std::uint64_t next = pack->rows;
      do {
        float* targets[kPackPostings];
        float totals[kPackPostings];
        const std::uint64_t rows = next;
        next = pack[1].rows;
#pragma GCC unroll 4
        for (int at = 0; at < kPackPostings; ++at) {
          targets[at] = sums + (rows >> 16 * at & 0xffff);
          totals[at] = add_term<kTakesLeast>(weight, pack->values[at], *targets[at]);
        }
#pragma GCC unroll 4
        for (int at = 0; at < kPackPostings; ++at) *targets[at] = totals[at];
      } while (++pack < end);
    }
  }

  // The `kLaneRows` vectors from row `first` on, which share their lanes' least limits.
  template <bool kTakesLeast>
  [[gnu::always_inline]] static int scan_lanes(const ScanTask& task, int first, int lane,
                                               int count) {
    const Floats untouched = -Floats{};
    Floats sums[kLaneRows];
#pragma GCC unroll 8
    for (int at = 0; at < kLaneRows; ++at) {
      sums[at] = floats_at(task.sums + first + at * kScanLanes);
      __builtin_memcpy(task.sums + first + at * kScanLanes, &untouched, sizeof(untouched));
    }
    // A negative weight turns -0 into 0, which only lets a pair through to the exact step.
    for (const DenseColumn* column = task.dense; column < task.dense + task.num_dense; ++column) {
      const float* values = task.dense_values + std::int64_t{column->slot} * task.stride + first;
#pragma GCC unroll 8
      for (int at = 0; at < kLaneRows; ++at) {
        sums[at] = add_term<kTakesLeast>(column->weight - Floats{},
                                         floats_at(values + at * kScanLanes), sums[at]);
      }
    }
    const auto limits = [&](const float* halves, const float* needs) {
      const Floats for_a = task.a_need + floats_at(halves);
      const Floats for_b = task.a_half + floats_at(needs);
      return for_a < for_b ? for_a : for_b;
    };
    const auto larger = [](Floats x, Floats y) { return x > y ? x : y; };
    const Floats most = larger(larger(larger(sums[0], sums[1]), larger(sums[2], sums[3])),
                               larger(larger(sums[4], sums[5]), larger(sums[6], sums[7])));
    if (Isa::at_least(most, limits(task.least_halves + lane, task.least_needs + lane)) == 0)
        [[likely]] {
      return count;
    }
    constexpr int kPerWord = 64 / kFloats < kLaneRows ? 64 / kFloats : kLaneRows;
    std::uint64_t masks[kLaneRows / kPerWord] = {};
    float products[kLaneRows * kFloats];
#pragma GCC unroll 8
    for (int at = 0; at < kLaneRows; ++at) {
      const int row = first + at * kScanLanes;
      const Floats vector = sums[at];
      const std::uint64_t mask =
          Isa::passing(vector, limits(task.b_halves + row, task.b_needs + row));
      masks[at / kPerWord] |= mask << at % kPerWord * kFloats;
      __builtin_memcpy(products + at * kFloats, &vector, sizeof(vector));
    }
    for (int word = 0; word < kLaneRows / kPerWord; ++word) {
      for (std::uint64_t mask = masks[word]; mask != 0; mask &= mask - 1) {
        const int at = 64 * word + __builtin_ctzll(mask);
        task.hits[count++] = {first + at / kFloats * kScanLanes + at % kFloats, products[at]};
      }
    }
    return count;
  }

  static int scan(ScanTask& task) {
    return task.takes_least ? scan_with<true>(task) : scan_with<false>(task);
  }

  template <bool kTakesLeast>
  static int scan_with(ScanTask& shared_task) {
    const ScanTask task = shared_task;  // A copy, which the stores cannot alias.
    int count = 0;
    int first = task.begin;
    for (; first < task.stride && count < task.most_hits; first += kScanRows) {
#pragma GCC unroll 1
      for (int lane = 0; lane < kScanLanes; lane += kFloats) {
        count = scan_lanes<kTakesLeast>(task, first + lane, first / kLaneRows + lane, count);
      }
    }
    shared_task.begin = first;
    return count;
  }
};

}  // namespace nearkin::cpu
