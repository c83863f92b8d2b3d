// The test that parts two sets of sketches along an axis, which runs from the centre of one to that
// of the other. It bounds a distance from below, so it cannot serve `dot`. docs/exactness.md has
// the proof.
//
//     a:  . . . .|--- reach --->|    |. . . .  :b
//              place        farthest  b's place, negated: its axis points the other way
#ifndef NEARKIN_MATH_AXIS_H
#define NEARKIN_MATH_AXIS_H

#ifndef __OPENCL_VERSION__
#include "math/filter.h"
#endif

NK_BEGIN

// A row's *place* along any axis u is u·x̂ / ‖u‖, which integers give exactly up to this factor.
NK_FUNCTION float place_unit(double axis_square, float steps) {
  return (float)(1.0 / (sqrt(axis_square) * steps));
}

// Two rows are at least their difference in place apart, less their rounding errors. So no row
// further along the axis than this enters the list of the row at `place`. `weight1` is that of
// the row's `Demand`, and `spread1` that of the other leaf. Their margins cover the rounding.
NK_FUNCTION float farthest_place(float place, float weight1, float spread1) {
  return place + (weight1 + spread1);
}

// For numbers, both are the same. Each is one instruction only where it is used.
#if defined(__CUDA_ARCH__) || defined(__OPENCL_VERSION__)
#define NK_LARGER(a, b) fmax(a, b)
#else
#define NK_LARGER(a, b) ((a) > (b) ? (a) : (b))
#endif

// How far along an axis some rows may lie, rounding errors included, and how far they reach.
NK_STRUCT(Front) {
  float place;
  float farthest;
};

NK_FUNCTION Front no_front(void) {
  const Front front = {-INFINITY, -INFINITY};
  return front;
}

// `weight1` is minus infinity for a row without a list, and `spread1` is that of its own leaf.
NK_FUNCTION Front front_of_row(float place, float weight1, float spread1) {
  const Front front = {place + spread1, place + weight1};
  return front;
}

NK_FUNCTION Front foremost(Front a, Front b) {
  const Front front = {NK_LARGER(a.place, b.place), NK_LARGER(a.farthest, b.farthest)};
  return front;
}

// Whether a row behind `other` may enter the list of one behind `own`.
NK_FUNCTION bool may_reach(Front own, Front other) { return !(own.farthest < -other.place); }

NK_FUNCTION bool fronts_are_apart(Front a, Front b) { return !may_reach(a, b) && !may_reach(b, a); }

// Asks for the front of consecutive leaves along an axis of integers with this sum of squares.
NK_STRUCT(FrontTask) {
  int first_leaf;
  int num_leaves;
  int axis_square;
};

// Products of rows this wide stay within 31 bits when two are weighted and subtracted.
enum { kMostWeight = 32, kMostWeightedColumns = 1024 };

// What a centre in `steps` is multiplied by, to be on about one scale with that of another leaf.
NK_FUNCTION int centre_weight(float steps, float other_steps) {
  return (int)rint((float)kMostWeight * (steps <= other_steps ? 1.0f : other_steps / steps));
}

NK_END
#endif
