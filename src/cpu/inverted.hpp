// The inverted index: a row's products with a segment are gathered column by column, in float32.
// They serve as a filter like the 8-bit ones do, with a bound on their rounding.
#pragma once

#include "cpu/tiles.hpp"

namespace nearkin::cpu {

// At most this much of a segment is due to one row with this many entries.
std::size_t segment_bytes(std::int64_t rows, std::int64_t entries);

// Indexes one segment of `block`, and sets its rows' bounds.
Segment build_segment(const Space& space, CpuBlock& block, std::int64_t segment);

// For each column of `a`, its place in `b`, or -1.
Array<int> match_columns(const Segment& a, const Segment& b);

// Compares `rows`, which lie in one segment of the scorer's `a`, with a segment of its `b`.
void scan_segment(Scorer& scorer, Range rows, std::int64_t b_segment, std::span<const int> matches);

constexpr std::size_t kScanScratchBytes = std::size_t{Segment::kRows} * 32;

}  // namespace nearkin::cpu
