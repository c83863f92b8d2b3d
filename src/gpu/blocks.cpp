#include "gpu/blocks.hpp"

#include <algorithm>

#include "core/numbers.hpp"
#include "core/prefix.hpp"
#include "gpu/sketches.hpp"
#include "gpu/upload.hpp"

namespace nearkin::gpu {
namespace {

using device::Buffer;
using device::Queue;

Storage storage_of(const Rows& rows) {
  const int columns = rows.is_sparse ? 0 : static_cast<int>(rows.columns);
  // A row takes fewer reads if it starts on a sector, and a long one, on a cache line.
  const int unit = columns < kStretch ? 1 : columns < 8 * kStretch ? int{kLanes} : int{kStretch};
  return {columns, round_up(columns, unit), rows.is_float64 ? 1 : 0};
}

void load_sparse(const Context& context, Queue& queue, DeviceBlock& block) {
  const Slice& slice = block.slice;
  const Rows& rows = slice.side->rows;
  const Array<std::int64_t> offsets =
      offsets_of(slice.count, [&](std::int64_t at) { return rows.length(slice.row(at)); });
  block.offsets = upload_all(context, queue, offsets);
  const auto upload = [&](const void* entries, std::size_t entry_bytes) {
    return upload_pieces(
        context, queue, slice.count, [&](std::int64_t at) { return offsets[at] * entry_bytes; },
        [&](std::int64_t at, std::byte* target) {
          const auto* source = static_cast<const std::byte*>(entries);
          std::copy_n(source + rows.offsets[slice.row(at)] * entry_bytes,
                      (offsets[at + 1] - offsets[at]) * entry_bytes, target);
        });
  };
  block.ids = upload(rows.ids, sizeof(int));
  block.values = upload(rows.values, rows.value_bytes());
  if (context.plan.route == Route::folded) {
    block.sketches = upload_fold(context, queue, block, offsets);
  } else if (context.plan.route == Route::quantized) {
    Array<RowBound> bounds;
    block.sketches = upload_sketches(context, queue, slice, bounds);
  }
  queue.finish();
}

void load_dense(const Context& context, Queue& queue, DeviceBlock& block) {
  const Slice& slice = block.slice;
  const Rows& rows = slice.side->rows;
  const std::size_t row_bytes = block.storage.stride * rows.value_bytes();
  if (rows.is_on_device()) {
    block.values = context.allocate(slice.count * row_bytes);
    queue.launch("gather_rows", context.kernels->grid_for(slice.count * block.storage.stride),
                 {rows.dense, block.facts, slice.count, block.storage, block.values});
  } else {
    block.values = upload_pieces(
        context, queue, slice.count, [&](std::int64_t at) { return at * row_bytes; },
        [&](std::int64_t at, std::byte* target) { rows.copy(slice.row(at), target); });
  }
  if (context.plan.route != Route::exact) block.sketches = sketch_on_device(context, queue, block);
  queue.launch("interleave_rows",
               context.kernels->grid_for(slice.count * (block.storage.columns / kStretch)),
               {static_cast<int>(slice.count), block.storage, block.values});
  queue.finish();
}

}  // namespace

Footprint DeviceBlock::footprint(const Plan& plan, const Slice& panel) {
  const Rows& rows = panel.side->rows;
  const Footprint common = buffer_of(panel.count * sizeof(RowFacts)) + sketches_footprint(plan);
  if (!rows.is_sparse) {
    // The centre is there only while a block is sketched.
    return common + buffer_of(panel.count * rows.value_bytes() * storage_of(rows).stride) +
           buffer_of(std::span(plan.centre).size_bytes());
  }
  const std::size_t entries = panel.entries();
  // So are the cells of a fold.
  const std::size_t cells = plan.route == Route::folded ? entries : 0;
  return common + buffer_of(cells * sizeof(std::uint32_t)) +
         buffer_of(entries * rows.value_bytes()) + buffer_of(entries * sizeof(int)) +
         buffer_of((panel.count + 1) * sizeof(std::int64_t));
}

std::unique_ptr<DeviceBlock> load_block(const Context& context, const Slice& slice) {
  auto block = std::make_unique<DeviceBlock>();
  const std::shared_ptr<Queue> queue = context.kernels->borrow_queue();
  block->slice = slice;
  block->storage = storage_of(slice.side->rows);
  block->facts =
      upload_each(context, *queue, slice.count, [&](std::int64_t at) { return slice.facts(at); });
  context.plan.is_sparse ? load_sparse(context, *queue, *block)
                         : load_dense(context, *queue, *block);
  return block;
}

Footprint DeviceLists::footprint(int list_size) {
  if (list_size == 0) return {};
  constexpr std::size_t kRows = kPanelRows;
  return buffer_of(kRows * list_size * sizeof(Entry)) + buffer_of(kRows * sizeof(Demand)) +
         buffer_of(kRows * sizeof(int)) + buffer_of(kRows * slots_per_row(list_size) * sizeof(int));
}

std::unique_ptr<DeviceLists> open_lists(const Context& context, Queue& queue,
                                        const DeviceBlock& block, Store& store, bool is_new) {
  const Slice& slice = block.slice;
  const int rows = static_cast<int>(slice.count);
  const int k = store.list_size();
  const bool is_filtered = context.plan.route != Route::exact;
  auto lists = std::make_unique<DeviceLists>();
  lists->store = &store;
  lists->heaps = context.allocate(slice.count * k * sizeof(Entry));
  lists->chains = context.allocate(slice.count * sizeof(int));
  lists->slots = context.allocate(slice.count * DeviceLists::slots_per_row(k) * sizeof(int));
  if (is_filtered) lists->demands = context.allocate(padded_rows(slice) * sizeof(Demand));

  queue.fill(lists->chains, lists->chains.bytes, static_cast<std::uint32_t>(kEndOfChain));
  if (is_new) {
    // The slots are free until the first round, and have room for a threshold per row.
    queue.write(lists->slots, store.thresholds(slice.begin), slice.count * sizeof(double));
    queue.launch("clear_lists", context.kernels->grid_for(slice.count * k),
                 {rows, k, lists->slots, lists->heaps});
  } else {
    queue.write(lists->heaps, store.list(slice.begin), lists->heaps.bytes);
  }
  if (is_filtered) {
    queue.launch(
        "set_demands", context.kernels->grid_for(round_up(slice.count, kPanelRows)),
        {context.plan.space, rows, k, lists->heaps, block.sketches.bounds, lists->demands});
  }
  return lists;
}

}  // namespace nearkin::gpu
