// Orders dense rows so that those of a panel, and of each strip in it, lie close together.
// Thresholds are then tight after a few tiles, and far tiles can be left out: see math/apart.h.
//
//   rows -> leading principal components -> nearest of some centres -> halved, down to strips
//
// No result depends on the order, so nothing here has to be exact.
#pragma once

#include "prepare/directions.hpp"
#include "prepare/plan.hpp"

namespace nearkin {

// An order that puts after each centre the nearest that is left, since panels straddle cells.
// Row i of `nearness` is greatest for the centre that is nearest to centre i.
std::vector<int> chain_of(const FloatRows& nearness);

// The working memory of `order_by_cluster`.
std::size_t cluster_bytes(const Side& side);

// `side` is on the host, and `plan` has its centre.
void order_by_cluster(const Plan& plan, Side& side);

// Gives the rows the order of `positions`, which an earlier job found for them.
void order_as_before(Side& side, std::span<const int> positions);

}  // namespace nearkin
