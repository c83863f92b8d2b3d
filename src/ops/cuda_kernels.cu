// Compiles the kernels of `kernels/` as CUDA, once for each type of value.

#include "backends/cuda/stream.hpp"
#include "ops/cuda_scan.hpp"
#include "ops/kernels.hpp"
#include "platform/device/cuda_dialect.cuh"

namespace nearkin::ops {
namespace {

#define GROUP_SIZE kGroupSize
#define SCAN_ITEMS kScanItems
#define OUTER_ITEMS kOuterItems
#define DIGITS kDigits
#define GROUP_COUNTERS kGroupCounters

#include "ops/kernels/outer.cl"

namespace int32 {
#define VALUE_BITS 32
#define VALUE_IS_FLOAT 0
#include "ops/kernels/typed.cuh"
}  // namespace int32

namespace int64 {
#define VALUE_BITS 64
#define VALUE_IS_FLOAT 0
#include "ops/kernels/typed.cuh"
}  // namespace int64

namespace float32 {
#define VALUE_BITS 32
#define VALUE_IS_FLOAT 1
#include "ops/kernels/typed.cuh"
}  // namespace float32

namespace float64 {
#define VALUE_BITS 64
#define VALUE_IS_FLOAT 1
#include "ops/kernels/typed.cuh"
}  // namespace float64

const KernelTable& table_for(Scalar type) {
  if (type == Scalar::int32) return int32::table();
  if (type == Scalar::int64) return int64::table();
  return type == Scalar::float32 ? float32::table() : float64::table();
}

class CudaKernels final : public Kernels {
 public:
  CudaKernels(device::Device& device, Scalar type) : type_(type) {
    cuda::check(cudaDeviceGetAttribute(&compute_units_, cudaDevAttrMultiProcessorCount,
                                       device.info().index),
                "asking about the device");
  }

  int compute_units() const override { return compute_units_; }
  int group_size() const override { return kGroupSize; }

  void launch(device::Queue& queue, std::string_view name, std::int64_t groups,
              std::initializer_list<device::Argument> arguments) const override {
    cuda::launch(queue, table_for(type_).at(name), {groups, kGroupSize}, arguments);
  }

  bool scan_in_one_pass(device::Queue& queue, const ScanJob& job) const override {
    return scan_with_cub(queue, type_, job);
  }

 private:
  Scalar type_;
  int compute_units_ = 1;
};

}  // namespace

std::unique_ptr<Kernels> cuda_kernels(device::Device& device, Scalar type) {
  return std::make_unique<CudaKernels>(device, type);
}

}  // namespace nearkin::ops
