#pragma once

#include "backends/gpu/kernels.hpp"
#include "search/worker.hpp"
#include "tuning/constants.hpp"

namespace nearkin::gpu {

// What every step of one plan needs.
struct Context {
  const Plan& plan;
  device::Device& device;
  std::unique_ptr<Kernels> kernels;
  MemoryMeter& meter;

  // Whether single tiles are tested along axes, and whether their rows may then be gathered.
  bool tests_tiles() const { return plan.has_axes() && plan.sketch_width <= kMostWeightedColumns; }
  bool may_gather() const { return plan.sketch_width <= kMostGatheredSteps * int{kStepBytes}; }

  // How many tiles make a launch that is short on any device with this filter.
  double safe_tiles() const {
    const double cost = plan.space.product == kDifferences ? tuning::kDifferenceCost : 1;
    return 2e7 * kernels->product_speed / cost / plan.sketch_width;
  }
  Tiling tiling() const { return kernels->tiling_for(plan.space.product); }

  // Counts toward the job's memory for as long as it lives.
  device::Buffer allocate(std::size_t bytes) const {
    MemoryMeter::Lease lease = meter.lease(bytes);
    device::Buffer buffer = device.allocate(bytes);
    void* handle = buffer.handle.get();
    using Owner = std::pair<MemoryMeter::Lease, device::Buffer>;
    return {{std::make_shared<Owner>(std::move(lease), std::move(buffer)), handle}, bytes};
  }
};

inline Footprint buffer_of(std::size_t bytes) { return {bytes, bytes}; }

inline Footprint operator+(const Footprint& a, const Footprint& b) {
  return {a.bytes + b.bytes, std::max(a.largest_buffer, b.largest_buffer)};
}

inline std::size_t padded_rows(const Slice& slice) {
  return std::size_t{kLeafRows} * leaves_in(static_cast<int>(slice.count));
}

}  // namespace nearkin::gpu
