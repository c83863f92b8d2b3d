#include "search/nearness.hpp"

#include <algorithm>
#include <bit>

#include "platform/radix_sort.hpp"
#include "tuning/constants.hpp"

namespace nearkin {
namespace {

using Node = Subtree::Node;

// Without boxes, nodes count as near if they are at like shares of their blocks, going round at the
// end. Every leaf of either block is then in as many tiles as the others, and all thresholds
// tighten together.
double distance(const Subtree& a, const Node& of_a, const Subtree& b, const Node& of_b) {
  if (&a == &b && of_a.id == of_b.id) return 0;
  if (a.tree.has_boxes())
    return squared_distance(a.tree.centre(of_a.id), b.tree.centre(of_b.id)) + 1e-300;
  const double turns = std::abs(0.5 * (of_a.first_leaf + of_a.end_leaf) / a.num_leaves() -
                                0.5 * (of_b.first_leaf + of_b.end_leaf) / b.num_leaves());
  return std::min(turns, 1 - turns) + 1e-300;
}

// An integer that rises with the distance, closely enough for an order.
std::uint32_t distance_key(const Subtree& a, const Node& of_a, const Subtree& b, const Node& of_b) {
  return std::bit_cast<std::uint64_t>(distance(a, of_a, b, of_b)) >> 32;
}

// Keeps the `count` candidates that are nearest to a node, in order. `node_of` gives their nodes.
template <class NodeOf>
void keep_nearest(const Subtree& a, const Node& node, const Subtree& b, std::size_t count,
                  std::vector<int>& candidates, const NodeOf& node_of) {
  const int label = a.tree.nodes[node.id].label;
  std::vector<std::uint64_t> ranked;  // A key above each candidate, which sorts faster than a pair.
  ranked.reserve(candidates.size());
  for (const int candidate : candidates) {
    const Node other = node_of(candidate);
    if (label == kMixedLabels || label != b.tree.nodes[other.id].label)
      ranked.push_back(std::uint64_t{distance_key(a, node, b, other)} << 32 | candidate);
  }
  const auto end = ranked.begin() + static_cast<int>(std::min(count, ranked.size()));
  std::ranges::nth_element(ranked, end);
  std::sort(ranked.begin(), end);
  candidates.resize(end - ranked.begin());
  std::transform(ranked.begin(), end, candidates.begin(),
                 [](std::uint64_t both) { return static_cast<int>(both & UINT32_MAX); });
}

}  // namespace

std::vector<std::vector<int>> nearest_leaves(const Subtree& a, const Subtree& b, int count) {
  // A leaf looks through the leaves of a few branches, out of those that are near its own.
  const std::size_t few = b.tree.has_boxes() ? count / tuning::kPartnersPerBranch : 3;
  std::vector<std::vector<int>> partners(a.num_leaves());
  const auto branch_of = [&](int node) { return b.nodes[node]; };
  parallel_each(std::ssize(a.branches), 1, [&](std::int64_t branch) {
    const int own = a.branches[branch];
    std::vector<int> near_branch = b.branches;
    keep_nearest(a, a.nodes[own], b, 8 * few, near_branch, branch_of);
    parallel_each(a.nodes[own].num_leaves(), 8, [&](std::int64_t at) {
      const Node leaf = a.leaf(a.nodes[own].first_leaf + static_cast<int>(at));
      std::vector<int> branches = near_branch;
      keep_nearest(a, leaf, b, few, branches, branch_of);
      if (&a == &b && std::ranges::count(branches, own) == 0) branches.push_back(own);
      std::vector<int> leaves;
      leaves.reserve(branches.size() * kBranchLeaves);
      for (const int other : branches) {
        for (int n = b.nodes[other].first_leaf; n < b.nodes[other].end_leaf; ++n)
          leaves.push_back(n);
      }
      keep_nearest(a, leaf, b, count, leaves, [&](int number) { return b.leaf(number); });
      partners[leaf.first_leaf] = leaves;
    });
  });
  return partners;
}

std::vector<RankedPair> rank_pairs(const Subtree& a, const Subtree& b,
                                   std::span<const NodePair> pairs) {
  Array<Ranked> sorted = sort_by_key(std::ssize(pairs), [&](std::int64_t at) {
    return distance_key(a, a.nodes[pairs[at].a], b, b.nodes[pairs[at].b]);
  });
  std::vector<std::uint32_t> met(a.nodes.size());
  for (Ranked& item : sorted) {
    const auto [p, q] = pairs[item.index];
    item.key = met[p]++;
    if (&a == &b && p != q) item.key = std::min(item.key, met[q]++);
  }
  radix_sort(sorted);
  std::vector<RankedPair> ranked;
  ranked.reserve(pairs.size());
  for (const Ranked& item : sorted)
    ranked.push_back({pairs[item.index], static_cast<int>(item.key)});
  return ranked;
}

}  // namespace nearkin
