// One matrix of a job: its checked rows, their order, and the tree over that order.
#pragma once

#include <span>

#include "corpus/survey.hpp"
#include "corpus/tree.hpp"

namespace nearkin {

// A *position* is a place in the order of the work. Each `kLeafRows` positions make a leaf, whose
// rows come first. A leaf that ends at the edge of a cluster leaves its other positions empty.
struct Arrangement {
  Array<int> order;  // The row at each position, or `kNoRow`. The last position has a row.
  // For each row, the position of the list that it gets. A surplus copy has its stand-in's.
  Array<int> positions;

  // Whether it could be one of so many rows. What comes from outside is checked by this.
  bool is_valid(std::int64_t rows) const;
};

// `order` has the kept rows.
Arrangement arrange(const CheckedRows& checked, Array<int> order);

// Nothing in it changes once it is built, so any number of jobs and threads can use it at once.
struct Corpus : Arrangement {
  // Without `has_boxes`, the order is not one of nearness, and the tree only groups its leaves.
  Corpus(CheckedRows checked, Arrangement arrangement, int metric, bool has_boxes);

  Rows rows;
  Array<RowFacts> facts;  // By row, as are the sizes.
  Array<RowSize> sizes;
  std::int64_t empty_rows;
  std::int64_t repeated_rows;
  bool has_negative;
  Tree tree;

  std::int64_t size() const { return std::ssize(order); }
  // Its host memory, at the peak.
  std::size_t bytes() const {
    return rows.copied_bytes + CheckedRows::bytes(rows.count, rows.is_sparse) + tree.bytes();
  }
};

// Consecutive positions of a corpus, from the start of a leaf.
struct Slice {
  const Corpus* corpus = nullptr;
  std::int64_t begin = 0;
  std::int64_t count = 0;

  int first_leaf() const { return static_cast<int>(begin / kLeafRows); }
  int num_leaves() const { return static_cast<int>((count + kLeafRows - 1) / kLeafRows); }
  // The rows of its n-th leaf, without the empty positions.
  Slice leaf(std::int64_t n) const {
    return {corpus, begin + n * kLeafRows, corpus->tree.leaf_rows[first_leaf() + n]};
  }
  int row(std::int64_t at) const { return corpus->order[begin + at]; }
  RowFacts facts(std::int64_t at) const {
    return row(at) == kNoRow ? RowFacts{0, 0, kNoRow, kMixedLabels} : corpus->facts[row(at)];
  }
  std::span<const int> rows() const { return std::span(corpus->order).subspan(begin, count); }
  Coordinates coordinates(int metric) const { return {corpus->rows, corpus->facts, metric}; }
  // Its stored values.
  std::int64_t entries() const;
};

}  // namespace nearkin
