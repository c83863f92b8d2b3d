#pragma once

#include "corpus/order/directions.hpp"
#include "platform/radix_sort.hpp"

namespace nearkin {

// Finds `count` centres for the points that `items` name, and sorts the items by their nearest
// centre, whose number becomes their key. Centres with consecutive numbers tend to be near.
void sort_by_centre(const FloatRows& points, std::span<Ranked> items, std::int64_t count);

}  // namespace nearkin
