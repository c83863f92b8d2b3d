// `tree` and `cluster`.

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "io/format.hpp"
#include "job.hpp"
#include "json.hpp"
#include "nearkin/clusters.hpp"
#include "outputs.hpp"
#include "platform/stopwatch.hpp"
#include "terminal.hpp"

namespace nearkin::cli {
namespace {

// What both commands do around their own work. `find(matrix, options)` gives a result with `stats`,
// `write(file, result, writing)` writes it, and `describe(result)` gives the words for the first
// line of the summary and the lines that end it.
template <class Find, class Write, class Describe>
void run_job(const Arguments& arguments, const Options& options, Content content, const Find& find,
             const Write& write, const Describe& describe) {
  const ReadOptions reading = read_options(arguments);
  Outputs outputs(input_paths(arguments));
  OutputFile& file = outputs.add(arguments.text("-o").value_or("-"), content);
  const std::optional<std::string> stats_path = arguments.text("--stats");
  OutputFile* const stats = stats_path ? &outputs.add(*stats_path) : nullptr;

  Seconds seconds;
  const Dataset data = read_and_warm_up(arguments, reading, options, seconds).corpus;
  decltype(find(data.matrix, options)) found;
  run_watched(arguments, options, [&](const Options& all) { found = find(data.matrix, all); });

  const Stopwatch clock;
  write(file, found, write_options(data, data, options.threads));
  seconds.write = clock.seconds();
  if (stats != nullptr) stats->write(stats_json(found.stats, seconds));
  outputs.commit();
  if (arguments.has("--quiet")) return;
  const auto [goal, rest] = describe(found);
  print_message(headline(describe_shape(data.matrix, options.packed), goal, options.metric,
                         found.stats, seconds) +
                rest + warning_of_empty_rows(found.stats, data.matrix.rows()));
}

void write_tree(OutputFile& file, const SpanningTree& tree, const WriteOptions& writing) {
  const std::int64_t count = std::ssize(tree.weights);
  Array<std::int64_t> lower(count);
  Array<std::int64_t> higher(count);
  for (std::int64_t at = 0; at < count; ++at) {
    lower[at] = tree.edges[2 * at];
    higher[at] = tree.edges[2 * at + 1];
  }
  write_table(file,
              {count,
               {{"row", Holds::rows, lower.data()},
                {"neighbor", Holds::neighbors, higher.data()},
                {"distance", Holds::numbers, tree.weights.data()}}},
              writing);
}

void run_tree(const Arguments& arguments) {
  const Options options = job_options(arguments);
  const std::int64_t min_samples = arguments.integer("--min-samples", 1).value_or(1);
  check_tree_options(options, min_samples);
  run_job(
      arguments, options, Content::table,
      [&](const Matrix& data, const Options& all) { return spanning_tree(data, all, min_samples); },
      write_tree,
      [](const SpanningTree& tree) {
        return std::pair(
            fmt::format("a tree of {} edges", with_commas(std::ssize(tree.weights))),
            tree.weights.empty() ? "" : "weights of the edges:\n" + histogram_of(tree.weights));
      });
}

ClusterOptions cluster_options(const Arguments& arguments) {
  const std::optional<std::string> method = arguments.text("--method");
  if (!method) throw UsageError("--method is required: components, butina, dbscan or hdbscan");
  ClusterOptions clustering{
      .method = parse_cluster_method(*method),
      .min_samples = arguments.integer("--min-samples", 1),
      .min_cluster_size = arguments.integer("--min-cluster-size", 2),
      .max_cluster_size = arguments.integer("--max-cluster-size", 1),
      .cluster_selection_epsilon = arguments.real("--cluster-selection-epsilon"),
      .allow_single_cluster = arguments.has("--allow-single-cluster")};
  if (const auto name = arguments.text("--cluster-selection-method"))
    clustering.cluster_selection_method = parse_selection(*name);
  return clustering;
}

// With the column of details that this method has, if any.
void write_clusters(OutputFile& file, const Clusters& found, std::optional<ClusterMethod> details,
                    const WriteOptions& writing) {
  const std::int64_t rows = std::ssize(found.labels);
  ResultTable table{rows, {{"row", Holds::rows}, {"cluster", Holds::numbers, found.labels.data()}}};
  Array<std::int64_t> values;
  if (details == ClusterMethod::hdbscan) {
    table.columns.push_back({"strength", Holds::numbers, found.strengths.data()});
  } else if (details == ClusterMethod::butina) {
    for (const std::int64_t label : found.labels) values.push_back(found.centers[label]);
    table.columns.push_back({"center", Holds::neighbors, values.data()});
  } else if (details == ClusterMethod::dbscan) {
    values.assign(rows, 0);
    for (const std::int64_t row : found.core_rows) values[row] = 1;
    table.columns.push_back({"core", Holds::numbers, values.data()});
  }
  write_table(file, table, writing);
}

// The share of noise, and the clusters by size, in bins that double.
std::string sizes_of(const Clusters& found) {
  std::vector<std::int64_t> sizes(found.count);
  for (const std::int64_t label : found.labels) {
    if (label != kNoise) ++sizes[label];
  }
  const std::int64_t noise = std::ranges::count(found.labels, kNoise);
  const std::string text = fmt::format(
      "noise: {} of {} rows ({:.1f}%)\n", with_commas(noise), with_commas(std::ssize(found.labels)),
      100.0 * noise / std::max<std::int64_t>(std::ssize(found.labels), 1));
  if (sizes.empty()) return text;
  const auto [least, most] = std::ranges::minmax(sizes);
  std::vector<std::string> labels;
  std::vector<std::int64_t> counts;
  for (std::int64_t from = least; from <= most;) {
    const std::int64_t to =
        std::min<std::int64_t>(2 * std::bit_floor<std::uint64_t>(from) - 1, most);
    labels.push_back(with_commas(from) + (to > from ? " to " + with_commas(to) : ""));
    counts.push_back(std::ranges::count_if(
        sizes, [&](std::int64_t size) { return from <= size && size <= to; }));
    from = to + 1;
  }
  return text + "clusters by their number of rows:\n" + histogram_bars(labels, counts);
}

void run_cluster(const Arguments& arguments) {
  const Options options = job_options(arguments);
  const ClusterOptions clustering = cluster_options(arguments);
  check_cluster_options(clustering, options);
  const bool is_array = io::extension_of(arguments.text("-o").value_or("")) == "npy";
  std::optional<ClusterMethod> details;
  if (arguments.has("--details")) {
    if (is_array) throw UsageError("a .npy file holds only the labels; write --details to a table");
    if (clustering.method == ClusterMethod::components)
      throw UsageError("--details does not apply to components");
    details = clustering.method;
  }
  run_job(
      arguments, options, is_array ? Content::array : Content::table,
      [&](const Matrix& data, const Options& all) { return find_clusters(data, clustering, all); },
      [&](OutputFile& file, const Clusters& found, const WriteOptions& writing) {
        if (!is_array) return write_clusters(file, found, details, writing);
        write_array(file, found.labels.data(), std::ssize(found.labels), writing);
      },
      [&](const Clusters& found) {
        return std::pair(fmt::format("{} cluster{} by {}", with_commas(found.count),
                                     found.count == 1 ? "" : "s", name_of(clustering.method)),
                         sizes_of(found));
      });
}

}  // namespace

Command tree_command() {
  return {.name = "tree",
          .summary = "Find the minimum spanning tree of the rows.",
          .groups = job_flags(
              {{"Arguments",
                {data_flag("DATA"),
                 metric_flag(false),
                 {"--min-samples", "M",
                  "an edge weighs at least the distance from either row to its M-th nearest, "
                  "which counts the row itself; default 1"}}},
               {"Output (by default on standard output)",
                {{"-o,--output", "FILE",
                  "the edges by rising weight: " + io::extensions_for(Content::table)}}}},
              false),
          .examples = {"nearkin tree vectors.npy -o tree.tsv",
                       "nearkin tree features.svm --metric cosine --min-samples 10 -o tree.csv"},
          .run = run_tree};
}

Command cluster_command() {
  return {
      .name = "cluster",
      .summary = "Put the rows into clusters, or into groups of duplicates.",
      .groups = job_flags(
          {{"Arguments",
            {data_flag("DATA"),
             {"--method", "NAME", "components, butina, dbscan or hdbscan"},
             metric_flag(false),
             {"--radius", "R", "all but hdbscan: rows at distance R or less are neighbours"},
             similarity_flag(),
             {"--min-samples", "M",
              "dbscan, hdbscan: the rows around a core row, with itself; default 5, or for "
              "hdbscan the least cluster size"}}},
           {"HDBSCAN",
            {{"--min-cluster-size", "N", "default 5"},
             {"--max-cluster-size", "N", "eom chooses no larger cluster"},
             {"--cluster-selection-method", "M",
              "eom (default), or leaf for the smallest clusters"},
             {"--cluster-selection-epsilon", "D",
              "clusters that part at less than D stay together"},
             {"--allow-single-cluster", "", "all the rows may make one cluster"}}},
           {"Output (by default on standard output)",
            {{"-o,--output", "FILE",
              "each row and its cluster, -1 for noise: " + io::extensions_for(Content::table) +
                  "; or the labels alone: .npy"},
             {"--details", "",
              "a third column: the center for butina, core for dbscan, strength for hdbscan"}}}},
          false),
      .examples =
          {"nearkin cluster vectors.npy --method hdbscan --min-cluster-size 50 -o labels.npy",
           "nearkin cluster features.svm --method components --metric cosine "
           "--min-similarity 0.95 -o groups.csv"},
      .run = run_cluster};
}

}  // namespace nearkin::cli
