// The part of a corpus's tree that lies in one block, with how far its rows still reach.
#pragma once

#include "search/store.hpp"

namespace nearkin {

class Subtree {
 public:
  // A node of the tree, cut to the block. Its box and its label still hold for what is left.
  struct Node {
    int id;  // In the tree.
    int first_leaf;
    int end_leaf;
    int left = -1;
    int right = -1;
    int branch = -1;            // Its number, if it is one.
    double cutoff = -INFINITY;  // The largest key that any of its rows' lists admits.

    int num_leaves() const { return end_leaf - first_leaf; }
  };

  // `cutoffs` goes by the corpus's leaves, and is empty for rows without lists. Here, leaves are
  // numbered within the block.
  Subtree(const Slice& slice, std::span<const double> cutoffs);

  const Tree& tree;
  std::vector<Node> nodes;    // Each is after its children.
  std::vector<int> branches;  // Their nodes, in order.

  int root() const { return static_cast<int>(nodes.size()) - 1; }
  int num_leaves() const { return nodes.back().num_leaves(); }
  Node leaf(int number) const;
  // Reads the cutoffs again.
  void refresh();

 private:
  int add(int id, int end_leaf);

  int offset_;
  std::span<const double> cutoffs_;
};

// Whether their labels show that no pair of their rows can enter a list.
bool share_a_label(const Subtree& a, const Subtree::Node& of_a, const Subtree& b,
                   const Subtree::Node& of_b);
// Whether their labels or their boxes do.
bool are_apart(const Space& space, const Subtree& a, const Subtree::Node& of_a, const Subtree& b,
               const Subtree::Node& of_b);

// A node of each side of a join.
struct NodePair {
  int a;
  int b;
};

// Descends from each pair, until both nodes are branches or have at most `most_leaves`, and drops
// what is apart on the way. If `a` and `b` are one object, each pair of nodes comes up once.
std::vector<NodePair> descend_pairs(const Space& space, const Subtree& a, const Subtree& b,
                                    std::span<const NodePair> pairs, int most_leaves);

}  // namespace nearkin
