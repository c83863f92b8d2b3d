// A metric's exact value, from its description. metrics.hpp has the descriptions.
// docs/exactness.md writes down the order of operations that this file must keep.
//
// A *key* is the reported value, negated for `dot`, so that smaller is always nearer.
#ifndef NEARKIN_MATH_METRIC_H
#define NEARKIN_MATH_METRIC_H

#ifndef __OPENCL_VERSION__
#include "math/sphere.h"
#endif

NK_BEGIN

// The parts of a description. Wherever the engine has an `int metric`, it is a union of these.
enum {
  // An operand is a stored value, unless it is
  kLessMean = 1 << 0,  // the value less its row's mean,
  kPresence = 1 << 1,  // or 1 for any value but 0.
  // A column's term is
  kProducts = 0,         // x y,
  kSquares = 1 << 2,     // (x - y)²,
  kMagnitudes = 1 << 3,  // |x - y|,
  kMismatches = 1 << 9,  // or 1 if x and y differ.
  // A pair's total is the sum of its terms, unless it is
  kLargest = 1 << 4,  // the largest of them.
  // Its key is that total, unless it is
  kRoot = 1 << 5,     // the root of the total,
  kNegated = 1 << 6,  // its negative,
  kAngle = 1 << 7,    // 1 - total / (‖x‖ ‖y‖),
  kOverlap = 1 << 8,  // 1 - total / (‖x‖² + ‖y‖² - total),
  kShare = 1 << 10,   // or the total over the number of columns.
  // A row may hold any finite values, unless
  kOnlyBits = 1 << 11,  // each must be 0 or 1,
  kSphere = 1 << 12,  // or they are a latitude and a longitude, whose key is in sphere.h. Those are
  kDegrees = 1 << 13,  // in radians, or with this in degrees.
  // The parts that a loop over columns depends on, and those that no kernel of tiles does.
  kLoopParts = kLessMean | kPresence | kSquares | kMagnitudes | kMismatches | kLargest,
  kInputParts = kOnlyBits | kSphere | kDegrees
};

NK_FUNCTION bool has(int metric, int parts) { return (metric & parts) != 0; }

// Column j of a dense pair is added to lane j % kLanes.
enum { kLanes = 8 };

// Stands for the row at a position that a leaf leaves empty.
enum { kNoRow = -1 };

// A query's label differs from that of every row, and no row's label is `kMixedLabels`.
enum { kQueryLabel = -1, kMixedLabels = -2 };

NK_STRUCT(RowFacts) {
  // The row's total with itself, or for a metric of differences, with zero. On a sphere it is the
  // cosine of the latitude.
  double norm;
  double mean;  // 0 unless the metric takes it off.
  int id;       // The caller's row number.
  int label;    // Rows with one label are not neighbours. Without groups, each has its own.
};

NK_FUNCTION bool uses_differences(int metric) {
  return has(metric, kSquares | kMagnitudes | kMismatches);
}
NK_FUNCTION bool uses_unit_rows(int metric) { return has(metric, kAngle | kOverlap); }

NK_FUNCTION double operand(int metric, double value, double mean) {
  if (has(metric, kPresence)) return value != 0 ? 1.0 : 0.0;
  return has(metric, kLessMean) ? value - mean : value;
}

NK_FUNCTION double term(int metric, double x, double y) {
  if (has(metric, kMagnitudes)) return fabs(x - y);
  if (has(metric, kMismatches)) return x != y ? 1.0 : 0.0;
  return has(metric, kSquares) ? (x - y) * (x - y) : x * y;
}

NK_FUNCTION double combine(int metric, double total, double next) {
  if (has(metric, kLargest)) return total > next ? total : next;
  return total + next;
}

#define NK_FOUR_LANES(metric, lane) \
  combine(metric, combine(metric, (lane)[0], (lane)[1]), combine(metric, (lane)[2], (lane)[3]))
#define NK_TOTAL_OF_LANES(metric, lane) \
  combine(metric, NK_FOUR_LANES(metric, lane), NK_FOUR_LANES(metric, (lane) + 4))

NK_FUNCTION double within_0_and_2(double value) {
  return value < 0 ? 0.0 : value > 2 ? 2.0 : value;
}

NK_FUNCTION double key_of_sum(int metric, double width, double sum, double x_norm, double y_norm) {
  if (has(metric, kShare)) return sum == 0 ? 0.0 : sum / width;
  if (has(metric, kRoot)) return sqrt(sum);
  if (has(metric, kNegated)) return 0.0 - sum;
  if (has(metric, kOverlap)) {
    const double either = (x_norm + y_norm) - sum;
    return (either - sum) / (either == 0 ? 1.0 : either);
  }
  if (has(metric, kAngle)) {
    const double norms = x_norm * y_norm;
    return norms == 0 ? 1.0 : within_0_and_2(1.0 - sum / sqrt(norms));
  }
  return sum;
}

// The same for two rows of 0 and 1, from how many ones they share and how many each has. Every sum
// is a whole number, so its order does not matter.
NK_FUNCTION double key_of_counts(int metric, double width, double shared, double x_ones,
                                 double y_ones) {
  const double sum = uses_differences(metric) ? (x_ones + y_ones) - 2 * shared : shared;
  return key_of_sum(metric, width, sum, x_ones, y_ones);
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
  return has(metric, kLessMean) ? x : term(metric, x, 0.0);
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
  if (!has(metric, kLessMean))
    return combine(metric, sums.shared, combine(metric, sums.only_x, sums.only_y));
  const double in_neither = width - (double)(entries - sums.num_shared);
  return (sums.shared + in_neither * (x_mean * y_mean)) -
         (y_mean * sums.only_x + x_mean * sums.only_y);
}

