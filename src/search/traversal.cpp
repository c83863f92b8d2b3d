#include "search/traversal.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "platform/numbers.hpp"
#include "platform/parallel.hpp"
#include "search/axis_test.hpp"
#include "search/nearness.hpp"
#include "tuning/constants.hpp"
#include "tuning/optimizations.hpp"

namespace nearkin {
namespace {

constexpr std::int64_t kBranchRows = std::int64_t{kBranchLeaves} * kLeafRows;
// A band is handed out in pieces of at most so many patches, to bound their memory.
constexpr std::int64_t kMostPatches = 1 << 14;
// These two shape only the progress, and were fitted to `cells` on the CPU. Under a tree, a near
// tile takes as long as so many far ones. Axes begin to part two branches once their centres'
// squared distance exceeds a box's squared diagonal over the second.
constexpr double kNearTileCost = 2;
constexpr double kPartingSpreads = 72;

std::span<const double> cutoffs_of(const Store* store) {
  return store != nullptr ? store->leaf_cutoffs : std::span<const double>();
}

// For the progress: about how many tiles of two branches will be multiplied. Axes leave little of
// branches whose centres are far apart beside their spread.
double expected_tiles(const Plan& plan, const Subtree& a, const Subtree& b, const NodePair& pair) {
  const Subtree::Node& of_a = a.nodes[pair.a];
  const Subtree::Node& of_b = b.nodes[pair.b];
  const double tiles = (&of_a == &of_b ? 0.5 : 1) * of_a.num_leaves() * of_b.num_leaves();
  if (!plan.has_axes()) return tiles;
  const double spread = squared_distance(a.tree.low(of_a.id), a.tree.high(of_a.id));
  const double apart = squared_distance(a.tree.centre(of_a.id), b.tree.centre(of_b.id));
  const double nearness = spread / (kPartingSpreads * apart);
  return tiles * (nearness < 1 ? std::max(nearness * nearness * nearness, 1e-4) : 1);
}

// The same for all the pairs of branches whose boxes touch.
double expected_tiles(const Plan& plan, const Subtree& a, const Subtree& b) {
  const NodePair roots{a.root(), b.root()};
  double tiles = 1;
  for (const NodePair& pair : descend_pairs(plan.space, a, b, {&roots, 1}, 0))
    tiles += expected_tiles(plan, a, b, pair);
  return tiles;
}

// The time of each leaf's nearest `partners`, in far tiles.
double near_tiles(const Subtree& a, int partners) {
  return (a.tree.has_boxes() ? kNearTileCost : 1) * partners * a.num_leaves();
}

// Whether to test the two boxes of each tile. For a few wide queries that adds a tenth to a tile.
bool pays_to_test_boxes(const Join& join, const Preferences& preferences) {
  const Tree& tree = join.a.slice.corpus->tree;
  return tree.has_boxes() && preferences.has_slow_tiles &&
         !(join.has_few_queries() && tree.columns > tuning::kMostPartedColumns);
}

class Traversal {
 public:
  Traversal(const Plan& plan, const Preferences& preferences, Workspace& workspace,
            const Join& join)
      : plan_(plan),
        workspace_(workspace),
        join_(join),
        store_(*join.of_a.store),
        a_(join.a.slice, cutoffs_of(&store_)),
        b_(join.is_diagonal()
               ? a_
               : own_b_.emplace(join.b.slice,
                                cutoffs_of(join.of_b != nullptr ? join.of_b->store : nullptr))),
        tests_boxes_(pays_to_test_boxes(join, preferences)),
        seen_(std::min(join.of_a.seen, join.of_b != nullptr ? join.of_b->seen : INT64_MAX)) {
    // A row's nearest lie in its own block, or for a query in any, whatever it has seen elsewhere.
    const bool is_home = a_.tree.has_boxes() && (join.is_diagonal() || join.of_b == nullptr);
    if (is_home && store_.is_capped()) seen_ = 0;
    if (join.has_few_queries()) {
      count(Optimization::few_queries);
    } else if (join.a.centre_width > 0 && is_on(Optimization::axes) &&
               (b_.branches.size() > 1 || is_forced(Optimization::axes))) {
      axes_.emplace(workspace, join, a_, b_);
    }
  }

