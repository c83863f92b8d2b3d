#include <algorithm>

#include "backends/cpu/dense/tilers.hpp"
#include "platform/numbers.hpp"

namespace nearkin::cpu {
namespace {

std::int64_t padded_columns(const Plan& plan) {
  return round_up(std::max(static_cast<std::int64_t>(plan.space.width), std::int64_t{1}), kLanes);
}

// As many rows as keep their operands near the level-2 cache.
int rows_at_once(const Plan& plan) {
  return static_cast<int>(
             std::clamp<std::int64_t>((1 << 17) / padded_columns(plan), 2, kLeafRows)) &
         ~1;
}

void read_operands(const CpuBlock& block, std::int64_t row, int metric, double* target) {
  const Rows& rows = block.slice.corpus->rows;
  const RowFacts& facts = block.facts[row];
  rows.read(facts.id, target);
  if (!has(metric, kLessMean | kPresence)) return;
  for (std::int64_t at = 0; at < rows.columns; ++at)
    target[at] = operand(metric, target[at], facts.mean);
}

}  // namespace

std::size_t ExactTiler::scratch_bytes(const Plan& plan) {
  return padded_columns(plan) * (rows_at_once(plan) + kExactRows + 1) * sizeof(double) +
         sizeof(ExactHit) * kLeafRows * kExactRows;
}

void ExactTiler::run(Scorer& scorer, Range a, Range b) {
  if (scorer.is_diagonal) b.begin = std::max(b.begin, a.begin);
  if (a.size() <= 0 || b.size() <= 0) return;
  scorer.tally.tiled_pairs += std::int64_t{a.size()} * b.size();
  if (!scorer.a.slice.corpus->rows.is_sparse) {
    const int step = rows_at_once(scorer.plan);
    for (std::int64_t first = a.begin; first < a.end; first += step) {
      run_dense(scorer, {first, std::min(first + step, a.end)}, b);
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
  const int metric = scorer.plan.space.metric;
  const std::int64_t columns = padded_columns(scorer.plan);
  // Only real columns are ever written, so the padding stays zero.
  a_operands_.resize(std::max<std::size_t>(a_operands_.size(), round_up(a.size(), 2) * columns),
                     0.0);
  b_operands_.resize(kExactRows * columns, 0.0);
  row_.resize(columns, 0.0);
  hits_.resize(std::size_t{kLeafRows} * kExactRows);

  std::array<double, kLeafRows> a_norms{};
  std::array<double, kLeafRows> a_cutoffs{};
  for (int at = 0; at < a.size(); ++at) {
    if (a != held_) read_operands(scorer.a, a.begin + at, metric, &a_operands_[at * columns]);
    a_norms[at] = scorer.a.facts[a.begin + at].norm;
    a_cutoffs[at] = scorer.of_a.cutoff(a.begin + at);
  }
  held_ = a;
  for (std::int64_t first = b.begin; first < b.end; first += kExactRows) {
    const Range strip{first, std::min(first + kExactRows, b.end)};
    std::array<double, kExactRows> norms{};
    std::array<double, kExactRows> cutoffs{};
    cutoffs.fill(-INFINITY);
    for (int at = 0; at < strip.size(); ++at) {
      read_operands(scorer.b, first + at, metric, row_.data());
      for (std::int64_t column = 0; column < columns; ++column) {
        b_operands_[column * kExactRows + at] = row_[column];
      }
      norms[at] = scorer.b.facts[first + at].norm;
      if (scorer.of_b != nullptr) cutoffs[at] = scorer.of_b->cutoff(first + at);
    }
    const Range rows{a.begin, scorer.is_diagonal ? std::min(a.end, strip.end) : a.end};
    const int count = scorer.kernels.exact({metric, columns, a_operands_.data(), a_norms.data(),
                                            a_cutoffs.data(), rows.size(), b_operands_.data(),
                                            norms.data(), cutoffs.data(), hits_.data()});
    for (const ExactHit& hit : std::span(hits_).first(count)) {
      const std::int64_t i = a.begin + hit.a;
      const std::int64_t j = first + hit.b;
      if (i >= a.end || j >= strip.end || !scorer.is_wanted(i, j)) continue;
      scorer.keep(i, j, hit.key);
      a_cutoffs[hit.a] = scorer.of_a.cutoff(i);
    }
  }
}

}  // namespace nearkin::cpu
