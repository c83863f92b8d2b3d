// Runs a filter kernel over one round, and holds its hits.
#pragma once

#include "backends/gpu/blocks.hpp"
#include "backends/gpu/rounds.hpp"

namespace nearkin::gpu {

// How the hits of a round lie in their buffer, as `FilterTask` describes it.
struct HitCounts {
  std::vector<std::uint32_t> by_segment;
  int capacity = 0;  // Of each.
  int fullest = 0;   // The most that one holds.
  std::int64_t total = 0;
  double fullness = 0;  // Above 1 if hits were lost.
};

// A workspace has room for one run for every so many hits.
constexpr std::int64_t kHitsPerRun = sizeof(TileRun);

// Sends a round's runs to `buffer`, and describes it.
Round send_runs(device::Queue& queue, const device::Buffer& buffer, std::span<const TileRun> runs,
                const Join& join);

class Filter {
 public:
  // `capacity` is in hits, and at least `kTilePairs`, so that one tile always fits.
  Filter(const Context& context, std::int64_t capacity);

  static std::size_t fixed_bytes(const Context& context);
  // The capacity that lets a job of `pairs` run in few rounds.
  static std::int64_t best_capacity(double pairs);

  RoundSizer& sizer(bool is_gathered) { return is_gathered ? gathered_sizer_ : whole_sizer_; }
  const Backlog::Round& next_round(Backlog& backlog, bool is_gathered);
  // With `masks`, it gathers the rows of `a`. It waits for the kernel, and adds its time to
  // `tally`.
  HitCounts run(device::Queue& queue, const Round& round, const FilterSide& a, const FilterSide& b,
                const device::Buffer& runs, const device::Buffer& masks, Tally& tally) const;

  device::Buffer hits;
  device::Buffer counts;

 private:
  const Context& context_;
  std::int64_t capacity_;
  RoundSizer whole_sizer_;
  RoundSizer gathered_sizer_;
};

}  // namespace nearkin::gpu
