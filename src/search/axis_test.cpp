#include "search/axis_test.hpp"

#include <algorithm>

#include "corpus/order/directions.hpp"
#include "platform/prefix.hpp"
#include "sketches/sketch.hpp"
#include "tuning/optimizations.hpp"

namespace nearkin {
namespace {

Array<float> centres_of(const Block& block, const Subtree& subtree) {
  const std::size_t width = block.centre_width;
  Array<float> centres(subtree.nodes.size() * width, 0.0F);
  const auto centre = [&](std::size_t node) {
    return std::span(centres).subspan(node * width, width);
  };
  parallel_each(std::ssize(subtree.branches), 16, [&](std::int64_t branch) {
    const int at = subtree.branches[branch];
    const Subtree::Node& node = subtree.nodes[at];
    for (int leaf = node.first_leaf; leaf < node.end_leaf; ++leaf)
      add_scaled(1 / static_cast<float>(node.num_leaves()), block.centre(leaf), centre(at));
  });
  for (std::size_t at = 0; at < subtree.nodes.size(); ++at) {
    const Subtree::Node& node = subtree.nodes[at];
    if (node.left < 0) continue;
    const float share = 1 / static_cast<float>(node.num_leaves());
    for (const int child : {node.left, node.right})
      add_scaled(share * static_cast<float>(subtree.nodes[child].num_leaves()), centre(child),
                 centre(at));
  }
  return centres;
}

}  // namespace

AxisTest::AxisTest(Workspace& workspace, const Join& join, const Subtree& a, const Subtree& b)
    : workspace_(workspace),
      join_(join),
      a_(a),
      b_(b),
      a_centres_(centres_of(join.a, a)),
      b_centres_(centres_of(join.b, b)) {}

void AxisTest::drop_parted(std::vector<NodePair>& pairs) const {
  const std::int64_t width = join_.a.centre_width;
  // The front of each pair's node of one side, toward the other. A large node is several tasks.
  const auto measure = [&](bool is_a) {
    const auto node_of = [&](std::int64_t at) -> const Subtree::Node& {
      return is_a ? a_.nodes[pairs[at].a] : b_.nodes[pairs[at].b];
    };
    const Array<std::int64_t> firsts = offsets_of(std::ssize(pairs), [&](std::int64_t at) {
      return ceil_div(node_of(at).num_leaves(), int{kBranchLeaves});
    });
    Array<FrontTask> tasks(firsts.back());
    Array<std::int8_t> axes(tasks.size() * width);
    parallel_each(std::ssize(pairs), 256, [&](std::int64_t at) {
      const std::span of_a = std::span(a_centres_).subspan(pairs[at].a * width, width);
      const std::span of_b = std::span(b_centres_).subspan(pairs[at].b * width, width);
      int leaf = node_of(at).first_leaf;
      for (std::int64_t task = firsts[at]; task < firsts[at + 1]; ++task, leaf += kBranchLeaves) {
        // Drawn from the other end, an axis is exactly its opposite.
        const AxisSums sums =
            draw_axis(is_a ? of_a : of_b, is_a ? of_b : of_a, &axes[task * width]);
        tasks[task] = {leaf, std::min<int>(kBranchLeaves, node_of(at).end_leaf - leaf),
                       sums.square};
      }
    });
    Array<Front> parts(tasks.size());
    workspace_.find_fronts(is_a ? join_.a : join_.b, is_a ? &join_.of_a : join_.of_b, tasks, axes,
                           parts);
    std::vector<Front> fronts(pairs.size(), no_front());
    for (std::size_t at = 0; at < pairs.size(); ++at) {
      for (std::int64_t task = firsts[at]; task < firsts[at + 1]; ++task)
        fronts[at] = foremost(fronts[at], parts[task]);
    }
    return fronts;
  };
  if (pairs.empty()) return;
  const std::vector<Front> of_a = measure(true);
  const std::vector<Front> of_b = measure(false);
  std::size_t kept = 0;
  for (std::size_t at = 0; at < of_a.size(); ++at) {
    if (!fronts_are_apart(of_a[at], of_b[at])) pairs[kept++] = pairs[at];
  }
  count(Optimization::axes, static_cast<std::int64_t>(pairs.size() - kept));
  pairs.resize(kept);
}

}  // namespace nearkin
