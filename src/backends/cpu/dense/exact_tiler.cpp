#include <algorithm>

#include "backends/cpu/dense/tilers.hpp"
#include "platform/clones.hpp"
#include "platform/numbers.hpp"
#include "platform/stop.hpp"
#include "platform/unaligned.hpp"

namespace nearkin::cpu {
namespace {

// Rows of more columns are taken in stretches, so that their operands stay in the cache.
constexpr std::int64_t kMostWholeColumns = 2048;
constexpr std::int64_t kStretchColumns = 256;

bool is_wide(const Plan& plan) { return plan.space.width > kMostWholeColumns; }

std::int64_t columns_at_once(const Plan& plan) {
  if (is_wide(plan)) return kStretchColumns;
  return round_up(std::max(static_cast<std::int64_t>(plan.space.width), std::int64_t{1}), kLanes);
}

// As many rows as keep their operands, or their waiting totals, near the level-2 cache.
int rows_at_once(const Plan& plan) {
  if (is_wide(plan)) return 128;
  return static_cast<int>(std::min<std::int64_t>((1 << 17) / columns_at_once(plan), kLeafRows)) &
         ~1;
}

std::size_t waiting_totals(const Plan& plan) {
  return is_wide(plan) ? std::size_t{kStripRows} * rows_at_once(plan) * kLanes : 0;
}

template <class Value>
[[gnu::always_inline]] inline void widen(const void* values, Range columns,
                                         double* __restrict target) {
  const auto* first = static_cast<const Unaligned<Value>*>(values) + columns.begin;
  for (int at = 0; at < columns.size(); ++at) target[at] = first[at].value;
}

// Pads them with zeros to whole sets of lanes.
NEARKIN_VECTOR_CLONES void read_operands(const CpuBlock& block, std::int64_t row, Range columns,
                                         int metric, double* target) {
  block.slice.corpus->rows.is_float64 ? widen<double>(block.addresses[row], columns, target)
                                      : widen<float>(block.addresses[row], columns, target);
  std::fill(target + columns.size(), target + round_up(columns.size(), kLanes), 0);
  if (!has(metric, kLessMean | kPresence)) return;
  for (int at = 0; at < columns.size(); ++at)
    target[at] = operand(metric, target[at], block.facts[row].mean);
}

}  // namespace

std::size_t ExactTiler::scratch_bytes(const Plan& plan) {
  const std::size_t operands = columns_at_once(plan) * (rows_at_once(plan) + kExactRows + 1);
  return (operands + waiting_totals(plan)) * sizeof(double) +
         sizeof(ExactHit) * kLeafRows * kExactRows;
}

void ExactTiler::run(Scorer& scorer, Range a, Range b) {
  if (scorer.is_diagonal) b.begin = std::max(b.begin, a.begin);
  if (a.size() <= 0 || b.size() <= 0) return;
  scorer.tally.tiled_pairs += std::int64_t{a.size()} * b.size();
  if (!scorer.plan.is_pairwise()) {
    const int a_step = rows_at_once(scorer.plan);
    const int b_step = is_wide(scorer.plan) ? kStripRows : int{kLeafRows};
    for (std::int64_t i = a.begin; i < a.end; i += a_step) {
      for (std::int64_t j = b.begin; j < b.end; j += b_step) {
        if (scorer.is_diagonal && j + b_step <= i) continue;
        run_dense(scorer, {i, std::min(i + a_step, a.end)}, {j, std::min(j + b_step, b.end)});
      }
    }
    return;
  }
  for (std::int64_t i = a.begin; i < a.end; ++i) {
    for (std::int64_t j = b.begin; j < b.end; ++j) {
      if (scorer.is_wanted(i, j)) scorer.keep(i, j, scorer.key(i, j));
    }
  }
}

void ExactTiler::run_dense(Scorer& scorer, Range a, Range b) {
  const Plan& plan = scorer.plan;
  const std::int64_t step = columns_at_once(plan);
  a_operands_.resize(std::max<std::size_t>(a_operands_.size(), round_up(a.size(), 2) * step), 0.0);
  b_operands_.resize(kExactRows * step, 0.0);
  row_.resize(step);
  lanes_.resize(waiting_totals(plan));
  hits_.resize(std::size_t{kLeafRows} * kExactRows);
  if (is_wide(plan) && scorer.is_diagonal) a.end = std::min(a.end, b.end);
  for (int at = 0; at < a.size(); ++at) {
    a_norms_[at] = scorer.a.facts[a.begin + at].norm;
    a_cutoffs_[at] = scorer.of_a.cutoff(a.begin + at);
  }
  const auto width = static_cast<std::int64_t>(plan.space.width);
  for (std::int64_t column = 0; column == 0 || column < width; column += step) {
    check_stop();
    const Range columns{column, std::min(column + step, width)};
    for (std::int64_t at = 0; (a != held_ || is_wide(plan)) && at < a.size(); ++at) {
      read_operands(scorer.a, a.begin + at, columns, plan.space.metric,
                    &a_operands_[at * round_up(columns.size(), kLanes)]);
    }
    for (std::int64_t first = b.begin; first < b.end; first += kExactRows) {
      run_strip(scorer, a, {first, std::min(first + kExactRows, b.end)}, columns,
                lanes_.data() + (first - b.begin) * (std::ssize(lanes_) / kStripRows));
    }
  }
  held_ = a;
}

void ExactTiler::run_strip(Scorer& scorer, Range a, Range strip, Range columns, double* lanes) {
  const int metric = scorer.plan.space.metric;
  const std::int64_t padded = round_up(columns.size(), kLanes);
  std::array<double, kExactRows> norms{};
  std::array<double, kExactRows> cutoffs{};
  cutoffs.fill(-INFINITY);
  for (int at = 0; at < strip.size(); ++at) {
    read_operands(scorer.b, strip.begin + at, columns, metric, row_.data());
    for (std::int64_t column = 0; column < padded; ++column)
      b_operands_[column * kExactRows + at] = row_[column];
    norms[at] = scorer.b.facts[strip.begin + at].norm;
    if (scorer.of_b != nullptr) cutoffs[at] = scorer.of_b->cutoff(strip.begin + at);
  }
  const Range rows{a.begin, scorer.is_diagonal ? std::min(a.end, strip.end) : a.end};
  const int count = scorer.kernels.exact(
      {metric, padded, a_operands_.data(), a_norms_.data(), a_cutoffs_.data(), rows.size(),
       b_operands_.data(), norms.data(), cutoffs.data(), hits_.data(), lanes, columns.begin == 0,
       static_cast<double>(columns.end) == scorer.plan.space.width, scorer.plan.space.width});
  for (const ExactHit& hit : std::span(hits_).first(count)) {
    const std::int64_t i = a.begin + hit.a;
    const std::int64_t j = strip.begin + hit.b;
    if (i >= a.end || j >= strip.end || !scorer.is_wanted(i, j)) continue;
    scorer.keep(i, j, hit.key);
    a_cutoffs_[hit.a] = scorer.of_a.cutoff(i);
  }
}

}  // namespace nearkin::cpu
