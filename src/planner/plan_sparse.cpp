// The planner for sparse data. A few probe rows are multiplied with a sample of the corpus, truly
// and through each possible fold, to count the candidates that each would leave.

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <numeric>
#include <queue>

#include "math/list.h"
#include "planner/plan.hpp"
#include "platform/clones.hpp"
#include "platform/prefix.hpp"
#include "platform/radix_sort.hpp"
#include "sketches/sketch.hpp"
#include "tuning/constants.hpp"

namespace nearkin {
namespace {

constexpr int kProbes = 64;

using PerProbe = std::array<float, kProbes>;

// Rows in sketch space.
struct SparseSample {
  Array<std::int64_t> offsets;
  Array<int> ids;
  Array<float> values;
  Array<float> halves;  // What a row's norm takes off its product with any probe.
  std::vector<int> probes;

  std::int64_t size() const { return std::ssize(halves); }
  std::int64_t grain() const { return size() * 16384 / (std::ssize(ids) + 1) + 1; }
  double mean_length() const {
    return static_cast<double>(ids.size()) / static_cast<double>(std::max<std::int64_t>(size(), 1));
  }
};

SparseSample take_sample(const CheckedRows& corpus, const Space& space) {
  const Rows& rows = corpus.rows;
  const std::int64_t entries = rows.offsets[rows.count] - rows.offsets[0];
  const std::int64_t most = std::clamp<std::int64_t>(rows.count * (1 << 20) / (entries + 1), 256,
                                                     std::max<std::int64_t>(rows.count / 16, 256));
  const std::vector<int> chosen = sample_rows(corpus.size(), std::min<std::int64_t>(most, 1 << 15));
  SparseSample sample;
  sample.offsets = offsets_of(
      std::ssize(chosen), [&](std::int64_t at) { return rows.length(corpus.kept[chosen[at]]); });
  sample.ids.resize(sample.offsets.back());
  sample.values.resize(sample.offsets.back());
  sample.halves.resize(chosen.size());
  parallel_for(std::ssize(chosen), 512, [&](std::int64_t begin, std::int64_t end) {
    Array<double> values;
    for (std::int64_t at = begin; at < end; ++at) {
      const int row = corpus.kept[chosen[at]];
      const double square = read_entries(rows, corpus.survey.facts[row], space, values);
      std::copy_n(rows.ids + rows.offsets[row], values.size(),
                  sample.ids.data() + sample.offsets[at]);
      std::ranges::copy(values, sample.values.data() + sample.offsets[at]);
      sample.halves[at] = product_bound(space, corpus.survey.facts[row], square, 0).half_square;
    }
  });
  sample.probes = sample_rows(sample.size(), kProbes);
  return sample;
}

// Gives the heaviest column left to the lightest bucket, so that heavy columns do not meet.
std::vector<int> balance_buckets(std::span<const int> by_weight, std::span<const float> weights,
                                 int width) {
  using Load = std::pair<float, int>;
  std::priority_queue<Load, std::vector<Load>, std::greater<>> loads;
  for (int bucket = 0; bucket < width; ++bucket) loads.emplace(0.0F, bucket);
  std::vector<int> buckets(weights.size());
  // Columns that the sample missed are rare, and share out the buckets that got the light ones.
  for (std::size_t id = 0; id < buckets.size(); ++id) {
    buckets[id] = width - 1 - static_cast<int>(id / 2 % (width / 2));
  }
  for (const int id : by_weight) {
    const auto [load, bucket] = loads.top();
    loads.pop();
    loads.emplace(load + weights[id], bucket);
    buckets[id] = bucket;
  }
  return buckets;
}

NEARKIN_VECTOR_CLONES void add_products(const PerProbe& probes, float value, PerProbe& sums) {
  for (int probe = 0; probe < kProbes; ++probe) sums[probe] += value * probes[probe];
}

// Each sampled row's product with each probe. `coordinates(row, visit)` gives a row's values.
template <class Coordinates>
Array<PerProbe> probe_products(const SparseSample& sample, std::size_t width,
                               const Coordinates& coordinates) {
  std::vector<int> slots(width, -1);
  std::vector<PerProbe> table;
  for (std::size_t probe = 0; probe < sample.probes.size(); ++probe) {
    coordinates(sample.probes[probe], sample.probes[probe] + 1,
                [&](std::int64_t, int at, float value) {
                  if (slots[at] < 0) {
                    slots[at] = static_cast<int>(table.size());
                    table.emplace_back();
                  }
                  table[slots[at]][probe] = value;
                });
  }
  Array<PerProbe> products(sample.size());
  parallel_for(sample.size(), sample.grain(), [&](std::int64_t begin, std::int64_t end) {
    std::fill(products.begin() + begin, products.begin() + end, PerProbe{});
    coordinates(begin, end, [&](std::int64_t row, int at, float value) {
      if (slots[at] >= 0) add_products(table[slots[at]], value, products[row]);
    });
  });
  return products;
}

Array<PerProbe> true_products(const SparseSample& sample, int id_limit) {
  return probe_products(sample, id_limit, [&](std::int64_t begin, std::int64_t end, auto visit) {
    for (std::int64_t row = begin; row < end; ++row) {
      for (std::int64_t at = sample.offsets[row]; at < sample.offsets[row + 1]; ++at) {
        visit(row, sample.ids[at], sample.values[at]);
      }
    }
  });
}

Array<PerProbe> folded_products(const SparseSample& sample, std::span<const int> buckets,
                                int width) {
  return probe_products(sample, width, [&](std::int64_t begin, std::int64_t end, auto visit) {
    Folder folder(buckets, width);
    for (std::int64_t row = begin; row < end; ++row) {
      for (std::int64_t at = sample.offsets[row]; at < sample.offsets[row + 1]; ++at) {
        folder.add(sample.ids[at], sample.values[at]);
      }
      folder.drain([&](int bucket, double norm) { visit(row, bucket, static_cast<float>(norm)); });
    }
  });
}

// For each probe, the least product less half that its list would admit.
PerProbe probe_thresholds(const SparseSample& sample, const Array<PerProbe>& products,
                          const Space& space, const Goal& goal) {
  PerProbe thresholds{};
  parallel_for(std::ssize(sample.probes), 4, [&](std::int64_t begin, std::int64_t end) {
    std::vector<float> scores(sample.size());
    for (std::int64_t probe = begin; probe < end; ++probe) {
      RowBound bound{};
      bound.base = sample.halves[sample.probes[probe]];
      thresholds[probe] = demand_for(space, bound, goal.limit, kPlaceholder).need;
      if (!goal.is_capped() || goal.k >= sample.size()) continue;
      for (std::int64_t row = 0; row < sample.size(); ++row) {
        scores[row] = products[row][probe] - sample.halves[row];
      }
      // The probe itself is one of them.
      std::ranges::nth_element(scores, scores.begin() + goal.k, std::greater());
      thresholds[probe] = std::max(thresholds[probe], scores[goal.k]);
    }
  });
  return thresholds;
}

// The share of pairs that pass when products are overstated by `margin`.
double passing_share(const SparseSample& sample, const Array<PerProbe>& products,
                     const PerProbe& thresholds, float margin) {
  std::atomic<std::int64_t> passing = 0;
  parallel_for(sample.size(), sample.grain(), [&](std::int64_t begin, std::int64_t end) {
    int count = 0;
    for (std::int64_t row = begin; row < end; ++row) {
      for (std::size_t probe = 0; probe < sample.probes.size(); ++probe) {
        const float product = products[row][probe] + margin;
        count +=
            static_cast<int>(product != 0) & (product - sample.halves[row] >= thresholds[probe]);
      }
    }
    passing += count;
  });
  return static_cast<double>(passing) / static_cast<double>(sample.size() * sample.probes.size());
}

double inverted_cost(const SparseSample& sample, int id_limit) {
  std::vector<int> counts(id_limit);
  for (const int id : sample.ids) ++counts[id];
  double cost = tuning::kScanCost;
  for (const int count : counts) {
    const double share = count / static_cast<double>(sample.size());
    cost += share * std::min(share * tuning::kScatterCost, tuning::kDenseCost);
  }
  return cost;
}

class SparsePlanner {
 public:
  SparsePlanner(const CheckedRows& corpus, int id_limit, const Space& space,
                const PlanRequest& request)
      : corpus_(corpus),
        id_limit_(id_limit),
        request_(request),
        folds_(request.device.sparse_route == Route::folded),
        space_(space),
        sample_(take_sample(corpus, space)),
        weights_(id_limit) {
    if (!folds_) return;
    for (std::size_t at = 0; at < sample_.ids.size(); ++at) {
      weights_[sample_.ids[at]] += std::abs(sample_.values[at]);
    }
    const Array<Ranked> sorted = sort_by_key(
        id_limit, [&](std::int64_t id) { return ~std::bit_cast<std::uint32_t>(weights_[id]); });
    for (const Ranked& column : sorted) {
      if (weights_[column.index] > 0) by_weight_.push_back(column.index);
    }
  }

