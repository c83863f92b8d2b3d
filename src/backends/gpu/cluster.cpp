#include "backends/gpu/cluster.hpp"

#include <algorithm>
#include <future>

#include "backends/gpu/blocks.hpp"
#include "platform/numbers.hpp"
#include "platform/stop.hpp"
#include "prepare/cluster.hpp"

namespace nearkin::gpu {
namespace {

constexpr int kCellBits = 11;

std::vector<int> choose_centres(const Side& side) {
  const std::int64_t count =
      std::min<std::int64_t>(ceil_div(side.size(), kPanelRows), 1 << kCellBits);
  std::vector<int> rows = sample_rows(side.size(), count);
  for (int& row : rows) row = side.order[row];
  return rows;
}

// See nearest.cl for the two results.
void compare(const Context& context, device::Queue& queue, const DeviceBlock& block,
             const DeviceBlock& centres, const device::Buffer& nearest,
             const device::Buffer& promises) {
  queue.launch(
      "nearest_centres", context.kernels->grid_for(block.slice.count),
      {context.plan.sketch_width, static_cast<int>(block.slice.count), block.sketches.bytes,
       block.sketches.panels, static_cast<int>(centres.slice.count), centres.sketches.bytes,
       centres.sketches.bounds, centres.sketches.panels, nearest, promises});
}

FloatRows promises_among(const Context& context, device::Queue& queue, const DeviceBlock& centres) {
  FloatRows promises(centres.slice.count, centres.slice.count);
  const device::Buffer on_device = context.allocate(std::span(promises.values).size_bytes());
  compare(context, queue, centres, centres, {}, on_device);
  queue.read(on_device, promises.values.data(), on_device.bytes);
  return promises;
}

// Each centre's place in their chain.
std::vector<std::uint32_t> chain_places(const FloatRows& promises) {
  const std::vector<int> chain = chain_of(promises);
  std::vector<std::uint32_t> places(chain.size());
  for (std::uint32_t at = 0; at < chain.size(); ++at) places[chain[at]] = at;
  return places;
}

// Rows that are four, 64 and more times the usual size come last, or they would spoil the scale of
// many panels. `side` is still in order of scale.
std::uint32_t size_class(const Side& side, std::int64_t position) {
  const auto key_at = [&](std::int64_t at) { return side.survey.sort_keys[side.order[at]]; };
  const std::uint32_t usual = key_at(side.size() / 2);
  return (std::max(key_at(position), usual) - usual + 4) / 8;
}

}  // namespace

void order_by_cluster(const Context& context, Side& side, std::size_t room, bool may_keep) {
  // Larger blocks would make a launch too long for a slow device.
  const auto most_bytes = static_cast<std::size_t>(0x1p30 * context.kernels->product_speed);
  const Footprint panel = DeviceBlock::footprint(context.plan, {&side, 0, kPanelRows});
  const auto block_rows =
      kPanelRows * static_cast<std::int64_t>(std::min(most_bytes, room / 2) / panel.bytes);
  const std::vector<int> chosen = choose_centres(side);
  if (block_rows < std::ssize(chosen)) return;
  if (may_keep && side.rows.count <= block_rows && !side.rows.is_on_device())
    side.sent = send_rows(context, side.rows);

  const std::shared_ptr<device::Queue> queue = context.kernels->borrow_queue();
  const DeviceBlock centres = sketch_rows(context, *queue, side, chosen);
  auto chaining =
      std::async(std::launch::async, chain_places, promises_among(context, *queue, centres));

  Array<int> cells(side.size());
  for (std::int64_t begin = 0; begin < side.size(); begin += block_rows) {
    check_stop();
    const std::int64_t count = std::min(block_rows, side.size() - begin);
    const DeviceBlock block =
        sketch_rows(context, *queue, side, std::span(side.order).subspan(begin, count));
    const device::Buffer nearest = context.allocate(count * sizeof(int));
    compare(context, *queue, block, centres, nearest, {});
    queue->read(nearest, &cells[begin], nearest.bytes);
  }
  const std::vector<std::uint32_t> places = chaining.get();
  reorder(side, sort_by_key(side.size(), [&](std::int64_t at) {
            return size_class(side, at) << kCellBits | places[cells[at]];
          }));
  side.is_clustered = true;
}

}  // namespace nearkin::gpu
