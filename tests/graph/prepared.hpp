// A test's matrix, taken through the engine's first steps without a back end.
#pragma once

#include "prepare/plan.hpp"
#include "table.hpp"

namespace nearkin::test {

struct Prepared {
  Side side;
  Plan plan;
};

// `input` must outlive the result. Every copy of a row is kept.
inline Prepared prepare(const Input& input, const PlanRequest& request) {
  const MatrixView& view = input;
  Prepared prepared;
  auto& [side, plan] = prepared;
  const bool is_sparse = input.matrix.is_sparse();
  const ColumnIds ids = is_sparse ? ColumnIds(std::get<CsrView>(view)) : ColumnIds();
  Rows rows = is_sparse ? sparse_rows(view, ids, "") : dense_rows(view, columns_of(view), "");
  if (!is_sparse) {
    Array<double> sample;
    for (const int row : dense_sample(rows.count)) {
      sample.resize(sample.size() + rows.columns);
      rows.read(row, sample.data() + sample.size() - rows.columns);
    }
    plan = plan_dense(std::move(sample), rows.count, rows.columns, request);
  }
  Survey survey = survey_rows(rows, request.metric, plan.centre);
  side = arrange(std::move(rows), std::move(survey), {}, kEveryCopy);
  if (is_sparse) plan = plan_sparse(side, ids.limit(), request);
  plan.is_sparse = is_sparse;
  fit_space(plan, request.metric, side.rows.columns, side.survey.peak, side.survey.longest_row);
  return prepared;
}

inline PlanRequest graph_of(const Input& input, Metric metric, Route route, bool on_device) {
  return {.metric = static_cast<int>(metric),
          .goal = {.k = 5, .limit = INFINITY},
          .queries = input.table.size(),
          .is_graph = true,
          .on_device = on_device,
          .route = route};
}

}  // namespace nearkin::test
