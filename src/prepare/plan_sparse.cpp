// The planner for sparse data. A few probe rows are multiplied with a sample of the corpus, truly
// and through each possible fold, to count the candidates that each would leave.

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <numeric>
#include <queue>

#include "platform/clones.hpp"
#include "platform/prefix.hpp"
#include "platform/radix_sort.hpp"
#include "prepare/plan.hpp"
#include "prepare/sketch.hpp"

namespace nearkin {
namespace {

constexpr int kProbes = 64;
constexpr int kMaxQuantizedColumns = 4096;
constexpr std::array kFoldWidths{128, 256, 384, 512, 768, 1024, 1536, 2048, 4096, 8192, 16384};

// The time of rescoring a candidate, fixed and per entry of its two rows, in 8-bit multiply-adds
// of the filter kernel. Measured on an H100, and on a Skylake core, where one takes 40 ps.
struct RescoringCost {
  double fixed;
  double per_entry;
};
constexpr RescoringCost kDeviceRescoring{100'000, 1'800};
constexpr RescoringCost kCpuRescoring{10'000, 200};
// The same for an inverted index: per pair, per scattered product, and per dense product.
constexpr double kScanCost = 8;
constexpr double kScatterCost = 75;
constexpr double kDenseCost = 3;

using PerProbe = std::array<float, kProbes>;

// Rows in sketch space, scaled to at most about 1.
struct Sample {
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

Sample take_sample(const Side& corpus, const Space& space) {
  const Rows& rows = corpus.rows;
  const std::int64_t entries = rows.offsets[rows.count] - rows.offsets[0];
  const std::int64_t most = std::clamp<std::int64_t>(rows.count * (1 << 20) / (entries + 1), 256,
                                                     std::max<std::int64_t>(rows.count / 16, 256));
  const std::vector<int> chosen = sample_rows(corpus.size(), std::min<std::int64_t>(most, 1 << 15));
  Sample sample;
  sample.offsets = offsets_of(
      std::ssize(chosen), [&](std::int64_t at) { return rows.length(corpus.order[chosen[at]]); });
  sample.ids.resize(sample.offsets.back());
  sample.values.resize(sample.offsets.back());
  sample.halves.resize(chosen.size());
  parallel_for(std::ssize(chosen), 512, [&](std::int64_t begin, std::int64_t end) {
    Array<double> values;
    for (std::int64_t at = begin; at < end; ++at) {
      const int row = corpus.order[chosen[at]];
      const double square = embed_entries(corpus, row, space, values);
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
Array<PerProbe> probe_products(const Sample& sample, std::size_t width,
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

Array<PerProbe> true_products(const Sample& sample, int id_limit) {
  return probe_products(sample, id_limit, [&](std::int64_t begin, std::int64_t end, auto visit) {
    for (std::int64_t row = begin; row < end; ++row) {
      for (std::int64_t at = sample.offsets[row]; at < sample.offsets[row + 1]; ++at) {
        visit(row, sample.ids[at], sample.values[at]);
      }
    }
  });
}

Array<PerProbe> folded_products(const Sample& sample, std::span<const int> buckets, int width) {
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
PerProbe probe_thresholds(const Sample& sample, const Array<PerProbe>& products, const Space& space,
                          const Goal& goal) {
  PerProbe thresholds{};
  parallel_for(std::ssize(sample.probes), 4, [&](std::int64_t begin, std::int64_t end) {
    std::vector<float> scores(sample.size());
    for (std::int64_t probe = begin; probe < end; ++probe) {
      RowBound bound{};
      bound.base = sample.halves[sample.probes[probe]];
      thresholds[probe] = demand_for(space, bound, goal.limit).need;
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
double passing_share(const Sample& sample, const Array<PerProbe>& products,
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

double inverted_cost(const Sample& sample, int id_limit) {
  std::vector<int> counts(id_limit);
  for (const int id : sample.ids) ++counts[id];
  double cost = kScanCost;
  for (const int count : counts) {
    const double share = count / static_cast<double>(sample.size());
    cost += share * std::min(share * kScatterCost, kDenseCost);
  }
  return cost;
}

class SparsePlanner {
 public:
  SparsePlanner(const Side& corpus, int id_limit, const PlanRequest& request)
      : corpus_(corpus), id_limit_(id_limit), request_(request), weights_(id_limit) {
    Plan unsketched;
    fit_space(unsketched, request.metric, corpus.rows.columns, corpus.survey.peak, 0);
    space_ = unsketched.space;
    sample_ = take_sample(corpus, space_);
    if (!request.on_device) return;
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
    double least = request_.on_device ? INFINITY : inverted_cost(sample_, id_limit_);
    if (!request_.on_device) least += cost(0, passing_share(sample_, products, thresholds, 0));
    // Balancing one fold is serial, so all are balanced at once.
    std::vector<Plan> folds(request_.on_device ? kFoldWidths.size() : 0);
    parallel_for(std::ssize(folds), 1,
                 [&](std::int64_t at, std::int64_t /*end*/) { folds[at] = fold(kFoldWidths[at]); });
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
    const double step = std::min(norm, corpus_.survey.peak * space_.prescale) / 127;
    return static_cast<float>(2 * norm * step * std::sqrt(sample_.mean_length() / 12));
  }

  // Time per pair. Thresholds tighten as more rows are seen than the sample has, so the share
  // that passes falls, though more slowly than the share of true neighbours does.
  double cost(int width, double sampled_share) const {
    const double seen = static_cast<double>(sample_.size()) / static_cast<double>(corpus_.size());
    const double share = sampled_share * (request_.goal.is_capped() ? std::pow(seen, 0.6) : 1);
    const RescoringCost rescoring = request_.on_device ? kDeviceRescoring : kCpuRescoring;
    const double sides = request_.is_graph ? 2 : 1;
    // A sketch also has to be made and moved, once for all of its row's pairs.
    const double pairs_per_row = static_cast<double>(std::min(request_.queries, corpus_.size()));
    const double making = request_.on_device ? 50'000 / std::max(pairs_per_row, 1.0) : 0;
    return width * (1 / request_.product_speed + making) +
           sides * share * (rescoring.fixed + 2 * sample_.mean_length() * rescoring.per_entry);
  }

  const Side& corpus_;
  int id_limit_;
  const PlanRequest& request_;
  Space space_{};
  Sample sample_;
  std::vector<float> weights_;
  std::vector<int> by_weight_;
};

}  // namespace

Plan plan_sparse(const Side& corpus, int id_limit, const PlanRequest& request) {
  const bool can_quantize =
      request.metric != kManhattan && corpus.rows.columns <= kMaxQuantizedColumns;
  const Route route = request.route;
  if (route == Route::quantized && !can_quantize) {
    refuse_route(route, "cannot serve manhattan, or sparse data of more than 4096 columns");
  }
  if (route == Route::inverted && request.on_device) refuse_route(route, "runs on the CPU only");
  if (route == Route::folded && !request.on_device) refuse_route(route, "runs on CUDA and OpenCL");
  if (corpus.size() == 0) return {};
  // Planning and sketching would take longer than so few pairs do.
  const bool is_tiny = corpus.size() <= kPanelRows && request.queries <= kPanelRows;
  if (is_tiny && route == Route::automatic && !request.on_device) return {.route = Route::inverted};
  if (is_tiny && route == Route::automatic && request.fold_width == 0) return {};
  if (route != Route::automatic && route != Route::folded) {
    const int width = route == Route::quantized ? padded_width(id_limit, request) : 0;
    return {.route = route, .sketch_width = width};
  }
  const SparsePlanner planner(corpus, id_limit, request);
  if (request.on_device && request.fold_width > 0) return planner.fold(request.fold_width);
  return planner.cheapest(can_quantize && route == Route::automatic);
}

}  // namespace nearkin
