// Tests each tile of some patches along its axis, and marks the rows that are left. See fronts.cl.
#pragma once

#include "backends/gpu/blocks.hpp"
#include "backends/gpu/rounds.hpp"

namespace nearkin::gpu {

// What is left of some patches.
class Marks {
 public:
  Marks(std::span<const Patch> patches, std::span<const PatchMarks> marks)
      : patches_(patches), marks_(marks) {}

  std::span<const Patch> patches() const { return patches_; }
  // The number of marked rows, over all tiles and both directions.
  std::int64_t rows() const;
  // The tiles in which either leaf has any.
  std::int64_t tiles() const;
  std::vector<Patch> open_patches() const;
  // Appends the runs of gather.cl for the rows of `a`, or in direction 1 for those of `b`.
  void add_gathered_runs(int direction, Array<TileRun>& runs) const;

 private:
  Patch open_patch(std::size_t at) const;

  std::span<const Patch> patches_;
  std::span<const PatchMarks> marks_;
};

class Marker {
 public:
  // Its memory for each hit of the workspace's capacity.
  static constexpr std::size_t kBytesPerHit = 6;

  Marker(const Context& context, std::int64_t capacity);

  // Takes as many of the patches as make a good launch. It waits for the queue. The marks last
  // until the next call.
  Marks mark(device::Queue& queue, const Join& join, std::span<const Patch> patches);

  device::Buffer masks;  // Empty if the rows are too wide to be gathered.

 private:
  const Context& context_;
  std::int64_t most_patches_;
  device::Buffer patches_;
  device::Buffer fronts_;
  device::Buffer marks_;
  Array<PatchMarks> latest_;  // Kept, since fresh pages would take longer than a launch.
  RoundSizer sizer_;
};

}  // namespace nearkin::gpu
