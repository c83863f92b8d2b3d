// Each round joins components along their least edges out. Edges go by (weight, lower row, higher
// row), so no two are equal and the tree is unique. An edge weighs max(core_i, core_j, distance).
//
// The first job is a graph whose lists reach past the core distances. An edge that weighs more than
// its distance lies within one of its rows' core distances, and so is in that row's list. Hence any
// edge that is in no list weighs just its distance, and a plain search finds such edges in order.
//
// Each row has a *bound*: its edges out of its component that have not been seen are no less. At
// first that is the end of its list. A component's best known edge is its least one once no bound
// of its rows lies below it. Most rounds need nothing else. When they stall, the rows whose bounds
// are too low search the rows of other components, as far as their own component's best edge.

#include "graphs/boruvka.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <compare>

#include "graphs/disjoint_sets.hpp"

namespace nearkin {
namespace {

// With this many neighbours past the core distance, most small components need no search.
constexpr std::int64_t kSpareNeighbors = 6;
// A search is due once under one component in so many knows its least edge.
constexpr std::int64_t kStalledShare = 8;
// One asker in so many goes first, which gives large components a near edge to stop at.
constexpr std::int64_t kScoutStride = 256;
// A row whose nearest outsiders all had it within their core distances asks for this many times
// more of them.
constexpr std::int64_t kListGrowth = 8;

struct Edge {
  double weight = INFINITY;
  std::int64_t rows = INT64_MAX;  // The lower in the upper half.

  Edge() = default;
  Edge(double weight, int a, int b)
      : weight(weight), rows(std::int64_t{std::min(a, b)} << 32 | std::max(a, b)) {}

  int lower() const { return static_cast<int>(rows >> 32); }
  int higher() const { return static_cast<int>(rows & INT32_MAX); }
  friend auto operator<=>(const Edge&, const Edge&) = default;
};

struct Bound {
  double weight;
  int other;     // -1 puts it before every edge of its weight.
  bool is_edge;  // Whether it is itself an edge of this weight, which a search has found.
};

template <class T>
void lower_to(T& shared, T value) {
  const std::atomic_ref least(shared);
  for (T seen = least.load(std::memory_order_relaxed);
       value < seen && !least.compare_exchange_weak(seen, value, std::memory_order_relaxed);) {
  }
}

class Forest {
 public:
  Forest(Searcher& searcher, std::int64_t min_samples)
      : searcher_(searcher),
        whole_(searcher.whole()),
        members_(searcher.members()),
        is_plain_(min_samples == 1),
        cores_(whole_.rows.count),
        labels_(whole_.rows.count, 0),
        bounds_(whole_.size()),
        list_sizes_(whole_.size()),
        best_(members_.size()) {
    for_each_index(std::ssize(members_), [&](int at) { labels_[members_[at]] = at; });
    find_lists(min_samples);
  }

  SpanningTree grow() {
    edges_.reserve(whole_.rows.count - 1);
    while (best_.size() > 1) {
      find_best_edges();
      Array<std::uint8_t> is_sure = sure_components();
      if (kStalledShare * std::ranges::count(is_sure, 1) < std::ssize(best_)) {
        search_outsiders();
        is_sure = sure_components();
      }
      join(is_sure);
    }
    lists_.reset();
    add_copies();
    std::ranges::sort(edges_, std::less());
    SpanningTree tree;
    tree.rows = whole_.rows.count;
    tree.edges.resize(2 * edges_.size());
    tree.weights.resize(edges_.size());
    for_each_index(std::ssize(edges_), [&](int at) {
      tree.edges[2 * std::int64_t{at}] = edges_[at].lower();
      tree.edges[2 * std::int64_t{at} + 1] = edges_[at].higher();
      tree.weights[at] = edges_[at].weight;
    });
    tree.core_distances = std::move(cores_);
    return tree;
  }

