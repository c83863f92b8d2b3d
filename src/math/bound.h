// Makes the terms of filter.h, in float64, and rounds each of them the safe way.
#ifndef NEARKIN_MATH_BOUND_H
#define NEARKIN_MATH_BOUND_H

#ifndef __OPENCL_VERSION__
#include "math/filter.h"
#include "math/metric.h"
#endif

NK_BEGIN

// What the rows of one job have in common.
NK_STRUCT(Space) {
  double width;  // The declared number of columns.
  // A power of two that brings a usual row's largest coordinate to about 2^10. For `kDifferences`
  // it is the number of steps in a unit, which all leaves share.
  double prescale;
  double slack;    // More than the relative rounding error of any float64 sum over a row.
  double id_unit;  // One over about the largest row number.
  int metric;
  int product;   // One of those in filter.h.
  int in_lanes;  // See `sparse_key`.
  int unused;
};

// Sketches are for rows whose terms float32 can hold. Any other gets an infinite rounding error,
// so that all its pairs pass, and it slows only its own leaf.
NK_FUNCTION bool is_in_range(double prescaled_square) { return prescaled_square < 0x1p100; }

// Sparse rows are sketched under every metric. Roots suit magnitudes, as (√a - √b)² <= |a - b|.
NK_FUNCTION double sparse_coordinate(int metric, double value, double factor) {
  if (has(metric, kMismatches)) return 1.0;
  return has(metric, kMagnitudes) ? sqrt(fabs(value)) : coordinate(metric, value, 0, factor);
}

// The margin also covers the handful of float32 operations in filter.h.
NK_FUNCTION float safely_below(double value) {
  return (float)(value - 0x1p-20 * fabs(value) - 0x1p-100);
}

NK_FUNCTION float safely_above(double value) { return -safely_below(-value); }

// Steps per unit for a leaf with this largest coordinate and norm. Holding norms to 2^14 steps,
// plus at most one step of rounding in each of 2^20 columns, keeps products under kNeverReached.
NK_FUNCTION float steps_for(double levels, double peak, double norm) {
  double steps = 0x1p40;
  if (peak * steps > levels) steps = levels / peak;
  if (norm * steps > 0x1p14) steps = 0x1p14 / norm;
  return safely_below(steps);
}

enum { kMixedValues = 16 };

// A Hadamard transform. It keeps distances, and shares one large value among all.
NK_FUNCTION void mix_values(double* values) {
  NK_UNROLL for (int level = 0; level < 4; ++level) {
    NK_UNROLL for (int at = 0; at < kMixedValues; ++at) {
      const int other = at ^ (1 << level);
      if (other < at) continue;
      const double difference = values[at] - values[other];
      values[at] += values[other];
      values[other] = difference;
    }
  }
  NK_UNROLL for (int at = 0; at < kMixedValues; ++at) values[at] *= 0.25;
}

// `square` is the sum of a row's squared integers, and `misses` of their squared rounding errors.
NK_FUNCTION RowBound quantized_bound(Space space, double square, double misses, float steps) {
  const double norm = sqrt(square) / steps;
  const double error = (sqrt(misses) / steps) * (1.0 + 0x1p-20) + 0x1p-20 * norm + 0x1p-60;
  const bool is_dot = has(space.metric, kNegated);
  RowBound bound;
  bound.half_square = is_dot ? 0.0f : safely_below((norm * norm - error * error) / 2);
  bound.weight2 = is_dot ? safely_above(error) : 0.0f;
  bound.spread1 = safely_above(error);
  bound.spread2 = is_dot ? safely_above(norm + error) : 0.0f;
  bound.base = is_dot ? 0.0f : safely_below(norm * norm / 2);
  bound.weight = safely_above(is_dot ? norm : error);
  return bound;
}

// For a sparse row with this squared norm in sketch space, whose sketch products fall short of
// the true ones by at most the sum of the two rows' `shortfall`. The square of a row that is out of
// range is infinite.
NK_FUNCTION RowBound product_bound(Space space, RowFacts row, double square, double shortfall) {
  const bool has_norms = !has(space.metric, kNegated | kLessMean);
  // Correlation is the product of the scaled rows less that of their sizes.
  const double size = has(space.metric, kLessMean)
                          ? disjoint_size(space.metric, space.width, row) * space.prescale
                          : 0.0;
  RowBound bound;
  bound.half_square =
      is_in_range(square)
          ? safely_below((has_norms ? square / 2 : 0.0) - space.slack * square - shortfall)
          : -INFINITY;
  bound.weight2 = size < 0 ? (float)-size : 0.0f;
  bound.spread1 = safely_above(-size);
  bound.spread2 = safely_above(size);
  bound.base = bound.half_square;
  bound.weight = size > 0 ? (float)size : 0.0f;
  return bound;
}

