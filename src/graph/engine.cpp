#include "graph/engine.hpp"

#include <fmt/format.h>

#include <limits>

#include "backends/cuda/resident.hpp"
#include "backends/cuda/runtime.hpp"
#include "graph/disjoint.hpp"
#include "graph/prepared.hpp"
#include "graph/request.hpp"
#include "platform/numbers.hpp"
#include "platform/parallel.hpp"
#include "platform/scalar.hpp"
#include "prepare/cluster.hpp"
#include "prepare/projection.hpp"

namespace nearkin {
namespace {

static_assert(static_cast<int>(Metric::manhattan) == kManhattan &&
              static_cast<int>(Metric::dot) == kDot);

constexpr std::size_t kUnlimited = std::numeric_limits<std::size_t>::max();

const Location& location_of(const MatrixView& view) {
  return std::visit([](const auto& matrix) -> const Location& { return matrix.location; }, view);
}

// A rough figure, only to tell jobs of milliseconds from jobs of seconds.
double guess_cpu_seconds(const MatrixView& corpus, Metric metric, const Purpose& purpose) {
  const auto rows = static_cast<double>(rows_of(corpus));
  const double pairs = rows * static_cast<double>(purpose.queries) / (purpose.is_graph ? 2 : 1);
  double nanoseconds =
      static_cast<double>(columns_of(corpus)) / (metric == Metric::manhattan ? 20 : 300);
  if (const auto* csr = std::get_if<CsrView>(&corpus)) {
    const bool is_readable = csr->location.memory == Memory::host;
    nanoseconds =
        is_readable ? static_cast<double>(index_at(csr->offsets, csr->rows)) / (rows + 1) / 50 : 1;
  }
  return pairs * (0.2 + nanoseconds) * 1e-9;
}

Array<double> read_sample(const Rows& rows, device::Device* device) {
  const std::vector<int> chosen = dense_sample(rows.count);
  if (rows.is_on_device()) return cuda::read_rows(*device, rows, chosen);
  Array<double> sample(chosen.size() * rows.columns);
  parallel_for(std::ssize(chosen), 1 + (1 << 14) / (rows.columns + 1),
               [&](std::int64_t begin, std::int64_t end) {
                 for (std::int64_t at = begin; at < end; ++at)
                   rows.read(chosen[at], sample.data() + at * rows.columns);
               });
  return sample;
}

}  // namespace

Engine::Engine(const MatrixView& corpus, const Options& options, const Purpose& purpose)
    : options_(options),
      metric_(static_cast<int>(options.metric)),
      is_sparse_(std::holds_alternative<CsrView>(corpus)),
      columns_(std::max(columns_of(corpus), is_sparse_ ? purpose.least_columns : 0)),
      target_(choose_target(options, location_of(corpus),
                            guess_cpu_seconds(corpus, options.metric, purpose))) {
  if (!take_prepared(corpus, purpose)) plan_and_arrange(corpus, purpose);
  executor_ = make_executor(target_, plan_, meter_);
}

Array<std::byte> Engine::prepare(const MatrixView& corpus, const Options& options,
                                 const Purpose& purpose) {
  // All the sketches at once may be more than a budget allows.
  if (std::holds_alternative<CsrView>(corpus) || options.memory != 0) return {};
  const double seconds = guess_cpu_seconds(corpus, options.metric, purpose);
  if (choose_target(options, location_of(corpus), seconds).device != nullptr) return {};
  Options on_cpu = options;
  on_cpu.backend = Backend::cpu;
  Engine engine(corpus, on_cpu, purpose);
  return write_prepared(engine.plan_, std::move(engine.corpus_),
                        {engine.metric_, purpose.kept_copies, purpose.groups});
}

bool Engine::take_prepared(const MatrixView& corpus, const Purpose& purpose) {
  if (purpose.prepared.empty() || is_sparse_ || target_.device != nullptr) return false;
  Prepared found = read_prepared(purpose.prepared, make_rows(corpus, "the data"),
                                 {metric_, purpose.kept_copies, purpose.groups});
  if (options_.route != Route::automatic && options_.route != found.plan.route) return false;
  // Copies that share a list must still share their threshold.
  const std::span labels = purpose.copy_labels;
  for (std::size_t row = 0; row < labels.size(); ++row) {
    if (labels[row] != labels[found.side.order[found.side.positions[row]]]) return false;
  }
  plan_ = std::move(found.plan);
  corpus_ = std::move(found.side);
  return true;
}

void Engine::plan_and_arrange(const MatrixView& corpus, const Purpose& purpose) {
  const PlanRequest request{.metric = metric_,
                            .goal = purpose.goal,
                            .queries = purpose.queries,
                            .is_graph = purpose.is_graph,
                            .has_groups = !purpose.groups.empty(),
                            .on_device = target_.device != nullptr,
                            .is_hybrid = target_.is_hybrid(),
                            .product_speed = target_.product_speed,
                            .route = options_.route,
                            .fold_width = options_.fold_width};
  Matrix on_host(corpus, nullptr);
  if (is_sparse_) {
    on_host = cuda::to_host(corpus);
    CsrView padded = std::get<CsrView>(on_host.view());
    padded.columns = columns_;
    column_ids_ = ColumnIds(padded);
  }
  Rows rows = make_rows(on_host, "the data");
  rows.copies.push_back(on_host.owner());
  if (!is_sparse_)
    plan_ = plan_dense(read_sample(rows, target_.device), rows.count, columns_, request);
  Survey found = survey(rows);
  corpus_ = arrange(std::move(rows), std::move(found), purpose.copy_labels, purpose.kept_copies);
  if (is_sparse_) plan_ = plan_sparse(corpus_, column_ids_.limit(), request);
  plan_.is_sparse = is_sparse_;
  plan_.has_groups = request.has_groups;
  target_ = target_for(plan_, target_);
  // Clusters and projections are found in sketch space, and the executor needs both.
  fit_space(plan_, metric_, columns_, corpus_.survey.peak, corpus_.survey.longest_row);
  put_in_order(corpus_, purpose.groups, purpose.positions);
}

Rows Engine::make_rows(const MatrixView& view, const std::string& name) const {
  const Location& location = location_of(view);
  if (location.memory == Memory::opencl)
    throw Error("a search cannot take a matrix in OpenCL memory");
  const bool is_dense = std::holds_alternative<DenseView>(view);
  if (!is_sparse_ && (is_dense ? columns_of(view) != columns_ : columns_of(view) > columns_)) {
    throw Error(fmt::format("the data has {} columns, but the queries have {}", columns_,
                            columns_of(view)));
  }
  // A checkpoint's fingerprint is taken on the host.
  if (!is_sparse_ && is_dense && target_.can_reach(location) && options_.checkpoint.empty()) {
    cuda::wait_for(location);
    return dense_rows(view, columns_, name);
  }
  const Matrix on_host = cuda::to_host(view);
  Rows rows =
      is_sparse_ ? sparse_rows(on_host, column_ids_, name) : dense_rows(on_host, columns_, name);
  rows.columns = columns_;
  rows.copies.push_back(on_host.owner());
  return rows;
}

Survey Engine::survey(const Rows& rows) const {
  if (!rows.is_on_device()) return survey_rows(rows, metric_, plan_.centre);
  return cuda::survey_rows(*target_.device, rows, metric_, plan_.centre);
}

void Engine::make_room_for(const Survey& queries) {
  const double peak = std::max(queries.peak, corpus_.survey.peak);
  const std::int64_t longest_row = std::max(queries.longest_row, corpus_.survey.longest_row);
  if (fits_space(plan_, peak, longest_row)) return;
  loaded_.clear();
  corpus_.ready.reset();
  executor_.reset();
  fit_space(plan_, metric_, columns_, peak, longest_row);
  executor_ = make_executor(target_, plan_, meter_);
}

Side Engine::prepare_queries(const Part& queries, std::span<const std::int64_t> copy_labels,
                             std::int64_t kept_copies) {
  Rows rows = make_rows(queries.rows, "the queries");
  Survey found = survey(rows);
  for (RowFacts& facts : found.facts) facts.label = -1;
  make_room_for(found);
  Side side = arrange(std::move(rows), std::move(found), copy_labels, kept_copies);
  put_in_order(side, queries.groups, queries.positions);
  return side;
}

void Engine::put_in_order(Side& side, std::span<const std::int64_t> groups,
                          std::span<const int> positions) {
  // Groups often follow the clusters, and a device would then meet its own group first.
  if (target_.device != nullptr && !is_sparse_ && !groups.empty()) {
    deal_groups(side, groups);
    return;
  }
  if (!plan_.is_clustered || side.size() <= kPanelRows) return;
  const bool is_cpu = target_.device == nullptr;
  const std::size_t host_bytes =
      is_cpu ? side.bytes() + std::max(cluster_bytes(side), Projection::bytes(side)) : 0;
  // Any order is right, so a tight budget only costs time.
  if (options_.memory != 0 && meter_.used() + host_bytes > options_.memory) return;
  const MemoryMeter::Lease lease = meter_.lease(host_bytes);
  if (!positions.empty()) {
    order_as_before(side, positions);
  } else if (is_cpu || target_.is_hybrid()) {
    order_by_cluster(plan_, side);
  } else {
    const Budget budget = budget_for(kUnlimited);
    const std::size_t room = std::min((budget.bytes - budget.in_use) / 2, budget.max_allocation);
    order_on_device(target_, plan_, meter_, side, room, options_.memory == 0);
  }
  if (is_cpu && &side == &corpus_ && plan_.route == Route::quantized)
    plan_.projection = Projection::find(plan_, side);
}

SideFootprint Engine::measure(const Side& side, int list_size) const {
  SideFootprint footprint{side.size(), std::vector<Footprint>(ceil_div(side.size(), kPanelRows))};
  parallel_for(side.size(), std::int64_t{64} * kPanelRows,
               [&](std::int64_t begin, std::int64_t end) {
                 for (std::int64_t first = begin; first < end; first += kPanelRows) {
                   const Slice panel{&side, first, std::min<std::int64_t>(kPanelRows, end - first)};
                   footprint.panels[first / kPanelRows] = executor_->footprint(panel, list_size);
                 }
               });
  return footprint;
}

Budget Engine::budget_for(std::size_t wanted_bytes) const {
  Budget budget{options_.memory, meter_.used(), target_.info.max_allocation_bytes};
  if (options_.max_allocation > 0 && target_.device != nullptr)
    budget.max_allocation = std::min(budget.max_allocation, options_.max_allocation);
  if (budget.bytes > 0) return budget;
  // Asking what is free takes longer than a small job.
  constexpr std::size_t kSurelyFree = std::size_t{64} << 20;
  budget.bytes =
      budget.in_use + (wanted_bytes <= kSurelyFree ? kSurelyFree : target_.free_bytes() / 8 * 7);
  return budget;
}

void Engine::keep_loaded() {
  if (loaded_.empty()) load_if_room();
  corpus_.sent = {};  // It would stay for as long as the blocks do.
}

void Engine::load_if_room() {
  const SideFootprint footprint = measure(corpus_, 0);
  Appetite appetite = executor_->appetite(0);
  const std::size_t wanted = 2 * (footprint.bytes() + appetite.least_workspace + corpus_.bytes());
  const Budget budget = budget_for(wanted);
  if (budget.in_use + wanted > budget.bytes) return;
  try {
    loaded_cuts_ = lay_out(footprint, {}, appetite, budget).a_cuts;
    for (std::size_t at = 0; at + 1 < loaded_cuts_.size(); ++at) {
      loaded_.push_back(
          executor_->load({&corpus_, loaded_cuts_[at], loaded_cuts_[at + 1] - loaded_cuts_[at]}));
    }
  } catch (const OutOfMemory&) {
    loaded_.clear();  // Each search streams the corpus instead.
  } catch (const Interrupted&) {
    loaded_.clear();
    throw;
  }
}

std::unique_ptr<Store> Engine::make_store(const Asker& asker, const Side& other, const Goal& goal,
                                          const Monitor& monitor) const {
  Array<double> thresholds(asker.side.size());
  parallel_for(asker.side.size(), 1 << 14, [&](std::int64_t begin, std::int64_t end) {
    std::fill(thresholds.begin() + begin, thresholds.begin() + end, goal.limit);
    for (std::int64_t position = begin; position < end && !asker.thresholds.empty(); ++position) {
      const double value = asker.thresholds[asker.side.order[position]];
      thresholds[position] = std::min(goal.limit, flip_for(options_.metric, value));
    }
  });
  if (is_sparse_ && !plan_.has_groups)
    seed_thresholds(asker.side, other, plan_.space, goal, thresholds);
  return std::make_unique<Store>(goal, std::move(thresholds), monitor);
}

Layout Engine::lay_out_job(const Pairing& pairing, std::size_t most_bytes) const {
  const SideFootprint a = measure(pairing.a, pairing.of_a.list_size());
  SideFootprint b;
  if (!pairing.is_graph() && loaded_.empty()) {
    b = measure(pairing.b, pairing.of_b != nullptr ? pairing.of_b->list_size() : 0);
  }
  const Appetite appetite = executor_->appetite(pairing.pairs());
  Budget budget = budget_for(a.bytes() + b.bytes() + appetite.best_workspace);
  budget.bytes = std::min(
      {budget.bytes, most_bytes, budget.in_use + a.bytes() + b.bytes() + appetite.best_workspace});
  Layout layout = lay_out(a, b, appetite, budget);
  if (!loaded_.empty()) layout.b_cuts = loaded_cuts_;
  return layout;
}

Found Engine::find(const Asker& a, const std::optional<std::span<const double>>& corpus_asks,
                   const Goal& goal, Monitor& monitor) {
  const bool is_graph = &a.side == &corpus_;
  std::optional<Checkpoint> checkpoint;
  if (!options_.checkpoint.empty()) {
    checkpoint.emplace(options_.checkpoint, options_.checkpoint_seconds,
                       Checkpoint::Job{a.side, corpus_, metric_, goal});
  }
  for (std::size_t most_bytes = kUnlimited;;) {
    Found found;
    found.of_a = make_store(a, corpus_, goal, monitor);
    if (corpus_asks) found.of_b = make_store({corpus_, *corpus_asks}, a.side, goal, monitor);
    const Pairing pairing{a.side, *found.of_a, corpus_,
                          is_graph ? found.of_a.get() : found.of_b.get()};
    Layout layout;
    Tally tally;
    try {
      // On the CPU, what the engine keeps per row is working memory too.
      const std::size_t bookkeeping = corpus_.bytes() + (is_graph ? 0 : a.side.bytes()) +
                                      found.of_a->bytes() + (found.of_b ? found.of_b->bytes() : 0);
      const MemoryMeter::Lease lease = meter_.lease(target_.device == nullptr ? bookkeeping : 0);
      layout = lay_out_job(pairing, most_bytes);
      const std::shared_ptr<void> workspace = executor_->reserve(layout.workspace_bytes);
      tally = run_joins(
          {*executor_, pairing, layout, loaded_, checkpoint ? &*checkpoint : nullptr, monitor});
    } catch (const ResultTooLarge&) {
      throw;
    } catch (const OutOfMemory&) {
      // Less memory is there than was promised, so what only saves time goes first. Without that,
      // nothing will help once the layout itself fails.
      if (loaded_.empty() && a.side.sent.bytes + corpus_.sent.bytes == 0) {
        if (layout.budget_bytes == 0) throw;
        most_bytes = layout.budget_bytes / 4 * 3;
      }
      a.side.sent = corpus_.sent = {};
      loaded_.clear();
      continue;
    }
    if (is_sparse_) add_disjoint(a.side, corpus_, plan_.space, *found.of_a, monitor);
    if (is_sparse_ && found.of_b) add_disjoint(corpus_, a.side, plan_.space, *found.of_b, monitor);
    found.stats = describe(pairing, layout, tally);
    return found;
  }
}

Stats Engine::describe(const Pairing& pairing, const Layout& layout, const Tally& tally) const {
  const auto rows = static_cast<double>(std::max<std::int64_t>(pairing.a.rows.count, 1));
  return {.backend = target_.info.backend,
          .device = target_.info.name,
          .kernel = target_.kernel,
          .route = plan_.route,
          .sketch_width = plan_.sketch_width,
          .block_rows = layout.a_cuts.size() > 1 ? layout.a_cuts[1] : 0,
          .candidates_per_row = static_cast<double>(tally.candidates) / rows,
          .tiled_pairs_per_row = static_cast<double>(tally.tiled_pairs) / rows,
          .empty_rows = pairing.a.survey.empty_rows,
          .repeated_rows = pairing.a.repeated_rows,
          .peak_memory_bytes = meter_.peak(),
          .filter_seconds = tally.filter_seconds};
}

}  // namespace nearkin
