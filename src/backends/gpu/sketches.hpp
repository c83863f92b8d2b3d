// The three ways in which a block's sketches come to be on a device.
#pragma once

#include "backends/gpu/blocks.hpp"

namespace nearkin::gpu {

Footprint sketches_footprint(const Plan& plan);

// Sketches on the host. `bounds` gets a copy of what the device has.
Sketches upload_sketches(const Context& context, device::Queue& queue, const Slice& slice,
                         Array<RowBound>& bounds);

// Folds on the host, and sends only the bytes that are not zero. It waits for the queue.
Sketches upload_fold(const Context& context, device::Queue& queue, const DeviceBlock& block,
                     std::span<const std::int64_t> offsets);

// Sketches dense values that are not yet interleaved. It waits for the queue.
Sketches sketch_on_device(const Context& context, device::Queue& queue, const DeviceBlock& block);

// Makes the block's centres, on the device and on the host. It waits for the queue.
void centre_leaves(const Context& context, device::Queue& queue, DeviceBlock& block);

}  // namespace nearkin::gpu
