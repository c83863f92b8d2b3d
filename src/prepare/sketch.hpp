// Makes the 8-bit sketches of host rows, a panel at a time.
#pragma once

#include <cmath>
#include <cstddef>

#include "prepare/plan.hpp"

namespace nearkin {

// A panel is cut into strips of rows, and a strip holds each row's first `step_bytes` bytes, then
// each row's next ones, and so on: the order in which a filter kernel reads them.
struct SketchLayout {
  int strip_rows;
  int step_bytes;
  std::uint8_t flip;  // Every byte is xor-ed with this; 0x80 turns signed ones unsigned.
};

Slice panel_of(const Slice& slice, std::int64_t panel);

// Sketches one panel of `slice` into `kPanelRows * plan.sketch_width` bytes and `kPanelRows`
// bounds. Rows past the slice's end are zero, and have `kPaddingBound`.
PanelBound sketch_panel(const Plan& plan, const Slice& slice, std::int64_t panel,
                        const SketchLayout& layout, std::byte* bytes, RowBound* bounds);

// The same for the plan's projection, at its width.
PanelBound project_panel(const Plan& plan, const Slice& slice, std::int64_t panel,
                         const SketchLayout& layout, std::byte* bytes, RowBound* bounds);

// As `sketch_panel` for a fold, whose bytes are mostly zero. `cells` has room for the panel's
// entries, and gets `offset << 8 | byte` for each other byte, and then zeros.
PanelBound fold_panel(const Plan& plan, const Slice& slice, std::int64_t panel,
                      const SketchLayout& layout, std::span<std::uint32_t> cells, RowBound* bounds);

constexpr RowBound kPaddingBound{INFINITY, 0, 0, 0, 0, 0};
constexpr Demand kNoDemand{INFINITY, 0};

// The largest spreads of some rows. `steps` is left at 1.
PanelBound widest_spreads(std::span<const RowBound> bounds);

// All the columns of a dense or sparse row in sketch space, before prescaling.
void embed_columns(int metric, std::span<const double> centre, const Side& side, int row,
                   std::span<double> values);

inline void embed_columns(const Plan& plan, const Side& side, int row, std::span<double> values) {
  embed_columns(plan.space.metric, plan.centre, side, row, values);
}

// A sparse row's entries in prescaled sketch space. Returns their squared norm.
double embed_entries(const Side& side, int row, const Space& space, Array<double>& values);

// Folds one sparse row after another.
class Folder {
 public:
  Folder(std::span<const int> buckets, int width) : buckets_(buckets), squares_(width) {}

  void add(int id, double value) {
    if (std::cmp_greater_equal(id, buckets_.size())) return;  // No row of the corpus has it.
    double& square = squares_[buckets_[id]];
    if (square == 0) used_.push_back(buckets_[id]);
    // The floor keeps every used bucket above zero: a zero product must mean no shared column.
    square += value * value + 1e-200;
  }

  // Calls `visit(bucket, norm)` for the row's used buckets, and starts a new row.
  template <class Visit>
  void drain(const Visit& visit) {
    for (const int bucket : used_) visit(bucket, std::sqrt(std::exchange(squares_[bucket], 0)));
    used_.clear();
  }

 private:
  std::span<const int> buckets_;
  std::vector<double> squares_;
  std::vector<int> used_;
};

}  // namespace nearkin