 private:
  // Afterwards a list's keys are its edges' weights.
  void find_lists(std::int64_t min_samples) {
    searcher_.expect(0.5);
    const Goal goal = tree_goal(std::ssize(members_), min_samples);
    lists_ = searcher_.run({.a = whole_, .b = whole_, .goal = goal}).of_a;
    RowLists{whole_, *lists_}.for_each([&](int row, std::span<Entry> list) {
      if (std::ssize(list) < goal.k)
        throw Error("some rows got too few neighbours; this is a fault in nearkin or the device");
      const Entry last = std::ranges::max(list, is_nearer);
      bounds_[whole_.positions[row]] = {last.key, last.id, false};
      list_sizes_[whole_.positions[row]] = static_cast<int>(goal.k);
      if (!is_plain_) std::ranges::nth_element(list, list.begin() + min_samples - 2, is_nearer);
      cores_[row] = is_plain_ ? 0 : list[min_samples - 2].key;
    });
    if (is_plain_) return;
    for_each_member([&](int row, int position) {
      for (Entry& entry : list_at(position))
        entry.key = std::max({entry.key, cores_[row], cores_[entry.id]});
    });
  }

  template <class Visit>
  void for_each_member(const Visit& visit) const {
    for_each_index(whole_.size(), [&](int position) {
      if (whole_.order[position] != kNoRow) visit(whole_.order[position], position);
    });
  }

  std::span<Entry> list_at(int position) const {
    return {lists_->list(position), static_cast<std::size_t>(list_sizes_[position])};
  }

  // Calls `visit(edge, best)` with the best edge of each of the two components of a known edge.
  // Edges within a component are forgotten on the way.
  template <class Visit>
  void for_each_edge_out(const Visit& visit) {
    for_each_member([&](int row, int position) {
      Bound& bound = bounds_[position];
      if (list_sizes_[position] == 0 && !bound.is_edge) return;
      const int label = labels_[row];
      const auto is_out = [&](double weight, int other) {
        if (labels_[other] == label) return false;
        const Edge edge(weight, row, other);
        visit(edge, best_[label]);
        visit(edge, best_[labels_[other]]);
        return true;
      };
      const std::span<Entry> list = list_at(position);
      int kept = 0;
      for (const Entry entry : list) {
        if (is_out(entry.key, entry.id)) list[kept++] = entry;
      }
      list_sizes_[position] = kept;
      bound.is_edge = bound.is_edge && is_out(bound.weight, bound.other);
    });
  }

  // An edge is too wide for one atomic, so the weights are settled first.
  void find_best_edges() {
    for_each_index(std::ssize(best_), [&](int label) { best_[label] = Edge(); });
    for_each_edge_out([](const Edge& edge, Edge& best) { lower_to(best.weight, edge.weight); });
    for_each_edge_out([](const Edge& edge, Edge& best) {
      if (edge.weight == best.weight) lower_to(best.rows, edge.rows);
    });
  }

  // Whether a row may have an edge out that beats its component's best.
  bool is_in_doubt(int row) const {
    const Bound& bound = bounds_[whole_.positions[row]];
    const Edge& best = best_[labels_[row]];
    if (bound.weight != best.weight) return bound.weight < best.weight;
    return bound.other < 0 || Edge(bound.weight, row, bound.other) < best;
  }

  Array<std::uint8_t> sure_components() const {
    Array<std::uint8_t> is_sure(best_.size(), 1);
    for_each_member([&](int row, int /*position*/) {
      const std::atomic_ref flag(is_sure[labels_[row]]);
      if (flag.load(std::memory_order_relaxed) != 0 && is_in_doubt(row))
        flag.store(0, std::memory_order_relaxed);
    });
    return is_sure;
  }

  // Settles every component but the one that would cost most. The others still all join something,
  // and in the end that one is most of the rows.
  void search_outsiders() {
    Array<int> askers = rows_where(members_, [&](int row) { return is_in_doubt(row); });
    const int spared = commonest_label(askers, labels_, std::ssize(best_));
    const auto keep_doubtful = [&] {
      askers =
          rows_where(askers, [&](int row) { return labels_[row] != spared && is_in_doubt(row); });
    };
    keep_doubtful();
    const Corpus labelled = whole_.relabelled(labels_);
    Searched searched{labelled};
    std::int64_t k = is_plain_ ? 1 : 2;
    if (std::ssize(askers) >= 4 * kScoutStride) {
      Array<int> scouts(askers.size() / kScoutStride);
      for_each_index(std::ssize(scouts), [&](int at) { scouts[at] = askers[at * kScoutStride]; });
      ask(scouts, searched, k);
      keep_doubtful();
    }
    for (; !askers.empty(); k = std::min(k * kListGrowth, std::ssize(members_))) {
      ask(askers, searched, k);
      keep_doubtful();
    }
  }

