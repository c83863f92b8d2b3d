// The order in which the nodes of a join meet: nearest first, so that thresholds fall early.
#pragma once

#include "search/subtree.hpp"

namespace nearkin {

// For each leaf of `a`, about its `count` nearest leaves of `b`, in order. Those whose rows all
// share its label are left out. If `a` and `b` are one object, a leaf is its own nearest.
std::vector<std::vector<int>> nearest_leaves(const Subtree& a, const Subtree& b, int count);

// A pair of branches. Its rank is how many nearer partners one of them has.
struct RankedPair : NodePair {
  int rank;
};

// By rising rank.
std::vector<RankedPair> rank_pairs(const Subtree& a, const Subtree& b,
                                   std::span<const NodePair> pairs);

}  // namespace nearkin
