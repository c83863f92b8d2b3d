// The kernels of `kernels/`, as CUDA or OpenCL has compiled them for one type of value.
#pragma once

#include <functional>
#include <memory>

#include "nearkin/matrix.hpp"
#include "platform/device/device.hpp"

namespace nearkin::ops {

// The kernels know these by the names in capitals.
constexpr int kGroupSize = 256;  // GROUP_SIZE, unless the device allows less
constexpr int kScanItems = 8;    // SCAN_ITEMS: values per thread and tile
constexpr int kOuterItems = 8;   // OUTER_ITEMS: entries per thread
constexpr int kDigits = 4096;    // DIGITS: the radix of `topk`
// GROUP_COUNTERS: room for 4,096 bins, or 32 copies of 128, and the values outside. More would take
// the memory from the cache, which the loads in flight need.
constexpr int kGroupCounters = 4096 + 32;

enum class Operation : std::uint8_t { sum, minmax, histogram, scan, topk, outer };

// `count` entries of a buffer from entry `offset`, which are those of an array from `start`.
struct Piece {
  device::Buffer buffer;
  std::int64_t offset = 0;
  std::uint32_t count = 0;
  std::int64_t start = 0;
};

struct ScanJob {
  const Piece& values;
  const Piece& sums;
  // The sum before the first value.
  device::Argument carry;
  bool exclusive;
  // Gives device memory of at least so many bytes.
  std::function<device::Buffer(std::size_t)> scratch;
};

class Kernels {
 public:
  virtual ~Kernels() = default;

  virtual int compute_units() const = 0;
  virtual int group_size() const = 0;
  virtual void launch(device::Queue& queue, std::string_view name, std::int64_t groups,
                      std::initializer_list<device::Argument> arguments) const = 0;
  // Queues a faster scan than that of `scan.cl`. False if there is none, or it may have overflowed.
  virtual bool scan_in_one_pass(device::Queue& /*queue*/, const ScanJob& /*job*/) const {
    return false;
  }
};

std::unique_ptr<Kernels> cuda_kernels(device::Device& device, Scalar type);
std::unique_ptr<Kernels> opencl_kernels(device::Device& device, Scalar type, Operation operation);

}  // namespace nearkin::ops
