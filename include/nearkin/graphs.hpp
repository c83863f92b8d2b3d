// What is made of a finished graph. Every result has the same bytes on any number of threads.
#pragma once

#include <cstdint>
#include <span>
#include <stop_token>
#include <string_view>

#include "nearkin/array.hpp"
#include "nearkin/graph.hpp"

namespace nearkin {

/// Borrowed lists of neighbours, laid out as in `Neighbors`. A list names no row twice.
struct GraphView {
  std::span<const std::int64_t> offsets;
  std::span<const std::int64_t> indices;
  std::span<const double> distances;
  std::int64_t corpus_rows = 0;
  Metric metric = Metric::euclidean;

  std::int64_t rows() const { return std::ssize(offsets) - 1; }
};

inline GraphView view_of(const Neighbors& found) {
  return {found.offsets, found.indices, found.distances, found.corpus_rows, found.metric};
}

struct GraphOptions {
  /// 0 uses every core that the process may use.
  int threads = 0;
  /// A stop request ends the work with `Interrupted`.
  std::stop_token stop = {};
};

enum class Symmetry : std::uint8_t {
  /// Two rows are joined if either lists the other. Its name is "union".
  either,
  /// Two rows are joined if each lists the other.
  mutual,
};

enum class Weights : std::uint8_t {
  distance,
  /// 1 for every edge.
  connectivity,
  /// UMAP's fuzzy union, in (0, 1]. Its `n_neighbors` is the other rows in a list, plus one.
  umap,
};

/// These throw `UsageError`, listing the names, for one that does not exist.
Symmetry parse_symmetry(std::string_view name);
Weights parse_weights(std::string_view name);

/// The graph with every edge in both directions, in the order of `Neighbors`. It is ragged, and has
/// no `stats`. Edges at distance 0 stay, and a row that listed itself still does so first.
/// `graph` must join the rows of one matrix, and so cannot come from a search.
Neighbors symmetric(const GraphView& graph, Symmetry symmetry, const GraphOptions& options = {});

/// A graph's edges as a matrix in compressed sparse rows, with the view's `corpus_rows` as columns.
struct WeightedGraph {
  Array<std::int64_t> offsets;
  Array<std::int64_t> indices;
  Array<double> weights;
};

/// Distances and ones keep the graph's entries and their order. UMAP's weights need a graph as
/// `symmetric` does; they are symmetric, by rising column, and leave out the diagonal.
WeightedGraph to_csr(const GraphView& graph, Weights weights, const GraphOptions& options = {});

}  // namespace nearkin