  Plan fold(int width) const {
    return {.route = Route::folded,
            .sketch_width = width,
            .buckets = balance_buckets(by_weight_, weights_, width)};
  }

  // The cheapest of the routes that are allowed, or of the fold's widths.
  Plan cheapest(bool may_quantize) const {
    const Array<PerProbe> products = true_products(sample_, id_limit_);
    const PerProbe thresholds = probe_thresholds(sample_, products, space_, request_.goal);
    Plan best{.route = Route::inverted};
    double least = folds_ ? INFINITY : inverted_cost(sample_, id_limit_);
    if (!folds_) least += cost(0, passing_share(sample_, products, thresholds, 0));
    // Balancing one fold is serial, so all are balanced at once.
    std::vector<Plan> folds(folds_ ? tuning::kFoldWidths.size() : 0);
    parallel_each(std::ssize(folds), 1,
                  [&](std::int64_t at) { folds[at] = fold(tuning::kFoldWidths[at]); });
    for (Plan& plan : folds) {
      const int width = plan.sketch_width;
      if (cost(width, 0) >= least) break;
      const Array<PerProbe> folded = folded_products(sample_, plan.buckets, width);
      const double time = cost(width, passing_share(sample_, folded, thresholds, 0));
      if (time >= least) continue;
      least = time;
      best = std::move(plan);
    }
    if (!may_quantize) return best;
    const int width = padded_width(id_limit_, request_);
    const double share = passing_share(sample_, products, thresholds, rounding_margin());
    if (cost(width, share) >= least) return best;
    return {.route = Route::quantized, .sketch_width = width};
  }

