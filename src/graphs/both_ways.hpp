// Brings the two directions of every edge of a graph together.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "nearkin/graphs.hpp"

namespace nearkin::graphs {

constexpr std::int64_t kRowGrain = 1024;

struct Edge {
  std::int64_t neighbor;
  double weight;
};

// Gets a row's edges in both directions, by rising (neighbour, weight), so that an edge which both
// of its rows list is there twice in a row. It moves what it keeps to the front, and counts that.
using Merge = std::function<std::int64_t(std::int64_t row, std::span<Edge> edges)>;

// `weights` has one for each entry of `graph`, which is square.
WeightedGraph both_ways(const GraphView& graph, std::span<const double> weights,
                        const Merge& merge);

}  // namespace nearkin::graphs