  // Raises the askers' bounds, by their k nearest outsiders within their components' best edges.
  void ask(std::span<const int> askers, Searched& searched, std::int64_t k) {
    Array<double> thresholds(whole_.rows.count);
    for_each_index(std::ssize(askers),
                   [&](int at) { thresholds[askers[at]] = best_[labels_[askers[at]]].weight; });
    const auto raise_bound = [&](int row, std::span<Entry> list) {
      std::ranges::sort(list, is_nearer);
      // Those before the first that weighs its distance are in the lists of the first job.
      const auto first = std::ranges::find_if(list, [&](const Entry& entry) {
        return entry.key >= cores_[row] && entry.key >= cores_[entry.id];
      });
      Bound& bound = bounds_[whole_.positions[row]];
      if (first != list.end()) {
        bound = {first->key, first->id, true};
      } else if (std::ssize(list) < k) {
        bound = {std::nextafter(thresholds[row], INFINITY), -1, false};
      } else if (is_nearer({bound.weight, bound.other, 0}, list.back())) {
        bound = {list.back().key, list.back().id, false};
      }
    };
    searcher_.search(searched.corpus, askers, searched, {k, INFINITY}, thresholds,
                     [&](const RowLists& lists) { lists.for_each(raise_bound); });
    find_best_edges();
  }

  void join(std::span<const std::uint8_t> is_sure) {
    const std::int64_t count = std::ssize(best_);
    DisjointSets sets(count);
    Array<std::uint8_t> is_new(count);
    // The only cycles are of two components that chose the same edge.
    for_each_index(count, [&](int label) {
      const Edge& edge = best_[label];
      is_new[label] =
          is_sure[label] != 0 && sets.unite(labels_[edge.lower()], labels_[edge.higher()]);
    });
    for (const int label : indices_where(count, [&](std::int64_t at) { return is_new[at] != 0; }))
      edges_.push_back(best_[label]);
    const Array<int> roots = indices_where(
        count, [&](std::int64_t at) { return sets.find(static_cast<int>(at)) == at; });
    Array<int> numbers(count);
    for_each_index(std::ssize(roots), [&](int at) { numbers[roots[at]] = at; });
    for_each_member(
        [&](int row, int /*position*/) { labels_[row] = numbers[sets.find(labels_[row])]; });
    best_.resize(roots.size());
  }

  // Any edge of a later copy loses to that of the first copy with the same row. So later copies are
  // leaves of the tree, and all hang from the same row. A stand-in is never the first copy.
  void add_copies() {
    if (std::ssize(members_) == whole_.rows.count) return;
    Array<int> edge_of(whole_.rows.count);
    for (int at = 0; const Edge& edge : edges_)
      edge_of[edge.lower()] = edge_of[edge.higher()] = at++;
    for (int row = 0; row < whole_.rows.count; ++row) {
      const int stand_in = searcher_.stand_in(row);
      if (stand_in == row) continue;
      const Edge edge = edges_[edge_of[stand_in]];
      edges_.emplace_back(edge.weight, row,
                          edge.lower() == stand_in ? edge.higher() : edge.lower());
      cores_[row] = cores_[stand_in];
    }
  }

  Searcher& searcher_;
  const Corpus& whole_;
  const Array<int>& members_;
  bool is_plain_;
  Array<double> cores_;  // By row, as are the labels, which number the components.
  Array<int> labels_;
  std::unique_ptr<Store> lists_;  // By position, as are the next two.
  Array<Bound> bounds_;
  Array<int> list_sizes_;
  Array<Edge> best_;  // The least known edge out of each component.
  Array<Edge> edges_;
};

}  // namespace

Goal tree_goal(std::int64_t rows, std::int64_t min_samples) {
  return {std::max<std::int64_t>(std::min(min_samples - 1 + kSpareNeighbors, rows - 1), 1),
          INFINITY};
}

SpanningTree grow_tree(Searcher& searcher, std::int64_t min_samples) {
  return Forest(searcher, min_samples).grow();
}

}  // namespace nearkin
