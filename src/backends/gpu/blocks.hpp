// Blocks and lists as a device holds them, and how they get there.
#pragma once

#include "backends/gpu/context.hpp"
#include "platform/pages.hpp"

namespace nearkin::gpu {

struct DeviceBlock : Block {
  Storage storage{};
  device::Buffer values;
  device::Buffer ids;      // Of sparse rows.
  device::Buffer offsets;  // Likewise.
  device::Buffer facts;
  Sketches sketches;  // Empty without a filter.
  // On the route of boxes: see `BoxTree`.
  device::Buffer points;
  device::Buffer boxes;
  device::Buffer box_labels;
  int first_lowest = 0;

  static Footprint footprint(const Plan& plan, const Slice& leaf);
};

// Uses a queue of its own, and waits for it.
std::unique_ptr<DeviceBlock> load_block(const Context& context, const Slice& slice);

struct DeviceLists : Lists {
  device::Buffer heaps;
  device::Buffer demands;
  device::Buffer cutoffs;  // Of each leaf.
  device::Buffer chains;   // See lists.cl.
  device::Buffer slots;    // See sift.cl.
  device::Buffer allowed;  // See `Store::allowed`. No footprint counts it.
  int chains_per_row = 1;  // A power of two. Only a descent has 1, and its lists are not sorted.
  PageToucher pages;       // Of the store, which is being readied for them.

  static int slots_per_row(const Plan& plan, int list_size) {
    return plan.has_filter() && list_size <= kShortList ? 2 * list_size : 2;
  }
  static Footprint footprint(const Plan& plan, int list_size);
};

// For null, lists without a store or buffers.
const DeviceLists& device_lists(const Lists* lists);

std::unique_ptr<DeviceLists> open_lists(const Context& context, device::Queue& queue,
                                        const DeviceBlock& block, Store& store, bool is_new);

}  // namespace nearkin::gpu
