// Orders dense rows so that those of a panel, and of each strip in it, lie close together.
// Thresholds are then tight after a few tiles, and far tiles can be left out: see math/apart.h.
//
//   rows -> leading principal components -> nearest of some centres -> halved, down to strips
//
// No result depends on the order, so nothing here has to be exact.
#pragma once

#include "prepare/plan.hpp"

namespace nearkin {

// The working memory of `order_by_cluster`.
std::size_t cluster_bytes(const Side& side);

// `side` is on the host, and `plan` has its centre. `positions` is empty, or has those that an
// earlier call gave these rows, which then need not be read.
void order_by_cluster(const Plan& plan, Side& side, std::span<const int> positions = {});

}  // namespace nearkin
