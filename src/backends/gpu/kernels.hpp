// The part of a device's work that differs between CUDA and OpenCL, and between their filters.
#pragma once

#include <array>

#include "backends/gpu/kernels/records.h"
#include "platform/device/device.hpp"

namespace nearkin::gpu {

// What a filter reads of a block. All is padded to whole leaves.
struct Sketches {
  device::Buffer bytes;
  device::Buffer bounds;
  device::Buffer leaves;
  device::Buffer labels;  // Only with groups.
  // Only where the plan has axes. See fronts.cl.
  device::Buffer centres = {};
  device::Buffer centre_products = {};
};

// A block as one side of a filter. Without lists it has no demands.
struct FilterSide {
  const Sketches& sketches;
  const device::Buffer& demands;
};

struct FilterCall {
  FilterTask task;
  FilterSide a;
  FilterSide b;
  const device::Buffer& hits;
  const device::Buffer& runs;
  const device::Buffer& masks;  // Empty unless rows are gathered.
  const device::Buffer& counts;

  // Hands `launch` the arguments of a kernel in filter_tiles.cl or gather.cl.
  template <class Launch>
  void pass_to(const Launch& launch) const {
    launch(std::initializer_list<device::Argument>{
        task, a.sketches.bytes, a.sketches.bounds, a.sketches.leaves, a.demands, a.sketches.labels,
        b.sketches.bytes, b.sketches.bounds, b.sketches.leaves, b.demands, b.sketches.labels, hits,
        counts, runs, masks});
  }
};

// How a filter of whole tiles is launched.
struct Tiling {
  int groups_per_tile = 0;
  int tiles_at_once = 0;  // Enough to fill the device.
};

// The kernels of filter_tiles.cl, by their products.
inline constexpr std::array kFilterNames{"filter_signed", "filter_unsigned", "filter_differences",
                                         "filter_bits"};

class Kernels {
 public:
  virtual ~Kernels() = default;

  // See `Capabilities`.
  double product_speed = 1;
  bool gains_from_sorted_norms = false;

  int group_size = 0;        // Of every kernel but the filter; it divides `kLeafRows`.
  Tiling tiling;             // Of filter_tiles.cl.
  int gathering_groups = 0;  // Enough to fill the device, for gather.cl.

  // A queue whose `launch` finds the other kernels of `kernels/`.
  virtual std::shared_ptr<device::Queue> borrow_queue() const = 0;
  // That of the fastest filter of whole tiles for a product.
  virtual Tiling tiling_for(int /*product*/) const { return tiling; }
  // Launches that filter, or the one named.
  virtual void filter(device::Queue& queue, int groups, int product, const FilterCall& call) const {
    launch_filter(queue, kFilterNames.at(product), groups, call);
  }
  virtual void launch_filter(device::Queue& queue, std::string_view kernel, int groups,
                             const FilterCall& call) const = 0;

  device::Grid grid_for(std::int64_t threads) const {
    return {(threads + group_size - 1) / group_size, group_size};
  }
};

}  // namespace nearkin::gpu
