// The exact dense kernels, written once for any vector width. `Isa` supplies the vector types
// `Floats` and `Doubles`, `widen`, which loads floats as doubles, and `at_most` and `at_least`,
// which give a bit for each lane. Each `Isa` is private to its file, so no two builds share a
// function.
#pragma once

#include "backends/cpu/isa/kernels.hpp"
#include "backends/cpu/isa/vector_of.hpp"
#include "math/metrics.hpp"
#include "platform/unaligned.hpp"

namespace nearkin::cpu {

template <class Isa>
struct FloatKernels {
  using Doubles = typename Isa::Doubles;
  static constexpr int kDoubles = sizeof(Doubles) / sizeof(double);

  // As in math/metric.h, for vectors too.
  template <class T>
  [[gnu::always_inline]] static T combine(int metric, T total, T next) {
    if (has(metric, kLargest)) return total > next ? total : next;
    return total + next;
  }

  static void widen(const Unaligned<double>* values, double (&lanes)[kLanes]) {
    __builtin_memcpy(lanes, values, sizeof(lanes));
  }
  static void widen(const Unaligned<float>* values, double (&lanes)[kLanes]) {
#pragma GCC unroll 4
    for (int at = 0; at < kLanes; at += kDoubles) {
      const Doubles widened = Isa::widen(values + at);
      __builtin_memcpy(lanes + at, &widened, sizeof(widened));
    }
  }

  template <int kMetric, class X, class Y>
  static double sum_lanes(const DenseRow& x_row, const DenseRow& y_row, std::int64_t columns) {
    const auto* x = static_cast<const Unaligned<X>*>(x_row.values);
    const auto* y = static_cast<const Unaligned<Y>*>(y_row.values);
    const auto term_of = [&](double of_x, double of_y) {
      return term(kMetric, operand(kMetric, of_x, x_row.mean), operand(kMetric, of_y, y_row.mean));
    };
    double lanes[kLanes] = {};
    std::int64_t at = 0;
    for (; at + kLanes <= columns; at += kLanes) {
      __builtin_prefetch(static_cast<const Unaligned<X>*>(x_row.next) + at);
      __builtin_prefetch(static_cast<const Unaligned<Y>*>(y_row.next) + at);
      // Widened first, since the compiler would size its vectors by the floats.
      double xs[kLanes];
      double ys[kLanes];
      widen(x + at, xs);
      widen(y + at, ys);
#pragma GCC unroll 1
      for (int lane = 0; lane < kLanes; ++lane)
        lanes[lane] = combine(kMetric, lanes[lane], term_of(xs[lane], ys[lane]));
    }
    for (int lane = 0; at + lane < columns; ++lane)
      lanes[lane] = combine(kMetric, lanes[lane], term_of(x[at + lane].value, y[at + lane].value));
    return NK_TOTAL_OF_LANES(kMetric, lanes);
  }

  static double dense_sum(int metric, const DenseRow& x, const DenseRow& y, std::int64_t columns) {
    if (x.is_float64 && !y.is_float64) return dense_sum(metric, y, x, columns);
    return with_metric(metric, [&]<int kMetric>() {
      constexpr int kLoop = kMetric & kLoopParts;
      if (x.is_float64) return sum_lanes<kLoop, double, double>(x, y, columns);
      return y.is_float64 ? sum_lanes<kLoop, float, double>(x, y, columns)
                          : sum_lanes<kLoop, float, float>(x, y, columns);
    });
  }

  // `term` for a vector of rows.
  template <int kMetric>
  static Doubles terms(double x, Doubles y) {
    if (!uses_differences(kMetric)) return x * y;
    if (has(kMetric, kMismatches)) return y != x ? 1 - Doubles{} : Doubles{};
    const Doubles difference = x - y;
    if (has(kMetric, kSquares)) return difference * difference;
    using Bits = decltype(y < y);
    return reinterpret_cast<Doubles>(reinterpret_cast<Bits>(difference) & INT64_MAX);
  }

  template <int kMetric>
  static int exact_for(const ExactTask& task) {
    // Eight lanes of sums per row must stay in registers.
    constexpr int kRows = kDoubles == 8 ? 2 : 1;
    int count = 0;
    for (int a = 0; a < task.a_rows; a += kRows) {
      for (int b = 0; b < kExactRows; b += kDoubles) {
        const double* x = task.a + a * task.columns;
        Doubles sums[kRows][kLanes] = {};
        const auto waiting = [&](int row, int lane) {
          return task.lanes + (((a + row) * kExactRows + b) * kLanes + lane * kDoubles);
        };
        if (!task.is_first) {
#pragma GCC unroll 16
          for (int at = 0; at < kRows * kLanes; ++at)
            sums[at / kLanes][at % kLanes] = load<Doubles>(waiting(at / kLanes, at % kLanes));
        }
        for (std::int64_t column = 0; column < task.columns; column += kLanes) {
#pragma GCC unroll 8
          for (int lane = 0; lane < kLanes; ++lane) {
            const auto y = load<Doubles>(task.b + (column + lane) * kExactRows + b);
            for (int row = 0; row < kRows; ++row) {
              sums[row][lane] = combine(kMetric, sums[row][lane],
                                        terms<kMetric>(x[row * task.columns + column + lane], y));
            }
          }
        }
        if (!task.is_last) {
#pragma GCC unroll 16
          for (int at = 0; at < kRows * kLanes; ++at) {
            const Doubles sum = sums[at / kLanes][at % kLanes];
            __builtin_memcpy(waiting(at / kLanes, at % kLanes), &sum, sizeof(sum));
          }
          continue;
        }
#pragma GCC unroll 2
        for (int row = 0; row < kRows; ++row) {
          count = finish<kMetric>(task, a + row, b, NK_TOTAL_OF_LANES(kMetric, sums[row]), count);
        }
      }
    }
    return count;
  }

  template <int kMetric>
  [[gnu::always_inline]] static int finish(const ExactTask& task, int a, int b, Doubles sums,
                                           int count) {
    double keys[kDoubles];
    __builtin_memcpy(keys, &sums, sizeof(keys));
    const double norm = task.a_norms[a];
#pragma GCC unroll 1
    for (int at = 0; at < kDoubles; ++at) {
      keys[at] = key_of_sum(kMetric, task.width, keys[at], norm, task.b_norms[b + at]);
    }
    const auto cutoffs = load<Doubles>(task.b_cutoffs + b);
    const Doubles own = task.a_cutoffs[a] - Doubles{};
    unsigned mask = Isa::at_most(load<Doubles>(keys), cutoffs < own ? own : cutoffs);
    for (; mask != 0; mask &= mask - 1) {
      const int at = __builtin_ctz(mask);
      task.hits[count++] = {keys[at], a, b + at};
    }
    return count;
  }

  static int exact(const ExactTask& task) {
    return with_metric(task.metric, [&]<int kMetric>() { return exact_for<kMetric>(task); });
  }
};

}  // namespace nearkin::cpu
