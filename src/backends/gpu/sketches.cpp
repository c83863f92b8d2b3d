#include "backends/gpu/sketches.hpp"

#include "backends/gpu/upload.hpp"
#include "sketches/sketch.hpp"

namespace nearkin::gpu {
namespace {

using device::Buffer;
using device::Queue;

constexpr SketchLayout kLayout{kLeafRows, kPieceBytes, 0};

Buffer upload_labels(const Context& context, Queue& queue, const Slice& slice) {
  if (!context.plan.has_groups) return {};
  return upload_each(context, queue, static_cast<std::int64_t>(padded_rows(slice)),
                     [&](std::int64_t at) { return at < slice.count ? slice.facts(at).label : 0; });
}

}  // namespace

Footprint sketches_footprint(const Plan& plan) {
  if (!plan.has_filter()) return {};
  return buffer_of(std::size_t{kLeafRows} * plan.sketch_width) +
         buffer_of(kLeafRows * sizeof(RowBound)) + buffer_of(sizeof(LeafBound)) +
         buffer_of(plan.has_groups ? kLeafRows * sizeof(int) : 0) +
         buffer_of(plan.has_axes() ? plan.sketch_width : 0) +
         buffer_of(plan.has_axes() ? kLeafRows * sizeof(int) : 0);
}

Sketches upload_sketches(const Context& context, Queue& queue, const Slice& slice,
                         Array<RowBound>& bounds) {
  const Plan& plan = context.plan;
  bounds.resize(padded_rows(slice));
  Array<LeafBound> leaves(bounds.size() / kLeafRows);
  SketchLayout layout = kLayout;
  if (plan.space.product == kDifferences) layout.flip = 0x80;  // They are taken of unsigned bytes.
  Sketches sketches;
  sketches.bytes = upload_pieces(
      context, queue, std::ssize(leaves),
      [&](std::size_t leaf) { return leaf * kLeafRows * plan.sketch_width; },
      [&](std::int64_t leaf, std::byte* target) {
        leaves[leaf] = sketch_leaf(plan, slice, leaf, layout, target, &bounds[leaf * kLeafRows]);
      });
  sketches.bounds = upload_all(context, queue, bounds);
  sketches.leaves = upload_all(context, queue, leaves);
  sketches.labels = upload_labels(context, queue, slice);
  return sketches;
}

Sketches upload_fold(const Context& context, Queue& queue, const DeviceBlock& block,
                     std::span<const std::int64_t> offsets) {
  const Plan& plan = context.plan;
  const Slice& slice = block.slice;
  Array<RowBound> bounds(padded_rows(slice));
  Array<LeafBound> leaves(bounds.size() / kLeafRows);
  const auto first_word = [&](std::int64_t leaf) {
    return offsets[std::min(leaf * kLeafRows, slice.count)];
  };
  Array<std::uint32_t> words(offsets.back());
  parallel_each(std::ssize(leaves), 1, [&](std::int64_t leaf) {
    const std::span own(words.data() + first_word(leaf), words.data() + first_word(leaf + 1));
    leaves[leaf] = fold_leaf(plan, slice, leaf, kLayout, own, &bounds[leaf * kLeafRows]);
  });
  const Buffer sent = upload_all(context, queue, words);
  Sketches sketches{.bytes = context.allocate(bounds.size() * plan.sketch_width),
                    .bounds = upload_all(context, queue, bounds),
                    .leaves = upload_all(context, queue, leaves),
                    .labels = upload_labels(context, queue, slice)};
  queue.fill(sketches.bytes, sketches.bytes.bytes, 0);
  queue.launch(
      "scatter_bytes", {std::ssize(leaves), context.kernels->group_size},
      {plan.sketch_width, static_cast<int>(slice.count), block.offsets, sent, sketches.bytes});
  queue.finish();
  return sketches;
}

Sketches sketch_on_device(const Context& context, Queue& queue, const DeviceBlock& block) {
  const Plan& plan = context.plan;
  const Buffer centre = upload_all(context, queue, plan.centre);
  const std::size_t rows = padded_rows(block.slice);
  const auto count = static_cast<int>(block.slice.count);
  const device::Grid by_leaf{leaves_in(count), context.kernels->group_size};
  Sketches sketches{.bytes = context.allocate(rows * plan.sketch_width),
                    .bounds = context.allocate(rows * sizeof(RowBound)),
                    .leaves = context.allocate(rows / kLeafRows * sizeof(LeafBound)),
                    .labels = upload_labels(context, queue, block.slice)};
  queue.launch(
      "sketch_dense", by_leaf,
      {plan.space, plan.sketch_width, count, plan.is_mixed ? 1 : 0, block.storage, block.values,
       block.facts, centre, sketches.bytes, sketches.bounds, sketches.leaves});
  queue.finish();
  return sketches;
}

void centre_leaves(const Context& context, Queue& queue, DeviceBlock& block) {
  const int width = context.plan.sketch_width;
  const std::int64_t leaves = block.slice.num_leaves();
  Sketches& sketches = block.sketches;
  sketches.centres = context.allocate(leaves * width);
  sketches.centre_products = context.allocate(leaves * kLeafRows * sizeof(int));
  queue.launch("centre_leaves", {leaves, context.kernels->group_size},
               {width, sketches.bytes, sketches.leaves, sketches.centres});
  queue.launch("multiply_centres", context.kernels->grid_for(leaves * kLeafRows),
               {width, static_cast<int>(leaves), sketches.bytes, sketches.centres,
                sketches.centre_products});
  Array<std::int8_t> bytes(leaves * width);
  Array<LeafBound> bounds(leaves);
  queue.read(sketches.centres, bytes.data(), bytes.size());
  queue.read(sketches.leaves, bounds.data(), sketches.leaves.bytes);
  block.centre_width = width;
  block.centres.resize(bytes.size());
  for (std::int64_t leaf = 0; leaf < leaves; ++leaf) {
    for (int first = 0; first < width; first += kPieceBytes) {
      std::ranges::transform(
          std::span(bytes).subspan(first * leaves + leaf * kPieceBytes, kPieceBytes),
          &block.centres[leaf * width + first],
          [steps = bounds[leaf].steps](float value) { return value / steps; });
    }
  }
}

}  // namespace nearkin::gpu
