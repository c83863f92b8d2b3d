#include "graphs/both_ways.hpp"

#include <algorithm>
#include <atomic>
#include <tuple>
#include <vector>

#include "platform/parallel.hpp"
#include "platform/prefix.hpp"

namespace nearkin::graphs {
namespace {

template <class Body>
void for_each_row(const GraphView& graph, const Body& body) {
  parallel_each(graph.rows(), kRowGrain, body);
}

std::int64_t add(std::int64_t& counter, std::int64_t step) {
  return std::atomic_ref(counter).fetch_add(step, std::memory_order_relaxed);
}

}  // namespace

WeightedGraph both_ways(const GraphView& graph, std::span<const double> weights,
                        const Merge& merge) {
  const std::span offsets = graph.offsets;
  std::vector<std::int64_t> counts(graph.rows());
  for_each_row(graph, [&](std::int64_t row) {
    for (auto at = offsets[row]; at < offsets[row + 1]; ++at) add(counts[graph.indices[at]], 1);
  });

  // A row's bucket has the edges that lead to it, and then its own.
  const Array<std::int64_t> buckets = offsets_of(graph.rows(), [&](std::int64_t row) {
    return counts[row] + offsets[row + 1] - offsets[row];
  });
  Array<Edge> edges(buckets.back());
  for_each_row(graph, [&](std::int64_t row) {
    for (auto at = offsets[row]; at < offsets[row + 1]; ++at) {
      const std::int64_t neighbor = graph.indices[at];
      edges[buckets[row + 1] - (offsets[row + 1] - at)] = {neighbor, weights[at]};
      edges[buckets[neighbor] + add(counts[neighbor], -1) - 1] = {row, weights[at]};
    }
  });

  // The sort removes every trace of the order in which the threads filled a bucket.
  for_each_row(graph, [&](std::int64_t row) {
    const std::span bucket(edges.data() + buckets[row], edges.data() + buckets[row + 1]);
    std::ranges::sort(bucket, [](const Edge& a, const Edge& b) {
      return std::tie(a.neighbor, a.weight) < std::tie(b.neighbor, b.weight);
    });
    counts[row] = merge(row, bucket);
  });

  WeightedGraph merged;
  merged.offsets = offsets_of(graph.rows(), [&](std::int64_t row) { return counts[row]; });
  merged.indices.resize(merged.offsets.back());
  merged.weights.resize(merged.offsets.back());
  for_each_row(graph, [&](std::int64_t row) {
    for (std::int64_t at = 0; at < counts[row]; ++at) {
      const Edge& edge = edges[buckets[row] + at];
      merged.indices[merged.offsets[row] + at] = edge.neighbor;
      merged.weights[merged.offsets[row] + at] = edge.weight;
    }
  });
  return merged;
}

}  // namespace nearkin::graphs
