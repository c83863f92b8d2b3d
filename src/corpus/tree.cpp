#include "corpus/tree.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "corpus/row_math.hpp"
#include "math/boxes.h"
#include "platform/clones.hpp"
#include "platform/numbers.hpp"
#include "platform/parallel.hpp"

namespace nearkin {
namespace {

// Widens a shape to hold a box, and adds `weight` times a point to its centre.
NEARKIN_VECTOR_CLONES void take_in(const double* low, const double* high, const double* point,
                                   double weight, std::int64_t columns, double* __restrict shape) {
  for (std::int64_t at = 0; at < columns; ++at) {
    shape[at] = low[at] < shape[at] ? low[at] : shape[at];
    shape[columns + at] = high[at] > shape[columns + at] ? high[at] : shape[columns + at];
    shape[2 * columns + at] += weight * point[at];
  }
}

NEARKIN_VECTOR_CLONES void add_to(std::span<double> sum, std::span<const double> point,
                                  double weight) {
  for (std::size_t at = 0; at < sum.size(); ++at) sum[at] += weight * point[at];
}

void clear(double* shape, std::int64_t columns) {
  std::fill_n(shape, columns, INFINITY);
  std::fill_n(shape + columns, columns, -INFINITY);
  std::fill_n(shape + 2 * columns, columns, 0);
}

template <int kMetric>
[[gnu::always_inline]] inline double total_of_gaps(const double* a, const double* b,
                                                   std::int64_t columns) {
  return total_by_lanes<kMetric>(columns, [&](std::size_t at) {
    return gap_term(kMetric, b[at] - a[columns + at], a[at] - b[columns + at]);
  });
}

NEARKIN_VECTOR_CLONES double total_of_gaps(int metric, const double* a, const double* b,
                                           std::int64_t columns) {
  if (!has(metric, kMagnitudes)) return total_of_gaps<kSquares>(a, b, columns);
  return has(metric, kLargest) ? total_of_gaps<(kMagnitudes | kLargest)>(a, b, columns)
                               : total_of_gaps<kMagnitudes>(a, b, columns);
}

template <class Items, class LabelOf>
int shared_label(const Items& items, const LabelOf& label_of) {
  const int label = label_of(items[0]);
  const bool is_shared =
      std::ranges::all_of(items, [&](const auto& item) { return label_of(item) == label; });
  return is_shared ? label : kMixedLabels;
}

}  // namespace

Tree::Tree(const Coordinates& coordinates, std::span<const int> order, bool has_boxes)
    : leaf_rows(ceil_div<std::size_t>(order.size(), kLeafRows)),
      nodes(leaf_rows.size()),
      columns(has_boxes ? coordinates.size() : 0) {
  const auto num_leaves = static_cast<int>(leaf_rows.size());
  shapes_.reserve((num_leaves + num_leaves / 8 + 1) * 3 * columns);
  shapes_.resize(nodes.size() * 3 * columns);
  parallel_for(
      num_leaves, has_boxes ? 1 + 64 / columns : 256, [&](std::int64_t begin, std::int64_t end) {
        for (auto leaf = static_cast<int>(begin); leaf < end; ++leaf) {
          std::span<const int> rows = order.subspan(std::size_t{kLeafRows} * leaf);
          rows = rows.first(std::min<std::size_t>(rows.size(), kLeafRows));
          describe_leaf(coordinates,
                        {rows.begin(),
                         std::ranges::partition_point(rows, [](int row) { return row != kNoRow; })},
                        leaf);
        }
      });
  const std::vector<int> cuts = cuts_within(0, num_leaves);
  auto next_cut = cuts.begin();
  if (num_leaves > 0) add_node(0, num_leaves, next_cut);
}

void Tree::describe_leaf(const Coordinates& coordinates, std::span<const int> rows, int leaf) {
  leaf_rows[leaf] = static_cast<int>(rows.size());
  nodes[leaf] = {leaf, leaf + 1,
                 shared_label(rows, [&](int row) { return coordinates.facts[row].label; })};
  if (!has_boxes()) return;
  clear(shape(leaf), columns);
  Array<double> values(columns);
  for (std::size_t at = 0; at < rows.size(); ++at) {
    coordinates.fetch_ahead(rows, at);
    coordinates.read(rows[at], {}, values);
    take_in(values.data(), values.data(), values.data(), 1.0 / leaf_rows[leaf], columns,
            shape(leaf));
  }
}

// The cut whose two sides account for most of the scatter of the leaves' centres, which is where
// the order passes from one cluster to the next. Near the bottom it must not add a branch.
int Tree::best_cut(int first_leaf, int end_leaf) const {
  const int size = end_leaf - first_leaf;
  const int branches = ceil_div(size, int{kBranchLeaves});
  int best = first_leaf + branches / 2 * kBranchLeaves;
  if (!has_boxes()) return best;
  std::vector<double> mean(columns);
  for (int leaf = first_leaf; leaf < end_leaf; ++leaf) add_to(mean, centre(leaf), 1.0 / size);
  std::vector<double> sum(columns);
  double most = 0;
  for (int left = 1; left < size; ++left) {
    add_to(sum, centre(first_leaf + left - 1), 1);
    add_to(sum, mean, -1);
    const int right = size - left;
    const bool adds_branch =
        ceil_div(left, int{kBranchLeaves}) + ceil_div(right, int{kBranchLeaves}) > branches;
    if (8 * std::min(left, right) < size || (adds_branch && branches <= 8)) continue;
    const double between = square_of(sum) / left / right;
    if (between > most) best = first_leaf + left;
    most = std::max(most, between);
  }
  return best;
}

// A node's cut, then those of its left side, and then those of its right.
std::vector<int> Tree::cuts_within(int first_leaf, int end_leaf) const {
  if (end_leaf - first_leaf <= kBranchLeaves) return {};
  const std::array edges{first_leaf, best_cut(first_leaf, end_leaf), end_leaf};
  std::array<std::vector<int>, 2> sides;
  parallel_each(2, end_leaf - first_leaf > 256 ? 1 : 2, [&](std::int64_t side) {
    sides[side] = cuts_within(edges[side], edges[side + 1]);
  });
  std::vector<int> cuts{edges[1]};
  for (const std::vector<int>& side : sides) cuts.insert(cuts.end(), side.begin(), side.end());
  return cuts;
}

int Tree::add_node(int first_leaf, int end_leaf, std::vector<int>::const_iterator& next_cut) {
  Node node{first_leaf, end_leaf};
  std::vector<int> children(std::min<int>(end_leaf - first_leaf, kBranchLeaves));
  std::iota(children.begin(), children.end(), first_leaf);
  if (end_leaf - first_leaf > kBranchLeaves) {
    const int cut = *next_cut++;
    node.left = add_node(first_leaf, cut, next_cut);
    node.right = add_node(cut, end_leaf, next_cut);
    children = {node.left, node.right};
  }
  shapes_.resize(shapes_.size() + 3 * columns);
  double* own = shape(std::ssize(nodes));
  clear(own, columns);
  node.label = nodes[children[0]].label;
  for (const int child : children) {
    if (nodes[child].label != node.label) node.label = kMixedLabels;
    const double share =
        1.0 * (nodes[child].end_leaf - nodes[child].first_leaf) / (end_leaf - first_leaf);
    take_in(low(child).data(), high(child).data(), centre(child).data(), share, columns, own);
  }
  nodes.push_back(node);
  return root();
}

void Tree::relabel(std::span<const int> order, std::span<const int> labels) {
  parallel_each(std::ssize(leaf_rows), 64, [&](std::int64_t leaf) {
    nodes[leaf].label = shared_label(order.subspan(leaf * kLeafRows, leaf_rows[leaf]),
                                     [&](int row) { return labels[row]; });
  });
  for (Node& node : std::span(nodes).subspan(leaf_rows.size())) {
    node.label =
        shared_label(std::span(nodes).subspan(node.first_leaf, node.end_leaf - node.first_leaf),
                     [](const Node& leaf) { return leaf.label; });
  }
}

std::vector<int> Tree::branch_starts() const {
  std::vector<int> starts;
  for (const Node& node : std::span(nodes).subspan(leaf_rows.size())) {
    if (node.left < 0) starts.push_back(node.first_leaf);
  }
  return starts;
}

double total_between(int metric, const Tree& a, int a_node, const Tree& b, int b_node) {
  if (!a.has_boxes() || has(metric, kNegated)) return -INFINITY;
  return total_of_gaps(metric, a.low(a_node).data(), b.low(b_node).data(), a.columns);
}

}  // namespace nearkin
