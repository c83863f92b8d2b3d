// Makes the 8-bit sketches of host rows, a leaf at a time.
#pragma once

#include <cmath>
#include <cstddef>
#include <utility>

#include "corpus/corpus.hpp"
#include "planner/plan.hpp"

namespace nearkin {

// A leaf is cut into strips of rows, and a strip holds each row's first `step_bytes` bytes, then
// each row's next ones, and so on: the order in which a filter kernel reads them.
struct SketchLayout {
  int strip_rows;
  int step_bytes;
  std::uint8_t flip;  // Every byte is xor-ed with this; 0x80 turns signed ones unsigned.
};

// Sketches one leaf of `slice` into `kLeafRows * plan.sketch_width` bytes and `kLeafRows`
// bounds. Empty positions are zero, and have `kPaddingBound`.
LeafBound sketch_leaf(const Plan& plan, const Slice& slice, std::int64_t leaf,
                      const SketchLayout& layout, std::byte* bytes, RowBound* bounds);

// Only the bounds, for the rows of one leaf on the route of bits.
LeafBound bound_bits(const Plan& plan, const Slice& leaf, RowBound* bounds);

// As `sketch_leaf` for the plan's projection, at its width.
LeafBound project_leaf(const Plan& plan, const Slice& slice, std::int64_t leaf,
                       const SketchLayout& layout, std::byte* bytes, RowBound* bounds);

// As `sketch_leaf` for a fold, whose bytes are mostly zero. `words` has room for the leaf's
// entries, and gets `offset << 8 | byte` for each other byte, and then zeros.
LeafBound fold_leaf(const Plan& plan, const Slice& slice, std::int64_t leaf,
                    const SketchLayout& layout, std::span<std::uint32_t> words, RowBound* bounds);

constexpr RowBound kPaddingBound{INFINITY, 0, 0, 0, 0, 0};
constexpr Demand kNoDemand{INFINITY, 0};

// The largest spreads of some rows. `steps` is left at 1.
LeafBound widest_spreads(std::span<const RowBound> bounds);

// A sparse row's entries in prescaled sketch space. Returns their squared norm. For a row that is
// not `is_in_range`, that is infinite and the entries are 1.
double read_entries(const Rows& rows, const RowFacts& facts, const Space& space,
                    Array<double>& values);

struct AxisSums {
  int sum = 0;
  int square = 0;
  float length = 0;  // Of the line that the axis was drawn along.
};

// Writes the integers of an axis between two centres of sketches. Any axis is right, and this one
// parts them best. Over at most 2^14 columns, it is no longer than a sketch.
AxisSums draw_axis(std::span<const float> from, std::span<const float> to, std::int8_t* axis);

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
