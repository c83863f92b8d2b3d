// The metrics: each one's exact value, and how far apart it lets two rows be in sketch space.
// docs/exactness.md writes down the order of operations that this file must keep.
//
// A *key* is the reported value, negated for `dot`, so that smaller is always nearer.
#ifndef NEARKIN_MATH_METRIC_H
#define NEARKIN_MATH_METRIC_H

#ifndef __OPENCL_VERSION__
#include "math/dialect.h"
#endif

NK_BEGIN

// In the order of `nearkin::Metric`.
enum { kEuclidean, kSqEuclidean, kCosine, kDot, kCorrelation, kJaccard, kManhattan };

// Column j of a dense pair is added to lane j % kLanes.
enum { kLanes = 8 };

NK_STRUCT(RowFacts) {
  double norm;  // The row's sum with itself, or for a metric of differences, with zero.
  double mean;  // 0 except under correlation.
  int id;       // The caller's row number.
  int label;    // Rows with one label are not neighbours. Without groups, each has its own.
};

NK_FUNCTION bool sums_differences(int metric) {
  return metric == kEuclidean || metric == kSqEuclidean || metric == kManhattan;
}

NK_FUNCTION bool uses_unit_rows(int metric) {
  return metric == kCosine || metric == kCorrelation || metric == kJaccard;
}

// A stored value as it enters a term.
NK_FUNCTION double operand(int metric, double value, double mean) {
  if (metric == kJaccard) return value != 0 ? 1.0 : 0.0;
  return metric == kCorrelation ? value - mean : value;
}

NK_FUNCTION double term(int metric, double x, double y) {
  if (metric == kManhattan) return fabs(x - y);
  return sums_differences(metric) ? (x - y) * (x - y) : x * y;
}

#define NK_SUM_LANES(lane)                               \
  ((((lane)[0] + (lane)[1]) + ((lane)[2] + (lane)[3])) + \
   (((lane)[4] + (lane)[5]) + ((lane)[6] + (lane)[7])))

NK_FUNCTION double within_0_and_2(double value) {
  return value < 0 ? 0.0 : value > 2 ? 2.0 : value;
}

NK_FUNCTION double key_of_sum(int metric, double sum, double x_norm, double y_norm) {
  if (metric == kEuclidean) return sqrt(sum);
  if (metric == kDot) return 0.0 - sum;
  if (metric == kJaccard) {
    const double either = (x_norm + y_norm) - sum;
    return (either - sum) / (either == 0 ? 1.0 : either);
  }
  if (metric == kCosine || metric == kCorrelation) {
    const double norms = x_norm * y_norm;
    return norms == 0 ? 1.0 : within_0_and_2(1.0 - sum / sqrt(norms));
  }
  return sum;
}

NK_FUNCTION double value_at(NK_GLOBAL const void* values, bool is_float64, long at) {
  return is_float64 ? ((NK_GLOBAL const double*)values)[at] : ((NK_GLOBAL const float*)values)[at];
}

// Entries [at, end) of a CSR matrix, with rising columns and no zeros.
NK_STRUCT(SparseRow) {
  NK_GLOBAL const int* columns;
  NK_GLOBAL const void* values;
  long at;
  long end;
  bool is_float64;
};

enum { kNoColumn = 0x7fffffff };

NK_FUNCTION int next_column(SparseRow row) {
  return row.at < row.end ? row.columns[row.at] : kNoColumn;
}

NK_FUNCTION double next_operand(int metric, SparseRow row, double mean) {
  return operand(metric, value_at(row.values, row.is_float64, row.at), mean);
}

// What a value adds where the other row has none.
NK_FUNCTION double lone_term(int metric, double x) {
  return metric == kCorrelation ? x : term(metric, x, 0.0);
}

NK_STRUCT(SparseSums) {
  double shared;
  double only_x;
  double only_y;
  int num_shared;
};

// The sum of two sparse rows with this many entries in all, or NaN if they share no column: see
// `disjoint_key`.
NK_FUNCTION double total_of(int metric, double width, SparseSums sums, long entries, double x_mean,
                            double y_mean) {
  if (sums.num_shared == 0) return NAN;
  if (metric != kCorrelation) return sums.shared + (sums.only_x + sums.only_y);
  const double in_neither = width - (double)(entries - sums.num_shared);
  return (sums.shared + in_neither * (x_mean * y_mean)) -
         (y_mean * sums.only_x + x_mean * sums.only_y);
}

