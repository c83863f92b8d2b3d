#include "search/schedule.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "platform/numbers.hpp"

namespace nearkin {
namespace {

// Beside the held blocks, one passes by and the next is being loaded.
constexpr std::size_t kPassingBlocks = 2;
// When not everything fits. More and smaller blocks hold more, but make for shorter launches.
constexpr std::size_t kBlocksInMemory = 10;

// Returns the cuts, and raises `largest` to the bytes of the largest block.
Cuts cut(const SideFootprint& side, Footprint most, std::size_t& largest) {
  Cuts cuts{0};
  if (side.rows == 0) return cuts;
  // Blocks of equal size, rather than a small one at the end.
  const std::int64_t most_rows = ceil_div(side.rows, ceil_div(side.rows, side.block_rows));
  Footprint block;
  auto next_branch = side.branch_starts.begin();
  for (std::int64_t leaf = 0; leaf < std::ssize(side.leaves); ++leaf) {
    const std::int64_t rows = leaf * kLeafRows - cuts.back();
    // A block ends within a branch only if that branch does not fit in one.
    const bool starts_branch = next_branch != side.branch_starts.end() && *next_branch == leaf;
    std::int64_t end = leaf + 1;
    if (starts_branch)
      end = ++next_branch == side.branch_starts.end() ? std::ssize(side.leaves) : *next_branch;
    Footprint grown = block;
    for (const Footprint& each : std::span(side.leaves).subspan(leaf, end - leaf))
      grown = {grown.bytes + each.bytes, grown.largest_buffer + each.largest_buffer};
    const bool is_full = grown.bytes > most.bytes || grown.largest_buffer > most.largest_buffer;
    const bool is_required = std::ranges::binary_search(side.required_cuts, leaf * kLeafRows);
    if (rows > 0 && (is_full || is_required ||
                     (rows >= most_rows && (starts_branch || side.branch_starts.empty())))) {
      cuts.push_back(leaf * kLeafRows);
      block = {};
    }
    block.bytes += side.leaves[leaf].bytes;
    block.largest_buffer += side.leaves[leaf].largest_buffer;
    largest = std::max(largest, block.bytes);
  }
  cuts.push_back(side.rows);
  return cuts;
}

}  // namespace

std::size_t block_of(const Cuts& cuts, std::int64_t position) {
  return std::ranges::upper_bound(cuts, position) - cuts.begin() - 1;
}

void Ledger::carry_over(const Ledger& earlier) {
  for (std::size_t a = 0; a < num_a(); ++a) {
    const std::size_t first_a = block_of(earlier.a_cuts, a_cuts[a]);
    const std::size_t last_a = block_of(earlier.a_cuts, a_cuts[a + 1] - 1);
    for (std::size_t b = 0; b < num_b(); ++b) {
      const std::size_t first_b = block_of(earlier.b_cuts, b_cuts[b]);
      const std::size_t last_b = block_of(earlier.b_cuts, b_cuts[b + 1] - 1);
      bool is_covered = true;
      for (std::size_t i = first_a; is_covered && i <= last_a; ++i) {
        for (std::size_t j = first_b; is_covered && j <= last_b; ++j)
          is_covered = earlier.is_done(i, j);
      }
      if (is_covered) set_done(a, b);
    }
  }
}

std::size_t SideFootprint::bytes() const {
  std::size_t total = 0;
  for (const Footprint& leaf : leaves) total += leaf.bytes;
  return total;
}

Layout lay_out(const SideFootprint& a, const SideFootprint& b, const Preferences& preferences,
               const Budget& budget) {
  Footprint leaf;  // The largest.
  for (const SideFootprint* side : {&a, &b}) {
    for (const Footprint& each : side->leaves) {
      leaf = {std::max(leaf.bytes, each.bytes), std::max(leaf.largest_buffer, each.largest_buffer)};
    }
  }
  const std::size_t total = a.bytes() + b.bytes();
  const std::size_t least_blocks = std::min(total, (kPassingBlocks + 1) * leaf.bytes);
  const std::size_t least = budget.in_use + preferences.least_workspace + least_blocks;
  if (budget.bytes < least) {
    throw OutOfMemory(
        fmt::format("{} of working memory is too little for this job; it needs at least {}",
                    format_bytes(budget.bytes, Rounded::down), format_bytes(least)));
  }
  const std::size_t least_allocation = std::max(
      leaf.largest_buffer, ceil_div(preferences.least_workspace, preferences.workspace_parts));
  if (budget.max_allocation < least_allocation) {
    throw OutOfMemory(fmt::format(
        "allocations of {} are too small for this job; it needs at least {}",
        format_bytes(budget.max_allocation, Rounded::down), format_bytes(least_allocation)));
  }

  Layout layout;
  layout.budget_bytes = budget.bytes;
  const std::size_t free = budget.bytes - budget.in_use;
  const std::size_t spare = free > total ? free - total : 0;
  const std::size_t most_workspace =
      std::min({std::max(spare, free / 5), free - least_blocks, preferences.best_workspace,
                std::min(budget.max_allocation, free) * preferences.workspace_parts});
  layout.workspace_bytes = std::max(most_workspace, preferences.least_workspace);

  const std::size_t room = free - layout.workspace_bytes;
  const bool all_fit = total <= room;
  const Footprint most{all_fit ? room : std::max(leaf.bytes, room / kBlocksInMemory),
                       budget.max_allocation};
  std::size_t largest = 0;
  layout.a_cuts = cut(a, most, largest);
  layout.b_cuts = cut(b, most, largest);
  layout.held_blocks = all_fit ? layout.a_cuts.size() : room / largest - kPassingBlocks;
  return layout;
}

std::vector<Visit> plan_visits(const Ledger& ledger, std::size_t held_blocks, bool is_graph) {
  std::vector<Visit> visits;
  for (std::size_t first = 0; first < ledger.num_a(); first += held_blocks) {
    const std::size_t end = std::min(first + held_blocks, ledger.num_a());
    const auto lacks_join = [&](std::size_t b) {
      for (std::size_t a = first; a < end; ++a) {
        if (!ledger.is_done(a, b)) return true;
      }
      return false;
    };
    const std::size_t sweep_start = visits.size();
    for (std::size_t a = first; a < end; ++a) visits.push_back({.block = a, .is_held = true});
    bool has_work = false;
    for (std::size_t b = is_graph ? first : 0; b < ledger.num_b(); ++b) {
      if (!lacks_join(b)) continue;
      has_work = true;
      if (!is_graph || b >= end) visits.push_back({.is_a = is_graph, .block = b});
    }
    visits.back().ends_sweep = true;
    if (!has_work) visits.resize(sweep_start);
  }
  return visits;
}

}  // namespace nearkin
