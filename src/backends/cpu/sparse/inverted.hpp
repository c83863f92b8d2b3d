// The inverted route: a row's products with a segment are gathered column by column, in float32.
// They serve as a filter like the 8-bit ones do, with a bound on their rounding.
#pragma once

#include "backends/cpu/threads.hpp"

namespace nearkin::cpu {

// What one thread needs, besides that which `segment_bytes` counts.
constexpr std::size_t kScanScratchBytes = std::size_t{Segment::kRows} * 20;

// Each patch of the band is whole.
void scan_segments(const Assignment& assignment, const Band& band);

}  // namespace nearkin::cpu
