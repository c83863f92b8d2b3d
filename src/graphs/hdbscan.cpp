// Campello, Moulavi and Sander's method, with scikit-learn's choices where theirs are open. Going
// down the hierarchy, a cluster sheds rows until it parts into several that are large enough.
// *Density* is 1 over the weight of the edge that is cut. Edges of one weight are cut together, as
// in their paper, so the order of the rows does not matter.

#include "graphs/hdbscan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "corpus/rows.hpp"
#include "graphs/disjoint_sets.hpp"
#include "nearkin/error.hpp"
#include "platform/stop.hpp"

namespace nearkin {
namespace {

// Nodes are numbered as in SciPy: the rows, and then one for each edge.
struct Merge {
  std::uint32_t left;
  std::uint32_t right;
  int size;
};

class Hierarchy {
 public:
  explicit Hierarchy(std::span<const std::int64_t> edges)
      : rows(std::ssize(edges) / 2 + 1), merges(rows - 1) {
    DisjointSets sets(rows);
    Array<std::uint32_t> nodes(rows);  // Of each set, at its root.
    std::iota(nodes.begin(), nodes.end(), 0U);
    for (std::int64_t at = 0; at < rows - 1; ++at) {
      if (at % (1 << 16) == 0) check_stop();
      const auto root_of = [&](std::int64_t row) {
        if (row < 0 || row >= rows)
          throw Error(fmt::format("edge {} names row {}, in a tree of {} rows", at, row, rows));
        return sets.find(static_cast<int>(row));
      };
      const int a = root_of(edges[2 * at]);
      const int b = root_of(edges[2 * at + 1]);
      if (!sets.unite(a, b)) throw Error(fmt::format("edge {} closes a cycle", at));
      const auto [left, right] = std::minmax(nodes[a], nodes[b]);
      merges[at] = {left, right, size_of(left) + size_of(right)};
      nodes[std::min(a, b)] = static_cast<std::uint32_t>(rows + at);
    }
  }

  int size_of(std::int64_t node) const { return node < rows ? 1 : merges[node - rows].size; }

