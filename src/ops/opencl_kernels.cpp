#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "backends/opencl/runtime.hpp"
#include "embedded/ops.hpp"
#include "ops/kernels.hpp"

namespace nearkin::ops {
namespace {

// Each operation is a program of its own, so that a first call compiles little.
std::vector<std::string_view> sources_of(Operation operation) {
  namespace text = embedded::ops;
  // clang-format off
  switch (operation) {
    case Operation::sum:       return {text::kOpenclDialect, text::kValues, text::kWide, text::kSum};
    case Operation::scan:      return {text::kOpenclDialect, text::kValues, text::kWide, text::kScan};
    case Operation::minmax:    return {text::kOpenclDialect, text::kValues, text::kMinmax};
    case Operation::histogram: return {text::kOpenclDialect, text::kValues, text::kHistogram};
    case Operation::topk:      return {text::kOpenclDialect, text::kValues, text::kTopk};
    case Operation::outer:     return {text::kOpenclDialect, text::kOuter};
  }
  // clang-format on
  throw Error("unknown operation");
}

class OpenclKernels final : public Kernels {
 public:
  OpenclKernels(device::Device& device, Scalar type, Operation operation)
      : traits_(opencl::traits_of(device)) {
    const bool is_float = type == Scalar::float32 || type == Scalar::float64;
    const bool adds = operation == Operation::sum || operation == Operation::scan;
    if (!device.info().has_float64 && (type == Scalar::float64 || (is_float && adds))) {
      throw Error(fmt::format("{} has no float64, which this operation needs; use the CPU",
                              device.info().name));
    }
    program_ = &opencl::build(
        device, sources_of(operation),
        fmt::format("-DVALUE_BITS={} -DVALUE_IS_FLOAT={:d} -DGROUP_SIZE={} -DSCAN_ITEMS={} "
                    "-DOUTER_ITEMS={} -DDIGITS={} -DGROUP_COUNTERS={}",
                    8 * size_of(type), is_float, group_size(), kScanItems, kOuterItems, kDigits,
                    kGroupCounters));
  }

  int compute_units() const override { return traits_.compute_units; }
  int group_size() const override {
    return static_cast<int>(std::bit_floor<unsigned>(std::min(kGroupSize, traits_.max_group_size)));
  }

  void launch(device::Queue& queue, std::string_view name, std::int64_t groups,
              std::initializer_list<device::Argument> arguments) const override {
    opencl::launch(queue, *program_, name, {groups, group_size()}, arguments);
  }

 private:
  opencl::Traits traits_;
  const opencl::Program* program_ = nullptr;
};

}  // namespace

std::unique_ptr<Kernels> opencl_kernels(device::Device& device, Scalar type, Operation operation) {
  return std::make_unique<OpenclKernels>(device, type, operation);
}

}  // namespace nearkin::ops
