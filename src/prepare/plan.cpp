#include "prepare/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <random>

#include "math/apart.h"
#include "platform/numbers.hpp"
#include "platform/parallel.hpp"
#include "platform/simulation.hpp"
#include "prepare/row_math.hpp"

namespace nearkin {
namespace {

constexpr std::int64_t kMaxSketchWidth = 1 << 20;  // See `steps_for`.
constexpr std::int64_t kMostClusteredColumns = 1 << 14;

// The middle of each column's range, less its outliers. It centres data far from the origin, and
// gives data without negative values all 8 bits.
std::vector<double> find_centre(const Array<double>& sample, std::int64_t columns) {
  const std::int64_t rows = std::ssize(sample) / columns;
  std::vector<double> centre(columns);
  parallel_for(columns, 32, [&](std::int64_t begin, std::int64_t end) {
    std::vector<double> values(rows);
    const auto ranked = [&](std::int64_t rank) {
      std::ranges::nth_element(values, values.begin() + rank);
      return values[rank];
    };
    for (std::int64_t column = begin; column < end; ++column) {
      for (std::int64_t row = 0; row < rows; ++row) values[row] = sample[row * columns + column];
      centre[column] = (ranked(rows / 24) + ranked(rows - 1 - rows / 24)) / 2;
    }
  });
  return centre;
}

// Pairs that are nearer than their rounding errors pass any threshold. This is whether most of
// the sampled ones are, as when one column dwarfs the rest and has few values.
bool defeats_rounding(const Array<double>& sample, std::span<const double> centre) {
  const auto columns = std::ssize(centre);
  const std::int64_t rows = std::min<std::int64_t>(std::ssize(sample) / columns, 64);
  std::int64_t inseparable = 0;
  std::vector<double> values(columns);
  const auto minus = [&](std::int64_t row, const double* other) -> std::span<const double> {
    const double* first = &sample[row * columns];
    std::transform(first, first + columns, other, values.begin(), std::minus());
    return values;
  };
  for (std::int64_t row = 1; row < rows; ++row) {
    const double step = peak_of(minus(row, centre.data())) / 127;
    const double error = step * std::sqrt(static_cast<double>(columns) / 12);
    inseparable += square_of(minus(row, &sample[(row - 1) * columns])) < 4 * error * error ? 1 : 0;
  }
  return 3 * inseparable > rows;
}

// The largest coordinate sets the step for all. Where a few columns lead, as after a PCA, mixing
// them with the rest makes the steps finer.
bool pays_to_mix(const Array<double>& sample, std::span<const double> centre) {
  std::vector<double> values(centre.size());
  double plain = 0;
  double mixed = 0;
  const std::size_t stride =
      values.size() * ceil_div<std::size_t>(sample.size() / values.size(), 64);
  for (std::size_t first = 0; first < sample.size(); first += stride) {
    std::ranges::transform(std::span(sample).subspan(first, values.size()), centre, values.begin(),
                           std::minus());
    plain += peak_of(values);
    mix_row(values);
    mixed += peak_of(values);
  }
  return mixed < 0.8 * plain;
}

// Clustering a row costs about as much as comparing it with a thousand others. A forced exact route
// stays every pair, so that it can vouch for the others.
bool pays_to_cluster(std::int64_t count, std::int64_t columns, const PlanRequest& request) {
  constexpr std::int64_t kLeastRows = 2048;
  return !request.on_device && request.metric != kDot && request.route != Route::exact &&
         std::min(count, request.queries) >= kLeastRows && columns > 0 &&
         columns <= kMostClusteredColumns;
}

// Whether most of the sample has a neighbour far nearer than the average.
bool has_clusters(const Array<double>& sample, std::int64_t columns) {
  constexpr std::int64_t kProbes = 32;
  const std::int64_t rows = std::ssize(sample) / columns;
  const auto row_at = [&](std::int64_t row) {
    return std::span(sample).subspan(row * columns, columns);
  };
  std::atomic<std::int64_t> clustered = 0;
  parallel_for(kProbes, 2, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t at = begin; at < end; ++at) {
      const std::int64_t probe = at * rows / kProbes;
      double nearest = INFINITY;
      double total = 0;
      for (std::int64_t row = 0; row < rows; ++row) {
        const double square = squared_distance(row_at(probe), row_at(row));
        if (row != probe) nearest = std::min(nearest, square);
        total += square;
      }
      clustered += nearest < 0.4 * total / static_cast<double>(rows) ? 1 : 0;
    }
  });
  return 2 * clustered > kProbes;
}

