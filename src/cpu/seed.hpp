#pragma once

#include "cpu/tiles.hpp"

namespace nearkin::cpu {

// A list that takes rows as they come changes about k ln(n / k) times. So before a join, each
// empty list has its threshold lowered to the k-th key of the rows that look nearest in a few
// panels. Those rows are not kept; the join finds them again.
constexpr int kMostSeedPanels = 8;

// How many panels are worth looking at, or 0.
int seed_panels_for(int k);
std::size_t seed_scratch_bytes();

// `rows` of the scorer's `a` lie in one panel, from the start of a strip.
void seed_lists(Scorer& scorer, Range rows, std::span<const int> b_panels);

}  // namespace nearkin::cpu
