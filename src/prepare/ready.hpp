// The panels of a whole dense side, made ahead of the joins that load them. The CPU alone uses
// them.
#pragma once

#include <cstddef>
#include <span>

#include "math/filter.h"
#include "nearkin/array.hpp"
#include "prepare/ball.hpp"

namespace nearkin {

// The arrays go by position or by panel. All are empty if the plan has no such sketch.
struct ReadySketches {
  std::span<const std::byte> bytes;
  Array<RowBound> bounds;
  Array<PanelBound> panels;
};

struct ReadyPanels {
  ReadySketches whole;
  ReadySketches projected;
  std::vector<Ball> balls;
};

}  // namespace nearkin
