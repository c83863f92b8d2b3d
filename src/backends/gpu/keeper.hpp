// Takes pairs of rows on a device to the lists:
//
//   hits -> sift -> pairs -> rescore -> keys -> lists -> tighter demands
//   an exact kernel -> pairs and keys -----------^
#pragma once

#include "backends/gpu/filter.hpp"

namespace nearkin::gpu {

// A join's blocks and lists, as a device holds them.
struct Sides {
  explicit Sides(const Join& join)
      : a(static_cast<const DeviceBlock&>(join.a)),
        of_a(device_lists(&join.of_a)),
        b(static_cast<const DeviceBlock&>(join.b)),
        of_b(device_lists(join.of_b)) {}

  const DeviceBlock& a;
  const DeviceLists& of_a;
  const DeviceBlock& b;
  const DeviceLists& of_b;  // Without a store or buffers if its rows have no lists.
  int k = of_a.store->list_size();

  bool has_two_lists() const { return of_b.store != nullptr && &of_a != &of_b; }
};

class Keeper {
 public:
  static constexpr std::size_t kBytesPerHit = sizeof(Pair) + sizeof(double) + 2 * sizeof(int);

  Keeper(const Context& context, device::Queue& queue, std::int64_t capacity);

  // Rescores and keeps a round's hits, and returns how many it had to rescore. With `best_first`,
  // those that look nearest go first, and the others are then tested again.
  std::int64_t take_hits(const Sides& sides, const Round& round, const Filter& filter,
                         const HitCounts& counts, bool best_first);
  // The first of `counters`. It waits for the queue.
  std::uint32_t count_pairs();
  // Offers the lists the first `count` pairs, which have their keys.
  void keep(const Sides& sides, int count);

  // Between rounds, other steps may use these as scratch.
  device::Buffer pairs;
  device::Buffer keys;
  device::Buffer links;
  device::Buffer counters;

 private:
  void sort_pairs(const Sides& sides, int count);
  void rescore(const Sides& sides, int count);
  void send_edges(const Sides& sides, int count);

  const Context& context_;
  device::Queue& queue_;
};

}  // namespace nearkin::gpu
