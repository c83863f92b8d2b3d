// The jobs of one spanning tree or clustering. All of them run on parts of one corpus, which is
// checked and put in order once, and none of them knows the back end.
#pragma once

#include "platform/prefix.hpp"
#include "search/job.hpp"

namespace nearkin {

// Calls `body(at)` for each index below `count`, on any thread.
template <class Body>
void for_each_index(std::int64_t count, const Body& body) {
  parallel_each(count, 1 << 11, [&](std::int64_t at) { body(static_cast<int>(at)); });
}

// The rows for which `is_chosen` holds, in the order that they have.
template <class IsChosen>
Array<int> rows_where(std::span<const int> rows, const IsChosen& is_chosen) {
  Array<int> chosen = indices_where(
      std::ssize(rows), [&](std::int64_t at) { return rows[at] != kNoRow && is_chosen(rows[at]); });
  for_each_index(std::ssize(chosen), [&](int at) { chosen[at] = rows[chosen[at]]; });
  return chosen;
}

// The label that most of these rows have, or the lowest such. Labels are below `num_labels`.
int commonest_label(std::span<const int> rows, std::span<const int> labels,
                    std::int64_t num_labels);

// The finished lists of a job with a cap.
struct RowLists {
  const Corpus& corpus;
  Store& store;

  // Calls `visit(row, list)` on any thread. A list is in no order, and has no placeholders.
  void for_each(const std::function<void(int, std::span<Entry>)>& visit) const;
};

// Rows that several jobs search. They are loaded once, if there is room.
struct Searched {
  const Corpus& corpus;
  std::optional<LoadedBlocks> loaded = {};
};

class Searcher {
 public:
  Searcher(Resources resources, const Corpus& whole, const Options& options);

  const Corpus& whole() const { return whole_; }
  int metric() const { return resources_.plan.space.metric; }
  // The rows that take part, by position. Surplus copies do not.
  const Array<int>& members() const { return members_; }
  // The member that a row is, or is a surplus copy of.
  int stand_in(int row) const { return whole_.order[whole_.positions[row]]; }
  // A row's key with a copy of itself. That is 0, except for a row without a direction under an
  // angle, which is as far from its copies as from every other row.
  double own_key(int row) const {
    return has(metric(), kAngle) && whole_.facts[row].norm == 0 ? 1 : 0;
  }
  // So many neighbours may be in memory at once. It is at least the number of rows.
  std::int64_t most_entries() const { return most_entries_; }
  // Of all the jobs so far, without their lists.
  const Found& total() const { return total_; }

  // Nobody knows how many jobs will follow, so the next is shown as this share of what is left.
  void expect(double share) { next_share_ = share; }

  // `rows` go by position, and are not empty.
  Corpus subset(const Corpus& corpus, std::span<const int> rows) const;
  Found run(const Job& job);
  Found run(Job job, Searched& searched);

  // Hands `take` the lists that `askers` have in `searched`, in batches of bounded size. The askers
  // are rows of `source`, by position, and have its labels. `thresholds` go by row.
  void search(const Corpus& source, std::span<const int> askers, Searched& searched,
              const Goal& goal, std::span<const double> thresholds,
              const std::function<void(const RowLists&)>& take);

 private:
  Resources resources_;
  const Corpus& whole_;
  const Options& options_;
  Array<int> members_;
  std::int64_t most_entries_;
  Found total_;
  double share_done_ = 0;
  double next_share_ = 0;
};

}  // namespace nearkin
