// Spanning trees and clusters. Like a graph, each has the same bytes on every back end.
//
// They take the `Options` of a graph, under any metric but `dot`, and refuse `k`, `groups`,
// `include_self` and `checkpoint`.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "nearkin/array.hpp"
#include "nearkin/graph.hpp"

namespace nearkin {

/// The one tree that is least when edges go by (weight, lower row, higher row).
struct SpanningTree {
  std::int64_t rows = 0;
  /// The lower and the higher row of each of the rows - 1 edges, in that order of edges.
  Array<std::int64_t> edges;
  Array<double> weights;
  /// Each row's distance to the `min_samples`-th nearest row, where the first is the row itself.
  Array<double> core_distances;
  Metric metric = Metric::euclidean;
  Stats stats;
};

/// The minimum spanning tree by mutual reachability: an edge weighs the largest of its distance and
/// its rows' core distances. With one sample, that is the distance.
SpanningTree spanning_tree(const MatrixView& data, const Options& options = {},
                           std::int64_t min_samples = 1);

/// SciPy's linkage matrix, of four columns, for the `edges` and `weights` of a tree.
Array<double> to_linkage(std::span<const std::int64_t> edges, std::span<const double> weights);

enum class ClusterMethod : std::uint8_t {
  /// Rows are in one cluster if steps within the radius lead from one to the other.
  components,
  /// The free row with most neighbours, or the highest such row, takes its free neighbours.
  butina,
  /// The components of the core rows. Any other row joins its nearest core row within the radius.
  dbscan,
  hdbscan,
};

/// Which clusters of HDBSCAN's hierarchy are chosen: by excess of mass, or the smallest.
enum class Selection : std::uint8_t { eom, leaf };

const char* name_of(ClusterMethod method);
/// These throw `UsageError`, listing the names, for one that does not exist.
ClusterMethod parse_cluster_method(std::string_view name);
Selection parse_selection(std::string_view name);

/// The fields mean what they do in scikit-learn. Setting one that the method lacks is a
/// `UsageError`. Every method but `hdbscan` needs `Options::radius` or `Options::min_similarity`.
struct ClusterOptions {
  ClusterMethod method = ClusterMethod::hdbscan;
  /// It counts the row itself. Unset, it is 5 for `dbscan`, and `min_cluster_size` for `hdbscan`.
  std::optional<std::int64_t> min_samples = {};
  /// The rest is for `hdbscan`. Unset, this is 5.
  std::optional<std::int64_t> min_cluster_size = {};
  std::optional<std::int64_t> max_cluster_size = {};
  std::optional<Selection> cluster_selection_method = {};
  /// Clusters that part at less than this distance stay together.
  std::optional<double> cluster_selection_epsilon = {};
  bool allow_single_cluster = false;
};

constexpr std::int64_t kNoise = -1;

struct Clusters {
  std::int64_t count = 0;
  /// Each row's cluster, or `kNoise`. Clusters are numbered in order of their lowest row.
  Array<std::int64_t> labels;
  /// `butina`: the row at the centre of each cluster.
  Array<std::int64_t> centers;
  /// `dbscan`: the core rows, rising.
  Array<std::int64_t> core_rows;
  /// `hdbscan`: how firmly each row is in its cluster, from 0 for noise to 1.
  Array<double> strengths;
  /// `hdbscan`: the tree that was cut. It is empty if there are fewer rows than `min_samples`.
  SpanningTree tree;
  Stats stats;
};

Clusters find_clusters(const MatrixView& data, const ClusterOptions& clustering,
                       const Options& options = {});

/// Throw the `UsageError` that the job would, so that a caller can fail before it reads the data.
void check_tree_options(const Options& options, std::int64_t min_samples);
void check_cluster_options(const ClusterOptions& clustering, const Options& options);

}  // namespace nearkin
