// The seam between the traversal and a back end. A back end loads blocks of rows, and compares the
// tiles that it is handed. It chooses neither which tiles, nor their order.
#pragma once

#include <array>
#include <bit>
#include <memory>
#include <stdexcept>

#include "corpus/corpus.hpp"
#include "math/axis.h"
#include "planner/plan.hpp"
#include "platform/bits.hpp"
#include "platform/memory_meter.hpp"
#include "search/monitor.hpp"
#include "search/store.hpp"

namespace nearkin {

// A slice's values, facts and sketches, where the back end works on them. It never changes.
struct Block {
  Slice slice;
  // Where the plan has axes, the mean of each leaf's narrowest sketches: [leaf][centre_width].
  Array<float> centres;
  int centre_width = 0;

  std::span<const float> centre(std::int64_t leaf) const {
    return std::span(centres).subspan(leaf * centre_width, centre_width);
  }
  virtual ~Block() = default;
};

// The lists of one block's rows, likewise.
struct Lists {
  Store* store = nullptr;
  // Rows that each of these has been compared with: a guide to how tight the thresholds are.
  std::int64_t seen = 0;

  virtual ~Lists() = default;
};

// Two blocks to compare. If they are one and the same, each pair within it is computed once.
struct Join {
  const Block& a;
  Lists& of_a;
  const Block& b;
  Lists* of_b;  // Null in a search.

  bool is_diagonal() const { return &a == &b; }
  // Whether it is a search for so few rows that its tiles are best read once, and nothing else.
  bool has_few_queries() const;
};

// Tiles between one branch of `a` and one of `b`. Leaves are numbered within their blocks, and in
// a diagonal join a tile's leaf of `a` is never after its leaf of `b`.
struct Patch {
  int a_first = 0;
  int b_first = 0;
  // Bit j of word i stands for the tile of the leaves `a_first + i` and `b_first + j`.
  std::array<std::uint32_t, kBranchLeaves> open{};

  int num_tiles() const {
    int total = 0;
    for (const std::uint32_t word : open) total += count_bits(word);
    return total;
  }
};

// Tiles that may run in any order, though the nearer come first.
struct Band {
  std::span<const Patch> patches;
  // Whether it has each leaf's nearest few partners, so that its patches are nearly empty.
  bool is_near = false;
  // Whether those are the very nearest, of which an axis would part next to nothing. The tile of a
  // leaf with itself is in no other band.
  bool is_nearest = false;
  // About what share of its pairs the lists will admit, if the rows are in no telling order.
  double entering_share = 0;
  // Whether it is large beside what the rows have seen, so that it will tighten thresholds much.
  bool is_large = false;

  bool is_cold() const { return entering_share >= 1; }
};

std::int64_t tiles_in(std::span<const Patch> patches);

// Sets `runs`, which keeps its memory, to their tiles in runs of at most `most_tiles`.
void set_runs(std::span<const Patch> patches, int most_tiles, Array<TileRun>& runs);

// The first `count` tiles of a run, which it then no longer has.
inline TileRun take_tiles(TileRun& run, int count) {
  TileRun taken = run;
  if (count >= kBranchLeaves) run.open = 0;
  for (; count > 0 && run.open != 0; --count) run.open &= run.open - 1;
  taken.open ^= run.open;
  return taken;
}

struct Tally {
  std::int64_t candidates = 0;
  std::int64_t tiled_pairs = 0;
  // Those that went through any kernel, counted once for each list that they could enter.
  std::int64_t multiplied_pairs = 0;
  double filter_seconds = 0;

  Tally& operator+=(const Tally& other);
};

// One job's scratch memory on a device, and the steps that need it.
class Workspace {
 public:
  virtual ~Workspace() = default;

  // Lists start from the store's thresholds if `is_new`, and otherwise from its entries.
  virtual std::unique_ptr<Lists> open(const Block& block, Store& store, bool is_new) = 0;
  // Brings the store's lists up to date.
  virtual void fetch(const Block& block, Lists& lists) = 0;
  // Brings only its `Store::leaf_cutoffs` up to date.
  virtual void read_cutoffs(const Block& block, Lists& lists) = 0;

  // Asked only of blocks with centres. `axes` has `Block::centre_width` integers for each task, and
  // `lists` may be null.
  virtual void find_fronts(const Block& /*block*/, const Lists* /*lists*/,
                           std::span<const FrontTask> /*tasks*/,
                           std::span<const std::int8_t> /*axes*/, std::span<Front> /*fronts*/) {
    throw std::logic_error("this back end draws no axes");
  }
  // A chance to lower the thresholds of empty lists, given the nearest partners of each leaf of
  // `a`.
  virtual void seed(const Join& /*join*/, std::span<const std::vector<int>> /*partners*/,
                    const Stage& /*stage*/) {}
  // Offers the lists every pair of the band's tiles that has different labels, is allowed and may
  // enter them, except sparse ones that share no column.
  virtual void compare(const Join& join, const Band& band, const Stage& stage) = 0;
  // The same for all pairs, on the route of boxes, which needs float64. Only the lists of `a` take
  // part.
  virtual void descend(const Block& /*a*/, Lists& /*of_a*/, const Block& /*b*/,
                       const Stage& /*stage*/) {
    throw std::logic_error("this back end descends no boxes");
  }

  Tally tally;
};

// What one leaf adds to a block and its lists.
struct Footprint {
  std::size_t bytes = 0;
  std::size_t largest_buffer = 0;  // At least the leaf's share of any one allocation.
};

struct Preferences {
  std::int64_t block_rows = 0;  // The size that runs best, where no tree prunes.
  std::size_t least_workspace = 0;
  std::size_t best_workspace = 0;
  // A workspace is several allocations, none larger than its size over this.
  std::size_t workspace_parts = 1;
  bool loads_ahead = false;  // Whether `load` is to run on another thread, beside a join.
  // Whether a tile takes so long that the host should first test its two boxes.
  bool has_slow_tiles = true;
};

// Runs one plan on one device, for any number of jobs at once. The plan and the meter must outlive
// it, and it its blocks and workspaces.
class Worker {
 public:
  virtual ~Worker() = default;

  // `pairs` is the size of the whole job.
  virtual Preferences preferences(double pairs) const = 0;
  // `list_size` is 0 for a block without lists.
  virtual Footprint footprint(const Slice& leaf, int list_size) const = 0;
  virtual std::unique_ptr<Block> load(const Slice& slice) const = 0;
  virtual std::unique_ptr<Workspace> start(std::size_t workspace_bytes) const = 0;
};

}  // namespace nearkin
