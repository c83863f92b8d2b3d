// The inverted route: a row's products with a segment are gathered column by column, in float32.
// They serve as a filter like the 8-bit ones do, with a bound on their rounding.
#pragma once

#include "backends/cpu/crew.hpp"

namespace nearkin::cpu {

void join_segments(const Assignment& assignment);

// For each thread.
constexpr std::size_t kScanScratchBytes = std::size_t{Segment::kRows} * 20;

}  // namespace nearkin::cpu
