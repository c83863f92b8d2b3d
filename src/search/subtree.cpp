#include "search/subtree.hpp"

#include <algorithm>

#include "math/boxes.h"
#include "platform/parallel.hpp"
#include "tuning/optimizations.hpp"

namespace nearkin {

Subtree::Subtree(const Slice& slice, std::span<const double> cutoffs)
    : tree(slice.corpus->tree), offset_(slice.first_leaf()), cutoffs_(cutoffs) {
  add(tree.root(), offset_ + slice.num_leaves());
  refresh();
}

int Subtree::add(int id, int end_leaf) {
  const Tree::Node& whole = tree.nodes[id];
  Node node{id, std::max(whole.first_leaf, offset_) - offset_,
            std::min(whole.end_leaf, end_leaf) - offset_};
  if (whole.left < 0) {
    node.branch = static_cast<int>(branches.size());
    branches.push_back(static_cast<int>(nodes.size()));
  } else {
    const int cut = tree.nodes[whole.left].end_leaf;
    if (cut <= offset_) return add(whole.right, end_leaf);
    if (cut >= end_leaf) return add(whole.left, end_leaf);
    node.left = add(whole.left, end_leaf);
    node.right = add(whole.right, end_leaf);
  }
  nodes.push_back(node);
  return root();
}

Subtree::Node Subtree::leaf(int number) const {
  Node node{offset_ + number, number, number + 1};
  if (!cutoffs_.empty()) node.cutoff = cutoffs_[node.id];
  return node;
}

void Subtree::refresh() {
  if (cutoffs_.empty()) return;
  for (Node& node : nodes) {
    node.cutoff =
        node.left >= 0
            ? std::max(nodes[node.left].cutoff, nodes[node.right].cutoff)
            : std::ranges::max(cutoffs_.subspan(offset_ + node.first_leaf, node.num_leaves()));
  }
}

bool share_a_label(const Subtree& a, const Subtree::Node& of_a, const Subtree& b,
                   const Subtree::Node& of_b) {
  const int label = a.tree.nodes[of_a.id].label;
  return label != kMixedLabels && label == b.tree.nodes[of_b.id].label && use(Optimization::boxes);
}

bool are_apart(const Space& space, const Subtree& a, const Subtree::Node& of_a, const Subtree& b,
               const Subtree::Node& of_b) {
  if (share_a_label(a, of_a, b, of_b)) return true;
  const double cutoff = std::max(of_a.cutoff, of_b.cutoff);
  return total_between(space.metric, a.tree, of_a.id, b.tree, of_b.id) >
             box_reach(space.metric, space.width, cutoff, space.slack) &&
         use(Optimization::boxes);
}

std::vector<NodePair> descend_pairs(const Space& space, const Subtree& a, const Subtree& b,
                                    std::span<const NodePair> pairs, int most_leaves) {
  std::vector<std::vector<NodePair>> found(pairs.size());
  parallel_each(std::ssize(pairs), 1, [&](std::int64_t at) {
    for (std::vector<NodePair> waiting{pairs[at]}; !waiting.empty();) {
      const auto [p, q] = waiting.back();
      waiting.pop_back();
      const Subtree::Node& of_a = a.nodes[p];
      const Subtree::Node& of_b = b.nodes[q];
      if (are_apart(space, a, of_a, b, of_b)) continue;
      const bool splits_a = of_a.left >= 0 && of_a.num_leaves() > most_leaves;
      const bool splits_b = of_b.left >= 0 && of_b.num_leaves() > most_leaves;
      if (!splits_a && !splits_b) {
        found[at].push_back({p, q});
      } else if (&of_a == &of_b) {
        waiting.insert(waiting.end(),
                       {{of_a.right, of_a.right}, {of_a.left, of_a.right}, {of_a.left, of_a.left}});
      } else if (splits_a && (!splits_b || of_a.num_leaves() >= of_b.num_leaves())) {
        waiting.insert(waiting.end(), {{of_a.right, q}, {of_a.left, q}});
      } else {
        waiting.insert(waiting.end(), {{p, of_b.right}, {p, of_b.left}});
      }
    }
  });
  std::vector<NodePair> all;
  for (const std::vector<NodePair>& some : found) all.insert(all.end(), some.begin(), some.end());
  return all;
}

}  // namespace nearkin
