// The planner for dense data.

#include <algorithm>
#include <atomic>
#include <cmath>

#include "corpus/order/order.hpp"
#include "planner/plan.hpp"
#include "platform/clones.hpp"
#include "platform/numbers.hpp"
#include "platform/parallel.hpp"
#include "sketches/projection.hpp"
#include "tuning/constants.hpp"
#include "tuning/optimizations.hpp"

namespace nearkin {
namespace {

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

NEARKIN_VECTOR_CLONES int sum_of_differences(std::span<const std::int8_t> x, const std::int8_t* y) {
  int sum = 0;
  for (std::size_t at = 0; at < x.size(); ++at) sum += std::abs(x[at] - y[at]);
  return sum;
}

// With the centre on a step, zero and other round numbers need no rounding.
std::vector<double> on_steps(std::vector<double> centre, double steps) {
  for (double& value : centre) value = std::nearbyint(value * steps) / steps;
  return centre;
}

// The sum, over a few rows, of the logarithm of the least distance to another that sketches prove.
double proven_distance(const Sample& sample, std::span<const double> centre, double steps) {
  const std::size_t columns = sample.columns();
  const std::vector<int> rows = sample_rows(sample.size(), 256);
  Array<std::int8_t> sketches(rows.size() * columns);
  std::vector<double> errors(rows.size());
  std::vector<double> values(columns);
  for (std::size_t at = 0; at < rows.size(); ++at) {
    std::ranges::transform(sample[rows[at]], centre, values.begin(), std::minus());
    errors[at] = round_clamped_row(values, steps, &sketches[at * columns]);
  }
  double total = 0;
  for (const std::size_t probe : sample_rows(std::ssize(rows), 32)) {
    double least = 1e9;
    for (std::size_t at = 0; at < rows.size(); ++at) {
      const int sum =
          sum_of_differences({&sketches[probe * columns], columns}, &sketches[at * columns]);
      if (at != probe) least = std::min(least, sum - errors[probe] - errors[at]);
    }
    total += std::log(std::max(least / steps, 1e-100));
  }
  return total;
}

// Finer steps make smaller errors, but clamp more values. Of those around the ones that just hold a
// usual row, this takes the best.
double steps_for_differences(const Sample& sample, const std::vector<double>& centre) {
  constexpr int kOctaves = 5;
  const int first = 4 - std::ilogb(sample.usual_peak(centre));
  const auto steps_at = [&](std::int64_t n) {
    return std::ldexp(n % 2 == 0 ? 1 : 1.5, first + static_cast<int>(n / 2));
  };
  std::vector<double> proven(std::size_t{2} * kOctaves);
  parallel_each(std::ssize(proven), 1, [&](std::int64_t n) {
    proven[n] = proven_distance(sample, on_steps(centre, steps_at(n)), steps_at(n));
  });
  return steps_at(std::ranges::max_element(proven) - proven.begin());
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
         CheckedRows::bytes(rows) + std::max(bytes, for_job) <= request.memory;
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
  // Without axes there are only boxes, which part nothing in many columns.
  if (has(request.metric, kMagnitudes) && columns > tuning::kMostPartedColumns) return false;
  // A pair takes a device longer if it has no filter, or passes the filter.
  const Structure structure = structure_of(sample);
  const double filtered = has(request.metric, kMagnitudes) ? tuning::kDifferenceCost : 1;
  const double slowness = has(request.metric, kLargest)
                              ? tuning::kPassedPairCost / 2
                              : filtered + tuning::kPassedPairCost * structure.tied_share;
  return structure.has_clusters && fewer >= tuning::kLeastOrderedRowsOnDevice *
                                                request.device.product_speed / std::sqrt(slowness);
}

}  // namespace

Plan plan_dense(const RowReader& read, std::int64_t rows, std::int64_t columns,
                const PlanRequest& request) {
  const int metric = request.metric;
  const bool can_quantize = !has(metric, kLargest | kSphere) && columns <= kMostSketchedColumns;
  if (request.route == Route::folded || request.route == Route::inverted) {
    refuse_route(request.route, "is for sparse data");
  }
  if (request.route == Route::quantized && !can_quantize) {
    refuse_route(request.route,
                 "cannot serve chebyshev, places on a sphere or more than 2^20 columns");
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
  if (request.route == Route::exact || has(metric, kSphere) ||
      (request.route == Route::automatic && is_tiny))
    return plan;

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
  if (plan.space.product == kDifferences) {
    plan.sketch_width = round_up(plan.sketch_width, 8);  // The CPU subtracts eight bytes at once.
    plan.space.prescale = plan.centre.empty() ? 1 : steps_for_differences(sample, plan.centre);
    plan.centre = on_steps(std::move(plan.centre), plan.space.prescale);
    return plan;
  }
  plan.is_mixed = !plan.centre.empty() && pays_to_mix(sample, plan.centre);
  if (plan.order == Order::cluster && request.device.has_projections &&
      has_room(rows, columns, Projection::bytes(rows, columns), request)) {
    plan.projection = Projection::find(read, rows, columns, metric);
  }
  plan.has_short_sums = request.device.gains_from_short_sums &&
                        request.queries >= tuning::kLeastShortSumQueries &&
                        use(Optimization::short_sums);
  plan.has_sorted_norms = plan.order == Order::size && request.device.gains_from_sorted_norms &&
                          use(Optimization::sorted_norms);
  return plan;
}

}  // namespace nearkin
