#include "gpu/blocks.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <ranges>

#include "core/numbers.hpp"
#include "core/parallel.hpp"
#include "gpu/resident.hpp"
#include "prepare/sketch.hpp"

namespace nearkin::gpu {
namespace {

using device::Buffer;
using device::Queue;

constexpr SketchLayout kLayout{kPanelRows, kPieceBytes, 0};

Footprint buffer_of(std::size_t bytes) { return {bytes, bytes}; }

std::size_t padded_rows(const Slice& slice) { return round_up(slice.count, kPanelRows); }

Storage storage_of(const Rows& rows) {
  const int columns = rows.is_sparse ? 0 : static_cast<int>(rows.columns);
  // Rows that start on a 32-byte sector take fewer reads.
  return {columns, columns < 32 ? columns : round_up(columns, kLanes), rows.is_float64 ? 1 : 0};
}

// Fills a new buffer with `count` pieces, which all threads write straight into page-locked
// memory. Piece n starts at `start_of(n)`, and `write(n, target)` may be called twice for it.
template <class StartOf, class Write>
Buffer upload_pieces(const Context& context, Queue& queue, std::int64_t count,
                     const StartOf& start_of, const Write& write) {
  Buffer buffer = context.allocate(start_of(count));
  queue.upload(buffer, buffer.bytes, [&](std::size_t offset, std::span<std::byte> chunk) {
    const auto pieces_before = [&](std::size_t limit) {
      return *std::ranges::partition_point(std::views::iota(std::int64_t{0}, count),
                                           [&](std::int64_t n) { return start_of(n) < limit; });
    };
    const std::size_t limit = offset + chunk.size();
    const std::int64_t first = pieces_before(offset + 1) - 1;
    const std::int64_t pieces = pieces_before(limit) - first;
    constexpr std::int64_t kGrainBytes = 64 << 10;
    const std::int64_t grain = ceil_div(pieces * kGrainBytes, std::ssize(chunk));
    parallel_for(pieces, grain, [&](std::int64_t begin, std::int64_t end) {
      for (std::int64_t n = first + begin; n < first + end; ++n) {
        const std::size_t start = start_of(n);
        const std::size_t stop = start_of(n + 1);
        if (start >= offset && stop <= limit) {
          write(n, chunk.data() + (start - offset));
          continue;
        }
        Array<std::byte> whole(stop - start);
        write(n, whole.data());
        const std::size_t from = std::max(start, offset);
        std::memcpy(&chunk[from - offset], &whole[from - start], std::min(stop, limit) - from);
      }
    });
  });
  return buffer;
}

// One `value_at(n)` for each n below `count`.
template <class ValueAt>
Buffer upload_each(const Context& context, Queue& queue, std::int64_t count,
                   const ValueAt& value_at) {
  using Value = std::decay_t<decltype(value_at(0))>;
  return upload_pieces(
      context, queue, count, [](std::int64_t n) { return n * sizeof(Value); },
      [&](std::int64_t n, std::byte* target) { *reinterpret_cast<Value*>(target) = value_at(n); });
}

template <class Vector>
Buffer upload_all(const Context& context, Queue& queue, const Vector& values) {
  Buffer buffer = context.allocate(std::span(values).size_bytes());
  queue.write(buffer, values.data(), buffer.bytes);
  return buffer;
}

Buffer upload_labels(const Context& context, Queue& queue, const Slice& slice) {
  if (!context.plan.has_groups) return {};
  return upload_each(context, queue, static_cast<std::int64_t>(padded_rows(slice)),
                     [&](std::int64_t at) { return at < slice.count ? slice.facts(at).label : 0; });
}

void load_sparse(const Context& context, Queue& queue, DeviceBlock& block) {
  const Slice& slice = block.slice;
  const Rows& rows = slice.side->rows;
  Array<std::int64_t> offsets(slice.count + 1);
  offsets[0] = 0;
  parallel_for(slice.count, 4096, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t at = begin; at < end; ++at) offsets[at + 1] = rows.length(slice.row(at));
  });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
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
}