 private:
  // Twice a typical row's norm times its rounding error, at a step of a 127th of the peak.
  float rounding_margin() const {
    const double squares = std::inner_product(sample_.values.begin(), sample_.values.end(),
                                              sample_.values.begin(), 0.0);
    const double norm = std::sqrt(squares / static_cast<double>(sample_.size()));
    double peak = 0;
    for (const double value : sample_.values) peak = std::max(peak, std::abs(value));
    const double step = std::min(norm, peak) / 127;
    return static_cast<float>(2 * norm * step * std::sqrt(sample_.mean_length() / 12));
  }

  // Time per pair. Thresholds tighten as more rows are seen than the sample has, so the share
  // that passes falls, though more slowly than the share of true neighbours does.
  double cost(int width, double sampled_share) const {
    const double seen = static_cast<double>(sample_.size()) / static_cast<double>(corpus_.size());
    const double share = sampled_share * (request_.goal.is_capped() ? std::pow(seen, 0.6) : 1);
    const tuning::SparseCosts& costs =
        request_.device.is_host ? tuning::kCpuCosts : tuning::kDeviceCosts;
    const double sides = request_.is_graph ? 2 : 1;
    // A sketch also has to be made and moved, once for all of its row's pairs.
    const double pairs_per_row = static_cast<double>(std::min(request_.queries, corpus_.size()));
    const double making = costs.sketch_byte / std::max(pairs_per_row, 1.0);
    return width * (1 / request_.device.product_speed + making) +
           sides * share * (costs.candidate + 2 * sample_.mean_length() * costs.entry);
  }

  const CheckedRows& corpus_;
  int id_limit_;
  const PlanRequest& request_;
  bool folds_;
  Space space_;
  SparseSample sample_;
  std::vector<float> weights_;
  std::vector<int> by_weight_;
};

double usual_peak(const CheckedRows& corpus, int metric) {
  std::vector<double> peaks;
  Array<double> values;
  for (const int at : sample_rows(corpus.size(), 63)) {
    const RowFacts& facts = corpus.survey.facts[corpus.kept[at]];
    values.resize(corpus.rows.length(facts.id));
    corpus.rows.read(facts.id, values.data());
    peaks.push_back(sparse_coordinate(metric, peak_of(values), unit_factor(metric, facts.norm)));
  }
  return usual_of(std::move(peaks));
}

// The route, and what goes with it. `space` is that of true products.
Plan choose_route(const CheckedRows& corpus, int id_limit, const Space& space,
                  const PlanRequest& request) {
  const bool can_quantize = !has(request.metric, kMagnitudes) &&
                            corpus.rows.columns <= tuning::kMostQuantizedSparseColumns;
  const Route route = request.route;
  const bool folds = request.device.sparse_route == Route::folded;
  if (route == Route::quantized && !can_quantize) {
    refuse_route(route,
                 "cannot serve sparse rows under manhattan or chebyshev, or of over 4096 columns");
  }
  if (route == Route::inverted && folds) refuse_route(route, "runs on the CPU only");
  if (route == Route::folded && !folds) refuse_route(route, "runs on CUDA and OpenCL");
  if (takes_boxes(corpus.size(), corpus.rows.columns, request))
    return {.route = Route::boxes, .order = Order::columns};
  if (corpus.size() == 0) return {};
  // Planning and sketching would take longer than so few pairs do.
  const bool is_tiny = corpus.size() <= kLeafRows && request.queries <= kLeafRows;
  if (is_tiny && route == Route::automatic && !folds) return {.route = Route::inverted};
  if (is_tiny && route == Route::automatic && request.fold_width == 0) return {};
  if (route != Route::automatic && route != Route::folded) {
    const int width = route == Route::quantized ? padded_width(id_limit, request) : 0;
    return {.route = route, .sketch_width = width};
  }
  const SparsePlanner planner(corpus, id_limit, space, request);
  if (folds && request.fold_width > 0) return planner.fold(request.fold_width);
  return planner.cheapest(can_quantize && route == Route::automatic);
}

}  // namespace

Plan plan_sparse(const CheckedRows& corpus, int id_limit, const PlanRequest& request) {
  const auto space_on = [&, peak = usual_peak(corpus, request.metric)](Route route) {
    return space_for(request.metric, corpus.rows.columns, true, peak, route);
  };
  Plan plan = choose_route(corpus, id_limit, space_on(Route::exact), request);
  plan.is_sparse = true;
  plan.has_groups = request.has_groups;
  plan.space = space_on(plan.route);
  plan.space.in_lanes = request.in_lanes ? 1 : 0;
  return plan;
}

}  // namespace nearkin
