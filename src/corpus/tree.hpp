// The tree over a corpus's leaves. It follows from the order of the rows alone, so an order that
// was saved, or that another process found, gives the same tree.
//
//     root - ... binary nodes ... - branches - up to kBranchLeaves leaves each
#pragma once

#include <span>
#include <vector>

#include "corpus/coordinates.hpp"
#include "math/filter.h"

namespace nearkin {

struct Tree {
  struct Node {
    int first_leaf = 0;
    int end_leaf = 0;
    int label = kMixedLabels;  // That of all its rows, if they share one.
    int left = -1;             // A leaf or a branch has no children here.
    int right = -1;
  };

  Tree(const Coordinates& coordinates, std::span<const int> order, bool has_boxes);

  // Takes a new label for each row. `order` is the one that it was built on.
  void relabel(std::span<const int> order, std::span<const int> labels);

  std::vector<int> leaf_rows;
  std::vector<Node> nodes;  // Node n is leaf n. The others follow, and the root is last.
  std::int64_t columns;     // 0 without boxes.

  bool has_boxes() const { return columns > 0; }
  int root() const { return static_cast<int>(nodes.size()) - 1; }
  // Of a node's rows' coordinates: the least and greatest of each column, and about their mean.
  std::span<const double> low(int node) const { return part(node, 0); }
  std::span<const double> high(int node) const { return part(node, 1); }
  std::span<const double> centre(int node) const { return part(node, 2); }
  // The first leaf of each branch, rising.
  std::vector<int> branch_starts() const;
  std::size_t bytes() const { return std::span(shapes_).size_bytes(); }

 private:
  std::span<const double> part(std::int64_t node, int n) const {
    return std::span(shapes_).subspan((3 * node + n) * columns, columns);
  }
  double* shape(std::int64_t node) { return shapes_.data() + 3 * node * columns; }
  void describe_leaf(const Coordinates& coordinates, std::span<const int> rows, int leaf);
  int best_cut(int first_leaf, int end_leaf) const;
  std::vector<int> cuts_within(int first_leaf, int end_leaf) const;
  int add_node(int first_leaf, int end_leaf, std::vector<int>::const_iterator& next_cut);

  Array<double> shapes_;  // [node][low, high or centre][column]
};

// The least total of a row in one box with a row in another, to compare with `box_reach`.
double total_between(int metric, const Tree& a, int a_node, const Tree& b, int b_node);

}  // namespace nearkin
