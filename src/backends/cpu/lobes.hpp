// Where the rows of a panel lie, for drawing axes. No result depends on it.
#pragma once

#include <cstdint>
#include <vector>

namespace nearkin::cpu {

struct Sketches;

// Consecutive rows of a panel, counted from its first, and the mean of their sketches.
struct Lobe {
  int begin = 0;
  int end = 0;
  std::vector<float> centre;
  bool is_part = false;  // Whether the panel has another.
};

// A panel that holds the end of one cluster and the start of the next is two lobes, and no one
// axis parts both of them well from another panel.
struct Outline {
  Lobe whole;
  std::vector<Lobe> lobes;  // Two, or else `whole` again.
};

// The panel has `count` rows.
Outline outline_of(const Sketches& sketches, std::int64_t panel, int count);

}  // namespace nearkin::cpu
