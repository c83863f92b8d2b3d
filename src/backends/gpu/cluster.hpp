// Orders dense rows by cluster with a device's help, more coarsely than prepare/cluster.hpp does:
//
//   rows -> sketches -> nearest of a sample of rows -> those in a chain, each beside its nearest
#pragma once

#include "backends/gpu/context.hpp"

namespace nearkin::gpu {

// Takes about `room` bytes of the device's memory at most, and does nothing if they are too few.
// With `may_keep`, rows that all fit travel only once, and stay as `side.sent`.
void order_by_cluster(const Context& context, Side& side, std::size_t room, bool may_keep);

}  // namespace nearkin::gpu
