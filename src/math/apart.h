// Two tests that rule out many pairs at once, where the rows of a panel lie close together.
// Both bound the distance in sketch space from below, so neither serves `dot`.
// docs/exactness.md has the proofs.
#ifndef NEARKIN_MATH_APART_H
#define NEARKIN_MATH_APART_H

#ifndef __OPENCL_VERSION__
#include "math/filter.h"
#endif

NK_BEGIN

// A ball around a panel, from the largest squared distance of its rows from any one point.
// The margin covers the rounding of that sum, and of the coordinates around the point.
NK_FUNCTION double safe_radius(double most_square, double centre_norm) {
  return sqrt(most_square) * (1.0 + 0x1p-20) + 0x1p-48 * centre_norm + 1e-150;
}

// Whether no two rows of two balls are within `squared_reach` of each other.
NK_FUNCTION bool balls_are_apart(double centre_distance, double radii, double squared_reach) {
  const double gap = centre_distance * (1.0 - 0x1p-20) - radii;
  return gap > 0 && gap * gap > squared_reach;
}

// A row's *place* along any axis u is u·x̂ / ‖u‖, which integers give exactly up to this factor.
NK_FUNCTION float place_unit(double axis_square, float steps) {
  return (float)(1.0 / (sqrt(axis_square) * steps));
}

// Two rows are at least their difference in place apart, less their rounding errors. So no row
// further along the axis than this enters the list of the row at `place`. `weight1` is that of
// the row's `Demand`, and `spread1` that of the other panel. Their margins cover the rounding.
NK_FUNCTION float farthest_place(float place, float weight1, float spread1) {
  return place + (weight1 + spread1);
}

// The greatest place, and the greatest `farthest_place`, in a panel whose axis points at another.
NK_STRUCT(Front) {
  float place;
  float farthest;
};

NK_FUNCTION bool fronts_are_apart(Front a, Front b) {
  return a.farthest < -b.place && b.farthest < -a.place;
}

// Products of rows this wide stay within 31 bits when two are weighted and subtracted.
enum { kMostWeight = 32, kMostWeightedColumns = 1024 };

// What a centre in `steps` is multiplied by, to be on about one scale with that of another panel.
NK_FUNCTION int centre_weight(float steps, float other_steps) {
  return (int)rint((float)kMostWeight * (steps <= other_steps ? 1.0f : other_steps / steps));
}

NK_END
#endif