  void run(const Stage& stage) {
    // The inverted index takes whole branches only.
    const bool takes_tiles = plan_.route != Route::inverted;
    const bool is_cold = store_.is_capped() && seen_ == 0 && is_on(Optimization::near_first);
    const int partners = !takes_tiles          ? 0
                         : is_cold             ? tuning::kNearBands.back()
                         : join_.is_diagonal() ? 1
                                               : 0;
    const double near = near_tiles(a_, std::min(partners, b_.num_leaves()));
    const double share =
        near > 0 && stage.monitor.is_watched() ? near / (near + expected_tiles(plan_, a_, b_)) : 0;
    if (partners > 0) meet_near_leaves(partners, stage.part(0, share));
    meet_branches(stage.part(share, 1));
  }

 private:
  using Node = Subtree::Node;

  void refresh() {
    if (!a_.tree.has_boxes()) return;
    workspace_.read_cutoffs(join_.a, join_.of_a);
    a_.refresh();
    if (!own_b_ || join_.of_b == nullptr) return;
    workspace_.read_cutoffs(join_.b, *join_.of_b);
    own_b_->refresh();
  }

  // Hands out what is left of some patches, which show each row about `rows` more. `near_band`
  // is the number of their band of near tiles, or else -1.
  void hand_out(std::vector<Patch>& patches, int near_band, std::int64_t rows, const Stage& stage) {
    if ((tests_boxes_ || plan_.has_groups) && plan_.route != Route::inverted) {
      parallel_for(std::ssize(patches), 1 + 256 / (a_.tree.columns + 16),
                   [&](std::int64_t begin, std::int64_t end) {
                     for (Patch& patch : std::span(patches).subspan(begin, end - begin))
                       drop_apart_tiles(patch);
                   });
    }
    std::erase_if(patches, [](const Patch& patch) { return patch.num_tiles() == 0; });
    if (patches.empty()) return;
    const bool is_capped = store_.is_capped();
    workspace_.compare(join_,
                       {.patches = patches,
                        .is_near = near_band >= 0,
                        .is_nearest = near_band >= 0 && near_band < tuning::kNearestBands,
                        .entering_share = store_.list_size() / std::max<double>(seen_, 1),
                        .is_large = is_capped && rows > seen_ * 2 / 3},
                       stage);
  }

  void drop_apart_tiles(Patch& patch) const {
    for (int i = 0; i < kBranchLeaves; ++i) {
      for (std::uint32_t left = patch.open[i]; left != 0; left &= left - 1) {
        const int j = std::countr_zero(left);
        const Node of_a = a_.leaf(patch.a_first + i);
        const Node of_b = b_.leaf(patch.b_first + j);
        if (tests_boxes_ ? are_apart(plan_.space, a_, of_a, b_, of_b)
                         : share_a_label(a_, of_a, b_, of_b))
          patch.open[i] ^= 1U << j;
      }
    }
  }

  static std::vector<int> branch_of_each_leaf(const Subtree& subtree) {
    std::vector<int> nodes;
    for (const int node : subtree.branches) nodes.resize(subtree.nodes[node].end_leaf, node);
    return nodes;
  }

  // The place in `taken_` of a pair of branches, or -1.
  int& taken_at(const NodePair& pair) {
    return taken_places_[a_.nodes[pair.a].branch * b_.branches.size() + b_.nodes[pair.b].branch];
  }

