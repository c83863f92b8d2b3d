// The inverted index of consecutive rows of a block.
#pragma once

#include <span>

#include "cpu/kernels.hpp"
#include "prepare/plan.hpp"

namespace nearkin::cpu {

struct Segment {
  // A float per row fills a level-1 cache. Fewer rows make lists too short to repay their set-up.
  static constexpr int kRows = kSpareSums;

  // A column's packs of postings. A common column has none, and `begin` is its dense slot.
  struct Column {
    static constexpr int kDense = -1;
    int begin = 0;
    int end = 0;
  };

  struct Cell {
    int column;  // Its place in `ids`.
    float value;
  };

  int rows = 0;
  int stride = 0;  // The rows, rounded up to whole chunks.
  Array<int> ids;  // The columns in use, rising.
  Array<Column> columns;
  Array<Postings> postings;
  Array<float> dense_values;  // [slot][stride], and -0 where a row has no entry.
  Array<int> row_offsets;
  Array<Cell> cells;
  PanelBound spreads{};
};

// The most that segments of this many rows and entries take, while built and while scanned.
std::size_t segment_bytes(std::int64_t rows, std::int64_t entries);

// Indexes at most `Segment::kRows` rows, and sets their bounds.
Segment build_segment(const Space& space, const Slice& rows, std::span<RowBound> bounds);

// For each column of `a`, the same column of `b`, which may be empty.
void match_columns(const Segment& a, const Segment& b, Array<Segment::Column>& matches);

}  // namespace nearkin::cpu
