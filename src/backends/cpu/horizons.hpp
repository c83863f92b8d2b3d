// Leaves out the pairs of clustered panels that the bounds of math/apart.h rule out.
#pragma once

#include "backends/cpu/tiles.hpp"

namespace nearkin::cpu {

// How far the rows of a block still reach. It is a copy, and safe when stale.
class Horizons {
 public:
  static constexpr std::size_t kBytesPerRow = sizeof(float) + 1;

  // Without lists, nothing reaches anywhere.
  Horizons(const Space& space, const CpuBlock& block, const CpuLists* lists);
  void refresh();

  struct Panel {
    double least_square = -INFINITY;  // Of the rows' `squared_reach`.
    double most_square = -INFINITY;
  };

  // The narrowest sketches give places most cheaply.
  bool is_projected() const { return !block.projected.panels.empty(); }
  const Sketches& sketches() const { return is_projected() ? block.projected : block; }

  const CpuBlock& block;
  std::vector<Panel> panels;
  Array<float> reaches;  // As in `AxisRows`. Empty on the exact route.

 private:
  const Space& space_;
  const CpuLists* lists_;
};

// A panel of each side of a join.
struct Tile {
  const Horizons& a;
  std::int64_t a_panel;
  const Horizons& b;
  std::int64_t b_panel;

  double centre_distance() const;
  // Whether no pair of it can enter a list.
  bool is_idle(double centre_distance) const;
  // Whether every row reaches past the other panel's centre, so that an axis would part little.
  bool is_crowded(double centre_distance) const;
};

// The rows of a tile's panels, along the axis from a lobe of one to a lobe of the other. Rows
// outside those lobes are moved far apart.
class Axis {
 public:
  // `scratch` has a sketch's width.
  Axis(const Kernels& kernels, const Tile& tile, const Lobe& from, const Lobe& to,
       std::span<std::int8_t> scratch);
  Axis(const Axis&) = delete;
  Axis& operator=(const Axis&) = delete;

  AxisRows a{};
  AxisRows b{};

 private:
  alignas(64) float places_[2][kPanelRows];
};

}  // namespace nearkin::cpu
