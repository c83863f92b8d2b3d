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
};

Range panel_rows(const Block& block, std::int64_t panel);

// Computes every pair in float64.
class ExactTiler {
 public:
  static std::size_t scratch_bytes(const Plan& plan);

  // Both ranges are at most a panel long.
  void run(Scorer& scorer, Range a, Range b);

 private:
  void run_dense(Scorer& scorer, Range a, Range b);

  Array<double> row_;
  Array<double> a_operands_;
  Array<double> b_operands_;
  Array<ExactHit> hits_;
};

// Filters by sketches, and leaves to the exact kernel the strips where too much passes.
class FilterTiler {
 public:
  static std::size_t scratch_bytes(const Plan& plan);

  // `a` starts at a strip and lies within one panel.
  FilterTiler(Scorer& scorer, Range a);
  void run(std::int64_t b_panel);

 private:
  void set_limits(std::int64_t b_panel);
  // False if it gave up, having offered nothing.
  bool filter_strip(Range strip, std::int64_t b_panel);

  Scorer& scorer_;
  Range a_;
  int width_;
  double most_share_;
  ExactTiler exact_;
  Array<std::int8_t> a_bytes_;
  Array<Hit> hits_;
  std::array<int, kPanelRows> a_sums_{};
  std::array<int, kPanelRows> a_needs_{};
  std::array<int, kPanelRows> a_halves_{};
  alignas(64) std::array<int, kPanelRows> b_needs_{};
  alignas(64) std::array<int, kPanelRows> b_halves_{};
};

}  // namespace nearkin::cpu
