// Decides which tiles of a join are compared, and in what order, for every back end and route:
//
//   1. Each leaf meets its nearest few partners, which brings its thresholds down.
//   2. The two subtrees are descended together. Pairs of nodes are dropped by their labels, by
//      their boxes, and along the axis between their centres.
//   3. The pairs of branches that are left are handed out nearest first, in growing bands. Each is
//      tested again with the thresholds of that moment.
//
// The last test, of a row against a leaf, runs at the filter's own rate, and so is a kernel. On the
// route of boxes, each row descends the other block's tree by itself.
#pragma once

#include "search/worker.hpp"

namespace nearkin {

void traverse(const Plan& plan, const Preferences& preferences, Workspace& workspace,
              const Join& join, const Stage& stage);

// These two need no block loaded. A store is null for rows without lists.

// Whether the two slices have no pair to offer.
bool can_skip(const Plan& plan, const Slice& a, const Store& of_a, const Slice& b,
              const Store* of_b);

// A guess at the time of their join, in pairs of rows.
double expected_pairs(const Plan& plan, const Slice& a, const Slice& b);

}  // namespace nearkin
