// The weights of UMAP's graph.
#pragma once

#include "nearkin/graphs.hpp"

namespace nearkin::graphs {

// A row gives a neighbour at distance d the strength exp(-max(d - nearest, 0) / width). `nearest`
// is its least distance above 0. The width makes the strengths add up to log2 of the list's length,
// with the row itself counted. An edge with the strengths a and b then weighs a + b - ab.
WeightedGraph fuzzy_union(const GraphView& graph);

}  // namespace nearkin::graphs
