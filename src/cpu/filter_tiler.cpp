#include <algorithm>
#include <bit>
#include <cstring>

#include "core/clones.hpp"
#include "core/numbers.hpp"
#include "cpu/tiles.hpp"

namespace nearkin::cpu {
namespace {

struct LimitsRequest {
  const CpuBlock& block;
  const CpuLists* lists;
  Range rows;  // Within one panel, padding included.
  PanelBound other;
  bool offers;
};

NEARKIN_VECTOR_CLONES void compute_limits(const LimitsRequest& request, int* __restrict needs,
                                          int* __restrict halves) {
  const int count = request.rows.size();
  std::array<Demand, kPanelRows> demands;
  for (int at = 0; at < count; ++at) {
    demands[at] = request.lists ? request.lists->demand(request.rows.begin + at) : kNoDemand;
  }
  const RowBound* bounds = &request.block.bounds[request.rows.begin];
  const float steps = request.block.panels[request.rows.begin / kPanelRows].steps;
  const PanelBound other = request.other;
  for (int at = 0; at < count; ++at) {
    const Limits limits = limits_of(demands[at], bounds[at], steps, other, true, true);
    needs[at] = limits.need;
    halves[at] = limits.half_square;
  }
  if (!request.offers) std::fill_n(halves, count, kNeverReached);
}

// The share of a strip's pairs from which the exact kernel is faster than rescoring one by one.
double break_even_share(const Scorer& scorer) {
  if (scorer.a.slice.side->rows.is_sparse) return 1;
  const double columns = scorer.plan.space.width;
  return (1.5 + 0.07 * columns) / (20 + 0.25 * columns);
}

// Returns the sum of the bytes.
int unpack_row(const std::uint8_t* source, std::span<std::int8_t> target) {
  unsigned sum = 0;
  for (std::size_t column = 0; column < target.size(); column += kStepBytes) {
    std::uint32_t word = 0;
    std::memcpy(&word, source + column * kStripRows, kStepBytes);
    const std::uint32_t pairs = (word & 0x00ff00ffU) + (word >> 8 & 0x00ff00ffU);
    sum += (pairs & 0xffff) + (pairs >> 16);
    word ^= kLayout.flip * 0x01010101U;
    std::memcpy(&target[column], &word, kStepBytes);
  }
  return static_cast<int>(sum - kLayout.flip * target.size());
}

}  // namespace

PlainSketches::PlainSketches(const CpuBlock& block, Range rows, int width)
    : width_(width), bytes_(static_cast<std::size_t>(round_up(rows.size(), kGroupRows)) * width) {
  const std::size_t size = width;
  for (int row = 0; row < round_up(rows.size(), kGroupRows); ++row) {
    const std::uint8_t* strip = block.sketches_from(rows.begin + row - row % kStripRows);
    sums_[row] = unpack_row(strip + std::size_t{kStepBytes} * (row % kStripRows),
                            {&bytes_[row * size], size});
  }
}

std::size_t FilterTiler::scratch_bytes(const Plan& plan) {
  return std::size_t{kPanelRows} *
             (plan.sketch_width + kStripRows * (sizeof(Hit) + sizeof(Candidate))) +
         sizeof(FilterTiler);
}

FilterTiler::FilterTiler(Scorer& scorer, Range a)
    : scorer_(scorer),
      a_(a),
      most_share_(break_even_share(scorer)),
      sketches_(scorer.a, a, scorer.plan.sketch_width),
      hits_(std::size_t{kStripRows} * kPanelRows) {}

int FilterTiler::choose_rows(std::span<const std::uint64_t> mask, Range strip) {
  const auto first = static_cast<int>(a_.begin % kPanelRows);
  const std::int64_t end = scorer_.is_diagonal ? std::min(a_.end, strip.end) : a_.end;
  int count = 0;
  for (int word = first / 64; word < std::ssize(mask); ++word) {
    for (std::uint64_t bits = mask[word]; bits != 0; bits &= bits - 1) {
      const int row = 64 * word + std::countr_zero(bits) - first;
      if (a_.begin + row >= end) return count;
      chosen_[count] = static_cast<std::uint8_t>(std::max(row, 0));
      count += row >= 0 ? 1 : 0;
    }
  }
  return count;
}

void FilterTiler::run_strip(Range strip, int num_chosen) {
  const CpuBlock& a = scorer_.a;
  const CpuBlock& b = scorer_.b;
  const PanelBound& a_panel = a.panels[a_.begin / kPanelRows];
  const PanelBound& b_panel = b.panels[strip.begin / kPanelRows];
  const bool is_mutual = scorer_.of_b != nullptr;
  if (!has_fresh_limits_ && num_chosen > 2 * kGroupRows) {
    compute_limits({a, &scorer_.of_a, a_, b_panel, is_mutual}, a_needs_.data(), a_halves_.data());
    has_fresh_limits_ = true;
  }
  for (int at = 0; !has_fresh_limits_ && at < num_chosen; ++at) {
    const int row = chosen_[at];
    const Limits limits = limits_of(scorer_.of_a.demand(a_.begin + row), a.bounds[a_.begin + row],
                                    a_panel.steps, b_panel, true, is_mutual);
    a_needs_[row] = limits.need;
    a_halves_[row] = limits.half_square;
  }
  alignas(64) std::array<int, kStripRows> needs;
  alignas(64) std::array<int, kStripRows> halves;
  compute_limits({b, scorer_.of_b, {strip.begin, strip.begin + kStripRows}, a_panel, true},
                 needs.data(), halves.data());
  const int count =
      scorer_.kernels.filter({.a = sketches_.from(0),
                              .a_limits = {a_needs_.data(), a_halves_.data(), &a.labels[a_.begin]},
                              .chosen = chosen_.data(),
                              .num_chosen = num_chosen,
                              .strip = b.sketches_from(strip.begin),
                              .b_limits = {needs.data(), halves.data(), &b.labels[strip.begin]},
                              .hits = hits_.data()});
  has_fresh_limits_ &= count < a_.size();
  // Lists that are not full yet pass everything here, but most of it fails again in `consider`.
  if (count > most_share_ * kStripRows * a_.size() && scorer_.of_a.cutoff(a_.begin) != INFINITY) {
    exact_.run(scorer_, a_, strip);
    return;
  }
  const float unit = 1 / (a_panel.steps * b_panel.steps);
  batch_.clear();
  for (const Hit& hit : std::span(hits_).first(count)) {
    const Candidate pair{static_cast<int>(a_.begin + hit.a), static_cast<int>(strip.begin + hit.b),
                         static_cast<float>(hit.product) * unit};
    if (pair.b < strip.end && (!scorer_.is_diagonal || pair.a < pair.b)) batch_.push_back(pair);
  }
  scorer_.consider(batch_);
}

void FilterTiler::run(std::int64_t b_panel, const StripMasks& masks) {
  const Range b = panel_rows(scorer_.b, b_panel);
  has_fresh_limits_ = false;
  for (std::int64_t first = b.begin; first < b.end; first += kStripRows) {
    const Range strip{first, std::min(first + kStripRows, b.end)};
    const int count = choose_rows(masks.words[(first - b.begin) / kStripRows], strip);
    if (count > 0) run_strip(strip, count);
  }
}

}  // namespace nearkin::cpu
