#include "search/disjoint.hpp"

#include <algorithm>
#include <bit>

#include "platform/prefetch.hpp"
#include "platform/prefix.hpp"
#include "platform/radix_sort.hpp"
#include "tuning/optimizations.hpp"

namespace nearkin {
namespace {

constexpr std::int64_t kGrainRows = 1 << 12;

bool share_a_column(SparseRow x, SparseRow y) {
  while (x.at < x.end && y.at < y.end) {
    if (x.columns[x.at] == y.columns[y.at]) return true;
    ++(x.columns[x.at] < y.columns[y.at] ? x : y).at;
  }
  return false;
}

// An integer that rises with the number.
std::uint64_t ordered_bits(double number) {
  const auto bits = std::bit_cast<std::uint64_t>(number + 0.0);
  return bits >> 63 != 0 ? ~bits : bits | std::uint64_t{1} << 63;
}

// The corpus by (size, row), in runs of one size.
class RowsBySize {
 public:
  RowsBySize(const Corpus& corpus, const Space& space, double most_size, const Store& store)
      : corpus_(corpus), space_(space) {
    const auto size_of = [&](std::int64_t row) {
      return disjoint_size(space.metric, space.width, corpus.facts[row]);
    };
    Array<int> useful = indices_where(corpus.rows.count, [&](std::int64_t row) {
      return size_of(row) <= most_size && corpus.order[corpus.positions[row]] == row &&
             store.allows(static_cast<int>(row));
    });
    const std::int64_t count = std::ssize(useful);
    for (const int shift : {0, 32}) {
      sort_indices(useful, [&](int row) {
        return static_cast<std::uint32_t>(ordered_bits(size_of(row)) >> shift);
      });
    }
    rows_.resize(count);
    parallel_for(count, kGrainRows, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t at = end; at-- > begin;) {
        const int row = useful[at];
        const int label = corpus.facts[row].label;
        const bool continues = at + 1 < end && rows_[at + 1].label == label;
        rows_[at] = {size_of(row), row, label,
                     continues ? rows_[at + 1].next_label : static_cast<int>(at + 1)};
      }
    });
    run_starts_ = indices_where(count + 1, [&](std::int64_t at) {
      return at == 0 || at == count || rows_[at].size != rows_[at - 1].size;
    });
  }

  // Calls `take(key, id)` for each row that shares no column with the query and beats `worst`,
  // which `take` may change. Different sizes can round to one key, so a tie ends only its run.
  template <class Take>
  void walk(const RowFacts& facts, SparseRow query, const Entry& worst, const Take& take) const {
    const double size = disjoint_size(space_.metric, space_.width, facts);
    const std::int64_t num_runs = std::ssize(run_starts_) - 1;
    for (std::int64_t step = 0; step < num_runs; ++step) {
      const std::int64_t run = size < 0 ? num_runs - 1 - step : step;
      const double key =
          disjoint_key(space_.metric, space_.width, size, rows_[run_starts_[run]].size) *
          (is_rough_ ? 1 - space_.slack : 1);
      if (key > worst.key) return;
      for (int at = run_starts_[run]; at < run_starts_[run + 1];) {
        const Row& row = rows_[at];
        if (!comes_before(key, row.id, worst)) break;
        at = row.label == facts.label ? row.next_label : at + 1;
        const SparseRow other = corpus_.rows.sparse_row(row.id);
        if (row.label == facts.label || share_a_column(query, other)) continue;
        const double exact = is_rough_ ? key_in_lanes(query, other) : key;
        if (comes_before(exact, row.id, worst)) take(exact, row.id);
      }
    }
  }

 private:
  struct Row {
    double size;
    int id;
    int label;
    int next_label;  // Only rows of this label lie before it, so a large group is a few steps.
  };

  double key_in_lanes(SparseRow x, SparseRow y) const {
    bool is_shared = false;
    return key_of_sum(space_.metric, space_.width, sum_in_lanes(space_.metric, x, y, &is_shared), 0,
                      0);
  }