NK_FUNCTION bool lone_values_count(int metric) {
  return sums_differences(metric) || metric == kCorrelation;
}

// Whether two rows that have come to these columns have more to add.
NK_FUNCTION bool sums_go_on(int metric, int x_column, int y_column) {
  return lone_values_count(metric) ? x_column != kNoColumn || y_column != kNoColumn
                                   : x_column != kNoColumn && y_column != kNoColumn;
}

// Adds the earlier of two columns. An operand is used only if its column counts.
NK_FUNCTION SparseSums add_column(int metric, SparseSums sums, int x_column, double x, int y_column,
                                  double y) {
  if (x_column == y_column) {
    sums.shared += term(metric, x, y);
    ++sums.num_shared;
  } else if (lone_values_count(metric) && x_column < y_column) {
    sums.only_x += lone_term(metric, x);
  } else if (lone_values_count(metric)) {
    sums.only_y += lone_term(metric, y);
  }
  return sums;
}

NK_FUNCTION double sparse_sum(int metric, double width, SparseRow x, double x_mean, SparseRow y,
                              double y_mean) {
  const long entries = (x.end - x.at) + (y.end - y.at);
  SparseSums sums = {0, 0, 0, 0};
  int x_column = next_column(x);
  int y_column = next_column(y);
  while (sums_go_on(metric, x_column, y_column)) {
    const bool in_x = x_column <= y_column;
    const bool in_y = y_column <= x_column;
    if (lone_values_count(metric) || (in_x && in_y)) {
      sums = add_column(metric, sums, x_column, in_x ? next_operand(metric, x, x_mean) : 0.0,
                        y_column, in_y ? next_operand(metric, y, y_mean) : 0.0);
    }
    x.at += in_x;
    y.at += in_y;
    x_column = next_column(x);
    y_column = next_column(y);
  }
  return total_of(metric, width, sums, entries, x_mean, y_mean);
}

NK_FUNCTION double sparse_key(int metric, double width, SparseRow x, RowFacts x_facts, SparseRow y,
                              RowFacts y_facts) {
  const double sum = sparse_sum(metric, width, x, x_facts.mean, y, y_facts.mean);
  return sum != sum ? sum : key_of_sum(metric, sum, x_facts.norm, y_facts.norm);
}

// What a row is multiplied by on its way into sketch space.
NK_FUNCTION double unit_factor(int metric, double norm) {
  if (!uses_unit_rows(metric)) return 1.0;
  return norm == 0 ? 0.0 : 1.0 / sqrt(norm);
}

// The one number of a sparse row that decides its key with any row that shares no column with it.
NK_FUNCTION double disjoint_rank(int metric, double width, RowFacts row) {
  if (metric == kCorrelation) return sqrt(width) * row.mean * unit_factor(metric, row.norm);
  if (metric == kJaccard) return row.norm == 0 ? 0.0 : 1.0;
  return sums_differences(metric) ? row.norm : 0.0;
}

// It never falls as `y_rank` rises, or for a negative `x_rank`, as `y_rank` falls.
NK_FUNCTION double disjoint_key(int metric, double x_rank, double y_rank) {
  if (metric == kCorrelation) return within_0_and_2(1.0 + x_rank * y_rank);
  return key_of_sum(metric, sums_differences(metric) ? x_rank + y_rank : 0.0, x_rank, y_rank);
}

// A value's coordinate in sketch space. Roots suit manhattan since (√a - √b)² <= |a - b|.
NK_FUNCTION double embed(int metric, double value, double mean, double factor) {
  return metric == kManhattan ? sqrt(fabs(value)) : operand(metric, value, mean) * factor;
}

// The most that the squared distance in sketch space can be for a pair with at most this key.
// `slack` bounds the key's rounding. `dot` has no such limit, and bounds the product itself.
NK_FUNCTION double squared_reach(int metric, double key, double slack) {
  const double most = key < 0 ? 0.0 : key;
  if (metric == kEuclidean) return most * most * (1.0 + slack);
  // The cosine of two sets is at least their Dice coefficient, 2J / (1 + J).
  if (metric == kJaccard) return (most < 1 ? 2.0 * most / (2.0 - most) : 2.0) + slack;
  return uses_unit_rows(metric) ? 2.0 * most + slack : most * (1.0 + slack);
}

NK_END
#endif