void load_dense(const Context& context, Queue& queue, DeviceBlock& block) {
  const Slice& slice = block.slice;
  const Rows& rows = slice.side->rows;
  const std::size_t row_bytes = block.storage.stride * rows.value_bytes();
  if (rows.is_on_device()) {
    block.values = context.allocate(slice.count * row_bytes);
    gather_rows(queue, rows, block.facts, slice.count, block.storage, block.values);
    return;
  }
  block.values = upload_pieces(
      context, queue, slice.count, [&](std::int64_t at) { return at * row_bytes; },
      [&](std::int64_t at, std::byte* target) { rows.copy(slice.row(at), target); });
}

Sketches sketch_on_device(const Context& context, Queue& queue, const DeviceBlock& block,
                          const Buffer& centre) {
  const Plan& plan = context.plan;
  const std::size_t rows = padded_rows(block.slice);
  Sketches sketches{.bytes = context.allocate(rows * plan.sketch_width),
                    .bounds = context.allocate(rows * sizeof(RowBound)),
                    .panels = context.allocate(rows / kPanelRows * sizeof(PanelBound)),
                    .labels = upload_labels(context, queue, block.slice)};
  queue.launch(
      "sketch_dense", {static_cast<std::int64_t>(rows / kPanelRows), context.kernels->group_size},
      {plan.space, plan.sketch_width, static_cast<int>(block.slice.count), block.storage,
       block.values, block.facts, centre, sketches.bytes, sketches.bounds, sketches.panels});
  return sketches;
}

}  // namespace

Buffer Context::allocate(std::size_t bytes) const {
  MemoryMeter::Lease lease = meter.lease(bytes);
  Buffer buffer = device.allocate(bytes);
  void* handle = buffer.handle.get();
  using Owner = std::pair<MemoryMeter::Lease, Buffer>;
  return {{std::make_shared<Owner>(std::move(lease), std::move(buffer)), handle}, bytes};
}

Footprint sketches_footprint(const Plan& plan) {
  if (plan.route == Route::exact) return {};
  return buffer_of(std::size_t{kPanelRows} * plan.sketch_width) +
         buffer_of(kPanelRows * sizeof(RowBound)) + buffer_of(sizeof(PanelBound)) +
         buffer_of(plan.has_groups ? kPanelRows * sizeof(int) : 0);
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

Footprint DeviceBlock::footprint(const Plan& plan, const Slice& panel) {
  const Rows& rows = panel.side->rows;
  const Footprint common = buffer_of(panel.count * sizeof(RowFacts)) + sketches_footprint(plan);
  if (!rows.is_sparse) {
    // The centre is there only while a block is sketched.
    return common + buffer_of(panel.count * rows.value_bytes() * storage_of(rows).stride) +
           buffer_of(std::span(plan.centre).size_bytes());
  }
  const std::size_t entries = panel.entries();
  return common + buffer_of(entries * rows.value_bytes()) + buffer_of(entries * sizeof(int)) +
         buffer_of((panel.count + 1) * sizeof(std::int64_t));
}

std::unique_ptr<DeviceBlock> load_block(const Context& context, const Slice& slice) {
  auto block = std::make_unique<DeviceBlock>();
  Buffer centre;
  const std::shared_ptr<Queue> queue = context.kernels->borrow_queue();
  block->slice = slice;
  block->storage = storage_of(slice.side->rows);
  block->facts =
      upload_each(context, *queue, slice.count, [&](std::int64_t at) { return slice.facts(at); });
  context.plan.is_sparse ? load_sparse(context, *queue, *block)
                         : load_dense(context, *queue, *block);
  if (context.plan.route != Route::exact && context.plan.is_sparse) {
    Array<RowBound> bounds;
    block->sketches = upload_sketches(context, *queue, slice, bounds);
  } else if (context.plan.route != Route::exact) {
    centre = upload_all(context, *queue, context.plan.centre);
    block->sketches = sketch_on_device(context, *queue, *block, centre);
  }
  queue->finish();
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