  std::int64_t rows;
  Array<Merge> merges;
};

double density_at(double weight) { return weight > 0 ? 1 / weight : INFINITY; }

constexpr int kRootCluster = 0;
constexpr int kNoCluster = -1;

struct Cluster {
  int parent = kNoCluster;
  int size = 0;
  double weight = INFINITY;  // Of the edge whose cut made it.
  double stability = 0;
  double peak = 0;  // The density at which its last rows leave it.
  bool has_children = false;
};

// A cluster comes before its children.
struct Condensed {
  std::vector<Cluster> clusters;
  // For each node, the last cluster that held all of it, and if it fell out, at what density.
  Array<int> homes;
  Array<double> densities;
};

Condensed condense(const SpanningTree& tree, std::int64_t least_size) {
  const Hierarchy hierarchy(tree.edges);
  const std::int64_t rows = tree.rows;
  const auto is_tied = [&](std::int64_t child, std::int64_t edge) {
    return child >= rows && tree.weights[child - rows] == tree.weights[edge];
  };
  // For each edge, the large enough parts that are left when it is cut with those that it ties
  // with. On the way up it counts those below the edge, and on the way down all of them.
  constexpr int kHasFallen = -1;
  Array<int> large_parts(rows - 1, 0);
  for (std::int64_t edge = 0; edge < rows - 1; ++edge) {
    for (const std::uint32_t child : {hierarchy.merges[edge].left, hierarchy.merges[edge].right}) {
      const int own = hierarchy.size_of(child) >= least_size ? 1 : 0;
      large_parts[edge] += is_tied(child, edge) ? large_parts[child - rows] : own;
    }
  }

  Condensed made{{Cluster()}, Array<int>(2 * rows - 1), Array<double>(2 * rows - 1)};
  made.homes.back() = kRootCluster;
  for (std::int64_t edge = rows - 2; edge >= 0; --edge) {
    if (edge % (1 << 16) == 0) check_stop();
    const int home = made.homes[rows + edge];
    const bool has_fallen = large_parts[edge] == kHasFallen;
    const double weight = tree.weights[edge];
    const double density = has_fallen ? made.densities[rows + edge] : density_at(weight);
    for (const std::uint32_t child : {hierarchy.merges[edge].left, hierarchy.merges[edge].right}) {
      made.homes[child] = home;
      made.densities[child] = density;
      if (has_fallen || is_tied(child, edge)) {
        if (child >= rows) large_parts[child - rows] = large_parts[edge];
        continue;
      }
      const int size = hierarchy.size_of(child);
      if (size >= least_size && large_parts[edge] == 1) continue;
      Cluster& cluster = made.clusters[home];
      const double birth = density_at(cluster.weight);
      // Both may be infinite.
      if (density > birth) cluster.stability += (density - birth) * size;
      // The root counts only the rows that stay to its end.
      if (home == kRootCluster) cluster.size = (density > cluster.peak ? 0 : cluster.size) + size;
      cluster.peak = density;
      if (size < least_size) {
        if (child >= rows) large_parts[child - rows] = kHasFallen;
        continue;
      }
      cluster.has_children = true;
      made.homes[child] = static_cast<int>(made.clusters.size());
      made.clusters.push_back({.parent = home, .size = size, .weight = weight});
    }
  }
  return made;
}

// Where a chosen cluster lies within another, the outer one counts.
std::vector<bool> choose(std::span<const Cluster> clusters, const ClusterOptions& options) {
  std::vector<bool> is_chosen(clusters.size());
  std::vector<double> below(clusters.size());  // The most stability to be had from its children.
  const int first = options.allow_single_cluster ? kRootCluster : kRootCluster + 1;
  for (auto at = static_cast<int>(clusters.size()) - 1; at >= first; --at) {
    const Cluster& cluster = clusters[at];
    is_chosen[at] = options.cluster_selection_method == Selection::leaf
                        ? !cluster.has_children && at != kRootCluster
                        : cluster.stability >= below[at] &&
                              cluster.size <= options.max_cluster_size.value_or(INT64_MAX);
    if (at != kRootCluster) below[cluster.parent] += is_chosen[at] ? cluster.stability : below[at];
  }
  // A cluster that parted at less than epsilon gives way to the first above it that did not.
  const double epsilon = options.cluster_selection_epsilon.value_or(0);
  for (auto at = static_cast<int>(clusters.size()) - 1; at >= first; --at) {
    const Cluster& cluster = clusters[at];
    if (is_chosen[at] && cluster.weight < epsilon && cluster.parent >= first)
      is_chosen[cluster.parent] = true;
  }
  return is_chosen;
}

}  // namespace

Clusters cut_tree(const SpanningTree& tree, const ClusterOptions& clustering) {
  const Condensed condensed =
      condense(tree, clustering.min_cluster_size.value_or(kUsualClusterSize));
  const std::span<const Cluster> clusters = condensed.clusters;
  const std::vector<bool> is_chosen = choose(clusters, clustering);
  std::vector<int> owners(clusters.size());  // The chosen cluster that each lies in.
  for (int at = 0; at < std::ssize(clusters); ++at) {
    const int above = at == kRootCluster ? kNoCluster : owners[clusters[at].parent];
    owners[at] = above == kNoCluster && is_chosen[at] ? at : above;
  }
  // The root holds every row, so as a cluster it keeps only those that stay to its end.
  const double epsilon = clustering.cluster_selection_epsilon.value_or(0);
  const double least_in_root = epsilon > 0 ? 1 / epsilon : clusters[kRootCluster].peak;
  Clusters found;
  found.labels.assign(tree.rows, kNoise);
  found.strengths.assign(tree.rows, 0);
  for (std::int64_t row = 0; row < tree.rows; ++row) {
    const int owner = owners[condensed.homes[row]];
    const double density = condensed.densities[row];
    if (owner == kNoCluster || (owner == kRootCluster && density < least_in_root)) continue;
    found.labels[row] = owner;
    found.strengths[row] = density >= clusters[owner].peak ? 1 : density / clusters[owner].peak;
  }
  return found;
}

Array<double> to_linkage(std::span<const std::int64_t> edges, std::span<const double> weights) {
  if (edges.size() != 2 * weights.size() || std::ssize(weights) >= kMaxRows)
    throw Error("a tree needs two rows and one weight for each edge");
  if (!std::ranges::is_sorted(weights)) throw Error("a tree's edges must go by rising weight");
  const Hierarchy hierarchy(edges);
  Array<double> linkage;
  linkage.reserve(4 * weights.size());
  for (std::size_t at = 0; at < weights.size(); ++at) {
    const auto [left, right, size] = hierarchy.merges[at];
    linkage.insert(linkage.end(), {1.0 * left, 1.0 * right, weights[at], 1.0 * size});
  }
  return linkage;
}

}  // namespace nearkin
