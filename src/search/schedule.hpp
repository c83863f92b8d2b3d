// Cuts a job into blocks that fit its memory, and orders their joins. Nothing here needs a device.
#pragma once

#include <span>
#include <vector>

#include "search/worker.hpp"

namespace nearkin {

// Block i has the positions from `cuts[i]` up to `cuts[i + 1]`.
using Cuts = std::vector<std::int64_t>;

// Which pairs of blocks have been joined. In a graph both sides are the same, and so it is
// symmetric.
class Ledger {
 public:
  Ledger() = default;
  Ledger(Cuts a, Cuts b) : a_cuts(std::move(a)), b_cuts(std::move(b)), done(num_a() * num_b()) {}

  Cuts a_cuts{0};
  Cuts b_cuts{0};
  std::vector<bool> done;

  std::size_t num_a() const { return a_cuts.size() - 1; }
  std::size_t num_b() const { return b_cuts.size() - 1; }
  bool is_done(std::size_t a, std::size_t b) const { return done[a * num_b() + b]; }
  void set_done(std::size_t a, std::size_t b) { done[a * num_b() + b] = true; }

  // Marks the pairs that `earlier`, which may have other cuts, has covered whole.
  void carry_over(const Ledger& earlier);
};

std::size_t block_of(const Cuts& cuts, std::int64_t position);

struct Budget {
  std::size_t bytes = 0;
  std::size_t in_use = 0;  // Before any block or workspace.
  std::size_t max_allocation = 0;
};

struct Layout {
  Cuts a_cuts;
  Cuts b_cuts;
  std::size_t budget_bytes = 0;
  std::size_t workspace_bytes = 0;
  // How many blocks of `a` stay loaded while the others pass by.
  std::size_t held_blocks = 0;
};

// A footprint for each leaf of a side of `rows` rows.
struct SideFootprint {
  std::int64_t rows = 0;
  std::vector<Footprint> leaves;
  std::int64_t block_rows = 0;          // The size to aim for.
  std::vector<int> branch_starts = {};  // The leaves at which a block had better start.
  Cuts required_cuts = {};

  std::size_t bytes() const;
};

// `b` is empty for a graph. Throws `OutOfMemory`, naming the least that would do.
Layout lay_out(const SideFootprint& a, const SideFootprint& b, const Preferences& preferences,
               const Budget& budget);

// Loads a block and joins it with the held ones, as far as the ledger still lacks those joins.
struct Visit {
  bool is_a = true;
  std::size_t block = 0;
  bool is_held = false;     // It stays until the sweep ends.
  bool ends_sweep = false;  // All held blocks go afterwards.
};

std::vector<Visit> plan_visits(const Ledger& ledger, std::size_t held_blocks, bool is_graph);

}  // namespace nearkin