  const Corpus& corpus_;
  const Space& space_;
  // Two rows' differences in lanes add up to their two sizes only within the slack.
  bool is_rough_ = space_.in_lanes != 0 && uses_differences(space_.metric);
  Array<Row> rows_;
  Array<int> run_starts_;
};

// No row of a higher size can enter any list. It is usually so low that little has to be sorted.
double most_useful_size(const Corpus& queries, const Space& space, const Store& store) {
  std::vector<double> most(ceil_div(queries.size(), kGrainRows) + 1, -INFINITY);
  parallel_for(queries.size(), kGrainRows, [&](std::int64_t begin, std::int64_t end) {
    double size = -INFINITY;
    for (std::int64_t position = begin; position < end; ++position) {
      const double worst = store.list(position)->key;
      if (uses_differences(space.metric)) {
        const double own =
            has(space.metric, kLargest) ? 0 : queries.facts[queries.order[position]].norm;
        size = std::max(size, reach_of(space.metric, space.width, worst, space.slack) - own);
      } else if (has(space.metric, kLessMean | kOverlap) ||
                 disjoint_key(space.metric, space.width, 0, 0) <= worst) {
        size = INFINITY;
      }
    }
    most[begin / kGrainRows] = size;
  });
  return std::ranges::max(most);
}

}  // namespace

void seed_thresholds(const Corpus& queries, const Corpus& corpus, const Space& space,
                     const Goal& goal, std::span<double> thresholds) {
  // Sharing columns only brings rows nearer, unless values of opposite sign meet. Even then the
  // sum of the magnitudes does not grow.
  const bool has_negative = queries.has_negative || corpus.has_negative;
  const bool signs_matter = has(space.metric, kSquares | kLargest);
  if (!uses_differences(space.metric) || (has_negative && signs_matter)) return;
  if (!goal.is_capped() || goal.k >= corpus.size()) return;
  if (!use(Optimization::sparse_seeds, queries.size())) return;
  // Any rows would do, and the order puts the shortest first. One of them may be the query.
  std::vector<double> norms(std::min(corpus.size(), goal.k + kGrainRows));
  for (std::int64_t at = 0; at < std::ssize(norms); ++at)
    norms[at] = corpus.facts[corpus.order[at]].norm;
  std::ranges::nth_element(norms, norms.begin() + goal.k);
  parallel_each(queries.size(), kGrainRows, [&](std::int64_t position) {
    const double key = disjoint_key(space.metric, space.width,
                                    queries.facts[queries.order[position]].norm, norms[goal.k]);
    thresholds[position] = std::min(thresholds[position], key * (1 + space.slack));
  });
}

void add_disjoint(const Corpus& queries, const Corpus& corpus, const Space& space, Store& store,
                  const Monitor& monitor) {
  const double most_size = most_useful_size(queries, space, store);
  if (most_size < 0) return;
  const RowsBySize by_size(corpus, space, most_size, store);
  // By the caller's rows, so that only the lists lie scattered.
  parallel_for(queries.rows.count, 256, [&](std::int64_t begin, std::int64_t end) {
    std::vector<Entry> edges;
    for (std::int64_t row = begin; row < end; ++row) {
      monitor.check();
      const int later = queries.positions[std::min(row + 12, queries.rows.count - 1)];
      __builtin_prefetch(&queries.order[later]);
      prefetch(store.list(later), store.list_size() * sizeof(Entry));
      const int position = queries.positions[row];
      if (queries.order[position] != row) continue;
      Entry* list = store.list(position);
      const auto take = [&](double key, int id) {
        if (store.is_capped()) {
          offer(list, store.list_size(), key, id);
        } else {
          edges.push_back({key, id, position});
        }
      };
      by_size.walk(queries.facts[row], queries.rows.sparse_row(row), *list, take);
      if (edges.size() >= 4096) store.add_edges(std::exchange(edges, {}));
    }
    store.add_edges(edges);
  });
}

}  // namespace nearkin
