// No row's neighbours are ever listed in full, so the radius costs neither memory nor much time:
//
//   1. Each row finds its nearest few within the radius. They show whether it is a core row, and
//      join most of the core rows. A row whose list is not full has no other neighbour.
//   2. The other core rows ask, in rounds, for one neighbour in another component. A row that finds
//      none never will.
//   3. A border row takes its nearest core row, from its list if that says which it is.

#include "graphs/dbscan.hpp"

#include <algorithm>

#include "graphs/disjoint_sets.hpp"

namespace nearkin {
namespace {

// Lists of this size leave few components for the rounds.
constexpr std::int64_t kLeastListSize = 6;

enum class Kind : std::uint8_t { unknown, core, other };

class Scan {
 public:
  Scan(Searcher& searcher, double limit, std::int64_t min_samples)
      : searcher_(searcher),
        whole_(searcher.whole()),
        limit_(limit),
        min_samples_(min_samples),
        kinds_(whole_.rows.count, Kind::unknown),
        is_open_(whole_.rows.count, 0),
        nearest_cores_(whole_.rows.count, kNoRow),
        sets_(whole_.rows.count) {}

  Clusters run() {
    read_lists();
    join_cores();
    find_borders();
    Clusters found;
    found.labels.resize(whole_.rows.count);
    for_each_index(whole_.rows.count, [&](int row) {
      const int stand_in = searcher_.stand_in(row);
      if (kinds_[stand_in] == Kind::core) {
        found.labels[row] = searcher_.own_key(row) <= limit_ ? sets_.find(stand_in) : row;
      } else {
        const int core = nearest_cores_[stand_in];
        found.labels[row] = core != kNoRow ? sets_.find(core) : kNoise;
      }
    });
    const Array<int> cores = indices_where(whole_.rows.count, [&](std::int64_t row) {
      return kinds_[searcher_.stand_in(static_cast<int>(row))] == Kind::core;
    });
    found.core_rows.assign(cores.begin(), cores.end());
    return found;
  }

 private:
  void read_lists() {
    const Goal goal = dbscan_goal(std::ssize(searcher_.members()), limit_, min_samples_);
    const auto classify = [&](int row, std::span<Entry> list) {
      kinds_[row] = std::ssize(list) + 1 >= min_samples_ ? Kind::core : Kind::other;
    };
    const auto link = [&](int row, std::span<Entry> list) {
      const bool is_core = kinds_[row] == Kind::core;
      bool is_open = is_core && std::ssize(list) == goal.k;
      Entry nearest{INFINITY, kPlaceholder, 0};
      for (const Entry& entry : list) {
        is_open = is_open || kinds_[entry.id] == Kind::unknown;  // It comes in a later batch.
        if (kinds_[entry.id] != Kind::core) continue;
        if (is_core) sets_.unite(row, entry.id);
        nearest = std::min(nearest, entry, is_nearer);
      }
      if (nearest.id != kPlaceholder) nearest_cores_[row] = nearest.id;
      is_open_[row] = is_open;
    };
    Searched all{whole_};
    searcher_.expect(0.75);
    searcher_.search(whole_, searcher_.members(), all, goal, {}, [&](const RowLists& lists) {
      lists.for_each(classify);
      lists.for_each(link);
    });
  }

  Array<int> open_rows(std::span<const int> rows, Kind kind) const {
    return rows_where(rows, [&](int row) { return is_open_[row] != 0 && kinds_[row] == kind; });
  }

  // A core row that is not open has joined all its core neighbours, so nobody need look for it.
  void join_cores() {
    Array<int> labels(whole_.rows.count);
    for (Array<int> open = open_rows(searcher_.members(), Kind::core); !open.empty();
         open = open_rows(open, Kind::core)) {
      for_each_index(whole_.rows.count, [&](int row) { labels[row] = sets_.find(row); });
      // The largest component need not ask: whatever is next to it finds it.
      const int largest = commonest_label(open, labels, whole_.rows.count);
      const Array<int> askers = rows_where(open, [&](int row) { return labels[row] != largest; });
      if (askers.empty()) return;
      const Corpus cores = searcher_.subset(whole_.relabelled(labels), open);
      ask(cores, askers, cores, [&](int row, std::span<Entry> list) {
        is_open_[row] = !list.empty();
        if (!list.empty()) sets_.unite(row, list[0].id);
      });
    }
  }

  void find_borders() {
    const Array<int> askers = open_rows(searcher_.members(), Kind::other);
    const Array<int> cores =
        rows_where(searcher_.members(), [&](int row) { return kinds_[row] == Kind::core; });
    if (askers.empty() || cores.empty()) return;
    ask(whole_, askers, searcher_.subset(whole_, cores), [&](int row, std::span<Entry> list) {
      if (!list.empty()) nearest_cores_[row] = list[0].id;
    });
  }

  void ask(const Corpus& source, std::span<const int> askers, const Corpus& cores,
           const std::function<void(int, std::span<Entry>)>& visit) {
    Searched searched{cores};
    searcher_.search(source, askers, searched, {1, limit_}, {},
                     [&](const RowLists& lists) { lists.for_each(visit); });
  }

  Searcher& searcher_;
  const Corpus& whole_;
  double limit_;
  std::int64_t min_samples_;
  Array<Kind> kinds_;
  Array<std::uint8_t> is_open_;  // Whether the row may have a core neighbour that it has not seen.
  Array<int> nearest_cores_;
  DisjointSets sets_;
};

}  // namespace

Goal dbscan_goal(std::int64_t rows, double limit, std::int64_t min_samples) {
  const std::int64_t wanted = min_samples > rows ? 1 : std::max(min_samples - 1, kLeastListSize);
  return {std::max<std::int64_t>(std::min(wanted, rows - 1), 1), limit};
}

Clusters dbscan(Searcher& searcher, double limit, std::int64_t min_samples) {
  return Scan(searcher, limit, min_samples).run();
}

}  // namespace nearkin
