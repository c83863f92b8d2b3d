// The inverted index of one branch of a block.
#pragma once

#include <span>

#include "backends/cpu/isa/kernels.hpp"
#include "corpus/corpus.hpp"
#include "planner/plan.hpp"

namespace nearkin::cpu {

// |a - b| is at least |a| + |b| - 2 min(|a|, |b|), and just that for values of one sign. So for
// magnitudes the index holds the squares of the coordinates, and adds the lesser of two. That is a
// much closer bound than the product of the coordinates.
inline bool takes_least(int metric) { return has(metric, kMagnitudes); }

// For each column of a segment, the rows that have it.
struct ColumnIndex {
  // A column's packs of postings. A common column has none, and `begin` is its dense slot.
  struct Column {
    static constexpr int kDense = -1;
    int begin = 0;
    int end = 0;
  };

  int stride = 0;         // The rows, rounded up to whole chunks.
  Array<Column> columns;  // By index in `Segment::ids`, and then an empty one.
  Array<Postings> postings;
  Array<float> dense_values;  // [slot][stride], and -0 where a row has no entry.
  double scan_cycles = 0;     // About what comparing a row like its own with it takes.
};

struct Segment {
  // A float per row fills a level-1 cache. Fewer rows make lists too short to repay their set-up.
  static constexpr int kRows = kSpareSums;
  static_assert(kRows == int{kBranchLeaves} * kLeafRows);
  // The *maxima* of this many consecutive rows are their largest magnitude in each column. The
  // product of those with the magnitudes of a row is at least that of any of the rows.
  static constexpr int kMaximaRows = 8;

  struct Value {
    int column;  // Its index in `ids`.
    float value;
  };

  std::int64_t first = 0;  // Its first row, within the block.
  int rows = 0;
  Array<int> ids;  // The columns in use, rising.
  Array<int> row_offsets;
  Array<Value> values;
  ColumnIndex by_row;
  ColumnIndex by_maxima;
  // Looking behind more maxima for one row takes longer than `by_row` does. 0 if there are none.
  int most_passing_maxima = 0;
  LeafBound spreads{};

  std::span<const Value> values_of(std::int64_t row) const {
    return {values.data() + row_offsets[row], values.data() + row_offsets[row + 1]};
  }
};

// The most that segments of this many rows and entries take, while built and while scanned.
std::size_t segment_bytes(std::int64_t rows, std::int64_t entries);

// Indexes at most `Segment::kRows` rows, and sets their bounds.
Segment build_segment(const Space& space, const Slice& rows, std::span<RowBound> bounds);

// For each column of `a`, its place in `b`, or else the place after the last.
void match_columns(const Segment& a, const Segment& b, Array<int>& places);

}  // namespace nearkin::cpu
