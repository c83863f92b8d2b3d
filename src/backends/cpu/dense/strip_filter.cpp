#include "backends/cpu/dense/strip_filter.hpp"

#include <algorithm>
#include <cstring>

#include "platform/clones.hpp"
#include "platform/numbers.hpp"

namespace nearkin::cpu {
namespace {

// The latest demands of `count` rows, which `row_at` names.
template <class RowAt>
void read_demands(const Demands* latest, int count, const RowAt& row_at, Demand* demands) {
  if (latest == nullptr) {
    std::fill_n(demands, count, kNoDemand);
    return;
  }
  const std::atomic<Demand>* all = latest->data();
#pragma GCC unroll 8
  for (int at = 0; at < count; ++at) demands[at] = all[row_at(at)].load(std::memory_order_relaxed);
}

// `limits_of` for some rows of one leaf.
NEARKIN_VECTOR_CLONES void compute_limits(const Demand* demands, const Terms* terms, int count,
                                          float steps, LeafBound other, bool offers,
                                          int* __restrict needs, int* __restrict halves) {
  for (int at = 0; at < count; ++at) {
    const RowBound bound{terms[at].half_square, terms[at].weight2, 0, 0, 0, 0};
    const Limits limits = limits_of(demands[at], bound, steps, other, true, true);
    needs[at] = limits.need;
    halves[at] = limits.half_square;
  }
  if (!offers) std::fill_n(halves, count, kNeverReached);
}

// One group of rows, step by step.
NEARKIN_VECTOR_CLONES void unpack_group(const std::uint8_t* source, std::int64_t width,
                                        std::int64_t stride, std::int8_t* __restrict target,
                                        int* __restrict sums) {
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
      std::memcpy(target + row * stride + column, &words[row], kStepBytes);
  }
  for (int row = 0; row < kGroupRows && width < stride; ++row)
    std::memset(target + row * stride + width, 0, stride - width);
  std::memcpy(sums, totals.data(), sizeof(totals));
}

// See `PlainRows::has_short_sums`. The two halves of a word hold two short sums. Each half begins
// at a multiple of 512, so that it never borrows from the other: only 9 bits outlast the shift.
void add_starts(std::int8_t* row, std::int64_t width) {
  for (std::int64_t first = 0; first < width; first += kShortSumColumns) {
    const std::int64_t end = std::min(first + kShortSumColumns, width);
    std::uint32_t negated = 0x10001000U;
    for (std::int64_t column = first; column < end; column += kStepBytes) {
      std::uint32_t word = 0;
      std::memcpy(&word, row + column, sizeof(word));
      word ^= 0x80808080U;
      negated += 0x01000100U - (word & 0x00ff00ffU) - (word >> 8 & 0x00ff00ffU);
    }
    const std::uint32_t starts = (negated & 0x01ff01ffU) << 7;
    std::memcpy(row + width + first / kShortSumColumns * sizeof(starts), &starts, sizeof(starts));
  }
}

// Makes a strip of any `kStripRows` rows.
void gather_strip(const Sketches& sketches, const int* rows, std::uint8_t* __restrict strip) {
  const std::int64_t strip_bytes = std::int64_t{kStripRows} * sketches.sketch_width;
  for (int first = 0; first < kStripRows; first += kGroupRows) {
    std::array<const std::uint8_t*, kGroupRows> sources;
    for (int at = 0; at < kGroupRows; ++at) {
      const auto row = static_cast<std::size_t>(rows[first + at]);
      sources[at] = sketches.sketches_from(0) + row / kStripRows * strip_bytes +
                    row % kStripRows * kStepBytes;
    }
    for (std::int64_t step = 0; step < strip_bytes; step += std::int64_t{kStripRows} * kStepBytes) {
      for (std::int64_t at = 0; at < kGroupRows; ++at) {
        std::memcpy(strip + step + (first + at) * kStepBytes, sources[at] + step, kStepBytes);
      }
    }
  }
}

}  // namespace

void PlainSketches::unpack(const Sketches& sketches, Range rows, int row_alignment) {
  width_ = sketches.sketch_width;
  has_short_sums_ = sketches.has_short_sums;
  stride_ = round_up(width_ + start_bytes(width_, has_short_sums_), row_alignment);
  bytes_.resize(std::max<std::size_t>(bytes_.size(),
                                      std::int64_t{stride_} * round_up(rows.size(), kGroupRows)));
  for (std::int64_t row = 0; row < rows.size(); row += kGroupRows) {
    const std::uint8_t* strip = sketches.sketches_from(rows.begin + row - row % kStripRows);
    unpack_group(strip + row % kStripRows * kStepBytes, width_, stride_, &bytes_[row * stride_],
                 &sums_[row]);
    for (int at = 0; has_short_sums_ && at < kGroupRows; ++at)
      add_starts(&bytes_[(row + at) * stride_], width_);
  }
}

