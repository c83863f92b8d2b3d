#include "api/setup.hpp"

#include "api/request.hpp"
#include "backends/cuda/resident.hpp"
#include "backends/cuda/runtime.hpp"
#include "corpus/bits.hpp"
#include "corpus/order/order.hpp"
#include "math/metrics.hpp"
#include "platform/parallel.hpp"
#include "platform/scalar.hpp"
#include "tuning/constants.hpp"

namespace nearkin {
namespace {

Matrix on_host(const MatrixView& view) {
  if (location_of(view).memory == Memory::opencl)
    throw Error("a search cannot take a matrix in OpenCL memory");
  return cuda::to_host(view);
}

// A rough figure, only to tell jobs of milliseconds from jobs of seconds.
double guess_cpu_seconds(const MatrixView& data, const Options& options, const JobShape& shape) {
  const int metric = description_of(options.metric);
  const auto rows = static_cast<double>(rows_of(data));
  const auto queries = static_cast<double>(shape.queries);
  if (columns_of(data) <= tuning::kMostBoxedColumns && !uses_unit_rows(metric) && !options.packed)
    return (rows + queries * static_cast<double>(std::max<std::int64_t>(shape.goal.k, 8)) / 4) *
           3e-7;
  double nanoseconds = static_cast<double>(columns_of(data)) / (has(metric, kLargest)      ? 20
                                                                : has(metric, kMagnitudes) ? 100
                                                                                           : 300);
  if (const auto* csr = std::get_if<CsrView>(&data)) {
    const bool is_readable = csr->location.memory == Memory::host;
    nanoseconds =
        is_readable ? static_cast<double>(index_at(csr->offsets, csr->rows)) / (rows + 1) / 50 : 1;
  }
  return rows * queries / (shape.is_graph ? 2 : 1) * (0.2 + nanoseconds) * 1e-9;
}

}  // namespace

Target first_target(const MatrixView& data, const Options& options, const JobShape& shape) {
  return choose_target(options, location_of(data), guess_cpu_seconds(data, options, shape));
}

Setup::WithRows Setup::set_up(const Input& data, const Options& options, const JobShape& shape,
                              std::shared_ptr<MemoryMeter> meter) {
  auto made = std::make_unique<Setup>();
  Setup& setup = *made;
  setup.meter_ = std::move(meter);
  setup.options_ = options;
  setup.options_.progress = nullptr;
  setup.metric_ = description_of(options.metric);
  check_columns(data.matrix, options);
  setup.columns_ = columns_of(data.matrix) * (options.packed ? 8 : 1);
  setup.target_ = first_target(data.matrix, options, shape);
  const PlanRequest request{.metric = setup.metric_,
                            .goal = shape.goal,
                            .queries = shape.queries,
                            .is_graph = shape.is_graph,
                            .has_groups = shape.has_groups,
                            .device = setup.target_.capabilities,
                            .route = options.route,
                            .fold_width = options.fold_width,
                            .memory = options.memory};
  CheckedRows checked = setup.plan_for(data, shape, request);
  setup.target_ = target_for(setup.plan_, setup.target_);
  setup.worker_ = make_worker(setup.target_, setup.plan_, *setup.meter_);
  return {std::move(made), std::move(checked)};
}

// Dense rows on the target's own device may stay there, unless the host has to read them: for a
// checkpoint's fingerprint, for bits, for places on a sphere or for the sketches of differences.
bool Setup::may_stay(const MatrixView& view) const {
  const bool sketches_differences = has(metric_, kMagnitudes) && !has(metric_, kLargest);
  const bool is_for_host = options_.packed || options_.route == Route::bits ||
                           has(metric_, kInputParts) || sketches_differences ||
                           !options_.checkpoint.empty();
  return std::holds_alternative<DenseView>(view) && target_.can_reach(location_of(view)) &&
         !is_for_host;
}

// The other matrix of a job must fit the same form. Rows neither become sparse nor cease to be
// under a checkpoint, which for sparse rows lacks the pairs that share no column, or within a
// budget on the host, which the copy might exceed.
Form Setup::choose_form(const Input& data, const JobShape& shape,
                        const PlanRequest& request) const {
  const bool is_csr = std::holds_alternative<CsrView>(data.matrix);
  const bool can_count = has_counts(metric_, columns_);
  if (options_.route == Route::bits) {
    if (!can_count)
      refuse_route(
          Route::bits,
          "is for 1 to 2^20 columns, and not for correlation, chebyshev or places on a sphere");
    return Form::bits;
  }
  if (options_.packed)
    return can_count && options_.route == Route::automatic ? Form::bits : Form::dense;
  if (has(metric_, kSphere) || may_stay(data.matrix)) return Form::dense;
  const bool keeps_sparsity =
      !options_.checkpoint.empty() || (options_.memory != 0 && request.device.is_host);
  const bool takes_any_rows = shape.is_graph || has(metric_, kPresence);
  // A checkpoint's fingerprint is of the values, which packing does not keep of sparse rows.
  const bool keeps_queries = !options_.checkpoint.empty() && shape.other != nullptr &&
                             std::holds_alternative<CsrView>(*shape.other);
  Freedom freedom{.may_be_bits = (takes_any_rows || shape.other != nullptr) &&
                                 !(is_csr && keeps_sparsity) && !keeps_queries,
                  .may_be_sparse = !keeps_sparsity};
  const Form form = form_for(data.matrix, request, freedom);
  if (form != Form::bits || takes_any_rows ||
      rows_as(Form::bits, {*shape.other, true}).bits != nullptr)
    return form;
  freedom.may_be_bits = false;
  return form_for(data.matrix, request, freedom);
}

// Sets the form and the plan.
CheckedRows Setup::plan_for(const Input& data, const JobShape& shape, PlanRequest request) {
  const Matrix matrix = may_stay(data.matrix) ? Matrix(data.matrix, nullptr) : on_host(data.matrix);
  const Input reachable{.matrix = matrix, .name = data.name};
  const auto rows_in_form = [&] {
    if (form_ == Form::sparse)
      column_ids_ = std::visit([](const auto& view) { return ColumnIds(view); }, matrix.view());
    Rows rows = rows_as(form_, reachable, true);
    rows.copies.push_back(matrix.owner());
    return rows;
  };
  form_ = choose_form(reachable, shape, request);
  Rows rows = rows_in_form();
  if (form_ == Form::bits &&
      (options_.packed || rows.bits != nullptr || options_.route == Route::bits)) {
    plan_ = plan_bits(rows.count, columns_, request);
    return check(data, std::move(rows));
  }
  if (form_ == Form::bits) {  // The sample missed a value that is neither 0 nor 1.
    form_ = matrix.is_sparse() ? Form::sparse : Form::dense;
    rows = rows_in_form();
  }
  if (form_ == Form::sparse) {
    // Counts come out the same in any order.
    request.in_lanes = !matrix.is_sparse() && !has(metric_, kPresence | kMismatches);
    plan_.space.in_lanes = request.in_lanes ? 1 : 0;
    CheckedRows checked = check(data, std::move(rows));
    plan_ = plan_sparse(checked, column_ids_.limit(), request);
    return checked;
  }
  const RowReader read = !rows.is_on_device() ? reader_of(rows) : [&](std::span<const int> chosen) {
    return cuda::read_rows(*target_.device, rows, chosen);
  };
  plan_ = plan_dense(read, rows.count, columns_, request);
  // An order of nearness is found on the host.
  if (rows.is_on_device() && plan_.order != Order::size) rows = rows_as(form_, data);
  return check(data, std::move(rows));
}

// In the form of bits, rows that hold other values get none.
Rows Setup::rows_as(Form form, const Input& input, bool leaves_on_device) const {
  const MatrixView& view = input.matrix;
  if (leaves_on_device && form == Form::dense && may_stay(view)) {
    cuda::wait_for(location_of(view));
    return dense_rows(view, columns_, input.name);
  }
  const Matrix matrix = on_host(view);
  const bool is_sparse = form == Form::sparse || (form == Form::bits && matrix.is_sparse());
  Rows rows = options_.packed ? packed_rows(matrix, input.name)
              : is_sparse     ? sparse_rows(matrix, column_ids_, input.name)
                              : dense_rows(matrix, columns_, input.name);
  if (form == Form::bits) add_bits(rows, metric_);
  rows.copies.push_back(matrix.owner());
  return rows;
}

CheckedRows Setup::check(const Input& queries) const {
  return check(queries, rows_as(form_, queries, plan_.order == Order::size));
}

Survey Setup::survey_of(const Rows& rows) const {
  if (rows.is_on_device()) return cuda::survey_rows(*target_.device, rows, metric_, plan_.centre);
  if (form_ == Form::bits && (rows.bits != nullptr || rows.count == 0)) return survey_bits(rows);
  // Sparse rows have no plan yet, and so get their sort keys.
  // For rows that got no bits, this names a value that the metric refuses.
  Survey survey = survey_rows(rows, {.metric = metric_,
                                     .centre = plan_.centre,
                                     .in_lanes = plan_.space.in_lanes != 0,
                                     .wants_sort_keys = plan_.order == Order::size,
                                     .wants_norm_keys = plan_.has_sorted_norms});
  if (form_ == Form::bits) refuse_route(Route::bits, "is for rows of 0 and 1");
  return survey;
}

CheckedRows Setup::check(const Input& input, Rows rows) const {
  Survey survey = survey_of(rows);
  if (input.is_queries || !input.labels.empty()) {
    parallel_each(rows.count, 1 << 14, [&](std::int64_t row) {
      survey.facts[row].label = input.labels.empty() ? kQueryLabel : input.labels[row];
    });
  }
  // In lanes, it matters which column a lone value is in.
  const bool joins_lone_columns =
      input.is_alone && form_ == Form::sparse && plan_.space.in_lanes == 0;
  return set_copies_aside(std::move(rows), std::move(survey), input.copy_labels, input.kept_copies,
                          joins_lone_columns ? column_ids_.limit() : 0);
}

Corpus Setup::build(CheckedRows checked, std::span<const int> positions) const {
  const bool is_clustered = plan_.order == Order::cluster;
  Arrangement arrangement;
  {
    const bool counts = is_clustered && target_.capabilities.is_host && checked.size() > kLeafRows;
    const MemoryMeter::Lease lease = meter_->lease(
        counts ? CheckedRows::bytes(checked.rows.count) + cluster_bytes(checked.size(), columns_)
               : 0);
    arrangement = arrange(checked, is_clustered && !positions.empty()
                                       ? order_as_before(checked, positions)
                                       : order_for(plan_, checked, target_.capabilities));
  }
  return build(std::move(checked), std::move(arrangement));
}

Corpus Setup::build(CheckedRows checked, Arrangement arrangement) const {
  return {std::move(checked), std::move(arrangement), metric_, plan_.order != Order::size};
}

Resources Setup::resources() const {
  const bool is_host = target_.capabilities.is_host;
  std::size_t max_allocation = target_.info.max_allocation_bytes;
  if (options_.max_allocation > 0 && !is_host)
    max_allocation = std::min(max_allocation, options_.max_allocation);
  return {plan_, *worker_, *meter_, is_host, options_.memory, max_allocation, [this] {
            return target_.free_bytes();
          }};
}

Stats Setup::describe(const Job& job, const Found& found) const {
  const Corpus& a = job.a;
  const auto rows = static_cast<double>(std::max<std::int64_t>(a.rows.count, 1));
  const double pairs = rows * static_cast<double>(std::max<std::int64_t>(job.b.rows.count, 1)) *
                       (job.b_thresholds ? 2 : 1);
  return {
      .backend = target_.info.backend,
      .device = target_.info.name,
      .kernel = target_.kernel,
      .route = plan_.route,
      .sketch_width = plan_.sketch_width,
      .block_rows = found.block_rows,
      .candidates_per_row = static_cast<double>(found.tally.candidates) / rows,
      .tiled_pairs_per_row = static_cast<double>(found.tally.tiled_pairs) / rows,
      // A device multiplies empty positions too.
      .multiplied_share = std::min(static_cast<double>(found.tally.multiplied_pairs) / pairs, 1.0),
      .empty_rows = a.empty_rows,
      .repeated_rows = a.repeated_rows,
      .peak_memory_bytes = meter_->peak(),
      .filter_seconds = found.tally.filter_seconds};
}

}  // namespace nearkin
