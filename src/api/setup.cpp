#include "api/setup.hpp"

#include "backends/cuda/resident.hpp"
#include "backends/cuda/runtime.hpp"
#include "corpus/order/order.hpp"
#include "math/metrics.hpp"
#include "platform/parallel.hpp"
#include "platform/scalar.hpp"
#include "tuning/constants.hpp"

namespace nearkin {
namespace {

// A rough figure, only to tell jobs of milliseconds from jobs of seconds.
double guess_cpu_seconds(const MatrixView& data, int metric, const JobShape& shape) {
  const auto rows = static_cast<double>(rows_of(data));
  const auto queries = static_cast<double>(shape.queries);
  if (columns_of(data) <= tuning::kMostBoxedColumns && !uses_unit_rows(metric))
    return (rows + queries * static_cast<double>(std::max<std::int64_t>(shape.goal.k, 8)) / 4) *
           3e-7;
  double nanoseconds =
      static_cast<double>(columns_of(data)) / (has(metric, kMagnitudes) ? 20 : 300);
  if (const auto* csr = std::get_if<CsrView>(&data)) {
    const bool is_readable = csr->location.memory == Memory::host;
    nanoseconds =
        is_readable ? static_cast<double>(index_at(csr->offsets, csr->rows)) / (rows + 1) / 50 : 1;
  }
  return rows * queries / (shape.is_graph ? 2 : 1) * (0.2 + nanoseconds) * 1e-9;
}

}  // namespace

Target target_for(const MatrixView& data, const Options& options, const JobShape& shape) {
  return choose_target(options, location_of(data),
                       guess_cpu_seconds(data, description_of(options.metric), shape));
}

Setup::WithRows Setup::set_up(const Input& data, const Options& options, const JobShape& shape,
                              std::shared_ptr<MemoryMeter> meter) {
  auto made = std::make_unique<Setup>();
  Setup& setup = *made;
  setup.meter_ = std::move(meter);
  setup.options_ = options;
  setup.options_.progress = nullptr;
  setup.metric_ = description_of(options.metric);
  setup.is_sparse_ = std::holds_alternative<CsrView>(data.matrix);
  setup.columns_ = columns_of(data.matrix);
  setup.target_ = target_for(data.matrix, options, shape);
  const PlanRequest request{.metric = setup.metric_,
                            .goal = shape.goal,
                            .queries = shape.queries,
                            .is_graph = shape.is_graph,
                            .has_groups = shape.has_groups,
                            .device = setup.target_.capabilities,
                            .route = options.route,
                            .fold_width = options.fold_width,
                            .memory = options.memory};
  CheckedRows checked;
  if (setup.is_sparse_) {
    const Matrix on_host = cuda::to_host(data.matrix);
    setup.column_ids_ = ColumnIds(std::get<CsrView>(on_host.view()));
    checked = setup.check(data, setup.make_rows({on_host}, false));
    checked.rows.copies.push_back(on_host.owner());
    setup.plan_ = plan_sparse(checked, setup.column_ids_.limit(), request);
  } else {
    Rows rows = setup.make_rows(data, true);
    const RowReader read =
        !rows.is_on_device() ? reader_of(rows) : [&](std::span<const int> chosen) {
          return cuda::read_rows(*setup.target_.device, rows, chosen);
        };
    setup.plan_ = plan_dense(read, rows.count, setup.columns_, request);
    if (rows.is_on_device() && setup.plan_.order != Order::size)
      rows = setup.make_rows(data, false);
    checked = setup.check(data, std::move(rows));
  }
  setup.target_ = nearkin::target_for(setup.plan_, setup.target_);
  setup.worker_ = make_worker(setup.target_, setup.plan_, *setup.meter_);
  return {std::move(made), std::move(checked)};
}

// Dense rows on the target's own device stay there if they may. A checkpoint's fingerprint is taken
// on the host, and so is an order of nearness.
Rows Setup::make_rows(const Input& input, bool may_stay) const {
  const MatrixView& view = input.matrix;
  const std::string name = input.name;
  const Location location = location_of(view);
  if (location.memory == Memory::opencl)
    throw Error("a search cannot take a matrix in OpenCL memory");
  const bool is_dense = std::holds_alternative<DenseView>(view);
  if (may_stay && !is_sparse_ && is_dense && target_.can_reach(location) &&
      options_.checkpoint.empty()) {
    cuda::wait_for(location);
    return dense_rows(view, columns_, name);
  }
  const Matrix on_host = cuda::to_host(view);
  Rows rows =
      is_sparse_ ? sparse_rows(on_host, column_ids_, name) : dense_rows(on_host, columns_, name);
  rows.copies.push_back(on_host.owner());
  return rows;
}

CheckedRows Setup::check(const Input& queries) const {
  return check(queries, make_rows(queries, plan_.order == Order::size));
}

CheckedRows Setup::check(const Input& input, Rows rows) const {
  Survey survey = rows.is_on_device()
                      ? cuda::survey_rows(*target_.device, rows, metric_, plan_.centre)
                      : survey_rows(rows, metric_, plan_.centre);
  if (input.on_survey) input.on_survey(survey);
  if (input.is_queries || !input.labels.empty()) {
    parallel_for(rows.count, 1 << 14, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t row = begin; row < end; ++row)
        survey.facts[row].label = input.labels.empty() ? kQueryLabel : input.labels[row];
    });
  }
  return set_copies_aside(std::move(rows), std::move(survey), input.copy_labels, input.kept_copies,
                          input.is_alone && is_sparse_ ? column_ids_.limit() : 0);
}

Corpus Setup::build(CheckedRows checked, std::span<const int> positions) const {
  const bool is_clustered = plan_.order == Order::cluster;
  Arrangement arrangement;
  {
    const bool counts = is_clustered && target_.capabilities.is_host && checked.size() > kLeafRows;
    const MemoryMeter::Lease lease =
        meter_->lease(counts ? CheckedRows::bytes(checked.rows.count, false) +
                                   cluster_bytes(checked.size(), columns_)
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
  const Corpus& a = job.a.corpus;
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
