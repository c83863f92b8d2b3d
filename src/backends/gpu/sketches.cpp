#include "backends/gpu/sketches.hpp"

#include "backends/gpu/upload.hpp"
#include "prepare/sketch.hpp"

namespace nearkin::gpu {
namespace {

using device::Buffer;
using device::Queue;

constexpr SketchLayout kLayout{kPanelRows, kPieceBytes, 0};

Buffer upload_labels(const Context& context, Queue& queue, const Slice& slice) {
  if (!context.plan.has_groups) return {};
  return upload_each(context, queue, static_cast<std::int64_t>(padded_rows(slice)),
                     [&](std::int64_t at) { return at < slice.count ? slice.facts(at).label : 0; });
}

}  // namespace

Footprint sketches_footprint(const Plan& plan) {
  if (plan.route == Route::exact) return {};
  return buffer_of(std::size_t{kPanelRows} * plan.sketch_width) +
         buffer_of(kPanelRows * sizeof(RowBound)) + buffer_of(sizeof(PanelBound)) +
         buffer_of(plan.has_groups ? kPanelRows * sizeof(int) : 0) +
         buffer_of(plan.skips_tiles ? plan.sketch_width : 0);
}

Sketches upload_sketches(const Context& context, Queue& queue, const Slice& slice,
                         Array<RowBound>& bounds) {
  const Plan& plan = context.plan;
  bounds.resize(padded_rows(slice));
  Array<PanelBound> panels(bounds.size() / kPanelRows);
  Sketches sketches;
  sketches.bytes = upload_pieces(
      context, queue, std::ssize(panels),
      [&](std::size_t panel) { return panel * kPanelRows * plan.sketch_width; },
      [&](std::int64_t panel, std::byte* target) {
        panels[panel] =
            sketch_panel(plan, slice, panel, kLayout, target, &bounds[panel * kPanelRows]);
      });
  sketches.bounds = upload_all(context, queue, bounds);
  sketches.panels = upload_all(context, queue, panels);
  sketches.labels = upload_labels(context, queue, slice);
  return sketches;
}

Sketches upload_fold(const Context& context, Queue& queue, const DeviceBlock& block,
                     std::span<const std::int64_t> offsets) {
  const Plan& plan = context.plan;
  const Slice& slice = block.slice;
  Array<RowBound> bounds(padded_rows(slice));
  Array<PanelBound> panels(bounds.size() / kPanelRows);
  const auto first_cell = [&](std::int64_t panel) {
    return offsets[std::min(panel * kPanelRows, slice.count)];
  };
  Array<std::uint32_t> cells(offsets.back());
  parallel_for(std::ssize(panels), 1, [&](std::int64_t panel, std::int64_t /*end*/) {
    const std::span own(cells.data() + first_cell(panel), cells.data() + first_cell(panel + 1));
    panels[panel] = fold_panel(plan, slice, panel, kLayout, own, &bounds[panel * kPanelRows]);
  });
  const Buffer sent = upload_all(context, queue, cells);
  Sketches sketches{.bytes = context.allocate(bounds.size() * plan.sketch_width),
                    .bounds = upload_all(context, queue, bounds),
                    .panels = upload_all(context, queue, panels),
                    .labels = upload_labels(context, queue, slice)};
  queue.fill(sketches.bytes, sketches.bytes.bytes, 0);
  queue.launch(
      "scatter_cells", {std::ssize(panels), context.kernels->group_size},
      {plan.sketch_width, static_cast<int>(slice.count), block.offsets, sent, sketches.bytes});
  queue.finish();
  return sketches;
}

Sketches sketch_on_device(const Context& context, Queue& queue, const DeviceBlock& block) {
  const Plan& plan = context.plan;
  const Buffer centre = upload_all(context, queue, plan.centre);
  const std::size_t rows = padded_rows(block.slice);
  const auto count = static_cast<int>(block.slice.count);
  const device::Grid by_panel{panels_in(count), context.kernels->group_size};
  Sketches sketches{.bytes = context.allocate(rows * plan.sketch_width),
                    .bounds = context.allocate(rows * sizeof(RowBound)),
                    .panels = context.allocate(rows / kPanelRows * sizeof(PanelBound)),
                    .labels = upload_labels(context, queue, block.slice)};
  queue.launch(
      "sketch_dense", by_panel,
      {plan.space, plan.sketch_width, count, plan.is_mixed ? 1 : 0, block.storage, block.values,
       block.facts, centre, sketches.bytes, sketches.bounds, sketches.panels});
  queue.finish();
  return sketches;
}

Buffer centre_panels(const Context& context, Queue& queue, const DeviceBlock& block) {
  const int width = context.plan.sketch_width;
  const auto count = static_cast<int>(block.slice.count);
  Buffer centres = context.allocate(padded_rows(block.slice) / kPanelRows * width);
  queue.launch("centre_panels", {panels_in(count), context.kernels->group_size},
               {width, count, block.sketches.bytes, centres});
  return centres;
}

}  // namespace nearkin::gpu
