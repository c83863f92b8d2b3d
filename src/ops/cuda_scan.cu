// CUB's single-pass scan, which is at the memory limit.

#include <cub/device/device_scan.cuh>
#include <cub/version.cuh>
#include <cuda/std/functional>

#include "backends/cuda/stream.hpp"
#include "ops/cuda_scan.hpp"

// An older CUB cannot start an inclusive scan from a carry, so our own kernels do that.
#define HAS_INCLUSIVE_CARRY (CUB_VERSION >= 200700)

namespace nearkin::ops {
namespace {

// If no addition overflows, every running sum is exact. The reverse does not hold, since CUB also
// adds up stretches that do not start at the beginning.
struct WatchedPlus {
  std::uint32_t* overflowed;

  __device__ std::int64_t operator()(std::int64_t left, std::int64_t right) const {
    const auto sum = static_cast<std::int64_t>(static_cast<std::uint64_t>(left) + right);
    if (((left ^ sum) & (right ^ sum)) < 0) *overflowed = 1;
    return sum;
  }
};

template <class Sum>
Sum carry_of(const ScanJob& job) {
  return *static_cast<const Sum*>(job.carry.data());
}

// CUB works in the scratch memory after `kFlagBytes`.
constexpr std::size_t kFlagBytes = 256;

template <class T, class Sum, class Plus>
cudaError_t call_cub(void* scratch, std::size_t& bytes, const ScanJob& job, Plus plus,
                     cudaStream_t stream) {
  const T* values = static_cast<const T*>(job.values.buffer.handle.get()) + job.values.offset;
  Sum* sums = static_cast<Sum*>(job.sums.buffer.handle.get()) + job.sums.offset;
  const auto count = static_cast<int>(job.values.count);
  const Sum carry = carry_of<Sum>(job);
#if HAS_INCLUSIVE_CARRY
  if (!job.exclusive) {
    return cub::DeviceScan::InclusiveScanInit(scratch, bytes, values, sums, plus, carry, count,
                                              stream);
  }
#endif
  return cub::DeviceScan::ExclusiveScan(scratch, bytes, values, sums, plus, carry, count, stream);
}

template <class T, class Sum, class Plus = ::cuda::std::plus<>>
bool scan_as(device::Queue& queue, const ScanJob& job) {
  constexpr bool kWatched = std::is_same_v<Plus, WatchedPlus>;
  const cuda::QueueScope scope(queue);
  cudaStream_t stream = scope.stream();
  Plus plus{};
  std::size_t bytes = 0;
  cuda::check(call_cub<T, Sum>(nullptr, bytes, job, plus, stream), "planning a scan");
  const device::Buffer scratch = job.scratch(kFlagBytes + bytes);
  std::uint32_t overflowed = 0;
  if constexpr (kWatched) {
    plus.overflowed = static_cast<std::uint32_t*>(scratch.handle.get());
    queue.fill(scratch, sizeof(overflowed), 0);
  }
  cuda::check(call_cub<T, Sum>(static_cast<std::byte*>(scratch.handle.get()) + kFlagBytes, bytes,
                               job, plus, stream),
              "launching a scan");
  if constexpr (kWatched) queue.read(scratch, &overflowed, sizeof(overflowed));
  return overflowed == 0;
}

}  // namespace

bool scan_with_cub(device::Queue& queue, Scalar type, const ScanJob& job) {
  if (!HAS_INCLUSIVE_CARRY && !job.exclusive) return false;
  if (type == Scalar::float32) return scan_as<float, double>(queue, job);
  if (type == Scalar::float64) return scan_as<double, double>(queue, job);
  if (type == Scalar::int64) return scan_as<std::int64_t, std::int64_t, WatchedPlus>(queue, job);
  // A piece of int32 values moves the sum by at most 2^61.
  constexpr std::int64_t kSafe = std::int64_t{1} << 62;
  const auto carry = carry_of<std::int64_t>(job);
  return carry > -kSafe && carry < kSafe && scan_as<std::int32_t, std::int64_t>(queue, job);
}

}  // namespace nearkin::ops
