// The quantized and exact routes on the CPU: some rows of one leaf against leaf after leaf.
#pragma once

#include "backends/cpu/dense/axis.hpp"
#include "backends/cpu/dense/strip_filter.hpp"
#include "sketches/projection.hpp"

namespace nearkin::cpu {

// Computes every pair in float64. It serves one scorer.
class ExactTiler {
 public:
  static std::size_t scratch_bytes(const Plan& plan);

  // Both ranges are at most a leaf long.
  void run(Scorer& scorer, Range a, Range b);

 private:
  void run_dense(Scorer& scorer, Range a, Range b);
  // Adds some columns to the totals of `a` with a few rows, which start at `lanes`.
  void run_strip(Scorer& scorer, Range a, Range strip, Range columns, double* lanes);

  Range held_;  // The rows in `a_operands_`.
  Array<double> row_;
  Array<double> a_operands_;
  Array<double> b_operands_;
  Array<double> lanes_;
  Array<ExactHit> hits_;
  std::array<double, kLeafRows> a_norms_{};
  std::array<double, kLeafRows> a_cutoffs_{};
};

// Filters by projected sketches, if any, and then by whole ones. It leaves to the exact kernel the
// strips where too much passes.
class FilterTiler {
 public:
  static std::size_t scratch_bytes(const Plan& plan);

  FilterTiler(Scorer& scorer, ExactTiler& exact);
  // `a` starts at a strip and lies within one leaf.
  void run(Range a, std::int64_t b_leaf, const StripMasks& masks);
  // Whether the last tile passed so much that the next should come in stored strips, which the
  // exact kernel can take.
  bool is_flooded() const { return is_flooded_; }
  // Scores the candidates that `run` has left waiting.
  void finish();

 private:
  // Takes the bits of `mask` from `first` up to `end`.
  void choose_rows(std::span<const std::uint64_t> mask, int first, int end);
  void run_strip(Range a, const Strip& strip);
  // Makes candidates of the chosen rows and the strip's `rows`, without the filter.
  void pass_by(Range a, const Strip& strip, std::uint32_t rows);

  Scorer& scorer_;
  ExactTiler& exact_;
  double most_share_;
  StripFilter projected_;
  StripFilter whole_;
  bool projection_pays_ = false;  // In this tile.
  bool is_flooded_ = false;
  Chosen chosen_;
  Array<Hit> hits_;
  Array<Candidate> batch_;
  std::size_t waiting_ = 0;
  std::int64_t direct_pairs_ = 0;
};

}  // namespace nearkin::cpu
