// The seam between the engine and a back end. The one unit of work is a join of two row blocks.
#pragma once

#include <memory>

#include "join/monitor.hpp"
#include "join/store.hpp"
#include "platform/memory_meter.hpp"
#include "prepare/plan.hpp"

namespace nearkin {

// A slice's values, facts and sketches, where the back end works on them.
struct Block {
  Slice slice;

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
};

// What one panel adds to a block and its lists.
struct Footprint {
  std::size_t bytes = 0;
  std::size_t largest_buffer = 0;  // At least the panel's share of any one allocation.
};

struct Appetite {
  std::int64_t block_rows = 0;  // The size that runs best.
  std::size_t least_workspace = 0;
  std::size_t best_workspace = 0;
  // A workspace is several allocations, none larger than its size over this.
  std::size_t workspace_parts = 1;
  bool loads_ahead = false;  // Whether `load` is to run on another thread, beside `join`.
};

struct Tally {
  std::int64_t candidates = 0;
  std::int64_t tiled_pairs = 0;
  double filter_seconds = 0;
};

// Runs one plan on one device. The plan and the meter must outlive it, and it its blocks.
class Executor {
 public:
  virtual ~Executor() = default;

  // `pairs` is the size of the whole job.
  virtual Appetite appetite(double pairs) const = 0;
  // `list_size` is 0 for a block without lists.
  virtual Footprint footprint(const Slice& panel, int list_size) const = 0;
  // Joins may run for as long as the caller keeps the result.
  virtual std::shared_ptr<void> reserve(std::size_t workspace_bytes) = 0;

  virtual std::unique_ptr<Block> load(const Slice& slice) = 0;
  // Lists start from the store's thresholds if `is_new`, and otherwise from its entries.
  virtual std::unique_ptr<Lists> open(const Block& block, Store& store, bool is_new) = 0;
  // Offers every pair with different labels to the lists, except sparse ones that share no column.
  virtual void join(const Join& join, Monitor& monitor, Tally& tally) = 0;
  // Brings the store up to date.
  virtual void fetch(const Block& block, Lists& lists) = 0;
};

}  // namespace nearkin
