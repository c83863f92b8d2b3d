#include "backends/cpu/horizons.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "platform/clones.hpp"
#include "platform/parallel.hpp"
#include "prepare/row_math.hpp"

namespace nearkin::cpu {
namespace {

struct AxisSums {
  int sum = 0;
  int square = 0;
};

// Any axis is right; this one parts two panels best. Over at most 2^14 columns, it is no longer
// than a sketch.
NEARKIN_VECTOR_CLONES AxisSums draw_axis(std::span<const float> from, std::span<const float> to,
                                         std::int8_t* __restrict axis) {
  int peak = 0;
  for (std::size_t at = 0; at < from.size(); ++at) {
    peak = std::max(peak, std::bit_cast<int>(std::abs(to[at] - from[at])));
  }
  const float steps = 127 / std::max(std::bit_cast<float>(peak), 1e-30F);
  AxisSums sums;
  for (std::size_t at = 0; at < from.size(); ++at) {
    const auto value = static_cast<int>((to[at] - from[at]) * steps);
    axis[at] = static_cast<std::int8_t>(value);
    sums.sum += value;
    sums.square += value * value;
  }
  return sums;
}

}  // namespace

Horizons::Horizons(const Space& space, const CpuBlock& block, const CpuLists* lists)
    : block(block),
      panels(block.balls.size()),
      reaches(panels.empty() ? 0 : block.bounds.size(), -INFINITY),
      space_(space),
      lists_(lists) {
  refresh();
}

void Horizons::refresh() {
  if (lists_ == nullptr) return;
  const Demands& demands = is_projected() ? lists_->projected_demands : lists_->demands;
  parallel_for(std::ssize(panels), 32, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t panel = begin; panel < end; ++panel) {
      const Range rows = panel_rows(block, panel);
      double least = INFINITY;
      double most = -INFINITY;
      for (std::int64_t row = rows.begin; row < rows.end; ++row) {
        const double cutoff = lists_->cutoff(row);
        least = std::min(least, cutoff);
        most = std::max(most, cutoff);
        if (!reaches.empty()) reaches[row] = demands[row].load(std::memory_order_relaxed).weight1;
      }
      panels[panel] = {squared_reach(space_.metric, least, space_.slack),
                       squared_reach(space_.metric, most, space_.slack)};
    }
  });
}

double Tile::centre_distance() const {
  return std::sqrt(squared_distance(a.block.balls[a_panel].centre, b.block.balls[b_panel].centre));
}

bool Tile::is_idle(double centre_distance) const {
  const std::optional<int>& label = a.block.sole_labels[a_panel];
  return (label && label == b.block.sole_labels[b_panel]) ||
         balls_are_apart(centre_distance,
                         a.block.balls[a_panel].radius + b.block.balls[b_panel].radius,
                         std::max(a.panels[a_panel].most_square, b.panels[b_panel].most_square));
}

bool Tile::is_crowded(double centre_distance) const {
  const double least = std::max(a.panels[a_panel].least_square, b.panels[b_panel].least_square);
  return centre_distance * centre_distance <= least + 1e-200;
}

Axis::Axis(const Kernels& kernels, const Tile& tile, const Lobe& from, const Lobe& to,
           std::span<std::int8_t> scratch) {
  const AxisSums sums = draw_axis(from.centre, to.centre, scratch.data());
  const auto rows_along = [&](const Horizons& side, std::int64_t panel, const Lobe& lobe, float far,
                              float* places) {
    const PanelBound& bound = side.sketches().panels[panel];
    kernels.place({scratch.data(), &sums.sum, side.sketches().sketch_width},
                  side.sketches().sketches_from(panel * kPanelRows), lobe.begin, lobe.end,
                  place_unit(std::max(sums.square, 1), bound.steps), places);
    std::fill(places, places + lobe.begin, far);
    std::fill(places + lobe.end, places + kPanelRows, far);
    return AxisRows{places, &side.reaches[panel * kPanelRows], bound.spread1};
  };
  // It is finite, since an infinite reach from an infinite place would be NaN.
  constexpr float kFar = 1e30F;
  a = rows_along(tile.a, tile.a_panel, from, -kFar, places_[0]);
  b = rows_along(tile.b, tile.b_panel, to, kFar, places_[1]);
}

}  // namespace nearkin::cpu
