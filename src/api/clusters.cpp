// The public functions of nearkin/clusters.hpp: what they refuse, and their one corpus.

#include "nearkin/clusters.hpp"

#include <fmt/format.h>

#include "api/call.hpp"
#include "graphs/boruvka.hpp"
#include "graphs/butina.hpp"
#include "graphs/dbscan.hpp"
#include "graphs/hdbscan.hpp"
#include "platform/option_names.hpp"

namespace nearkin {
namespace {

constexpr std::int64_t kUsualDbscanSamples = 5;

void refuse(bool is_set, const char* keyword, const char* job) {
  if (is_set) throw UsageError(fmt::format("{} does not apply to {}", option(keyword), job));
}

void check_least(std::optional<std::int64_t> value, std::int64_t least, const char* keyword) {
  if (!value || *value >= least) return;
  throw UsageError(fmt::format("{} must be at least {}, not {}", option(keyword), least, *value));
}

void check_options(const Options& options, const char* job, bool has_radius) {
  if (is_negated(options.metric)) {
    throw UsageError(fmt::format("{} needs distances, which products are not; use {}", job,
                                 option("metric", std::string("cosine"))));
  }
  refuse(options.k.has_value(), "k", job);
  refuse(!options.groups.empty(), "groups", job);
  refuse(!options.query_groups.empty(), "query_groups", job);
  refuse(options.include_self, "include_self", job);
  refuse(!options.checkpoint.empty(), "checkpoint", job);
  refuse(!has_radius && options.radius, "radius", job);
  refuse(!has_radius && options.min_similarity, "min_similarity", job);
  if (has_radius && !limit_of(search_options(options), options.metric)) {
    throw UsageError(
        fmt::format("{} needs {} or {}", job, option("radius"), option("min_similarity")));
  }
}

// Returns `work(searcher)` with its statistics. `goal` is that of its first job.
template <class Work>
auto with_searcher(const MatrixView& data, const Options& options, const Goal& goal,
                   const Work& work) {
  const Stopwatch stopwatch;
  return Call(options, search_options(options)).run([&] {
    // Capped searches go on under the labels of components.
    const JobShape shape{
        .goal = goal, .queries = rows_of(data), .is_graph = true, .has_groups = goal.is_capped()};
    auto [setup, checked] =
        Setup::set_up({.matrix = data, .kept_copies = goal.k + 1}, options, shape);
    const Corpus whole = setup->build(std::move(checked));
    Searcher searcher(setup->resources(), whole, options);
    auto result = work(searcher);
    Stats& stats = result.stats =
        setup->describe({.a = whole, .b = whole, .goal = goal}, searcher.total());
    stats.startup_seconds = setup->target().startup_seconds;
    stats.compute_seconds = stopwatch.seconds() - stats.startup_seconds;
    if (options.progress) options.progress(1);
    return result;
  });
}

// Numbers the clusters by their lowest rows. Returns the old label of each, which is below the
// number of rows.
Array<std::int64_t> renumber(Clusters& found) {
  Array<int> numbers(found.labels.size(), kNoise);
  Array<std::int64_t> old_labels;
  for (std::int64_t& label : found.labels) {
    if (label == kNoise) continue;
    if (numbers[label] == kNoise) {
      numbers[label] = static_cast<int>(found.count++);
      old_labels.push_back(label);
    }
    label = numbers[label];
  }
  return old_labels;
}

Clusters by_hierarchy(const MatrixView& data, const ClusterOptions& clustering,
                      const Options& options) {
  const std::int64_t rows = rows_of(data);
  const std::int64_t min_samples =
      clustering.min_samples.value_or(clustering.min_cluster_size.value_or(kUsualClusterSize));
  const bool has_tree = rows >= std::max<std::int64_t>(min_samples, 2);
  const Goal goal = tree_goal(rows, has_tree ? min_samples : 1);
  return with_searcher(data, options, goal, [&](Searcher& searcher) {
    Clusters found;
    if (has_tree) {
      SpanningTree tree = grow_tree(searcher, min_samples);
      tree.metric = options.metric;
      found = cut_tree(tree, clustering);
      found.tree = std::move(tree);
    } else {
      found.labels.assign(rows, kNoise);
      found.strengths.assign(rows, 0);
    }
    renumber(found);
    return found;
  });
}

}  // namespace

void check_tree_options(const Options& options, std::int64_t min_samples) {
  check_options(options, "a spanning tree", false);
  check_least(min_samples, 1, "min_samples");
}

void check_cluster_options(const ClusterOptions& clustering, const Options& options) {
  const char* const name = name_of(clustering.method);
  const bool is_flat = clustering.method != ClusterMethod::hdbscan;
  refuse(is_flat && clustering.method != ClusterMethod::dbscan && clustering.min_samples,
         "min_samples", name);
  refuse(is_flat && clustering.min_cluster_size, "min_cluster_size", name);
  refuse(is_flat && clustering.max_cluster_size, "max_cluster_size", name);
  refuse(is_flat && clustering.cluster_selection_method, "cluster_selection_method", name);
  refuse(is_flat && clustering.cluster_selection_epsilon, "cluster_selection_epsilon", name);
  refuse(is_flat && clustering.allow_single_cluster, "allow_single_cluster", name);
  check_options(options, name, is_flat);
  check_least(clustering.min_samples, 1, "min_samples");
  check_least(clustering.min_cluster_size, 2, "min_cluster_size");
  check_least(clustering.max_cluster_size, 1, "max_cluster_size");
  if (const double epsilon = clustering.cluster_selection_epsilon.value_or(0); !(epsilon >= 0))
    throw UsageError(fmt::format("{} cannot be {}", option("cluster_selection_epsilon"), epsilon));
}

SpanningTree spanning_tree(const MatrixView& data, const Options& options,
                           std::int64_t min_samples) {
  check_tree_options(options, min_samples);
  check_view(data, "the data");
  const std::int64_t rows = rows_of(data);
  if (min_samples > std::max<std::int64_t>(rows, 1)) {
    throw Error(fmt::format("{} is {}, but the data has only {} row{}", option("min_samples"),
                            min_samples, rows, rows == 1 ? "" : "s"));
  }
  return with_searcher(data, options, tree_goal(rows, min_samples), [&](Searcher& searcher) {
    SpanningTree tree = rows > 1 ? grow_tree(searcher, min_samples) : SpanningTree();
    tree.rows = rows;
    tree.core_distances.resize(rows, 0);
    tree.metric = options.metric;
    return tree;
  });
}

Clusters find_clusters(const MatrixView& data, const ClusterOptions& clustering,
                       const Options& options) {
  check_cluster_options(clustering, options);
  check_view(data, "the data");
  if (clustering.method == ClusterMethod::hdbscan) {
    Clusters found = by_hierarchy(data, clustering, options);
    found.tree.stats = found.stats;
    return found;
  }
  const double limit = limit_of(search_options(options), options.metric).value_or(0);
  if (clustering.method == ClusterMethod::butina) {
    return with_searcher(data, options, {0, limit}, [&](Searcher& searcher) {
      Clusters found = butina(searcher, limit);
      found.centers = renumber(found);
      return found;
    });
  }
  const bool has_cores = clustering.method == ClusterMethod::dbscan;
  const std::int64_t samples = has_cores ? clustering.min_samples.value_or(kUsualDbscanSamples) : 1;
  const Goal goal = dbscan_goal(rows_of(data), limit, samples);
  return with_searcher(data, options, goal, [&](Searcher& searcher) {
    Clusters found = dbscan(searcher, limit, samples);
    if (!has_cores) found.core_rows = {};
    renumber(found);
    return found;
  });
}

}  // namespace nearkin
