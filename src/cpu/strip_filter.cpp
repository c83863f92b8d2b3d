#include "cpu/strip_filter.hpp"

#include <algorithm>
#include <cstring>

#include "core/clones.hpp"
#include "core/numbers.hpp"

namespace nearkin::cpu {
namespace {

// `rows` lie within one panel, padding included. `offers` is as in `limits_of`.
NEARKIN_VECTOR_CLONES void compute_limits(StripFilter::Source source, Range rows, PanelBound other,
                                          bool offers, int* __restrict needs,
                                          int* __restrict halves) {
  const int count = rows.size();
  std::array<Demand, kPanelRows> demands;
  const std::array<float, 2>* terms = &source.sketches.terms[rows.begin];
  if (source.demands == nullptr) {
    std::fill_n(demands.begin(), count, kNoDemand);
  } else {
    const std::atomic<Demand>* latest = &(*source.demands)[rows.begin];
#pragma GCC unroll 8
    for (int at = 0; at < count; ++at) demands[at] = latest[at].load(std::memory_order_relaxed);
  }
  const float steps = source.sketches.panels[rows.begin / kPanelRows].steps;
  for (int at = 0; at < count; ++at) {
    const RowBound bound{terms[at][0], terms[at][1], 0, 0, 0, 0};
    const Limits limits = limits_of(demands[at], bound, steps, other, true, true);
    needs[at] = limits.need;
    halves[at] = limits.half_square;
  }
  if (!offers) std::fill_n(halves, count, kNeverReached);
}

// One group of rows, step by step.
NEARKIN_VECTOR_CLONES void unpack_group(const std::uint8_t* source, std::int64_t width,
                                        std::int8_t* __restrict target, int* __restrict sums) {
  std::array<std::uint32_t, kGroupRows> totals{};
  for (std::int64_t column = 0; column < width; column += kStepBytes) {
    std::array<std::uint32_t, kGroupRows> words;
    std::memcpy(words.data(), source + column * kStripRows, sizeof(words));
#pragma GCC unroll 1
    for (int row = 0; row < kGroupRows; ++row) {
      const std::uint32_t pairs = (words[row] & 0x00ff00ffU) + (words[row] >> 8 & 0x00ff00ffU);
      totals[row] += (pairs & 0xffff) + (pairs >> 16) - kStepBytes * kLayout.flip;
      words[row] ^= kLayout.flip * 0x01010101U;
    }
    for (int row = 0; row < kGroupRows; ++row)
      std::memcpy(target + row * width + column, &words[row], kStepBytes);
  }
  std::memcpy(sums, totals.data(), sizeof(totals));
}

}  // namespace

void PlainSketches::unpack(const Sketches& sketches, Range rows) {
  width_ = sketches.sketch_width;
  bytes_.resize(std::max<std::size_t>(bytes_.size(),
                                      std::int64_t{width_} * round_up(rows.size(), kGroupRows)));
  for (std::int64_t row = 0; row < rows.size(); row += kGroupRows) {
    const std::uint8_t* strip = sketches.sketches_from(rows.begin + row - row % kStripRows);
    unpack_group(strip + row % kStripRows * kStepBytes, width_, &bytes_[row * width_], &sums_[row]);
  }
}

void StripFilter::begin_tile(Range rows) {
  rows_ = rows;
  has_fresh_limits_ = false;
}

void StripFilter::set_limits(const PanelBound& other, const Chosen& chosen) {
  const bool offers = b_.demands != nullptr;
  if (chosen.count > 2 * kGroupRows) {
    compute_limits(a_, rows_, other, offers, needs_.data(), halves_.data());
    has_fresh_limits_ = true;
    return;
  }
  const float steps = a_.sketches.panels[rows_.begin / kPanelRows].steps;
  for (const int row : std::span(chosen.rows).first(chosen.count)) {
    const Demand demand = (*a_.demands)[rows_.begin + row].load(std::memory_order_relaxed);
    const Limits limits =
        limits_of(demand, a_.sketches.bounds[rows_.begin + row], steps, other, true, offers);
    needs_[row] = limits.need;
    halves_[row] = limits.half_square;
  }
}

std::span<const Hit> StripFilter::run(std::int64_t first_b, const Chosen& chosen, Hit* hits) {
  if (std::exchange(unpacked_, rows_) != rows_) plain_.unpack(a_.sketches, rows_);
  if (!has_fresh_limits_) set_limits(b_.sketches.panels[first_b / kPanelRows], chosen);
  alignas(64) std::array<int, kStripRows> needs;
  alignas(64) std::array<int, kStripRows> halves;
  compute_limits(b_, {first_b, first_b + kStripRows}, a_.sketches.panels[rows_.begin / kPanelRows],
                 true, needs.data(), halves.data());
  const int count = scorer_.kernels.filter(
      {.a = plain_.from(0),
       .a_limits = {needs_.data(), halves_.data(), &scorer_.a.labels[rows_.begin]},
       .chosen = chosen.rows.data(),
       .num_chosen = chosen.count,
       .strip = b_.sketches.sketches_from(first_b),
       .b_limits = {needs.data(), halves.data(), &scorer_.b.labels[first_b]},
       .hits = hits,
       .wants_rows_only = wants_rows_only_});
  has_fresh_limits_ &= count < rows_.size();  // So many hits will move the thresholds.
  return {hits, static_cast<std::size_t>(count)};
}

}  // namespace nearkin::cpu
