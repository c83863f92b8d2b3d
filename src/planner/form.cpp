#include "planner/form.hpp"

#include <algorithm>
#include <tuple>

#include "platform/tidy_row.hpp"
#include "tuning/constants.hpp"
#include "tuning/optimizations.hpp"

namespace nearkin {
namespace {

struct Content {
  double mean_length = 0;  // In values that are not zero.
  bool is_binary = true;
};

Content content_of(const MatrixView& view) {
  const std::vector<int> rows = sample_rows(rows_of(view), 48);
  Content content;
  TidyRow tidy;
  for (const int row : rows) {
    std::ignore = tidy.read(view, row);
    tidy.drop_zeros();
    content.mean_length +=
        static_cast<double>(tidy.values.size()) / static_cast<double>(rows.size());
    content.is_binary &= std::ranges::all_of(tidy.values, [](double value) { return value == 1; });
  }
  return content;
}

}  // namespace

bool has_counts(int metric, std::int64_t columns) {
  return !has(metric, kLessMean | kLargest | kSphere) && columns >= 1 &&
         columns <= kMostSketchedColumns;
}

Form form_for(const MatrixView& view, const PlanRequest& request, Freedom freedom) {
  const Form stored = std::holds_alternative<CsrView>(view) ? Form::sparse : Form::dense;
  if (request.route != Route::automatic || request.fold_width != 0 || rows_of(view) <= kLeafRows)
    return stored;
  const int metric = request.metric;
  const auto columns = static_cast<double>(columns_of(view));
  const Content content = content_of(view);
  if (freedom.may_be_bits && has_counts(metric, columns_of(view)) &&
      (content.is_binary || has(metric, kPresence)) &&
      columns <= tuning::most_packed_columns(content.mean_length) && use(Optimization::packing)) {
    return Form::bits;
  }
  // Zeros count once a mean is taken off, and sparse rows have no filter for the largest term.
  if (stored == Form::dense && freedom.may_be_sparse && !has(metric, kLessMean | kLargest) &&
      columns >= tuning::least_sparse_columns(content.mean_length) &&
      request.queries >= kLeafRows && use(Optimization::sparse_form)) {
    return Form::sparse;
  }
  return stored;
}

}  // namespace nearkin
