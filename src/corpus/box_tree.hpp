// The tree of small boxes over a block of rows with few columns. math/boxes.h descends it.
#pragma once

#include "corpus/corpus.hpp"
#include "math/boxes.h"

namespace nearkin {

struct SmallBoxes {
  SmallBoxes() = default;
  SmallBoxes(const Slice& slice, int metric);

  // The most that they take for one leaf of a block.
  static std::size_t leaf_bytes(std::int64_t columns);

  Array<double> points;
  Array<double> boxes;
  Array<int> labels;
  int columns = 0;
  int first_lowest = 0;

  BoxTree view() const {
    return {points.data(), boxes.data(), labels.data(), columns, first_lowest};
  }
};

}  // namespace nearkin
