#include "backends/gpu/blocks.hpp"

#include <algorithm>
#include <bit>

#include "backends/gpu/sketches.hpp"
#include "backends/gpu/upload.hpp"
#include "corpus/box_tree.hpp"
#include "platform/numbers.hpp"
#include "platform/prefix.hpp"
#include "tuning/optimizations.hpp"

namespace nearkin::gpu {
namespace {

using device::Buffer;
using device::Queue;

// Rows of bits need no values beside their sketches.
Storage storage_of(const Plan& plan, const Rows& rows) {
  const int columns =
      rows.is_sparse || plan.route == Route::bits ? 0 : static_cast<int>(rows.columns);
  // A row takes fewer reads if it starts on a sector, and a long one, on a cache line.
  const int unit = columns < kStretch ? 1 : columns < 8 * kStretch ? int{kLanes} : int{kStretch};
  return {columns, round_up(columns, unit), rows.is_float64 ? 1 : 0, 0};
}

void load_sparse(const Context& context, Queue& queue, DeviceBlock& block) {
  const Slice& slice = block.slice;
  const Rows& rows = slice.corpus->rows;
  const Array<std::int64_t> offsets =
      offsets_of(slice.count, [&](std::int64_t at) { return rows.length(slice.row(at)); });
  block.offsets = upload_all(context, queue, offsets);
  // Only `rescore_sparse` reads runs.
  if (context.plan.has_filter() && context.plan.space.in_lanes == 0) {
    const std::int64_t long_rows = sum_of(slice.count, 1 << 16, [&](std::int64_t at) {
      return offsets[at + 1] - offsets[at] > kLongRow ? 1 : 0;
    });
    block.storage.has_runs = long_rows > 0 && use(Optimization::long_rows, long_rows) ? 1 : 0;
  }
  const auto upload = [&](const void* entries, std::size_t entry_bytes) {
    return upload_pieces(
        context, queue, slice.count, [&](std::int64_t at) { return offsets[at] * entry_bytes; },
        [&](std::int64_t at, std::byte* target) {
          const auto* source = static_cast<const std::byte*>(entries);
          std::copy_n(source + rows.offsets[slice.row(at)] * entry_bytes,
                      (offsets[at + 1] - offsets[at]) * entry_bytes, target);
        },
        kWindowBytes);
  };
  block.ids = upload(rows.ids, sizeof(int));
  block.values = upload(rows.values, rows.value_bytes());
  if (context.plan.route == Route::folded) {
    block.sketches = upload_fold(context, queue, block, offsets);
  }
  queue.finish();
}

Buffer bring_values(const Context& context, Queue& queue, const DeviceBlock& block) {
  const Slice& slice = block.slice;
  const Rows& rows = slice.corpus->rows;
  const std::size_t row_bytes = block.storage.stride * rows.value_bytes();
  if (rows.is_on_device()) {
    Buffer values = context.allocate(slice.count * row_bytes);
    queue.launch("gather_rows", context.kernels->grid_for(slice.count * block.storage.stride),
                 {rows.dense, block.facts, slice.count, block.storage, values});
    return values;
  }
  // No result depends on the values at an empty position.
  const auto row_at = [&](std::int64_t at) {
    return std::max(slice.row(std::min(at, slice.count - 1)), 0);
  };
  return upload_pieces(
      context, queue, slice.count, [&](std::int64_t at) { return at * row_bytes; },
      [&](std::int64_t at, std::byte* target) {
        if (rows.is_addressable()) prefetch(rows.address(row_at(at + 6)), row_bytes);
        rows.copy(row_at(at), target);
      });
}

void load_boxes(const Context& context, Queue& queue, DeviceBlock& block) {
  const SmallBoxes boxes(block.slice, context.plan.space.metric);
  block.points = upload_all(context, queue, boxes.points);
  block.boxes = upload_all(context, queue, boxes.boxes);
  block.box_labels = upload_all(context, queue, boxes.labels);
  block.first_lowest = boxes.first_lowest;
  queue.finish();
}

void interleave(const Context& context, Queue& queue, const DeviceBlock& block) {
  queue.launch("interleave_rows",
               context.kernels->grid_for(block.slice.count * (block.storage.columns / kStretch)),
               {static_cast<int>(block.slice.count), block.storage, block.values});
  queue.finish();
}

int chains_for(const Plan& plan, int list_size) {
  if (plan.route == Route::boxes) return 1;  // A descent keeps its list by itself.
  return static_cast<int>(
      std::clamp<unsigned>(std::bit_ceil<unsigned>(list_size) / 2, kLeastChains, kMostChains));
}

}  // namespace

Footprint DeviceBlock::footprint(const Plan& plan, const Slice& leaf) {
  const Rows& rows = leaf.corpus->rows;
  const Footprint common =
      buffer_of(leaf.count * sizeof(RowFacts)) + sketches_footprint(plan) +
      buffer_of(plan.route == Route::boxes
                    ? SmallBoxes::leaf_bytes(num_coordinates(plan.space.metric, rows.columns))
                    : 0);
  if (!rows.is_sparse) {
    // The centre is there only while a block is sketched.
    return common + buffer_of(leaf.count * rows.value_bytes() * storage_of(plan, rows).stride) +
           buffer_of(std::span(plan.centre).size_bytes());
  }
  const std::size_t entries = leaf.entries();
  // So are the words of a fold.
  const std::size_t words = plan.route == Route::folded ? entries : 0;
  return common + buffer_of(words * sizeof(std::uint32_t)) +
         buffer_of(entries * rows.value_bytes() + kWindowBytes) +
         buffer_of(entries * sizeof(int) + kWindowBytes) +
         buffer_of((leaf.count + 1) * sizeof(std::int64_t));
}

std::unique_ptr<DeviceBlock> load_block(const Context& context, const Slice& slice) {
  const std::shared_ptr<Queue> queue = context.kernels->borrow_queue();
  auto block = std::make_unique<DeviceBlock>();
  block->slice = slice;
  block->storage = storage_of(context.plan, slice.corpus->rows);
  block->facts = upload_each(context, *queue, slice.count,
                             [&](std::int64_t at) { return slice.facts_in_turn(at); });
  const Plan& plan = context.plan;
  if (plan.is_sparse) {
    load_sparse(context, *queue, *block);
  } else if (plan.route != Route::bits) {
    block->values = bring_values(context, *queue, *block);
    if (plan.space.product == kSignedProducts)
      block->sketches = sketch_on_device(context, *queue, *block);
    if (plan.has_axes()) centre_leaves(context, *queue, *block);
    interleave(context, *queue, *block);
  }
  if (plan.has_filter() && block->sketches.bytes.bytes == 0) {
    Array<RowBound> bounds;
    block->sketches = upload_sketches(context, *queue, slice, bounds);
    queue->finish();
  }
  if (plan.route == Route::boxes) load_boxes(context, *queue, *block);
  return block;
}

Footprint DeviceLists::footprint(const Plan& plan, int list_size) {
  if (list_size == 0) return {};
  constexpr std::size_t kRows = kLeafRows;
  return buffer_of(kRows * list_size * sizeof(Entry)) + buffer_of(kRows * sizeof(Demand)) +
         buffer_of(sizeof(double)) + buffer_of(kRows * chains_for(plan, list_size) * sizeof(int)) +
         buffer_of(kRows * slots_per_row(plan, list_size) * sizeof(int));
}

const DeviceLists& device_lists(const Lists* lists) {
  static const DeviceLists kNoLists;
  return lists != nullptr ? static_cast<const DeviceLists&>(*lists) : kNoLists;
}

std::unique_ptr<DeviceLists> open_lists(const Context& context, Queue& queue,
                                        const DeviceBlock& block, Store& store, bool is_new) {
  const Slice& slice = block.slice;
  const int rows = static_cast<int>(slice.count);
  const int k = store.list_size();
  const bool is_filtered = context.plan.has_filter();
  auto lists = std::make_unique<DeviceLists>();
  lists->store = &store;
  lists->heaps = context.allocate(slice.count * k * sizeof(Entry));
  lists->cutoffs = context.allocate(slice.num_leaves() * sizeof(double));
  lists->chains_per_row = std::min(chains_for(context.plan, k), context.kernels->group_size);
  lists->chains = context.allocate(slice.count * lists->chains_per_row * sizeof(int));
  lists->slots =
      context.allocate(slice.count * DeviceLists::slots_per_row(context.plan, k) * sizeof(int));
  if (is_filtered) lists->demands = context.allocate(padded_rows(slice) * sizeof(Demand));
  if (!store.allowed.empty()) lists->allowed = upload_all(context, queue, store.allowed);

  queue.fill(lists->chains, lists->chains.bytes, static_cast<std::uint32_t>(kEndOfChain));
  if (is_new) {
    const std::span stored(store.list(slice.begin), slice.count * k);
    if (!store.outlet) lists->pages = touch_pages(std::as_writable_bytes(stored));
    // The slots are free until the first round, and have room for a threshold per row.
    queue.write(lists->slots, store.thresholds(slice.begin), slice.count * sizeof(double));
    queue.launch("clear_lists", context.kernels->grid_for(slice.count * k),
                 {rows, k, lists->slots, lists->heaps});
  } else {
    queue.write(lists->heaps, store.list(slice.begin), lists->heaps.bytes);
    if (lists->chains_per_row > 1)
      queue.launch("sort_lists", context.kernels->grid_for(rows), {rows, k, lists->heaps});
  }
  if (is_filtered) {
    queue.launch("set_demands", context.kernels->grid_for(round_up(slice.count, kLeafRows)),
                 {context.plan.space, k, lists->heaps, block.sketches.bounds, lists->demands});
  }
  return lists;
}

}  // namespace nearkin::gpu