// A device compares so fast that an order pays only for many rows. In a graph it tightens the
// thresholds at once. Finding tiles to leave out takes still more rows, and short ones.
void plan_order_on_device(const Array<double>& sample, std::int64_t count, std::int64_t columns,
                          const PlanRequest& request, Plan& plan) {
  constexpr std::int64_t kMostSkippedColumns = 256;
  static_assert(kMostSkippedColumns <= kMostWeightedColumns);
  // With groups, the order is that of `deal_groups`.
  if (request.metric == kDot || request.has_groups) return;
  if (columns == 0 || columns > kMostClusteredColumns) return;
  const auto has_rows = [&](double least) {
    return simulates_large_jobs || static_cast<double>(std::min(count, request.queries)) >=
                                       std::max(least * request.product_speed, 0x1p12);
  };
  const bool may_skip = !request.is_hybrid && columns <= kMostSkippedColumns && has_rows(0x1p18);
  const bool may_order =
      may_skip || (request.is_graph && request.goal.is_capped() && has_rows(0x1p15));
  plan.is_clustered = may_order && has_clusters(sample, columns);
  plan.skips_tiles = may_skip && plan.is_clustered;
}

double prescale_for(double peak) {
  // Centring can leave far less than the least value that a row may peak at.
  return std::ldexp(1.0, 10 - std::ilogb(peak > 0 ? std::max(peak, 1e-100) : 1.0));
}

double slack_for(std::int64_t longest_row) {
  return 0x1p-48 * static_cast<double>(longest_row + 64);
}

}  // namespace

std::vector<int> sample_rows(std::int64_t count, std::int64_t most) {
  const std::int64_t size = std::min(count, most);
  std::vector<int> rows(size);
  std::minstd_rand random(1);
  for (std::int64_t at = 0; at < size; ++at) {
    const std::int64_t first = at * count / size;
    const std::int64_t choices = (at + 1) * count / size - first;
    rows[at] = static_cast<int>(first + static_cast<std::int64_t>(random()) % choices);
  }
  return rows;
}

std::vector<int> dense_sample(std::int64_t count) {
  return sample_rows(count, std::clamp<std::int64_t>(count / 64, 8, 256));
}

int padded_width(std::int64_t columns, const PlanRequest& request) {
  return static_cast<int>(round_up(std::max<std::int64_t>(columns, 1), request.on_device ? 64 : 4));
}

void refuse_route(Route route, const char* reason) {
  throw UsageError(fmt::format("the {} route {}", name_of(route), reason));
}

Plan plan_dense(Array<double> sample, std::int64_t count, std::int64_t columns,
                const PlanRequest& request) {
  const bool can_quantize = request.metric != kManhattan && columns <= kMaxSketchWidth;
  if (request.route == Route::folded || request.route == Route::inverted) {
    refuse_route(request.route, "is for sparse data");
  }
  if (request.route == Route::quantized && !can_quantize) {
    refuse_route(request.route, "cannot serve manhattan, or more than 2^20 columns");
  }
  // Sketching costs about as much as comparing a row with a panel.
  const bool is_tiny = std::min(count, request.queries) <= (request.is_graph ? kPanelRows : 0) ||
                       count <= kPanelRows / 4;
  const bool is_free = request.route == Route::automatic;
  const bool may_quantize = request.route != Route::exact && can_quantize && !(is_free && is_tiny);
  Plan plan;
  plan.is_clustered = pays_to_cluster(count, columns, request);
  if (request.metric != kDot && !sample.empty() && (may_quantize || plan.is_clustered)) {
    // Rows that will be refused later must not upset the statistics now.
    for (double& value : sample) value = std::abs(value) <= 1e70 ? value : 0;
    for (std::size_t first = 0; first < sample.size(); first += columns) {
      const std::span<double> row(&sample[first], columns);
      const RowFacts facts = dense_facts(request.metric, row);
      embed_row(request.metric, facts.mean, unit_factor(request.metric, facts.norm), {}, row);
    }
    plan.centre = find_centre(sample, columns);
    if (is_free && defeats_rounding(sample, plan.centre)) return plan;
  }
  if (!may_quantize) return plan;
  if (request.on_device) plan_order_on_device(sample, count, columns, request, plan);
  plan.is_mixed = !plan.centre.empty() && pays_to_mix(sample, plan.centre);
  plan.route = Route::quantized;
  plan.sketch_width = padded_width(columns, request);
  return plan;
}

void fit_space(Plan& plan, int metric, std::int64_t columns, double peak,
               std::int64_t longest_row) {
  plan.space = {.width = static_cast<double>(columns),
                .prescale = prescale_for(peak),
                .slack = slack_for(4 * longest_row),
                .metric = metric,
                .is_quantized = plan.route == Route::quantized ? 1 : 0};
}

bool fits_space(const Plan& plan, double peak, std::int64_t longest_row) {
  // Too small a scale, left by an outlying query, is safe but lets every pair through.
  const int misfit = std::ilogb(plan.space.prescale) - std::ilogb(prescale_for(peak));
  return std::abs(misfit) < 20 && slack_for(longest_row) <= plan.space.slack;
}

}  // namespace nearkin
