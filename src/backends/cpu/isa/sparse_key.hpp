// `sparse_key` of math/metric.h without its unpredictable branches: each entry of one row is looked
// up in a vector of the other's columns. The same terms are added in the same order, along with
// zeros, which change no total.
#pragma once

#include "backends/cpu/isa/float_kernels.hpp"

namespace nearkin::cpu {

template <class Isa>
struct SparseKey {
  using Ints = typename Isa::Ints;
  static constexpr int kInts = sizeof(Ints) / sizeof(int);

  // The last vector of `y` reaches back into the rows before it, so `y.end` is at least `kInts`.
  template <int kMetric, class Value>
  static double sum(double width, SparseRow x, double x_mean, SparseRow y, double y_mean) {
    constexpr double kShares[2] = {0, 1};
    const auto add = [](double& total, double next) { total = combine(kMetric, total, next); };
    const auto x_at = [&](long at) {
      return operand(kMetric, static_cast<const Value*>(x.values)[at], x_mean);
    };
    const auto y_at = [&](long at) {
      return operand(kMetric, static_cast<const Value*>(y.values)[at], y_mean);
    };
    const long entries = (x.end - x.at) + (y.end - y.at);
    SparseSums sums{};
    while (y.at < y.end) {
      const int count = y.end - y.at < kInts ? static_cast<int>(y.end - y.at) : kInts;
      const auto columns = load<Ints>(y.columns + y.at + count - kInts);
      const int last = y.at + count == y.end ? int{kNoColumn} : y.columns[y.at + count - 1];
      unsigned matched = 0;
      for (; x.at < x.end && x.columns[x.at] <= last; ++x.at) {
        const unsigned match = Isa::equal(columns, x.columns[x.at] + Ints{}) >> (kInts - count);
        const int is_shared = match != 0 ? 1 : 0;
        const double other = y_at(y.at + __builtin_ctz(match | 1U << (count - 1)));
        add(sums.shared, kShares[is_shared] * term(kMetric, x_at(x.at), other));
        if (lone_values_count(kMetric))
          add(sums.only_x, kShares[1 - is_shared] * lone_term(kMetric, x_at(x.at)));
        matched |= match;
      }
      for (int at = 0; lone_values_count(kMetric) && at < count; ++at) {
        add(sums.only_y, kShares[~matched >> at & 1] * lone_term(kMetric, y_at(y.at + at)));
      }
      sums.num_shared += __builtin_popcount(matched);
      y.at += count;
    }
    return total_of(kMetric, width, sums, entries, x_mean, y_mean);
  }

  static double key(const Space& space, const SparseRow& x, const RowFacts& x_facts,
                    const SparseRow& y, const RowFacts& y_facts) {
    if (x.end - x.at > y.end - y.at) return key(space, y, y_facts, x, x_facts);
    if (space.in_lanes != 0) {
      return with_metric(space.metric, [&]<int kMetric>() {
        return sparse_key(kMetric, space.width, true, x, x_facts, y, y_facts);
      });
    }
    if (y.end < kInts || x.is_float64 != y.is_float64) {
      return sparse_key(space.metric, space.width, false, x, x_facts, y, y_facts);
    }
    return with_metric(space.metric, [&]<int kMetric>() {
      const double total = x.is_float64
                               ? sum<kMetric, double>(space.width, x, x_facts.mean, y, y_facts.mean)
                               : sum<kMetric, float>(space.width, x, x_facts.mean, y, y_facts.mean);
      return total != total ? total
                            : key_of_sum(kMetric, space.width, total, x_facts.norm, y_facts.norm);
    });
  }
};

}  // namespace nearkin::cpu
