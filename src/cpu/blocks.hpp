// Blocks and lists as the CPU holds them, and the exact step that every route ends in.
#pragma once

#include <atomic>

#include "cpu/kernels.hpp"
#include "join/executor.hpp"

namespace nearkin::cpu {

// The inverted index of consecutive rows of a block.
struct Segment {
  // Three floats per row, scanned for each row of the other block, just fill a level-1 cache.
  static constexpr int kRows = 4096;

  struct Posting {
    int index;  // A row in `by_column`, a column's place in `ids` in `by_row`.
    float value;
  };

  int rows = 0;
  Array<int> ids;  // The columns in use, rising.
  // The rows of each column. Those of a common column are in `dense_values` instead.
  Array<std::int64_t> column_offsets;
  Array<Posting> by_column;
  Array<int> dense_slots;  // -1 for the other columns.
  Array<float> dense_values;
  Array<std::int64_t> row_offsets;
  Array<Posting> by_row;
  PanelBound spreads{};
};

struct CpuBlock : Block {
  Array<RowFacts> facts;
  Array<const void*> addresses;  // Of dense rows: in the caller's memory, or else in `widened`.
  Array<std::byte> widened;
  Array<RowBound> bounds;  // Empty on the exact route.
  Array<std::byte> sketches;
  Array<PanelBound> panels;
  std::vector<Segment> segments;
  MemoryMeter::Lease lease;
};

// The heaps stay in the store. What threads read without a lock is here.
struct CpuLists : Lists {
  struct Row {
    std::atomic<double> cutoff;
    std::atomic<int> cutoff_id;
    std::atomic<bool> is_locked;
  };
  Array<Row> rows;
  Array<std::atomic<Demand>> demands;
  MemoryMeter::Lease lease;

  double cutoff(std::int64_t row) const { return rows[row].cutoff.load(std::memory_order_relaxed); }
  Demand demand(std::int64_t row) const { return demands[row].load(std::memory_order_relaxed); }
  // Makes the top of a row's heap known.
  void publish(const Space& space, const CpuBlock& block, std::int64_t row);
};

// One thread's view of a join. Rows are numbered within their blocks.
class Scorer {
 public:
  Scorer(const Plan& plan, const Kernels& kernels, const Join& join);

  const Plan& plan;
  const Kernels& kernels;
  const CpuBlock& a;
  const CpuBlock& b;
  CpuLists& of_a;
  CpuLists* const of_b;
  const bool is_diagonal;
  Tally tally;

  bool is_wanted(std::int64_t i, std::int64_t j) const {
    return (!is_diagonal || i < j) && a.facts[i].label != b.facts[j].label;
  }

  // Whether the filter still passes a pair, given the latest thresholds and its own spreads.
  bool may_enter_either(std::int64_t i, std::int64_t j, float product) const {
    return may_enter(product, of_a.demand(i), a.bounds[i], b.bounds[j]) ||
           (of_b != nullptr && may_enter(product, of_b->demand(j), b.bounds[j], a.bounds[i]));
  }

  // Takes a pair that a filter has passed.
  void consider(std::int64_t i, std::int64_t j, float product) {
    if (!may_enter_either(i, j, product) || !is_wanted(i, j)) return;
    ++tally.candidates;
    keep(i, j, key(i, j));
  }

  double key(std::int64_t i, std::int64_t j) const;
  // Offers a wanted pair to both lists.
  void keep(std::int64_t i, std::int64_t j, double key);
  // Hands over the edges of an uncapped search. It must be the last call.
  void flush();

 private:
  void keep_for(const CpuBlock& block, CpuLists& lists, std::int64_t row, Entry entry,
                std::vector<Entry>& edges);

  std::vector<Entry> a_edges_;
  std::vector<Entry> b_edges_;
};

}  // namespace nearkin::cpu
