// The quantized and exact routes on the CPU: some rows of one panel against panel after panel.
#pragma once

#include <array>

#include "cpu/blocks.hpp"
#include "prepare/sketch.hpp"

namespace nearkin::cpu {

constexpr SketchLayout kLayout{kStripRows, kStepBytes, 0x80};

// Rows [begin, end) of a block.
struct Range {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  int size() const { return static_cast<int>(end - begin); }
  friend bool operator==(const Range&, const Range&) = default;
};

Range panel_rows(const Block& block, std::int64_t panel);

// Computes every pair in float64. It serves one scorer.
class ExactTiler {
 public:
  static std::size_t scratch_bytes(const Plan& plan);

  // Both ranges are at most a panel long.
  void run(Scorer& scorer, Range a, Range b);

 private:
  void run_dense(Scorer& scorer, Range a, Range b);

  Range held_;  // The rows in `a_operands_`.
  Array<double> row_;
  Array<double> a_operands_;
  Array<double> b_operands_;
  Array<ExactHit> hits_;
};

// Sketches of rows within one panel, from the start of a strip, as the kernels take their `a`.
class PlainSketches {
 public:
  PlainSketches(const CpuBlock& block, Range rows, int width);

  PlainRows from(std::int64_t row) const { return {&bytes_[row * width_], &sums_[row], width_}; }

 private:
  int width_;
  Array<std::int8_t> bytes_;
  std::array<int, kPanelRows> sums_{};
};

// For each strip of a panel, a bit for each row of another.
struct StripMasks {
  std::uint64_t words[kPanelStrips][kPanelRows / 64];

  friend bool operator==(const StripMasks&, const StripMasks&) = default;
};

// Filters by sketches, and leaves to the exact kernel the strips where too much passes.
class FilterTiler {
 public:
  static std::size_t scratch_bytes(const Plan& plan);

  // `a` starts at a strip and lies within one panel.
  FilterTiler(Scorer& scorer, Range a);
  // Only the rows in `masks` meet each strip.
  void run(std::int64_t b_panel, const StripMasks& masks);

 private:
  // Lists the rows that meet a strip, and returns how many.
  int choose_rows(std::span<const std::uint64_t> mask, Range strip);
  void run_strip(Range strip, int num_chosen);

  Scorer& scorer_;
  Range a_;
  double most_share_;
  ExactTiler exact_;
  PlainSketches sketches_;
  Array<Hit> hits_;
  Array<Candidate> batch_;
  bool has_fresh_limits_ = false;
  std::array<std::uint8_t, kPanelRows + kGroupRows> chosen_{};
  std::array<int, kPanelRows> a_needs_{};
  std::array<int, kPanelRows> a_halves_{};
};

}  // namespace nearkin::cpu
