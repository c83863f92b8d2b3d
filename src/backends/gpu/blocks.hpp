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
  Sketches sketches;  // Empty on the exact route.

  static Footprint footprint(const Plan& plan, const Slice& panel);
};

// Uses a queue of its own, and waits for it.
std::unique_ptr<DeviceBlock> load_block(const Context& context, const Slice& slice);

// Makes `Side::sent`, likewise.
device::Buffer send_rows(const Context& context, const Rows& rows);

// Any dense rows of a side without groups, and their sketches. The result is not for a join: its
// slice gives only their number, and its values are not interleaved.
DeviceBlock sketch_rows(const Context& context, device::Queue& queue, const Side& side,
                        std::span<const int> chosen);

struct DeviceLists : Lists {
  device::Buffer heaps;
  device::Buffer demands;
  device::Buffer chains;    // See lists.cl.
  device::Buffer slots;     // See sift.cl.
  std::future<void> pages;  // Of the store, which is being readied for them.

  static int slots_per_row(int list_size) { return 2 * list_size; }
  static Footprint footprint(int list_size);
};

std::unique_ptr<DeviceLists> open_lists(const Context& context, device::Queue& queue,
                                        const DeviceBlock& block, Store& store, bool is_new);

}  // namespace nearkin::gpu