  // The tiles of each leaf with its partners of these ranks, less those that were taken before.
  std::vector<Patch> take_near_tiles(std::span<const std::vector<int>> partners, int first,
                                     int end) {
    const std::vector<int> a_branches = branch_of_each_leaf(a_);
    const std::vector<int> b_branches = branch_of_each_leaf(b_);
    const std::vector<Patch> before = taken_;
    for (int leaf = 0; leaf < a_.num_leaves(); ++leaf) {
      for (int rank = first; rank < std::min<std::int64_t>(end, std::ssize(partners[leaf]));
           ++rank) {
        int i = leaf;
        int j = partners[leaf][rank];
        if (join_.is_diagonal() && i > j) std::swap(i, j);
        const NodePair pair{a_branches[i], b_branches[j]};
        if (taken_at(pair) < 0) {
          taken_at(pair) = static_cast<int>(taken_.size());
          taken_.push_back({a_.nodes[pair.a].first_leaf, b_.nodes[pair.b].first_leaf});
        }
        Patch& patch = taken_[taken_at(pair)];
        patch.open[i - patch.a_first] |= 1U << (j - patch.b_first);
      }
    }
    std::vector<Patch> patches = taken_;
    for (std::size_t at = 0; at < before.size(); ++at)
      std::ranges::transform(patches[at].open, before[at].open, patches[at].open.begin(),
                             std::bit_xor());
    return patches;
  }

  void meet_near_leaves(int count, const Stage& stage) {
    const bool can_seed = count > 1 && plan_.has_axes() && join_.of_a.seen == 0 &&
                          store_.allowed.empty() && !join_.has_few_queries();
    const std::vector<std::vector<int>> partners = nearest_leaves(a_, b_, count);
    if (can_seed && is_on(Optimization::seeding))
      workspace_.seed(join_, partners, stage.part(0, 0));
    taken_places_.assign(a_.branches.size() * b_.branches.size(), -1);
    // Early bands bring more candidates, so each counts alike.
    const double each = count == 1 ? 1 : 1.0 / tuning::kNearBands.size();
    for (int first = 0, band = 0; first < std::min(count, b_.num_leaves()); ++band) {
      const int end = tuning::kNearBands[band];
      std::vector<Patch> patches = take_near_tiles(partners, first, end);
      if (count > 1) nearkin::count(Optimization::near_first, tiles_in(patches));
      refresh();
      hand_out(patches, band, std::int64_t{end - first} * kLeafRows,
               stage.part(band * each, (band + 1) * each));
      seen_ += std::int64_t{end - first} * kLeafRows;
      first = end;
    }
  }

  // All the tiles of two branches that have not been taken.
  Patch patch_of(const NodePair& pair) {
    const Node& of_a = a_.nodes[pair.a];
    const Node& of_b = b_.nodes[pair.b];
    const int taken = taken_places_.empty() ? -1 : taken_at(pair);
    Patch patch{of_a.first_leaf, of_b.first_leaf};
    for (int i = 0; i < of_a.num_leaves(); ++i) {
      patch.open[i] = ~0U >> (kBranchLeaves - of_b.num_leaves());
      if (&of_a == &of_b) patch.open[i] &= ~0U << i;
      if (taken >= 0) patch.open[i] &= ~taken_[taken].open[i];
    }
    return patch;
  }

  std::vector<RankedPair> find_branch_pairs() {
    refresh();
    std::vector<NodePair> pairs{{a_.root(), b_.root()}};
    pairs = descend_pairs(plan_.space, a_, b_, pairs, tuning::kAxisLeaves);
    if (axes_ && pairs.size() > 1) axes_->drop_parted(pairs);
    return rank_pairs(a_, b_, descend_pairs(plan_.space, a_, b_, pairs, 0));
  }

