#include "cpu/horizons.hpp"

#include <algorithm>
#include <bit>

#include "core/clones.hpp"
#include "core/parallel.hpp"
#include "prepare/row_math.hpp"

namespace nearkin::cpu {
namespace {

struct AxisSums {
  int sum = 0;
  int square = 0;
};

// Any axis is right; this one parts two panels best. Over at most 2^14 columns, it is no longer
// than a sketch.
NEARKIN_VECTOR_CLONES AxisSums draw_axis(std::span<const double> from, std::span<const double> to,
                                         std::int8_t* __restrict axis) {
  std::int64_t peak = 0;
  for (std::size_t at = 0; at < from.size(); ++at) {
    peak = std::max(peak, std::bit_cast<std::int64_t>(fabs(to[at] - from[at])));
  }
  const double steps = 127 / std::max(std::bit_cast<double>(peak), 1e-200);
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

Meetings Tile::meetings(const Kernels& kernels, double centre_distance, bool may_line_up,
                        std::span<std::int8_t> axis) const {
  // Where every row reaches past the other panel's centre, there is little to gain.
  const double least = std::max(a.panels[a_panel].least_square, b.panels[b_panel].least_square);
  if (centre_distance * centre_distance <= least + 1e-200) return every_meeting();
  const AxisSums sums =
      draw_axis(a.block.sketched_centres[a_panel], b.block.sketched_centres[b_panel], axis.data());
  if (sums.square == 0) return every_meeting();
  const auto rows_along = [&](const Horizons& side, std::int64_t panel, float* places) {
    const PanelBound& bound = side.sketches().panels[panel];
    kernels.place({axis.data(), &sums.sum, side.sketches().sketch_width},
                  side.sketches().sketches_from(panel * kPanelRows),
                  place_unit(sums.square, bound.steps), places);
    return AxisRows{places, &side.reaches[panel * kPanelRows], bound.spread1};
  };
  alignas(64) float places[2][kPanelRows];
  const AxisRows a_rows = rows_along(a, a_panel, places[0]);
  const AxisRows b_rows = rows_along(b, b_panel, places[1]);
  return meetings_along(kernels, a_rows, b_rows, may_line_up);
}

}  // namespace nearkin::cpu
