// Joins two blocks on a device, round by round:
//
//   filter -> hits -> sift -> pairs -> rescore -> keys -> lists -> tighter demands
//   exact kernel -----------> pairs and keys ------------^
#pragma once

#include "backends/gpu/filter.hpp"

namespace nearkin::gpu {

class Joiner {
 public:
  // The memory for one hit, from the filter to a list.
  static constexpr std::size_t kBytesPerHit =
      sizeof(Hit) + sizeof(Pair) + sizeof(double) + 2 * sizeof(int);
  static std::size_t fixed_bytes(const Context& context);

  Joiner(const Context& context, std::int64_t capacity);

  device::Queue& queue() { return *queue_; }
  void join(const Join& join, Monitor& monitor, Tally& tally);

 private:
  struct Sides;

  // These two return how full the round left its buffer. Above 1, it has changed no list.
  double run_filtered(const Sides& sides, const Round& round, bool is_leap, Tally& tally);
  double run_exact(const Sides& sides, const Round& round, Tally& tally);

  // Runs a kernel of sift.cl, and then rescores and keeps what it chose. Returns how many that is.
  int take(std::string_view kernel, const Sides& sides, const SiftTask& task, device::Grid grid);
  int count_pairs();
  void sort_pairs(const Sides& sides, const Round& round, int count);
  void keep(const Sides& sides, int count);
  void send_edges(const Sides& sides, int count);

  const Context& context_;
  std::int64_t capacity_;
  std::optional<Filter> filter_;
  device::Buffer pairs_;
  device::Buffer keys_;
  device::Buffer links_;
  device::Buffer counter_;
  Pace exact_pace_;
  bool filter_pays_ = true;  // In the current band.
  std::shared_ptr<device::Queue> queue_;
};

}  // namespace nearkin::gpu
