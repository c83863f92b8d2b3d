// The test that rules pairs out. Row j can enter row i's list only if the product of their
// sketches is at least
//
//     need[i] + half[j] - weight1[i] * spread1[j] - weight2[i] * spread2[j].
//
// `need` and `weight1` follow row i's k-th key; the rest is fixed. A filter kernel puts a leaf's
// largest spreads in place of row j's, which leaves two integers per row and an integer test per
// pair. docs/exactness.md has the proof. Nothing here uses float64.
#ifndef NEARKIN_MATH_FILTER_H
#define NEARKIN_MATH_FILTER_H

#ifndef __OPENCL_VERSION__
#include "math/dialect.h"
#endif

NK_BEGIN

// What the product of two sketches is.
enum {
  kSignedProducts,    // Of rounded coordinates.
  kUnsignedProducts,  // At least that of two sparse rows' coordinates, less their shortfalls.
  kDifferences,       // The sum of the differences of rounded coordinates, negated.
  kSharedBits         // The number of columns in which both rows have a 1.
};

// A leaf of the tree has positions for this many rows, whose sketches share one scale. A tile is a
// pair of leaves. The lowest nodes above the leaves are branches.
enum { kLeafRows = 256, kBranchLeaves = 32 };

// Bit n of `open` stands for the tile of `leaf` and the other side's leaf `first_partner + n`.
NK_STRUCT(TileRun) {
  int leaf;
  int first_partner;
  unsigned open;
  int masks;  // If its partners' rows are gathered, where the masks of those are.
};

// Of each 16 columns, those whose number has bit 1 set make one *short sum*, and the rest another.
// If the integers of each have at most this norm, a product of two fits 16 bits at every step.
// If each even column and the next have at most the last norm, their product with another row's
// fits 16 bits even where that is stored plus 128.
enum { kShortSumColumns = 16, kLongestShortSum = 181, kLongestPair = 111 };

// Sketch products lie strictly within ±kNeverReached, so neither limit can overflow a test.
enum { kNeverReached = 1 << 29, kAlwaysReached = -(1 << 30) };

// What row i asks of other rows. Both numbers only get stricter, so stale ones are safe.
NK_STRUCT(Demand) {
  float need;
  float weight1;
};

NK_STRUCT(RowBound) {
  float half_square;
  float weight2;
  float spread1;
  float spread2;
  float base;    // `need` before the k-th key is taken off. Less this, a product ranks the row.
  float weight;  // `weight1` before the k-th key is added.
};

NK_FUNCTION bool is_empty(RowBound bound) { return bound.half_square == INFINITY; }

NK_STRUCT(LeafBound) {
  float steps;  // Integer steps per unit of sketch space.
  float spread1;
  float spread2;
  int rows;  // They come first, and the leaf's other positions are empty.
};

// The two integers of one row in one tile. With `a` and `b` for the two rows of a pair, it passes
// if its product is at least a.need + b.half_square or b.need + a.half_square.
NK_STRUCT(Limits) {
  int need;
  int half_square;
};

// Infinite thresholds can make NaN, which must pass.
NK_FUNCTION float within_limits(float value) {
  const float raised = value > (float)kAlwaysReached ? value : (float)kAlwaysReached;
  return raised < (float)kNeverReached ? raised : (float)kNeverReached;
}

NK_FUNCTION int to_limit(float value) {
  const float clamped = within_limits(value);
  const int truncated = (int)clamped;
  return truncated - (clamped < (float)truncated);
}

// A product less the other row's limit is an integer, so the need that it must reach is rounded up.
NK_FUNCTION int to_need(float value) {
  const float clamped = within_limits(value);
  const int truncated = (int)clamped;
  return truncated + (clamped > (float)truncated);
}

NK_FUNCTION float need_against(Demand demand, float weight2, float spread1, float spread2) {
  return demand.need - demand.weight1 * spread1 - weight2 * spread2;
}

// `asks` is whether the row has a list, and `offers` whether the other leaf's rows have.
NK_FUNCTION Limits limits_of(Demand demand, RowBound row, float own_steps, LeafBound other,
                             bool asks, bool offers) {
  const float steps = own_steps * other.steps;
  const float need = need_against(demand, row.weight2, other.spread1, other.spread2);
  Limits limits;
  limits.need = asks ? to_need(need * steps) : kNeverReached;
  limits.half_square = offers ? to_limit(row.half_square * steps) : kNeverReached;
  return limits;
}

NK_FUNCTION int least_product(Limits a, Limits b) {
  const int for_a = a.need + b.half_square;
  const int for_b = b.need + a.half_square;
  return for_a < for_b ? for_a : for_b;
}

// The same test for one pair, with its own spreads. `product` is in units of sketch space.
NK_FUNCTION bool may_enter(float product, Demand demand, RowBound own, RowBound other) {
  const float need = need_against(demand, own.weight2, other.spread1, other.spread2);
  return !(product + 0x1p-20f * fabs(product) < need + other.half_square);
}

NK_END
#endif