// For a row whose rounding errors add up to `misses` steps. If two rows are r apart, their sketches
// are at most r and both rows' errors apart.
NK_FUNCTION RowBound difference_bound(Space space, double misses) {
  const float error = safely_below(-misses - 0x1p-40 * space.width);
  const RowBound bound = {error, 0, 0, 0, error, 0};
  return bound;
}

// Rows of bits that tie are told apart by their numbers within the test itself. A later row needs a
// product that is larger by a small weight times the difference of the two ranks. That weight is
// less than what any nearer row has to spare.
NK_FUNCTION double rank_of_id(Space space, int id) {
  const double rank = id * space.id_unit;
  return rank < 1 ? rank : 1.0;
}

// The norm of a row of bits is its number of ones, and so is `weight` here.
NK_FUNCTION RowBound bits_bound(Space space, RowFacts row) {
  const int metric = space.metric;
  // Two empty sets are at 0, so an empty one never counts as a tie.
  const double rank = row.norm == 0 ? 0.0 : rank_of_id(space, row.id);
  RowBound bound;
  bound.half_square = 0;
  bound.weight2 = has(metric, kOverlap) ? (float)(0.5 / (row.norm + space.width + 1))
                  : has(metric, kAngle) ? 0x1p-10f
                                        : 0.25f;
  bound.spread1 = safely_above(has(metric, kAngle) ? -sqrt(row.norm) : -row.norm);
  bound.spread2 = safely_above(-rank);
  bound.base = (float)((has(metric, kNegated) ? 0.0 : row.norm / 2) + rank / 4);
  bound.weight = (float)row.norm;
  return bound;
}

// With n ones in this row and m in the other, they must share (n + m - D) / 2 to differ in D
// columns, (n + m) t / (1 + t) for an overlap of t, and t sqrt(n m) for a cosine of t.
NK_FUNCTION Demand bits_demand(Space space, RowBound row, double key, int id) {
  const int metric = space.metric;
  const double similarity = key < 0 ? 1.0 : key < 1 ? 1 - key : 0.0;
  double need = 0;
  double weight = 0;
  if (uses_differences(metric)) {
    need = (row.weight - floor(reach_of(metric, space.width, key, space.slack))) / 2;
    weight = 0.5;
  } else if (has(metric, kOverlap)) {
    weight = similarity / (1 + similarity);
    need = weight * row.weight;
  } else if (has(metric, kAngle)) {
    weight = similarity * sqrt((double)row.weight);
  } else {
    need = -key;
  }
  // Equal cosines may round to different keys, unless they are 0.
  const double rank = has(metric, kAngle) && key != 1 ? 1.0 : rank_of_id(space, id);
  const Demand demand = {safely_below(need - row.weight2 * rank),
                         weight > 0x1p-60 ? safely_below(weight) : 0.0f};
  return demand;
}

// What a row asks of others once its list admits nothing after the row `id` at `key`.
NK_FUNCTION Demand demand_for(Space space, RowBound row, double key, int id) {
  if (space.product == kSharedBits) return bits_demand(space, row, key, id);
  const double most = reach_of(space.metric, space.width, key, space.slack);
  if (space.product == kDifferences) {
    const Demand demand = {safely_below(row.base - most * space.prescale), 0};
    return demand;
  }
  const double area = space.prescale * space.prescale;
  // The largest term says nothing of the sum of all.
  double given_up = has(space.metric, kLargest) ? INFINITY : most * area / 2;
  Demand demand;
  demand.weight1 = row.weight;
  if (has(space.metric, kNegated)) {
    given_up = key * area;
  } else if (space.product == kSignedProducts) {
    const double reach = sqrt(2 * given_up) + row.weight;
    given_up = reach * reach / 2 * (1.0 + 0x1p-40);
    demand.weight1 = safely_above(reach);
  } else if (has(space.metric, kLessMean)) {
    given_up -= area;
  }
  demand.need = safely_below(row.base - given_up);
  return demand;
}

NK_END
#endif
