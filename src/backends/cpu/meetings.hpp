#pragma once

#include <array>

#include "backends/cpu/kernels.hpp"
#include "backends/cpu/lobes.hpp"

namespace nearkin::cpu {

// Which rows of one panel, `a`, have to meet which of another, `b`.
struct Meetings {
  int count = 0;                                       // At least the bits in `masks`.
  std::uint64_t masks[kPanelStrips][kPanelRows / 64];  // For each strip, a bit for each row of `a`.
  // The rows of `a` that this is about. Those outside are left to another lobe's meetings.
  int a_begin = 0;
  int a_end = kPanelRows;
  // Unless `line_size` is 0, the strips are not those that `b` stores, but cut from these rows.
  int line_size = 0;
  std::array<std::uint8_t, kPanelRows> line;
};

Meetings every_meeting();
// Of the pairs of two lobes, leaves out what an axis from `a` to `b` parts.
Meetings meetings_along(const Kernels& kernels, AxisRows a, const Lobe& a_lobe, AxisRows b,
                        const Lobe& b_lobe, bool may_line_up);

}  // namespace nearkin::cpu
