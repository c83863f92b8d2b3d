// Rows take their turns by falling (number of neighbours, row). One that is still free becomes a
// centre, and takes its free neighbours.
//
// A first job counts the neighbours as they are found. If they are few, they are kept too.
// Otherwise the next free rows in turn look for theirs again, as many rows at a time as fit.

#include "graphs/butina.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "platform/radix_sort.hpp"

namespace nearkin {
namespace {

struct Pair {
  int row;
  int neighbor;
};

// A member stands for all its copies, and has the turn of the last.
class Butina {
 public:
  Butina(Searcher& searcher, double limit)
      : searcher_(searcher),
        whole_(searcher.whole()),
        goal_{0, limit},
        // A pair is half the size of an entry.
        most_pairs_(2 * searcher.most_entries()),
        copies_(whole_.rows.count, 0),
        last_copies_(whole_.rows.count),
        centres_(whole_.rows.count, kNoRow),
        starts_(whole_.rows.count) {
    for (int row = 0; row < whole_.rows.count; ++row) {
      ++copies_[searcher.stand_in(row)];
      last_copies_[searcher.stand_in(row)] = row;
    }
  }

  Clusters run() {
    const bool has_pairs = count_neighbors();
    Array<int> turns = order_of_turns();
    if (has_pairs) take_turns(turns);
    for (; !(turns = rows_where(turns, [&](int row) { return is_free(row); })).empty();) {
      std::size_t size = 0;
      for (std::int64_t room = most_pairs_;
           size < turns.size() && (room -= degrees_[turns[size]]) >= 0;) {
        ++size;
      }
      find_pairs(std::span(turns).first(size));
      take_turns(std::span(turns).first(size));
    }
    Clusters found;
    found.labels.resize(whole_.rows.count);
    for_each_index(whole_.rows.count, [&](int row) {
      const int stand_in = searcher_.stand_in(row);
      const int centre = is_free(stand_in) ? stand_in : centres_[stand_in];
      found.labels[row] = searcher_.own_key(row) <= goal_.limit ? last_copies_[centre] : row;
    });
    return found;
  }

 private:
  bool is_free(int row) const { return centres_[row] == kNoRow; }

  void keep(const Corpus& asking, std::span<const Entry> edges) {
    Array<Pair> pairs(edges.size());
    std::ranges::transform(edges, pairs.begin(), [&](const Entry& edge) {
      return Pair{asking.order[edge.owner], edge.id};
    });
    const std::scoped_lock lock(mutex_);
    pairs_.push_back(std::move(pairs));
  }

  // Whether all the pairs were kept.
  bool count_neighbors() {
    std::atomic<std::int64_t> total;
    const auto take = [&](std::span<const Entry> edges) {
      for (const Entry& edge : edges) {
        const int row = whole_.order[edge.owner];
        std::atomic_ref(degrees_[row]).fetch_add(1, std::memory_order_relaxed);
        if (copies_[edge.id] == 1) continue;
        std::atomic_ref(counts_[row]).fetch_add(copies_[edge.id] - 1, std::memory_order_relaxed);
      }
      if ((total += std::ssize(edges)) <= most_pairs_) keep(whole_, edges);
    };
    const auto start = [&]() -> EdgeSink {
      total = 0;
      pairs_.clear();
      degrees_.assign(whole_.rows.count, 0);
      counts_ = copies_;
      return take;
    };
    searcher_.expect(0.9);
    searcher_.run({.a = whole_, .b = whole_, .goal = goal_, .open_sink = start});
    for_each_index(whole_.rows.count, [&](int row) { counts_[row] += degrees_[row]; });
    return total <= most_pairs_;
  }

  // A row without neighbours needs no turn.
  Array<int> order_of_turns() const {
    const std::int64_t rows = whole_.rows.count;
    Array<int> turns = indices_where(rows, [&](std::int64_t row) {
      const int stand_in = searcher_.stand_in(static_cast<int>(row));
      return degrees_[stand_in] > 0 && last_copies_[stand_in] == row;
    });
    for_each_index(std::ssize(turns), [&](int at) { turns[at] = searcher_.stand_in(turns[at]); });
    sort_indices(turns, [&](int row) { return static_cast<std::uint32_t>(counts_[row]); });
    std::ranges::reverse(turns);
    return turns;
  }

  // Those of these rows with the rows that are still free.
  void find_pairs(std::span<const int> rows) {
    Array<int> askers(rows.begin(), rows.end());
    std::ranges::sort(askers, {}, [&](int row) { return whole_.positions[row]; });
    const Corpus asking = searcher_.subset(whole_, askers);
    const Corpus free = searcher_.subset(whole_, rows_where(searcher_.members(), [&](int row) {
                                           return is_free(row) && degrees_[row] > 0;
                                         }));
    const auto start = [&]() -> EdgeSink {
      pairs_.clear();
      return [&](std::span<const Entry> edges) { keep(asking, edges); };
    };
    searcher_.run({.a = asking, .b = free, .goal = goal_, .open_sink = start});
  }

  // It uses up the pairs, which are those of these rows.
  void take_turns(std::span<const int> rows) {
    const Array<std::int64_t> offsets =
        offsets_of(std::ssize(rows), [&](std::int64_t at) { return degrees_[rows[at]]; });
    for_each_index(std::ssize(rows), [&](int at) { starts_[rows[at]] = offsets[at + 1]; });
    Array<int> neighbors(offsets.back());
    parallel_each(std::ssize(pairs_), 1, [&](std::int64_t at) {
      for (const Pair& pair : std::exchange(pairs_[at], {}))
        neighbors[--std::atomic_ref(starts_[pair.row])] = pair.neighbor;
    });
    for (std::size_t turn = 0; turn < rows.size(); ++turn) {
      const int centre = rows[turn];
      if (!is_free(centre)) continue;
      centres_[centre] = centre;
      for (std::int64_t at = starts_[centre]; at < offsets[turn + 1]; ++at) {
        if (is_free(neighbors[at])) centres_[neighbors[at]] = centre;
      }
    }
  }

  Searcher& searcher_;
  const Corpus& whole_;
  Goal goal_;
  std::int64_t most_pairs_;
  // These go by row, and are set for the members.
  Array<int> copies_;  // It counts the member itself.
  Array<int> last_copies_;
  Array<int> degrees_;  // The other members within the radius.
  Array<int> counts_;   // All the rows within it.
  Array<int> centres_;
  Array<std::int64_t> starts_;  // Of its list, in `take_turns`.
  std::mutex mutex_;
  std::vector<Array<Pair>> pairs_;
};

}  // namespace

Clusters butina(Searcher& searcher, double limit) { return Butina(searcher, limit).run(); }

}  // namespace nearkin
