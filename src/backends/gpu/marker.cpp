#include "backends/gpu/marker.hpp"

#include <algorithm>

#include "platform/prefix.hpp"
#include "platform/stopwatch.hpp"
#include "tuning/optimizations.hpp"

namespace nearkin::gpu {
namespace {

static_assert(sizeof(PatchWords) == sizeof(Patch));

constexpr std::int64_t kGrainPatches = 512;
constexpr std::size_t kMaskBytes = sizeof(std::uint32_t) * kPatchTests * kMaskWords;
constexpr std::size_t kPatchBytes =
    kMaskBytes + kPatchTests * sizeof(Front) + sizeof(Patch) + sizeof(PatchMarks);

}  // namespace

std::int64_t Marks::rows() const {
  std::int64_t total = 0;
  for (const PatchMarks& marks : marks_) total += marks.rows;
  return total;
}

Patch Marks::open_patch(std::size_t at) const {
  Patch open{patches_[at].a_first, patches_[at].b_first};
  std::ranges::transform(marks_[at].reaches[0], marks_[at].reached_by[1], open.open.begin(),
                         std::bit_or());
  return open;
}

std::int64_t Marks::tiles() const {
  return sum_of(std::ssize(patches_), kGrainPatches,
                [&](std::int64_t at) { return open_patch(at).num_tiles(); });
}

std::vector<Patch> Marks::open_patches() const {
  std::vector<Patch> open(patches_.size());
  for (std::size_t at = 0; at < open.size(); ++at) open[at] = open_patch(at);
  return open;
}

void Marks::add_gathered_runs(int direction, Array<TileRun>& runs) const {
  const Array<std::int64_t> firsts = offsets_of(std::ssize(patches_), [&](std::int64_t at) {
    return kBranchLeaves - std::ranges::count(marks_[at].reached_by[direction], 0U);
  });
  const std::size_t before = runs.size();
  runs.resize(before + firsts.back());
  parallel_each(std::ssize(patches_), kGrainPatches, [&](std::int64_t at) {
    const Patch& patch = patches_[at];
    TileRun* next = runs.data() + before + firsts[at];
    // A run without tiles is overwritten by the next.
    for (int target = 0; next != runs.data() + before + firsts[at + 1]; ++target) {
      *next = {.leaf = (direction == 0 ? patch.b_first : patch.a_first) + target,
               .first_partner = direction == 0 ? patch.a_first : patch.b_first,
               .open = marks_[at].reached_by[direction][target],
               .masks = (2 * static_cast<int>(at) + direction) * kBranchLeaves + target};
      next += next->open != 0 ? 1 : 0;
    }
  });
}

Marker::Marker(const Context& context, std::int64_t capacity)
    : context_(context),
      most_patches_(static_cast<std::int64_t>(capacity * kBytesPerHit / kPatchBytes)),
      patches_(context.allocate(most_patches_ * sizeof(Patch))),
      fronts_(context.allocate(most_patches_ * kPatchTests * sizeof(Front))),
      marks_(context.allocate(most_patches_ * sizeof(PatchMarks))),
      sizer_(context.safe_tiles() / int{kPatchTests} * 32) {
  if (context.may_gather() && is_on(Optimization::gathering))
    masks = context.allocate(most_patches_ * kMaskBytes);
}

Marks Marker::mark(device::Queue& queue, const Join& join, std::span<const Patch> patches) {
  const Stopwatch stopwatch;
  patches = patches.first(std::min({std::ssize(patches), most_patches_, sizer_.most_units()}));
  const Sketches& a = static_cast<const DeviceBlock&>(join.a).sketches;
  const Sketches& b = static_cast<const DeviceBlock&>(join.b).sketches;
  const device::Buffer& a_demands = device_lists(&join.of_a).demands;
  const device::Buffer& b_demands = device_lists(join.of_b).demands;
  const int width = context_.plan.sketch_width;
  const Round round{0, static_cast<int>(join.a.slice.count), static_cast<int>(join.b.slice.count),
                    0, join.of_b != nullptr ? 1 : 0};
  const device::Grid grid = context_.kernels->grid_for(std::ssize(patches) * kPatchTests);
  latest_.resize(patches.size());
  const std::span<PatchMarks> marks = latest_;
  queue.write(patches_, patches.data(), patches.size_bytes());
  queue.fill(marks_, marks.size_bytes(), 0);
  queue.launch("find_fronts", grid,
               {width, round, patches_, a.bytes, a.leaves, a.centres, a.centre_products, a_demands,
                b.bytes, b.leaves, b.centres, b.centre_products, b_demands, fronts_});
  queue.launch("mark_leaves", grid, {round, patches_, fronts_, marks_});
  queue.launch(
      "mark_rows", masks.bytes > 0 ? grid : device::Grid{0},
      {width, round, patches_, a.bytes, a.leaves, a.centres, a.centre_products, a_demands, b.bytes,
       b.leaves, b.centres, b.centre_products, b_demands, fronts_, marks_, masks});
  queue.read(marks_, marks.data(), marks.size_bytes());
  sizer_.learn(std::ssize(patches), 0, stopwatch.seconds());
  count(Optimization::leaf_axes, tiles_in(patches));
  return {patches, marks};
}

}  // namespace nearkin::gpu
