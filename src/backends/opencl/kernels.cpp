#include "backends/opencl/kernels.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "backends/opencl/runtime.hpp"
#include "embedded/graph.hpp"

namespace nearkin::opencl {
namespace {

namespace source = embedded::graph;

class OpenclKernels final : public gpu::Kernels {
 public:
  OpenclKernels(device::Device& device, const std::string& name) : device_(device) {
    const bool is_hybrid = name == "hybrid";
    build_filter(is_hybrid ? device.info().kernels.front() : name);
    if (!is_hybrid && device.info().has_float64) build_others(name == "mma");
  }

  std::shared_ptr<device::Queue> borrow_queue() const override {
    auto queue = device_.borrow_queue();
    if (others_ != nullptr) use_program(*queue, *others_);
    return queue;
  }

  void launch_filter(device::Queue& queue, std::string_view kernel, int groups,
                     const gpu::FilterCall& call) const override {
    call.pass_to([&](auto arguments) {
      launch(queue, *filter_, kernel, {groups, filter_group_size_}, arguments);
    });
  }

 private:
  // Takes the largest part of a tile that the device's work-groups and local memory can hold.
  void build_filter(const std::string& name) {
    const Traits& traits = traits_of(device_);
    const bool is_mma = name == "mma";
    std::string options = fmt::format("-DNVIDIA_CAPABILITY={}", traits.nvidia_capability);
    if (name == "dot8")
      options += traits.nvidia_capability > 0 ? " -DHAS_DP4A" : " -DHAS_DOT8 -cl-std=CL3.0";
    product_speed = is_mma ? 0.4 : name == "dot8" ? 0.07 : 0.02;
    const int least_rows = is_mma ? 128 : 8;  // The `mma` product is laid out for one size.
    for (int part_rows = 128; part_rows >= least_rows; part_rows /= 2) {
      filter_group_size_ = is_mma ? part_rows : part_rows * part_rows / 64;
      const std::size_t local_bytes = 2 * (part_rows + 1) * (kStepBytes + sizeof(Limits));
      if (filter_group_size_ > traits.max_group_size || local_bytes > traits.local_memory_bytes)
        continue;
      filter_ = &build(
          device_,
          {source::kOpenclDialect, source::kDialect, source::kFilter, source::kRecords,
           is_mma ? source::kMma : "", is_mma ? source::kProductMma : source::kProductPlain,
           source::kFilterTiles, is_mma ? source::kGatherMma : source::kGatherPlain,
           source::kGather},
          fmt::format("{} -DPART_ROWS={} -DGROUP_SIZE={}", options, part_rows, filter_group_size_));
      const int groups_per_tile = (kLeafRows / part_rows) * (kLeafRows / part_rows);
      tiling = {groups_per_tile,
                std::max(traits.compute_units * (is_mma ? 2 : 4) / groups_per_tile, 1)};
      gathering_groups = (is_mma ? 12 : 4) * traits.compute_units;
      if (holds(*filter_,
                {"filter_signed", "filter_unsigned", "filter_differences", "filter_bits",
                 "filter_wide_gathered"},
                filter_group_size_))
        return;
    }
    throw Error(fmt::format("{} has too little local memory to run nearkin", device_.info().name));
  }

  void build_others(bool is_mma) {
    const int capability = traits_of(device_).nvidia_capability;
    for (group_size = 128; group_size >= 8; group_size /= 2) {
      if (group_size > traits_of(device_).max_group_size) continue;
      others_ = &build(
          device_,
          {source::kOpenclDialect, source::kDialect, source::kSphere, source::kMetric,
           source::kFilter, source::kBound, source::kAxis, source::kBoxes, source::kList,
           source::kRecords, source::kSift, source::kRescore, source::kExact, source::kLists,
           source::kSortPairs, source::kSketch, is_mma && group_size >= 32 ? source::kMma : "",
           source::kFronts, source::kDescent},
          fmt::format("-DGROUP_SIZE={} -DNVIDIA_CAPABILITY={}{}", group_size, capability,
                      capability >= 61 ? " -DHAS_DP4A" : ""));
      if (holds(*others_,
                {"exact_dense", "rescore_dense", "sketch_dense", "find_fronts", "mark_rows",
                 "descend_boxes", "merge_into_lists"},
                group_size))
        return;
    }
    throw Error(
        fmt::format("the work-groups of {} are too small to run nearkin", device_.info().name));
  }

  static bool holds(const Program& program, std::initializer_list<std::string_view> kernels,
                    int size) {
    return std::ranges::all_of(
        kernels, [&](auto kernel) { return max_group_size(program, kernel) >= size; });
  }

  device::Device& device_;
  const Program* filter_ = nullptr;
  const Program* others_ = nullptr;
  int filter_group_size_ = 0;
};

}  // namespace

std::unique_ptr<gpu::Kernels> make_kernels(device::Device& device, const std::string& name) {
  return std::make_unique<OpenclKernels>(device, name);
}

}  // namespace nearkin::opencl