NEARKIN_VECTOR_CLONES void find_centre(const Sketches& sketches, std::int64_t leaf,
                                       std::span<float> centre) {
  const LeafBound& bound = sketches.leaves[leaf];
  for (std::size_t step = 0; step < centre.size(); step += kStepBytes) {
    // Empty positions hold zeros.
    std::array<int, std::size_t{kStripRows} * kStepBytes> sums{};
    for (std::int64_t row = leaf * kLeafRows; row < leaf * kLeafRows + bound.rows;
         row += kStripRows) {
      const std::uint8_t* bytes = sketches.sketches_from(row) + step * kStripRows;
      for (std::size_t at = 0; at < sums.size(); ++at) sums[at] += bytes[at] - kLayout.flip;
    }
    for (std::size_t at = kStepBytes; at < sums.size(); ++at) sums[at % kStepBytes] += sums[at];
    for (std::size_t at = 0; at < kStepBytes; ++at)
      centre[step + at] =
          static_cast<float>(sums[at]) / bound.steps / static_cast<float>(bound.rows);
  }
}

void StripFilter::begin_tile(Range rows) {
  rows_ = rows;
  has_fresh_limits_ = false;
}

void StripFilter::set_limits(const LeafBound& other, const Chosen& chosen) {
  const bool offers = b_.demands != nullptr;
  const float steps = a_.sketches.leaves[rows_.begin / kLeafRows].steps;
  if (chosen.count > 2 * kGroupRows) {
    std::array<Demand, kLeafRows> demands;
    read_demands(
        a_.demands, rows_.size(), [first = rows_.begin](int at) { return first + at; },
        demands.data());
    compute_limits(demands.data(), &a_.sketches.terms[rows_.begin], rows_.size(), steps, other,
                   offers, needs_.data(), halves_.data());
    has_fresh_limits_ = true;
    return;
  }
  for (const int row : std::span(chosen.rows).first(chosen.count)) {
    const Demand demand = (*a_.demands)[rows_.begin + row].load(std::memory_order_relaxed);
    const Limits limits =
        limits_of(demand, a_.sketches.bounds[rows_.begin + row], steps, other, true, offers);
    needs_[row] = limits.need;
    halves_[row] = limits.half_square;
  }
}

std::span<const Hit> StripFilter::run(const Strip& strip, const Chosen& chosen, Hit* hits) {
  const Sketches& b = b_.sketches;
  const LeafBound& b_leaf = b.leaves[strip.first / kLeafRows];
  if (std::exchange(unpacked_, rows_) != rows_)
    plain_.unpack(a_.sketches, rows_, scorer_.kernels.row_alignment);
  if (!has_fresh_limits_) set_limits(b_leaf, chosen);
  std::array<Demand, kStripRows> demands;
  std::array<Terms, kStripRows> own_terms;
  alignas(64) std::array<int, kStripRows> own_labels;
  const Terms* terms = &b.terms[strip.first];
  const int* labels = &scorer_.b.labels[strip.first];
  const std::uint8_t* bytes = b.sketches_from(strip.first);
  if (strip.members != nullptr) {
    std::array<int, kStripRows> rows;
    for (int at = 0; at < kStripRows; ++at) rows[at] = static_cast<int>(strip.row(at));
    read_demands(b_.demands, kStripRows, [&](int at) { return rows[at]; }, demands.data());
    for (int at = 0; at < kStripRows; ++at) {
      own_terms[at] = b.terms[rows[at]];
      own_labels[at] = scorer_.b.labels[rows[at]];
    }
    gathered_.resize(std::size_t{kStripRows} * b.sketch_width);
    gather_strip(b, rows.data(), gathered_.data());
    terms = own_terms.data();
    labels = own_labels.data();
    bytes = gathered_.data();
  } else {
    read_demands(b_.demands, kStripRows, [&](int at) { return strip.first + at; }, demands.data());
  }
  alignas(64) std::array<int, kStripRows> needs;
  alignas(64) std::array<int, kStripRows> halves;
  compute_limits(demands.data(), terms, kStripRows, b_leaf.steps,
                 a_.sketches.leaves[rows_.begin / kLeafRows], true, needs.data(), halves.data());
  const Kernels& kernels = scorer_.kernels;
  const auto filter =
      scorer_.plan.space.product == kDifferences ? kernels.filter_differences : kernels.filter;
  const int count =
      filter({.a = plain_.from(0),
              .a_limits = {needs_.data(), halves_.data(), &scorer_.a.labels[rows_.begin]},
              .chosen = chosen.rows.data(),
              .num_chosen = chosen.count,
              .strip = bytes,
              .b_limits = {needs.data(), halves.data(), labels},
              .hits = hits,
              .wants_rows_only = wants_rows_only_});
  has_fresh_limits_ &= count < rows_.size();  // So many hits will move the thresholds.
  return {hits, static_cast<std::size_t>(count)};
}

}  // namespace nearkin::cpu
