// The minimum spanning tree by mutual reachability, in Borůvka's rounds.
#pragma once

#include "graphs/searcher.hpp"
#include "nearkin/clusters.hpp"

namespace nearkin {

// The first job of a tree. The corpus must keep one copy more than its k.
Goal tree_goal(std::int64_t rows, std::int64_t min_samples);

// There are at least two rows, and at least `min_samples`. It leaves `metric` and `stats` unset.
SpanningTree grow_tree(Searcher& searcher, std::int64_t min_samples);

}  // namespace nearkin
