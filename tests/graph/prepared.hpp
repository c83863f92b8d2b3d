// A test's matrix, taken through the engine's first steps without a back end.
#pragma once

#include "corpus/corpus.hpp"
#include "math/metrics.hpp"
#include "planner/plan.hpp"
#include "table.hpp"

namespace nearkin::test {

struct Prepared {
  Corpus corpus;
  Plan plan;
};

// `input` must outlive the result. Every copy of a row is kept.
inline Prepared prepare(const Input& input, const PlanRequest& request) {
  const MatrixView& view = input;
  const bool is_sparse = input.matrix.is_sparse();
  const ColumnIds ids = is_sparse ? ColumnIds(std::get<CsrView>(view)) : ColumnIds();
  const Rows rows = is_sparse ? sparse_rows(view, ids, "") : dense_rows(view, columns_of(view), "");
  Plan plan = is_sparse ? Plan() : plan_dense(reader_of(rows), rows.count, rows.columns, request);
  const SurveyTask task{
      .metric = request.metric, .centre = plan.centre, .wants_norm_keys = plan.has_sorted_norms};
  CheckedRows checked = set_copies_aside(rows, survey_rows(rows, task), {}, kEveryCopy);
  if (is_sparse) plan = plan_sparse(checked, ids.limit(), request);
  Arrangement arrangement = arrange(checked, order_for(plan, checked, request.device));
  return {{std::move(checked), std::move(arrangement), request.metric, plan.order != Order::size},
          plan};
}

inline PlanRequest graph_of(const Input& input, Metric metric, Route route, bool on_device) {
  constexpr Capabilities kDevice{
      .is_host = false, .has_projections = false, .sparse_route = Route::folded, .width_step = 64};
  return {.metric = description_of(metric),
          .goal = {.k = 5, .limit = INFINITY},
          .queries = input.table.size(),
          .is_graph = true,
          .device = on_device ? kDevice : Capabilities(),
          .route = route};
}

}  // namespace nearkin::test