  void meet_branches(const Stage& stage) {
    const std::vector<RankedPair> ranked = find_branch_pairs();
    std::vector<double> done(ranked.size() + 1);
    const bool is_shown = stage.monitor.is_watched();
    for (std::size_t at = 0; at < ranked.size(); ++at)
      done[at + 1] = done[at] + (is_shown ? expected_tiles(plan_, a_, b_, ranked[at]) : 1);
    for (std::int64_t first = 0; first < std::ssize(ranked);) {
      const int rank = ranked[first].rank;
      const int left = ranked.back().rank + 1 - rank;
      std::int64_t ranks = std::max<std::int64_t>(tuning::kBandGrowth * seen_ / kBranchRows, 1);
      if (!store_.is_capped() || 3 * ranks > 2 * left) ranks = left;
      const std::int64_t end =
          std::ranges::lower_bound(ranked, rank + ranks, {}, &RankedPair::rank) - ranked.begin();
      while (first < end) {
        const std::int64_t last = std::min(first + kMostPatches, end);
        if (first > 0) refresh();
        std::vector<NodePair> pairs(ranked.begin() + first, ranked.begin() + last);
        std::erase_if(pairs, [&](const NodePair& pair) {
          return first > 0 && are_apart(plan_.space, a_, a_.nodes[pair.a], b_, b_.nodes[pair.b]);
        });
        if (axes_) axes_->drop_parted(pairs);
        std::vector<Patch> patches(pairs.size());
        std::ranges::transform(pairs, patches.begin(),
                               [&](const NodePair& pair) { return patch_of(pair); });
        hand_out(patches, -1, ranks * kBranchRows,
                 stage.part(done[first] / done.back(), done[last] / done.back()));
        first = last;
      }
      seen_ += ranks * kBranchRows;
    }
  }

  const Plan& plan_;
  Workspace& workspace_;
  const Join& join_;
  const Store& store_;
  Subtree a_;
  std::optional<Subtree> own_b_;
  const Subtree& b_;  // In a diagonal join, `a_` itself.
  std::optional<AxisTest> axes_;
  bool tests_boxes_;
  std::int64_t seen_;              // About how many rows each list has been offered.
  std::vector<Patch> taken_;       // The near tiles.
  std::vector<int> taken_places_;  // See `taken_at`.
};

}  // namespace

void traverse(const Plan& plan, const Preferences& preferences, Workspace& workspace,
              const Join& join, const Stage& stage) {
  if (plan.route != Route::boxes) {
    Traversal(plan, preferences, workspace, join).run(stage);
  } else if (join.of_b == nullptr || join.is_diagonal()) {
    workspace.descend(join.a, join.of_a, join.b, stage);
  } else {
    workspace.descend(join.a, join.of_a, join.b, stage.part(0, 0.5));
    workspace.descend(join.b, *join.of_b, join.a, stage.part(0.5, 1));
  }
  if (plan.order == Order::size) return;
  workspace.read_cutoffs(join.a, join.of_a);
  if (join.of_b != nullptr && !join.is_diagonal()) workspace.read_cutoffs(join.b, *join.of_b);
}

bool can_skip(const Plan& plan, const Slice& a, const Store& of_a, const Slice& b,
              const Store* of_b) {
  if (plan.order == Order::size) return false;
  const Subtree a_tree(a, cutoffs_of(&of_a));
  const Subtree b_tree(b, cutoffs_of(of_b));
  const NodePair roots{a_tree.root(), b_tree.root()};
  return descend_pairs(plan.space, a_tree, b_tree, {&roots, 1}, tuning::kAxisLeaves).empty();
}

double expected_pairs(const Plan& plan, const Slice& a, const Slice& b) {
  const bool is_diagonal = a.corpus == b.corpus && a.begin == b.begin;
  const double all =
      static_cast<double>(a.count) * static_cast<double>(b.count) / (is_diagonal ? 2 : 1);
  if (plan.order == Order::size) return all;
  const Subtree a_tree(a, {});
  const Subtree other(b, {});
  const Subtree& b_tree = is_diagonal ? a_tree : other;
  const double tiles = near_tiles(a_tree, is_diagonal ? tuning::kNearBands.back() : 0) +
                       expected_tiles(plan, a_tree, b_tree) / (plan.route == Route::boxes ? 64 : 1);
  return tiles * int{kLeafRows} * int{kLeafRows};
}

}  // namespace nearkin
