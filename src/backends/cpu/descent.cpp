#include "backends/cpu/descent.hpp"

#include <algorithm>
#include <exception>

#include "math/metrics.hpp"
#include "platform/clones.hpp"
#include "platform/numbers.hpp"
#include "tuning/optimizations.hpp"

namespace nearkin::cpu {
namespace {

struct Descender {
  explicit Descender(Scorer& scorer) : scorer(scorer) {}

  Scorer& scorer;
  std::vector<Entry> edges;
};

// With constants for the last two, its loops have no branches.
[[gnu::always_inline]] inline void descend_row(Descender& own, int i, int metric, int columns) {
  Scorer& scorer = own.scorer;
  const Space& space = scorer.plan.space;
  const int label = scorer.a.facts[i].label;
  Store& store = *scorer.of_a.store;
  const auto position = static_cast<int>(scorer.a.slice.begin + i);
  Entry* list = store.list(position);
  BoxTree tree = scorer.b.boxes.view();
  tree.columns = columns;
  Descent descent;
  start_descent(scorer.a.boxes.view(), i, label, &descent);
  double reach = box_reach(metric, space.width, list->key, space.slack);
  for (int first = 0; (first = next_box(metric, space.slack, tree, reach, &descent)) >= 0;) {
    double totals[kBoxRows];
    totals_in_box(metric, space.slack, tree, &descent, first, totals);
    scorer.tally.multiplied_pairs += kBoxRows;
    unsigned passed = 0;
    for (int at = 0; at < kBoxRows; ++at) passed |= (totals[at] <= reach ? 1U : 0U) << at;
    for (; passed != 0; passed &= passed - 1) {
      const int j = first + std::countr_zero(passed);
      const RowFacts& other = scorer.b.facts[j];
      if (totals[j - first] > reach || other.label == label || !scorer.is_allowed(j)) continue;
      ++scorer.tally.candidates;
      const double key = scorer.plan.is_sparse ? scorer.key(i, j)
                                               : narrow_key(metric, columns, scorer.a.narrow_rows(),
                                                            i, scorer.b.narrow_rows(), j);
      if (!store.is_capped()) {
        if (key <= list->key) own.edges.push_back({key, other.id, position});
      } else if (offer(list, store.list_size(), key, other.id)) {
        reach = box_reach(metric, space.width, list->key, space.slack);
      }
    }
  }
}

NEARKIN_VECTOR_CLONES std::exception_ptr descend_rows(Descender& own, Range rows) noexcept try {
  constexpr int kEuclidean = description_of(Metric::euclidean);
  constexpr std::size_t kBatchEdges = 4096;
  const int metric = own.scorer.plan.space.metric;
  const int columns = own.scorer.a.boxes.columns;
  for (auto i = static_cast<int>(rows.begin); i < rows.end; ++i) {
    if (metric == kEuclidean && columns == 2) {
      descend_row(own, i, kEuclidean, 2);
    } else if (metric == kEuclidean && columns == 3) {
      descend_row(own, i, kEuclidean, 3);
    } else if (metric == kEuclidean) {
      descend_row(own, i, kEuclidean, columns);
    } else if (has(metric, kSphere)) {
      descend_row(own, i, kSquares | kSphere | (metric & kDegrees), 3);
    } else {
      descend_row(own, i, metric & ~kSphere, columns);
    }
    if (own.edges.size() < kBatchEdges && i + 1 < rows.end) continue;
    own.scorer.of_a.store->add_edges(own.edges);
    own.edges.clear();
  }
  return nullptr;
} catch (...) {
  return std::current_exception();
}

}  // namespace

void descend_boxes(const Assignment& assignment) {
  const Block& a = assignment.join.a;
  count(Optimization::box_route, a.slice.count);
  constexpr std::int64_t kTaskRows = 64;
  run_tasks<Descender>(
      assignment, ceil_div(a.slice.count, kTaskRows), [&](Descender& own, std::int64_t task) {
        const std::int64_t begin = task * kTaskRows;
        const Range rows{begin, std::min(begin + kTaskRows, leaf_rows(a, begin / kLeafRows).end)};
        if (const std::exception_ptr failure = descend_rows(own, rows))
          std::rethrow_exception(failure);
      });
}

}  // namespace nearkin::cpu
