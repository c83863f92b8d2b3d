// Trees and clusters, against methods that look at every pair. The distances come from the CPU's
// exact route, which the other suites hold to the reference.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

#include "every_kernel.hpp"
#include "nearkin/clusters.hpp"
#include "samples.hpp"
#include "switched.hpp"

namespace nearkin::test {
namespace {

using Labels = std::vector<std::int64_t>;
using Edge = std::tuple<double, std::int64_t, std::int64_t>;

Labels plain(const Array<std::int64_t>& values) { return {values.begin(), values.end()}; }

std::vector<Edge> edges_of(const SpanningTree& tree) {
  std::vector<Edge> edges;
  for (std::size_t at = 0; at < tree.weights.size(); ++at)
    edges.emplace_back(tree.weights[at], tree.edges[2 * at], tree.edges[2 * at + 1]);
  return edges;
}

Labels numbered(Labels labels) {
  Labels seen;
  for (std::int64_t& label : labels) {
    if (label == kNoise) continue;
    if (std::ranges::count(seen, label) == 0) seen.push_back(label);
    label = std::ranges::find(seen, label) - seen.begin();
  }
  return labels;
}

class AllPairs {
 public:
  AllPairs(const MatrixView& data, Metric metric)
      : graph_(knn_graph(data, {.metric = metric,
                                .radius = INFINITY,
                                .backend = Backend::cpu,
                                .route = Route::exact})) {}

  double distance(std::int64_t row, std::int64_t rank) const {
    return graph_.distances_of(row)[rank];
  }

  // Kruskal's method.
  std::vector<Edge> tree(std::int64_t min_samples) const {
    const auto core = [&](std::int64_t row) {
      return min_samples == 1 ? 0 : distance(row, min_samples - 2);
    };
    std::vector<Edge> edges;
    for (std::int64_t row = 0; row < graph_.rows; ++row) {
      for (const auto [other, apart] : list_of(graph_, row)) {
        if (row < other) edges.emplace_back(std::max({apart, core(row), core(other)}), row, other);
      }
    }
    std::ranges::sort(edges);
    Labels labels = singletons();
    std::vector<Edge> kept;
    for (const Edge& edge : edges) {
      if (merge(labels, std::get<1>(edge), std::get<2>(edge))) kept.push_back(edge);
    }
    return kept;
  }

  Labels dbscan(double radius, std::int64_t min_samples) const {
    const auto is_core = [&](std::int64_t row) { return count(row, radius) + 1 >= min_samples; };
    Labels cores = singletons();
    for (std::int64_t row = 0; row < graph_.rows; ++row) {
      for (const std::int64_t other : within(row, radius)) {
        if (is_core(row) && is_core(other)) merge(cores, row, other);
      }
    }
    Labels labels = cores;
    for (std::int64_t row = 0; row < graph_.rows; ++row) {
      if (is_core(row)) continue;
      const auto near = within(row, radius);
      const auto nearest = std::ranges::find_if(near, is_core);
      labels[row] = nearest == near.end() ? kNoise : cores[*nearest];
    }
    return numbered(labels);
  }

  // Each row's centre.
  Labels butina(double radius) const {
    Labels turns = singletons();
    std::ranges::sort(turns, std::greater(),
                      [&](std::int64_t row) { return std::pair(count(row, radius), row); });
    Labels centres(graph_.rows, kNoise);
    for (const std::int64_t row : turns) {
      if (centres[row] != kNoise) continue;
      centres[row] = row;
      for (const std::int64_t other : within(row, radius)) {
        if (centres[other] == kNoise) centres[other] = row;
      }
    }
    return centres;
  }

 private:
  Labels singletons() const {
    Labels rows(graph_.rows);
    std::iota(rows.begin(), rows.end(), 0);
    return rows;
  }
  static bool merge(Labels& labels, std::int64_t a, std::int64_t b) {
    const std::int64_t from = labels[a];
    const std::int64_t to = labels[b];
    if (from != to) std::ranges::replace(labels, from, to);
    return from != to;
  }
  std::int64_t count(std::int64_t row, double radius) const {
    const std::span distances = graph_.distances_of(row);
    return std::ranges::upper_bound(distances, radius) - distances.begin();
  }
  std::span<const std::int64_t> within(std::int64_t row, double radius) const {
    return graph_.neighbors_of(row).first(count(row, radius));
  }

