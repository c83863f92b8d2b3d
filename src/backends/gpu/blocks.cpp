#include "backends/gpu/blocks.hpp"

#include <algorithm>

#include "backends/gpu/sketches.hpp"
#include "backends/gpu/upload.hpp"
#include "platform/numbers.hpp"
#include "platform/prefix.hpp"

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
        },
        kWindowBytes);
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

template <class RowAt>
Buffer upload_rows(const Context& context, Queue& queue, const Rows& rows, std::int64_t count,
                   const RowAt& row_at) {
  const std::size_t row_bytes = storage_of(rows).stride * rows.value_bytes();
  return upload_pieces(
      context, queue, count, [&](std::int64_t at) { return at * row_bytes; },
      [&](std::int64_t at, std::byte* target) { rows.copy(row_at(at), target); });
}

Buffer bring_values(const Context& context, Queue& queue, const DeviceBlock& block,
                    std::span<const int> chosen) {
  const Side& side = *block.slice.side;
  const std::int64_t count = std::ssize(chosen);
  if (side.sent.bytes == 0 && !side.rows.is_on_device())
    return upload_rows(context, queue, side.rows, count,
                       [&](std::int64_t at) { return chosen[at]; });
  const std::size_t row_bytes = block.storage.stride * side.rows.value_bytes();
  Buffer values = context.allocate(count * row_bytes);
  if (side.rows.is_on_device()) {
    queue.launch("gather_rows", context.kernels->grid_for(count * block.storage.stride),
                 {side.rows.dense, block.facts, count, block.storage, values});
  } else {
    const auto row_words = static_cast<int>(row_bytes / sizeof(std::uint32_t));
    queue.launch("move_rows", context.kernels->grid_for(count * row_words),
                 {static_cast<int>(count), row_words, block.facts, side.sent, values});
  }
  return values;
}

// A block with only its facts so far.
DeviceBlock start_block(const Context& context, Queue& queue, const Side& side,
                        std::span<const int> chosen) {
  DeviceBlock block;
  block.slice = {&side, 0, std::ssize(chosen)};
  block.storage = storage_of(side.rows);
  block.facts = upload_each(context, queue, std::ssize(chosen),
                            [&](std::int64_t at) { return side.survey.facts[chosen[at]]; });
  return block;
}

void load_dense(const Context& context, Queue& queue, DeviceBlock& block,
                std::span<const int> chosen) {
  block.values = bring_values(context, queue, block, chosen);
  if (context.plan.route != Route::exact) block.sketches = sketch_on_device(context, queue, block);
}

void interleave(const Context& context, Queue& queue, const DeviceBlock& block) {
  queue.launch("interleave_rows",
               context.kernels->grid_for(block.slice.count * (block.storage.columns / kStretch)),
               {static_cast<int>(block.slice.count), block.storage, block.values});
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
         buffer_of(entries * rows.value_bytes() + kWindowBytes) +
         buffer_of(entries * sizeof(int) + kWindowBytes) +
         buffer_of((panel.count + 1) * sizeof(std::int64_t));
}

std::unique_ptr<DeviceBlock> load_block(const Context& context, const Slice& slice) {
  const std::shared_ptr<Queue> queue = context.kernels->borrow_queue();
  const std::span<const int> chosen =
      std::span(slice.side->order).subspan(slice.begin, slice.count);
  auto block = std::make_unique<DeviceBlock>(start_block(context, *queue, *slice.side, chosen));
  block->slice = slice;
  if (context.plan.is_sparse) {
    load_sparse(context, *queue, *block);
  } else {
    load_dense(context, *queue, *block, chosen);
    if (context.plan.skips_tiles) block->sketches.centres = centre_panels(context, *queue, *block);
    interleave(context, *queue, *block);
  }
  return block;
}

Buffer send_rows(const Context& context, const Rows& rows) {
  const std::shared_ptr<Queue> queue = context.kernels->borrow_queue();
  Buffer values = upload_rows(context, *queue, rows, rows.count, std::identity());
  queue->finish();
  return values;
}

DeviceBlock sketch_rows(const Context& context, Queue& queue, const Side& side,
                        std::span<const int> chosen) {
  DeviceBlock block = start_block(context, queue, side, chosen);
  load_dense(context, queue, block, chosen);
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
    lists->pages =
        touch_pages(std::as_writable_bytes(std::span(store.list(slice.begin), slice.count * k)));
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