NK_FUNCTION bool lone_values_count(int metric) {
  return uses_differences(metric) || has(metric, kLessMean);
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
    sums.shared = combine(metric, sums.shared, term(metric, x, y));
    ++sums.num_shared;
  } else if (lone_values_count(metric) && x_column < y_column) {
    sums.only_x = combine(metric, sums.only_x, lone_term(metric, x));
  } else if (lone_values_count(metric)) {
    sums.only_y = combine(metric, sums.only_y, lone_term(metric, y));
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

// The sum that two sparse rows have when they are stored dense, bit for bit, since a column that
// neither has adds 0 to its lane. That does not hold of a metric that takes off a mean.
NK_FUNCTION double sum_in_lanes(int metric, SparseRow x, SparseRow y, bool* shares_a_column) {
  double lanes[kLanes] = {0, 0, 0, 0, 0, 0, 0, 0};
  bool is_shared = false;
  while (x.at < x.end && y.at < y.end) {
    const int x_column = x.columns[x.at];
    const int y_column = y.columns[y.at];
    const int in_x = x_column <= y_column;
    const int in_y = y_column <= x_column;
    // Multiplying by 0 or 1 leaves no branch to mispredict.
    lanes[(x_column < y_column ? x_column : y_column) & (kLanes - 1)] +=
        term(metric, in_x * next_operand(metric, x, 0), in_y * next_operand(metric, y, 0));
    is_shared |= x_column == y_column;
    x.at += in_x;
    y.at += in_y;
  }
  for (SparseRow rest = x.at < x.end ? x : y; uses_differences(metric) && rest.at < rest.end;
       ++rest.at)
    lanes[rest.columns[rest.at] & (kLanes - 1)] += term(metric, next_operand(metric, rest, 0), 0.0);
  *shares_a_column = is_shared;
  return NK_TOTAL_OF_LANES(metric, lanes);
}

// NaN if the rows share no column. `in_lanes` says that the caller's rows were dense.
NK_FUNCTION double sparse_key(int metric, double width, bool in_lanes, SparseRow x,
                              RowFacts x_facts, SparseRow y, RowFacts y_facts) {
  bool shares_a_column = true;
  const double sum = in_lanes ? sum_in_lanes(metric, x, y, &shares_a_column)
                              : sparse_sum(metric, width, x, x_facts.mean, y, y_facts.mean);
  return sum != sum || !shares_a_column
             ? NAN
             : key_of_sum(metric, width, sum, x_facts.norm, y_facts.norm);
}

// What a row's operands are multiplied by to give its coordinates.
NK_FUNCTION double unit_factor(int metric, double norm) {
  if (!uses_unit_rows(metric)) return 1.0;
  return norm == 0 ? 0.0 : 1.0 / sqrt(norm);
}

// Boxes and sketches are made of coordinates. A mismatch is at least the squared difference of two
// signs, and just that for values of 0 and 1, or of -1 and 1. A site on a sphere has three
// coordinates, which `point_of_site` gives.
NK_FUNCTION double coordinate(int metric, double value, double mean, double factor) {
  if (has(metric, kMismatches)) return value > 0 ? 1.0 : 0.0;
  return operand(metric, value, mean) * factor;
}

NK_FUNCTION long num_coordinates(int metric, long columns) {
  return has(metric, kSphere) ? 3 : columns;
}

// The one number of a sparse row that decides its key with any row that shares no column with it.
NK_FUNCTION double disjoint_size(int metric, double width, RowFacts row) {
  if (has(metric, kLessMean)) return sqrt(width) * row.mean * unit_factor(metric, row.norm);
  if (has(metric, kOverlap)) return row.norm == 0 ? 0.0 : 1.0;
  return uses_differences(metric) ? row.norm : 0.0;
}

// It never falls as `y_size` rises, or for a negative `x_size`, as `y_size` falls.
NK_FUNCTION double disjoint_key(int metric, double width, double x_size, double y_size) {
  if (has(metric, kLessMean)) return within_0_and_2(1.0 + x_size * y_size);
  const double total = uses_differences(metric) ? combine(metric, x_size, y_size) : 0.0;
  return key_of_sum(metric, width, total, x_size, y_size);
}

// The largest total of a pair with at most this key, where the terms are the squared differences of
// its coordinates, or the metric's own if those are magnitudes. `slack` bounds the key's rounding.
// A negated product has no such limit.
NK_FUNCTION double reach_of(int metric, double width, double key, double slack) {
  const double most = key < 0 ? 0.0 : key;
  if (has(metric, kSphere)) return squared_chord_within(most, has(metric, kDegrees));
  if (has(metric, kShare)) return (most < 1 ? most : 1.0) * width * (1.0 + slack);
  if (has(metric, kRoot)) return most * most * (1.0 + slack);
  // The cosine of two sets is at least their Dice coefficient, 2J / (1 + J).
  if (has(metric, kOverlap)) return (most < 1 ? 2.0 * most / (2.0 - most) : 2.0) + slack;
  return has(metric, kAngle) ? 2.0 * most + slack : most * (1.0 + slack);
}

NK_END
#endif