  Neighbors graph_;
};

Labels centres_of(const Clusters& found) {
  Labels centres;
  for (const std::int64_t label : found.labels) centres.push_back(found.centers[label]);
  return centres;
}

class Clustering : public EveryKernel {};
NEARKIN_ON_EVERY_KERNEL(Clustering);

TEST_P(Clustering, EveryMethodOnEveryKindOfRows) {
  // Each kernel gets cases of its own.
  const std::string name = testing::PrintToString(GetParam());
  const int first = kNumKinds * std::accumulate(name.begin(), name.end(), 0);
  for (int seed = first; seed < first + kNumKinds; ++seed) {
    Random random(seed);
    const Shape shape{random.pick({2, 9, 40, 90, 150, 270}), random.pick({2, 3, 12, 40}),
                      random.pick({0, 0, 3})};
    const Metric metric = kMetrics[random.below(kMetrics.size())];
    const Job job{.corpus = store(draw(static_cast<Kind>(seed % kNumKinds), shape, random),
                                  random.pick(kDenseAndSparse)),
                  .options = {.metric = metric == Metric::dot ? Metric::euclidean : metric}};
    const std::vector<Options> variants = variants_of(job);
    Options options = variants[random.below(std::ssize(variants))];
    SCOPED_TRACE(testing::Message() << "seed " << seed << ": " << describe(job, options));
    const AllPairs pairs(job.corpus, options.metric);
    const std::int64_t samples = std::min<std::int64_t>(random.pick({2, 4, 12}), shape.rows);
    EXPECT_EQ(edges_of(spanning_tree(job.corpus, options)), pairs.tree(1));
    EXPECT_EQ(edges_of(spanning_tree(job.corpus, options, samples)), pairs.tree(samples));

    const double radius =
        pairs.distance(0, std::min<std::int64_t>(random.pick({1, 8, 25}), shape.rows - 2));
    options.radius = radius;
    const auto find = [&](const ClusterOptions& clustering) {
      return find_clusters(job.corpus, clustering, options);
    };
    EXPECT_EQ(plain(find({ClusterMethod::components}).labels), pairs.dbscan(radius, 1));
    EXPECT_EQ(plain(find({ClusterMethod::dbscan, samples}).labels), pairs.dbscan(radius, samples));
    EXPECT_EQ(centres_of(find({ClusterMethod::butina})), pairs.butina(radius));
  }
}

// Islands of several leaves each, so that the last rounds are searches under labels.
Table islands(std::int64_t rows, std::int64_t columns) {
  Table table = draw(Kind::bell, {rows, columns});
  for (int at = 0; at < rows; ++at) table.rows[at][at % 2].value += 7.0 * (at % 7);
  return table;
}

TEST_P(Clustering, ATreeOfTheCorpusChangesNothing) {
  for (const std::int64_t columns : {3, 12}) {
    const Input data = store(islands(3000, columns));
    const Options exact{.backend = Backend::cpu, .route = Route::exact};
    const Switched tree(Optimization::tree, Switch::forced);
    const Switched box_route(Optimization::box_route);
    const SpanningTree found = spanning_tree(data, here(), 5);
    EXPECT_GT(tree.uses() + box_route.uses(), 0);
    EXPECT_EQ(edges_of(found), edges_of(spanning_tree(data, exact, 5)));
    for (const ClusterMethod method : {ClusterMethod::dbscan, ClusterMethod::butina}) {
      const auto labels = [&](Options options) {
        options.radius = columns == 3 ? 1.5 : 3.5;
        return plain(find_clusters(data, {method}, options).labels);
      };
      EXPECT_EQ(labels(here()), labels(exact));
    }
  }
}

// The origin is within every core distance, so no short list shows its edges that count.
TEST(Trees, OfAHub) {
  Table table = draw(Kind::bell, {300, 200});
  for (int at = 0; at < 20; ++at) {
    for (Entry& entry : table.rows[at * 15]) entry.value *= 0.01;
  }
  const Input data = store(table);
  EXPECT_EQ(edges_of(spanning_tree(data, {}, 4)), AllPairs(data, Metric::euclidean).tree(4));
}

TEST(Clusters, ComeInBatchesWithinABudget) {
  const Input data = store(draw(Kind::uniform, {1500, 2}));
  const AllPairs pairs(data, Metric::euclidean);
  // The budget holds about 60,000 neighbours, and the radius takes in over 400,000.
  const Options options{.radius = 0.3, .backend = Backend::cpu, .threads = 1, .memory = 4 << 20};
  EXPECT_EQ(centres_of(find_clusters(data, {ClusterMethod::butina}, options)), pairs.butina(0.3));
  const Labels labels = plain(find_clusters(data, {ClusterMethod::dbscan, 455}, options).labels);
  EXPECT_EQ(labels, pairs.dbscan(0.3, 455));
  EXPECT_GT(std::ranges::count(labels, kNoise), 0);
  EXPECT_GT(std::ranges::count(labels, 0), 455);
}

TEST(Clusters, ReportRisingProgressAndStop) {
  const Input data = store(islands(2000, 12));
  std::vector<double> shares;
  find_clusters(data, {}, {.progress = [&](double share) { shares.push_back(share); }});
  EXPECT_TRUE(std::ranges::is_sorted(shares));
  EXPECT_GT(shares.size(), 3U);
  EXPECT_EQ(shares.back(), 1);
  std::stop_source source;
  const auto stop_late = [&](double share) { return share > 0.5 && source.request_stop(); };
  EXPECT_THROW(find_clusters(data, {}, {.progress = stop_late, .stop = source.get_token()}),
               Interrupted);
}

}  // namespace
}  // namespace nearkin::test
