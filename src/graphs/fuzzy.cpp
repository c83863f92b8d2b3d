#include "graphs/fuzzy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "graphs/both_ways.hpp"
#include "platform/parallel.hpp"

namespace nearkin::graphs {
namespace {

// UMAP keeps the width at a thousandth of the row's mean distance or more.
constexpr double kSteepest = 1000;
constexpr double kTolerance = 1e-9;

// The rate r, up to `kSteepest`, at which the sum of exp(-r gap) is `target`. That sum is convex
// and falls, so Newton's steps from 0 rise towards r and never pass it.
double rate_for(std::span<const double> gaps, double target) {
  for (double rate = 0; rate < kSteepest;) {
    double sum = 0;
    double slope = 0;
    for (const double gap : gaps) {
      const double strength = std::exp(-rate * gap);
      sum += strength;
      slope += gap * strength;
    }
    if (sum - target < kTolerance) return rate;
    if (slope == 0) break;
    rate += (sum - target) / slope;
  }
  return kSteepest;
}

// `gaps` is room to work in.
void find_strengths(const GraphView& graph, std::int64_t row, std::vector<double>& gaps,
                    std::span<double> strengths) {
  gaps.clear();
  double nearest = INFINITY;
  for (auto at = graph.offsets[row]; at < graph.offsets[row + 1]; ++at) {
    const double distance = graph.distances[at];
    if (!std::isfinite(distance) || distance < 0)
      throw Error(
          fmt::format("row {} has the distance {}, which UMAP cannot weigh", row, distance));
    if (graph.indices[at] == row) continue;
    gaps.push_back(distance);
    if (distance > 0) nearest = std::min(nearest, distance);
  }
  const auto length = static_cast<double>(gaps.size() + 1);
  double mean = 0;
  for (const double distance : gaps) mean += distance / length;
  // In units of the mean, the data's scale does not matter.
  for (double& gap : gaps) gap = gap > nearest && mean > 0 ? (gap - nearest) / mean : 0;

  const double rate = rate_for(gaps, std::log2(length));
  auto gap = gaps.begin();
  for (auto at = graph.offsets[row]; at < graph.offsets[row + 1]; ++at)
    strengths[at] = graph.indices[at] == row ? 0 : std::exp(-rate * *gap++);
}

std::int64_t unite(std::int64_t /*row*/, std::span<Edge> edges) {
  std::int64_t kept = 0;
  for (std::size_t at = 0; at < edges.size(); ++at) {
    Edge edge = edges[at];
    if (at + 1 < edges.size() && edges[at + 1].neighbor == edge.neighbor) {
      // Both rows see the weaker strength first. In this form, a strength of 1 gives exactly 1.
      const double stronger = edges[++at].weight;
      edge.weight = stronger + edge.weight * (1 - stronger);
    }
    if (edge.weight > 0) edges[kept++] = edge;
  }
  return kept;
}

}  // namespace

WeightedGraph fuzzy_union(const GraphView& graph) {
  Array<double> strengths(graph.indices.size());
  parallel_for(graph.rows(), kRowGrain, [&](std::int64_t begin, std::int64_t end) {
    std::vector<double> gaps;
    for (std::int64_t row = begin; row < end; ++row) find_strengths(graph, row, gaps, strengths);
  });
  return both_ways(graph, strengths, unite);
}

}  // namespace nearkin::graphs
