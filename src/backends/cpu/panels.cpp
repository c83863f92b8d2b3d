#include "backends/cpu/panels.hpp"

#include <algorithm>

#include "backends/cpu/strip_filter.hpp"
#include "platform/numbers.hpp"
#include "platform/parallel.hpp"
#include "prepare/projection.hpp"

namespace nearkin::cpu {
namespace {

using SketchPanel = decltype(sketch_panel);

int projected_width(const Plan& plan) { return plan.projection ? plan.projection->width() : 0; }

void allocate(const Slice& slice, int width, const ReadySketches* ready, Sketches& target) {
  const std::int64_t rows = round_up(slice.count, kPanelRows);
  target.sketch_width = width;
  target.own_bytes.resize(ready != nullptr ? 0 : rows * width);
  target.bytes =
      ready != nullptr ? ready->bytes.data() + slice.begin * width : target.own_bytes.data();
  target.bounds.resize(rows);
  target.panels.resize(rows / kPanelRows);
  target.terms.resize(width > 0 ? rows : 0);
}

void fill(SketchPanel* sketch, const Plan& plan, const Slice& slice, std::int64_t panel,
          const ReadySketches* ready, Sketches& target) {
  const std::int64_t first = panel * kPanelRows;
  if (ready != nullptr) {
    target.panels[panel] = ready->panels[slice.begin / kPanelRows + panel];
    std::copy_n(&ready->bounds[slice.begin + first], kPanelRows, &target.bounds[first]);
  } else {
    target.panels[panel] =
        sketch(plan, slice, panel, kLayout, &target.own_bytes[first * target.sketch_width],
               &target.bounds[first]);
  }
  for (std::int64_t row = first; row < first + kPanelRows; ++row) {
    target.terms[row] = {target.bounds[row].half_square, target.bounds[row].weight2};
  }
}

const ReadySketches* ready_of(const Slice& slice, ReadySketches ReadyPanels::* kind) {
  return slice.side->ready ? &(*slice.side->ready.*kind) : nullptr;
}

}  // namespace

void allocate_panels(const Plan& plan, CpuBlock& block) {
  const Slice& slice = block.slice;
  if (plan.route != Route::exact)
    allocate(slice, plan.sketch_width, ready_of(slice, &ReadyPanels::whole), block);
  if (plan.projection) {
    allocate(slice, projected_width(plan), ready_of(slice, &ReadyPanels::projected),
             block.projected);
  }
  block.balls.resize(plan.is_clustered ? ceil_div(slice.count, kPanelRows) : 0);
}

void fill_panel(const Plan& plan, CpuBlock& block, std::int64_t panel) {
  const Slice& slice = block.slice;
  if (plan.route == Route::quantized)
    fill(sketch_panel, plan, slice, panel, ready_of(slice, &ReadyPanels::whole), block);
  if (plan.projection) {
    fill(project_panel, plan, slice, panel, ready_of(slice, &ReadyPanels::projected),
         block.projected);
  }
  if (!plan.is_clustered) return;
  block.balls[panel] = slice.side->ready
                           ? slice.side->ready->balls[slice.begin / kPanelRows + panel]
                           : enclose(plan, panel_of(slice, panel));
}

std::size_t sketch_bytes(const Plan& plan, const Side& side) {
  return round_up(side.size(), kPanelRows) * (plan.sketch_width + projected_width(plan));
}

ReadyPanels ready_panels(const Plan& plan, const Side& side, std::span<std::byte> bytes) {
  const Slice all{&side, 0, side.size()};
  const std::int64_t num_panels = ceil_div(all.count, kPanelRows);
  const std::span whole = bytes.first(num_panels * kPanelRows * plan.sketch_width);
  const std::span projected = bytes.subspan(whole.size());
  const auto room_for = [&](std::span<std::byte> own) -> ReadySketches {
    const std::int64_t count = own.empty() ? 0 : num_panels;
    return {own, Array<RowBound>(count * kPanelRows), Array<PanelBound>(count)};
  };
  ReadyPanels ready{room_for(whole), room_for(projected),
                    std::vector<Ball>(plan.is_clustered ? num_panels : 0)};
  parallel_for(num_panels, 1, [&](std::int64_t panel, std::int64_t /*end*/) {
    const auto make = [&](SketchPanel* sketch, std::span<std::byte> own, ReadySketches& target) {
      if (own.empty()) return;
      target.panels[panel] =
          sketch(plan, all, panel, kLayout, &own[own.size() / num_panels * panel],
                 &target.bounds[panel * kPanelRows]);
    };
    make(sketch_panel, whole, ready.whole);
    make(project_panel, projected, ready.projected);
    if (plan.is_clustered) ready.balls[panel] = enclose(plan, panel_of(all, panel));
  });
  return ready;
}

}  // namespace nearkin::cpu
