#include "nearkin/graphs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "graphs/both_ways.hpp"
#include "graphs/fuzzy.hpp"
#include "math/metrics.hpp"
#include "platform/parallel.hpp"
#include "platform/stop.hpp"

namespace nearkin {
namespace {

using graphs::Edge;

void check_lists(const GraphView& graph) {
  if (graph.offsets.empty() || graph.offsets.front() != 0 ||
      graph.offsets.back() != std::ssize(graph.indices) ||
      graph.indices.size() != graph.distances.size() || !std::ranges::is_sorted(graph.offsets)) {
    throw Error("the graph is damaged: its offsets, indices and distances do not agree");
  }
  parallel_for(graph.rows(), graphs::kRowGrain, [&](std::int64_t begin, std::int64_t end) {
    for (auto at = graph.offsets[begin]; at < graph.offsets[end]; ++at) {
      const std::int64_t neighbor = graph.indices[at];
      if (neighbor >= 0 && neighbor < graph.corpus_rows && !std::isnan(graph.distances[at]))
        continue;
      throw Error(fmt::format("the graph has been changed: it lists row {} of {}, at {}", neighbor,
                              graph.corpus_rows, graph.distances[at]));
    }
  });
}

void check_square(const GraphView& graph) {
  if (graph.rows() == graph.corpus_rows) return;
  throw UsageError("this needs a graph of the rows of one matrix, not the result of a search");
}

template <class Work>
WeightedGraph run(const GraphView& graph, const GraphOptions& options, const Work& work) {
  if (options.threads < 0) throw UsageError("the number of threads cannot be negative");
  WeightedGraph result;
  with_threads(options.threads, [&] {
    const StopScope scope(options.stop);
    check_lists(graph);
    result = work();
  });
  return result;
}

// A row's edge to itself is in its bucket twice, and so counts as mutual.
std::int64_t keep_symmetric(std::int64_t row, std::span<Edge> edges, Symmetry symmetry,
                            Metric metric) {
  std::int64_t kept = 0;
  for (std::size_t at = 0; at < edges.size(); ++at) {
    const bool is_mutual = at + 1 < edges.size() && edges[at + 1].neighbor == edges[at].neighbor;
    if (is_mutual || symmetry == Symmetry::either) edges[kept++] = edges[at];
    if (is_mutual) ++at;
  }
  const double sign = is_negated(metric) ? -1 : 1;
  std::ranges::sort(edges.first(kept), {}, [&](const Edge& edge) {
    return std::tuple(edge.neighbor != row, sign * edge.weight, edge.neighbor);
  });
  return kept;
}

}  // namespace

Neighbors symmetric(const GraphView& graph, Symmetry symmetry, const GraphOptions& options) {
  WeightedGraph joined = run(graph, options, [&] {
    check_square(graph);
    return graphs::both_ways(graph, graph.distances, [&](std::int64_t row, std::span<Edge> edges) {
      return keep_symmetric(row, edges, symmetry, graph.metric);
    });
  });
  return {.rows = graph.rows(),
          .corpus_rows = graph.corpus_rows,
          .k = {},
          .metric = graph.metric,
          .offsets = std::move(joined.offsets),
          .indices = std::move(joined.indices),
          .distances = std::move(joined.weights),
          .stats = {}};
}

WeightedGraph to_csr(const GraphView& graph, Weights weights, const GraphOptions& options) {
  return run(graph, options, [&]() -> WeightedGraph {
    if (weights == Weights::umap) {
      check_square(graph);
      if (is_negated(graph.metric))
        throw UsageError("UMAP's weights need distances, which products are not; use cosine");
      return graphs::fuzzy_union(graph);
    }
    return {{graph.offsets.begin(), graph.offsets.end()},
            {graph.indices.begin(), graph.indices.end()},
            weights == Weights::distance
                ? Array<double>(graph.distances.begin(), graph.distances.end())
                : Array<double>(graph.distances.size(), 1.0)};
  });
}

}  // namespace nearkin
