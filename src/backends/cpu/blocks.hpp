// Blocks and lists as the CPU holds them, and the exact step that every route ends in.
#pragma once

#include <atomic>

#include "backends/cpu/isa/kernels.hpp"
#include "backends/cpu/sparse/segment.hpp"
#include "corpus/box_tree.hpp"
#include "platform/prefetch.hpp"
#include "search/worker.hpp"

namespace nearkin::cpu {

// Rows [begin, end) of a block.
struct Range {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  int size() const { return static_cast<int>(end - begin); }
  friend bool operator==(const Range&, const Range&) = default;
};

// Without the leaf's empty positions.
inline Range leaf_rows(const Block& block, std::int64_t leaf) {
  return {leaf * kLeafRows, leaf * kLeafRows + block.slice.leaf(leaf).count};
}

// All that the 8-bit filter reads of a `RowBound`.
struct Terms {
  float half_square;
  float weight2;
};

struct Sketches {
  int sketch_width = 0;
  bool has_short_sums = false;  // As in `Plan`.
  Array<std::byte> bytes;
  Array<RowBound> bounds;  // Empty without a filter.
  Array<LeafBound> leaves;
  Array<Terms> terms;

  // `row` is the first of a strip.
  const std::uint8_t* sketches_from(std::int64_t row) const {
    return reinterpret_cast<const std::uint8_t*>(bytes.data()) + row * sketch_width;
  }
};

using Demands = Array<std::atomic<Demand>>;

struct CpuBlock : Block, Sketches {
  struct Extent {
    std::int64_t begin;
    std::int64_t end;
  };

  Array<RowFacts> facts;
  Array<Extent> extents;         // Of sparse rows' entries.
  Array<const void*> addresses;  // Of dense rows: in the caller's memory, or else in `values`.
  Array<std::byte> values;
  Sketches projected;  // If the plan has a projection.
  Array<int> labels;   // Those of `facts`, side by side and padded, for the 8-bit filter.
  std::vector<Segment> segments;  // One for each branch, on the inverted route.
  Array<BitColumn> bit_columns;   // On the route of bits, in place of the sketches' bytes.
  SmallBoxes boxes;
  MemoryMeter::Lease lease;

  // Axes are drawn through these, since they give places most cheaply.
  const Sketches& narrowest() const { return projected.leaves.empty() ? *this : projected; }
  SparseRow sparse_row(std::int64_t row) const {
    const Rows& rows = slice.corpus->rows;
    return {rows.ids, rows.values, extents[row].begin, extents[row].end, rows.is_float64};
  }
  // Where the values were copied.
  NarrowRows narrow_rows() const {
    return {values.data(), facts.data(), slice.corpus->rows.is_float64};
  }
  // Starts to fetch a row's values.
  [[gnu::always_inline]] void fetch(std::int64_t row) const {
    const Rows& rows = slice.corpus->rows;
    if (!rows.is_sparse) return prefetch(addresses[row], rows.columns * rows.value_bytes());
    const auto [begin, end] = extents[row];
    prefetch(rows.ids + begin, (end - begin) * sizeof(int));
    prefetch(static_cast<const std::byte*>(rows.values) + begin * rows.value_bytes(),
             (end - begin) * rows.value_bytes());
  }
};

// The heaps stay in the store. What threads read without a lock is here.
struct CpuLists : Lists {
  struct Row {
    std::atomic<double> cutoff;
    std::atomic<int> cutoff_id;
    std::atomic<bool> is_locked;
    // A new list is filled from its end, and made a heap only once just its top is left to fill.
    std::uint16_t unfilled;
  };
  Array<Row> rows;
  Demands demands;
  Demands projected_demands;
  // Where the plan has axes: each row's `weight1` for the narrowest sketches, and the least of each
  // leaf. They are copies, and safe when stale.
  Array<float> reaches;
  Array<float> least_reaches;
  MemoryMeter::Lease lease;

  double cutoff(std::int64_t row) const { return rows[row].cutoff.load(std::memory_order_relaxed); }
  Demand demand(std::int64_t row) const { return demands[row].load(std::memory_order_relaxed); }
  // Makes the top of a row's heap known.
  void publish(const Space& space, const CpuBlock& block, std::int64_t row);
  // Makes a list that is still being filled a heap.
  void settle(const CpuBlock& block, std::int64_t row);
  // Lowers the threshold of a list that is still empty, while no other thread uses it.
  void lower(const Space& space, const CpuBlock& block, std::int64_t row, double key);
};

// A pair that a filter has passed.
struct Candidate {
  int a;
  int b;
  float product;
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
  const bool has_few_queries;
  const std::span<const std::uint8_t> allowed;  // See `Store::allowed`.
  Tally tally;

  bool is_allowed(std::int64_t j) const { return allowed.empty() || allowed[b.slice.row(j)] != 0; }
  bool is_wanted(std::int64_t i, std::int64_t j) const {
    return (!is_diagonal || i < j) && a.facts[i].label != b.facts[j].label && is_allowed(j);
  }

  // Takes a pair that a filter has passed.
  void consider(int i, int j, float product) {
    if (!still_passes({i, j, product}) || !is_wanted(i, j)) return;
    ++tally.candidates;
    keep(i, j, key_of({i, j, product}, {i, j, product}));
  }

  // The same for a batch, whose rows it fetches ahead.
  void consider(std::span<const Candidate> batch);
  // Starts to fetch what is known of two sparse rows.
  void announce(std::int64_t i, std::int64_t j) const;

  double key(std::int64_t i, std::int64_t j) const { return key(i, j, i, j); }
  // Long dense rows take longer to fetch than to compare, so the next two arrive meanwhile.
  double key(std::int64_t i, std::int64_t j, std::int64_t next_i, std::int64_t next_j) const;
  // Counts pairs that a kernel has compared.
  void add_multiplied(std::int64_t pairs) {
    tally.multiplied_pairs += of_b != nullptr ? 2 * pairs : pairs;
  }
  // Offers a wanted pair to both lists.
  void keep(std::int64_t i, std::int64_t j, double key);
  // Hands over the edges of an uncapped search. It must be the last call.
  void flush();

 private:
  // Whether the filter still passes a pair, given the latest thresholds and its own spreads.
  bool still_passes(const Candidate& pair) const {
    const auto [i, j, product] = pair;
    return may_enter(product, of_a.demand(i), a.bounds[i], b.bounds[j]) ||
           (of_b != nullptr && may_enter(product, of_b->demand(j), b.bounds[j], a.bounds[i]));
  }
  double key_of(const Candidate& pair, const Candidate& next) const;
  void keep_for(const CpuBlock& block, CpuLists& lists, std::int64_t row, Entry entry,
                std::vector<Entry>& edges);

  bool counts_overlap_;
  std::vector<Entry> a_edges_;
  std::vector<Entry> b_edges_;
};

}  // namespace nearkin::cpu
