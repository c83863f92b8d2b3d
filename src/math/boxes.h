// Bounds from the boxes around rows' coordinates, and the descent of one row through a tree of
// small boxes. docs/exactness.md has the proofs.
#ifndef NEARKIN_MATH_BOXES_H
#define NEARKIN_MATH_BOXES_H

#ifndef __OPENCL_VERSION__
#include "math/metric.h"
#endif

NK_BEGIN

// A pair whose box terms combine to more than this has a key above `key`. The constant covers
// squares that underflow.
NK_FUNCTION double box_reach(int metric, double width, double key, double slack) {
  return (has(metric, kNegated) ? key : reach_of(metric, width, key, slack)) + 1e-300;
}

// The least term of a column in which two rows differ by at least the larger of these.
NK_FUNCTION double gap_term(int metric, double below, double above) {
  const double larger = below > above ? below : above;
  const double gap = larger > 0 ? larger : 0.0;
  return has(metric, kMagnitudes) ? gap : gap * gap;
}

// Any order of adding products gives no more than adding these does.
NK_FUNCTION double negated_term(double product, double slack) {
  return -(product + slack * fabs(product));
}

NK_FUNCTION double box_term(int metric, double slack, double x, double low, double high) {
  if (!has(metric, kNegated)) return gap_term(metric, low - x, x - high);
  return negated_term(x * (x < 0 ? low : high), slack);
}

// The same for a box of one row.
NK_FUNCTION double point_term(int metric, double slack, double x, double y) {
  if (has(metric, kNegated)) return negated_term(x * y, slack);
  return term(has(metric, kMagnitudes) ? kMagnitudes : kSquares, x, y);
}

enum { kBoxRows = 16, kMostBoxColumns = kLanes, kDeepestBox = 32 };

// A complete binary tree over a block's positions. Node 1 is the root, and the children of node n
// are 2n and 2n + 1. Node `first_lowest + i` holds the `kBoxRows` positions from i * kBoxRows.
NK_STRUCT(BoxTree) {
  NK_GLOBAL const double* points;  // [lowest box][column][kBoxRows], and NaN where there is no row.
  NK_GLOBAL const double* boxes;   // [node][low or high][column]. An empty box has low > high.
  NK_GLOBAL const int* labels;     // That of all a node's rows, or `kMixedLabels`.
  int columns;
  int first_lowest;
};

NK_FUNCTION double point_at(BoxTree tree, int position, int column) {
  return tree.points[((long)(position / kBoxRows) * tree.columns + column) * kBoxRows +
                     position % kBoxRows];
}

// One row on its way through a tree, with the nodes that it has put off.
NK_STRUCT(Descent) {
  double x[kMostBoxColumns];
  int label;
  int waiting;
  int nodes[kDeepestBox];
  double totals[kDeepestBox];
};

NK_FUNCTION void start_descent(BoxTree own, int position, int label, Descent* descent) {
  for (int at = 0; at < own.columns; ++at) descent->x[at] = point_at(own, position, at);
  descent->label = label;
  descent->waiting = 1;
  descent->nodes[0] = 1;
  descent->totals[0] = -INFINITY;
}

// NaN, which is within no reach, for a node that holds no row with another label.
NK_FUNCTION double total_to_box(int metric, double slack, BoxTree tree, const Descent* descent,
                                int node) {
  NK_GLOBAL const double* low = tree.boxes + (long)node * 2 * tree.columns;
  NK_GLOBAL const double* high = low + tree.columns;
  double total = 0;
  for (int at = 0; at < tree.columns; ++at)
    total = combine(metric, total, box_term(metric, slack, descent->x[at], low[at], high[at]));
  return low[0] > high[0] || tree.labels[node] == descent->label ? NAN : total;
}

// The first position of the next lowest box within `reach`, nearer children first, or else -1.
NK_FUNCTION int next_box(int metric, double slack, BoxTree tree, double reach, Descent* descent) {
  while (descent->waiting > 0) {
    int node = descent->nodes[--descent->waiting];
    double total = descent->totals[descent->waiting];
    while (total <= reach && node < tree.first_lowest) {
      const double left = total_to_box(metric, slack, tree, descent, 2 * node);
      const double right = total_to_box(metric, slack, tree, descent, 2 * node + 1);
      const int goes_right = right < left;
      const double other = goes_right ? left : right;
      descent->nodes[descent->waiting] = 2 * node + 1 - goes_right;
      descent->totals[descent->waiting] = other;
      descent->waiting += other <= reach;
      node = 2 * node + goes_right;
      total = goes_right ? right : left;
    }
    if (total <= reach) return (node - tree.first_lowest) * kBoxRows;
  }
  return -1;
}

// Sets `totals` for the rows of the box at position `first`.
NK_FUNCTION void totals_in_box(int metric, double slack, BoxTree tree, const Descent* descent,
                               int first, double* totals) {
  NK_GLOBAL const double* points = tree.points + (long)first * tree.columns;
  for (int at = 0; at < kBoxRows; ++at) totals[at] = 0;
  for (int column = 0; column < tree.columns; ++column, points += kBoxRows) {
    const double x = descent->x[column];
    for (int at = 0; at < kBoxRows; ++at)
      totals[at] = combine(metric, totals[at], point_term(metric, slack, x, points[at]));
  }
}

// Stored values that lie row after row.
NK_STRUCT(NarrowRows) {
  NK_GLOBAL const void* values;
  NK_GLOBAL const RowFacts* facts;
  bool is_float64;
};

NK_FUNCTION Site site_at(NarrowRows rows, long row) {
  const Site site = {value_at(rows.values, rows.is_float64, 2 * row),
                     value_at(rows.values, rows.is_float64, 2 * row + 1), rows.facts[row].norm};
  return site;
}

// The exact key of two dense rows with at most one column to a lane.
NK_FUNCTION double narrow_key(int metric, int columns, NarrowRows a, long i, NarrowRows b, long j) {
  if (has(metric, kSphere)) return arc_between(site_at(a, i), site_at(b, j), has(metric, kDegrees));
  double lanes[kLanes];
  NK_UNROLL for (int at = 0; at < kLanes; ++at) {
    lanes[at] = 0;
    if (at >= columns) continue;
    const double x = value_at(a.values, a.is_float64, i * columns + at);
    const double y = value_at(b.values, b.is_float64, j * columns + at);
    lanes[at] +=
        term(metric, operand(metric, x, a.facts[i].mean), operand(metric, y, b.facts[j].mean));
  }
  return key_of_sum(metric, columns, NK_TOTAL_OF_LANES(metric, lanes), a.facts[i].norm,
                    b.facts[j].norm);
}

NK_END
#endif
