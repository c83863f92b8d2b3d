// One matrix of a job: its checked rows, their order, and the tree over that order.
#pragma once

#include <algorithm>
#include <memory>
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

// A constant array whose copies share its memory.
template <class T>
class SharedArray : public std::span<const T> {
 public:
  explicit SharedArray(Array<T> values)
      : owner_(std::make_shared<const Array<T>>(std::move(values))) {
    std::span<const T>::operator=(*owner_);
  }

 private:
  std::shared_ptr<const Array<T>> owner_;
};

// Nothing in it changes once it is built, so any number of jobs and threads can use it at once.
struct Corpus : Arrangement {
  // Without `has_boxes`, the order is not one of nearness, and the tree only groups its leaves.
  Corpus(CheckedRows checked, Arrangement arrangement, int metric, bool has_boxes);

  // The same rows in the same order, under a new label for each row.
  Corpus relabelled(std::span<const int> labels) const;
  // Only the `chosen` rows, which come by rising position; there is at least one. They keep their
  // numbers, and the others' `positions` mean nothing. With `has_gaps`, no leaf is cut in two.
  Corpus subset(std::span<const int> chosen, int metric, bool has_gaps) const;

  Rows rows;
  SharedArray<RowFacts> facts;  // By row.
  std::int64_t empty_rows;
  std::int64_t repeated_rows;
  bool has_negative;
  Tree tree;

  std::int64_t size() const { return std::ssize(order); }
  // Its host memory, at the peak.
  std::size_t bytes() const {
    return rows.copied_bytes + CheckedRows::bytes(rows.count) + tree.bytes();
  }

 private:
  Corpus(const Corpus& whole, Arrangement arrangement, int metric);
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
  // The same, for a loop over the positions. It also starts to fetch those of a later one.
  RowFacts facts_in_turn(std::int64_t at) const {
    __builtin_prefetch(&corpus->facts[std::max(row(std::min(at + 16, count - 1)), 0)]);
    return facts(at);
  }
  std::span<const int> rows() const { return std::span(corpus->order).subspan(begin, count); }
  Coordinates coordinates(int metric) const { return {corpus->rows, corpus->facts, metric}; }
  // Its stored values.
  std::int64_t entries() const;
};

}  // namespace nearkin
