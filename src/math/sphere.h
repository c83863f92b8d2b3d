// Distances between places on a sphere. The sines and arcs of math libraries differ in their last
// bits, so these are made of sums, products, quotients and roots, which every device rounds alike.
#ifndef NEARKIN_MATH_SPHERE_H
#define NEARKIN_MATH_SPHERE_H

#ifndef __OPENCL_VERSION__
#include "math/dialect.h"
#endif

NK_BEGIN

#define NK_PI 3.141592653589793
#define NK_EARTH_RADIUS_KM 6371.0088

// A longitude may be so many whole turns from 0. The difference of two is then within 2^-42 radians
// of the true one.
enum { kMostTurns = 100 };

// Taylor's series, which are good to the last bit or two within an eighth of a turn of 0.
NK_FUNCTION double sine_series(double x) {
  const double s = x * x;
  const double high =
      1.0 / 362880 - s * (1.0 / 39916800 - s * (1.0 / 6227020800.0 - s * (1.0 / 1307674368000.0)));
  return x - x * s * (1.0 / 6 - s * (1.0 / 120 - s * (1.0 / 5040 - s * high)));
}

NK_FUNCTION double cosine_series(double x) {
  const double s = x * x;
  const double high =
      1.0 / 3628800 -
      s * (1.0 / 479001600 - s * (1.0 / 87178291200.0 - s * (1.0 / 20922789888000.0)));
  return 1 - s * (0.5 - s * (1.0 / 24 - s * (1.0 / 720 - s * (1.0 / 40320 - s * high))));
}

// The sine of an angle plus some right angles. Whole right angles come off degrees without any
// rounding, so a pole is one place at every longitude, and 180 is -180. In radians, a right angle
// comes in two parts, of which the first has room for its multiples.
NK_FUNCTION double turned_sine(double angle, bool in_degrees, int right_angles) {
  const double whole = rint(angle * (in_degrees ? 1.0 / 90 : 2 / NK_PI));
  const double rest = in_degrees ? (angle - 90 * whole) * (NK_PI / 180)
                                 : (angle - 0x1.921fb544p0 * whole) - 0x1.0b4611a626331p-34 * whole;
  const int quadrant = (int)whole + right_angles;
  const double value = (quadrant & 1) != 0 ? cosine_series(rest) : sine_series(rest);
  return (quadrant & 2) != 0 ? -value : value;
}

NK_FUNCTION double sine_of(double angle, bool in_degrees) {
  return turned_sine(angle, in_degrees, 0);
}
NK_FUNCTION double cosine_of(double angle, bool in_degrees) {
  return turned_sine(angle, in_degrees, 1);
}

// The squared sine of half the angle.
NK_FUNCTION double haversine_of(double angle, bool in_degrees) {
  const double sine = sine_of(angle / 2, in_degrees);
  return sine * sine;
}

// The angle with this haversine, which is at most 1/2. It is halved until a short series will do.
NK_FUNCTION double angle_of(double haversine) {
  double h = haversine > 0 ? haversine : 0.0;
  double factor = 2;
  while (h > 0x1p-8) {
    h /= 2 + 2 * sqrt(1 - h);
    factor *= 2;
  }
  const double high = 35.0 / 1152 + h * (63.0 / 2816 + h * (231.0 / 13312));
  return factor * sqrt(h) * (1 + h * (1.0 / 6 + h * (3.0 / 40 + h * (5.0 / 112 + h * high))));
}

NK_STRUCT(Site) {
  double latitude;
  double longitude;
  double cosine;  // Of the latitude.
};

// In radians, or from degrees in kilometres. The haversine formula loses half its digits near the
// antipode, so on the far half of the sphere the distance to that is taken off half a turn.
NK_FUNCTION double arc_between(Site x, Site y, bool in_degrees) {
  const double cosines = x.cosine * y.cosine;
  const double east = x.longitude - y.longitude;
  double h =
      haversine_of(x.latitude - y.latitude, in_degrees) + cosines * haversine_of(east, in_degrees);
  const bool is_far = h > 0.5;
  if (is_far) {
    const double cosine = cosine_of(east / 2, in_degrees);
    h = haversine_of(x.latitude + y.latitude, in_degrees) + cosines * (cosine * cosine);
  }
  const double angle = angle_of(h);
  return (is_far ? NK_PI - angle : angle) * (in_degrees ? NK_EARTH_RADIUS_KM : 1.0);
}

// Writes the three coordinates of a site on the unit sphere.
NK_FUNCTION void point_of_site(Site site, bool in_degrees, double* point) {
  point[0] = site.cosine * cosine_of(site.longitude, in_degrees);
  point[1] = site.cosine * sine_of(site.longitude, in_degrees);
  point[2] = sine_of(site.latitude, in_degrees);
}

// At least the squared distance between the points of two sites whose arc is at most this.
NK_FUNCTION double squared_chord_within(double arc, bool in_degrees) {
  const double angle = in_degrees ? arc * (1 / NK_EARTH_RADIUS_KM) : arc;
  const double chord = (angle < NK_PI ? 2 * sine_of(angle / 2, false) : 2.0) + 0x1p-40;
  return chord * chord;
}

NK_END
#endif
