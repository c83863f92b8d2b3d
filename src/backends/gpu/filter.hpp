// Runs a filter kernel over one round, and holds its hits.
#pragma once

#include "backends/gpu/blocks.hpp"
#include "backends/gpu/sweep.hpp"

namespace nearkin::gpu {

// How the hits of a round lie in their buffer.
struct Segments {
  std::vector<std::uint32_t> counts;
  int capacity = 0;  // Of each.
  std::uint32_t fullest = 0;
  std::int64_t total = 0;

  double fullness() const { return static_cast<double>(fullest) / capacity; }
};

class Filter {
 public:
  // `capacity` is in hits, and at least `kTilePairs`, so that one tile always fits.
  Filter(const Context& context, std::int64_t capacity);

  static std::size_t fixed_bytes(const Context& context);
  // The capacity that lets a job of `pairs` run in few rounds.
  static std::int64_t best_capacity(double pairs);

  // Waits for the kernel, and adds its time to `tally`.
  Segments run(device::Queue& queue, const Round& round, const FilterSide& a, const FilterSide& b,
               Tally& tally) const;

  device::Buffer hits;
  device::Buffer counts;
  Pace pace;

 private:
  // Marks the tiles that have to run, if it can tell.
  bool open_tiles(device::Queue& queue, const FilterTask& task, const FilterSide& a,
                  const FilterSide& b) const;

  const Context& context_;
  std::int64_t capacity_;
  device::Buffer open_runs_;
};

}  // namespace nearkin::gpu
