#include <algorithm>
#include <cstring>

#include "core/clones.hpp"
#include "core/numbers.hpp"
#include "cpu/tiles.hpp"

namespace nearkin::cpu {
namespace {

struct LimitsRequest {
  const Demand* demands;
  const RowBound* bounds;
  int count;
  float own_steps;
  PanelBound other;
  bool asks;
  bool offers;
};

NEARKIN_VECTOR_CLONES void compute_limits(LimitsRequest request, int* __restrict needs,
                                          int* __restrict halves) {
  for (int at = 0; at < request.count; ++at) {
    const Limits limits = limits_of(request.demands[at], request.bounds[at], request.own_steps,
                                    request.other, true, true);
    needs[at] = limits.need;
    halves[at] = limits.half_square;
  }
  if (!request.asks) std::fill_n(needs, request.count, kNeverReached);
  if (!request.offers) std::fill_n(halves, request.count, kNeverReached);
}

// The share of a strip's pairs from which the exact kernel is faster than rescoring one by one.
double break_even_share(const Scorer& scorer) {
  if (scorer.a.slice.side->rows.is_sparse) return 1;
  const double columns = scorer.plan.space.width;
  return (0.5 + 0.03 * columns) / (12 + 0.08 * columns);  // Nanoseconds on Zen 5.
}

}  // namespace

std::size_t FilterTiler::scratch_bytes(const Plan& plan) {
  return std::size_t{kPanelRows} * (plan.sketch_width + kStripRows * sizeof(Hit)) +
         sizeof(FilterTiler);
}

FilterTiler::FilterTiler(Scorer& scorer, Range a)
    : scorer_(scorer),
      a_(a),
      width_(scorer.plan.sketch_width),
      most_share_(break_even_share(scorer)),
      a_bytes_(static_cast<std::size_t>(round_up(a.size(), kGroupRows)) * width_),
      hits_(std::size_t{kStripRows} * kPanelRows) {
  constexpr std::int64_t kGroupBytes = std::int64_t{kGroupRows} * kStepBytes;
  std::int8_t* target = a_bytes_.data();
  for (int first = 0; first < a.size(); first += kGroupRows) {
    const std::int64_t strip = a.begin + first / kStripRows * std::int64_t{kStripRows};
    const std::byte* source =
        &scorer.a.sketches[strip * width_ + first % kStripRows * std::int64_t{kStepBytes}];
    std::array<int, kGroupBytes> sums{};
    for (int step = 0; step < width_ / kStepBytes; ++step) {
      std::array<std::int8_t, kGroupBytes> bytes{};
      std::memcpy(bytes.data(), source, kGroupBytes);
      for (int at = 0; at < kGroupBytes; ++at) {
        bytes[at] = static_cast<std::int8_t>(bytes[at] ^ kLayout.flip);
        sums[at] += bytes[at];
      }
      target = std::ranges::copy(bytes, target).out;
      source += std::int64_t{kStripRows} * kStepBytes;
    }
    for (int at = 0; at < kGroupBytes; ++at) a_sums_[first + at / kStepBytes] += sums[at];
  }
}

void FilterTiler::set_limits(std::int64_t b_panel) {
  const PanelBound& a_bound = scorer_.a.panels[a_.begin / kPanelRows];
  const PanelBound& b_bound = scorer_.b.panels[b_panel];
  const bool is_mutual = scorer_.of_b != nullptr;
  std::array<Demand, kPanelRows> demands{};
  const int a_count = round_up(a_.size(), kGroupRows);
  for (int at = 0; at < a_count; ++at) demands[at] = scorer_.of_a.demand(a_.begin + at);
  compute_limits({demands.data(), &scorer_.a.bounds[a_.begin], a_count, a_bound.steps, b_bound,
                  true, is_mutual},
                 a_needs_.data(), a_halves_.data());
  const std::int64_t first = b_panel * kPanelRows;
  for (int at = 0; is_mutual && at < kPanelRows; ++at)
    demands[at] = scorer_.of_b->demand(first + at);
  compute_limits({demands.data(), &scorer_.b.bounds[first], kPanelRows, b_bound.steps, a_bound,
                  is_mutual, true},
                 b_needs_.data(), b_halves_.data());
}

bool FilterTiler::filter_strip(Range strip, std::int64_t b_panel) {
  const Range b = panel_rows(scorer_.b, b_panel);
  const auto offset = static_cast<int>(strip.begin - a_.begin);
  std::array<Limits, kStripRows> limits{};
  bool is_cold = false;
  for (int at = 0; at < kStripRows; ++at) {
    limits[at] = {a_needs_[offset + at], a_halves_[offset + at]};
    is_cold |= at < strip.size() && scorer_.of_a.cutoff(strip.begin + at) == INFINITY;
  }
  // Lists that are not full yet pass everything here, but most of it fails again in `consider`.
  const bool is_own_panel = scorer_.is_diagonal && b.begin <= strip.begin;
  const double most_share = is_cold || is_own_panel ? 1 : most_share_;
  const FilterTask task{
      .a = &a_bytes_[static_cast<std::size_t>(offset) * width_],
      .a_sums = &a_sums_[offset],
      .a_limits = limits.data(),
      .num_groups = ceil_div(strip.size(), kGroupRows),
      .b = reinterpret_cast<const std::uint8_t*>(&scorer_.b.sketches[b.begin * width_]),
      .b_needs = b_needs_.data(),
      .b_halves = b_halves_.data(),
      .first_strip = is_own_panel ? static_cast<int>(strip.begin - b.begin) / kStripRows : 0,
      .end_strip = ceil_div(b.size(), kStripRows),
      .num_steps = width_ / kStepBytes,
      .hits = hits_.data(),
      .most_hits = static_cast<int>(most_share * (kStripRows * int{kPanelRows}))};
  const int count = scorer_.kernels.filter(task);
  if (count > task.most_hits) return false;

  const float unit =
      1 / (scorer_.a.panels[a_.begin / kPanelRows].steps * scorer_.b.panels[b_panel].steps);
  for (const Hit& hit : std::span(hits_).first(count)) {
    if (hit.a >= strip.size() || hit.b >= b.size()) continue;
    scorer_.consider(strip.begin + hit.a, b.begin + hit.b, static_cast<float>(hit.product) * unit);
  }
  return true;
}

void FilterTiler::run(std::int64_t b_panel) {
  set_limits(b_panel);
  for (std::int64_t first = a_.begin; first < a_.end; first += kStripRows) {
    if (filter_strip({first, std::min(first + kStripRows, a_.end)}, b_panel)) continue;
    // The other strips would most likely fare no better, and the exact kernel likes many rows.
    exact_.run(scorer_, {first, a_.end}, panel_rows(scorer_.b, b_panel));
    return;
  }
}

}  // namespace nearkin::cpu
