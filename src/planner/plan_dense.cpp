// The planner for dense data.

#include <algorithm>
#include <atomic>

#include "corpus/order/order.hpp"
#include "planner/plan.hpp"
#include "platform/numbers.hpp"
#include "platform/parallel.hpp"
#include "sketches/projection.hpp"
#include "tuning/constants.hpp"
#include "tuning/optimizations.hpp"

namespace nearkin {
namespace {

constexpr std::int64_t kMaxSketchWidth = 1 << 20;  // See `steps_for`.

// The largest coordinate sets the step for all. Where a few columns lead, as after a PCA, mixing
// them with the rest makes the steps finer.
bool pays_to_mix(const Sample& sample, std::span<const double> centre) {
  std::vector<double> values(centre.size());
  std::vector<double> shares;
  for (const int row : sample_rows(sample.size(), 63)) {
    std::ranges::transform(sample[row], centre, values.begin(), std::minus());
    const double plain = peak_of(values);
    mix_row(values);
    if (plain > 0) shares.push_back(peak_of(values) / plain);
  }
  return usual_of(std::move(shares)) < tuning::kMixedPeakShare && use(Optimization::mixing);
}

struct Structure {
  bool has_clusters;  // Whether most rows have a neighbour far nearer than their usual row is.
  double tied_share;  // Of the pairs, those that are too near for 8 bits to part.
};

Structure structure_of(const Sample& sample) {
  const std::vector<int> probes = sample_rows(sample.size(), 32);
  std::atomic<std::size_t> clustered = 0;
  std::atomic<std::int64_t> tied = 0;
  parallel_for(std::ssize(probes), 2, [&](std::int64_t begin, std::int64_t end) {
    std::vector<double> squares(sample.size());
    for (const int probe : std::span(probes).subspan(begin, end - begin)) {
      for (std::int64_t row = 0; row < sample.size(); ++row)
        squares[row] = row == probe ? INFINITY : squared_distance(sample[probe], sample[row]);
      const double usual = usual_of(squares);
      clustered += std::ranges::min(squares) < tuning::kClusteredShare * usual ? 1 : 0;
      tied += std::ranges::count_if(squares,
                                    [&](double square) { return square < usual / (127 * 127); });
    }
  });
  return {2 * clustered > probes.size(),
          static_cast<double>(tied) / static_cast<double>(probes.size() * sample.size() + 1)};
}

// Whether the host has room for these bytes beside the corpus, and then for the longer lists, the
// boxes and the scratch of a job with a tree. Any order is right, so a tight budget only costs
// time.
bool has_room(std::int64_t rows, std::int64_t columns, std::size_t bytes,
              const PlanRequest& request) {
  const std::size_t for_job = rows * (32 * (request.goal.k + 1) + columns / 4) +
                              current_threads() * ((std::size_t{3} << 20) + 4096 * columns);
  return !request.device.is_host || request.memory == 0 ||
         CheckedRows::bytes(rows, false) + std::max(bytes, for_job) <= request.memory;
}

// A forced exact route stays every pair, so that it can vouch for the others.
bool pays_to_cluster(const Sample& sample, std::int64_t rows, const PlanRequest& request) {
  const std::int64_t columns = sample.columns();
  if (has(request.metric, kNegated) || request.route == Route::exact || columns == 0 ||
      columns > tuning::kMostOrderedColumns || !is_on(Optimization::tree)) {
    return false;
  }
  if (is_forced(Optimization::tree)) return true;
  const std::int64_t more = std::max(rows, request.queries);
  if (!has_room(more, columns, cluster_bytes(more, columns), request)) return false;
  const auto fewer = static_cast<double>(std::min(rows, request.queries));
  if (fewer < tuning::kLeastOrderedRows || request.device.is_host)
    return fewer >= tuning::kLeastOrderedRows;
  // Without a filter there are only boxes, which part nothing in many columns.
  if (has(request.metric, kMagnitudes) && columns > tuning::kMostPartedColumns) return false;
  // A pair takes a device longer if it has no filter, or passes the filter.
  const Structure structure = structure_of(sample);
  const double slowness = has(request.metric, kMagnitudes)
                              ? tuning::kPassedPairCost / 2
                              : 1 + tuning::kPassedPairCost * structure.tied_share;
  return structure.has_clusters && fewer >= tuning::kLeastOrderedRowsOnDevice *
                                                request.device.product_speed / std::sqrt(slowness);
}

}  // namespace

Plan plan_dense(const RowReader& read, std::int64_t rows, std::int64_t columns,
                const PlanRequest& request) {
  const int metric = request.metric;
  const bool can_quantize = !has(metric, kMagnitudes) && columns <= kMaxSketchWidth;
  if (request.route == Route::folded || request.route == Route::inverted) {
    refuse_route(request.route, "is for sparse data");
  }
  if (request.route == Route::quantized && !can_quantize) {
    refuse_route(request.route, "cannot serve manhattan, chebyshev or more than 2^20 columns");
  }
  Plan plan{.has_groups = request.has_groups,
            .space = space_for(metric, columns, false, 1, Route::exact)};
  if (takes_boxes(rows, columns, request)) {
    plan.route = Route::boxes;
    plan.order = Order::columns;
    return plan;
  }
  // Sketching costs about as much as comparing a row with a leaf.
  const bool is_tiny = std::min(rows, request.queries) <= (request.is_graph ? kLeafRows : 0) ||
                       rows <= kLeafRows / 4;
  if (request.route == Route::exact || (request.route == Route::automatic && is_tiny)) return plan;

  // The more rows there are, the smaller the clusters that are worth finding.
  const std::int64_t size = std::max(std::clamp<std::int64_t>(rows / 64, 8, 256),
                                     std::min<std::int64_t>(rows / 2048, 4096));
  const Sample sample(read, sample_rows(rows, size), columns, metric);
  if (pays_to_cluster(sample, rows, request)) plan.order = Order::cluster;
  if (!can_quantize) return plan;
  plan.route = Route::quantized;
  plan.sketch_width = padded_width(columns, request);
  if (!has(metric, kNegated)) plan.centre = sample.middle();
  plan.space = space_for(metric, columns, false, sample.usual_peak(plan.centre), plan.route);
  plan.is_mixed = !plan.centre.empty() && pays_to_mix(sample, plan.centre);
  if (plan.order == Order::cluster && request.device.has_projections &&
      has_room(rows, columns, Projection::bytes(rows, columns), request)) {
    plan.projection = Projection::find(read, rows, columns, metric);
  }
  return plan;
}

}  // namespace nearkin
