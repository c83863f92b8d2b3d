#include "backends/opencl/probe.hpp"

#include <CL/cl_ext.h>

#include <algorithm>

#include "backends/opencl/strength.hpp"
#include "platform/device/device.hpp"

namespace nearkin::opencl {
namespace {

struct Survey {
  std::vector<Description> devices;
  std::string reason = "no OpenCL driver with a device is installed";
};

// Calls `GetPlatformIDs` or `GetDeviceIDs`. Both report an empty list as an error.
template <class Id, class Function, class... Arguments>
std::vector<Id> list_ids(Function function, Arguments... arguments) {
  cl_uint count = 0;
  const cl_int status = function(arguments..., 0, nullptr, &count);
  if (status == CL_PLATFORM_NOT_FOUND_KHR || status == CL_DEVICE_NOT_FOUND) return {};
  check(status, "listing devices");
  std::vector<Id> ids(count);
  if (count > 0) check(function(arguments..., count, ids.data(), nullptr), "listing devices");
  return ids;
}

bool is_usable(cl_device_id id) {
  // The version reads "OpenCL <major>.<minor> ...".
  return property<std::string>(id, CL_DEVICE_VERSION) >= "OpenCL 1.2" &&
         property<cl_bool>(id, CL_DEVICE_AVAILABLE) == CL_TRUE &&
         property<cl_bool>(id, CL_DEVICE_COMPILER_AVAILABLE) == CL_TRUE;
}

Survey take_survey() {
  Survey found;
  std::vector<cl_platform_id> platforms;
  try {
    platforms = list_ids<cl_platform_id>(api().GetPlatformIDs);
  } catch (const Error& error) {
    found.reason = error.what();
  }
  for (cl_platform_id platform : platforms) {
    try {
      for (auto* id : list_ids<cl_device_id>(api().GetDeviceIDs, platform, CL_DEVICE_TYPE_ALL)) {
        if (is_usable(id)) found.devices.push_back(describe(id));
        found.reason = "no device can compile OpenCL C 1.2";
      }
    } catch (const Error& error) {
      found.reason = error.what();  // One broken driver must not hide the others.
    }
  }
  std::ranges::stable_sort(found.devices, std::greater(), &Description::strength);
  for (int index = 0; Description & device : found.devices) device.info.index = index++;
  if (!found.devices.empty()) found.reason.clear();
  return found;
}

const Survey& survey() {
  device::owns_drivers();
  static const Survey found = take_survey();
  return found;
}

}  // namespace

Description describe(cl_device_id id) {
  const std::string extensions = ' ' + property<std::string>(id, CL_DEVICE_EXTENSIONS) + ' ';
  const auto has = [&](const std::string& name) {
    return extensions.find(' ' + name + ' ') != std::string::npos;
  };
  const auto number = [&](cl_device_info name) {
    return static_cast<int>(property<cl_uint>(id, name));
  };
  const std::size_t group_size = std::min(property<std::size_t>(id, CL_DEVICE_MAX_WORK_GROUP_SIZE),
                                          property<std::size_t>(id, CL_DEVICE_MAX_WORK_ITEM_SIZES));
  Traits traits{.compute_units = number(CL_DEVICE_MAX_COMPUTE_UNITS),
                .local_memory_bytes = property<cl_ulong>(id, CL_DEVICE_LOCAL_MEM_SIZE),
                .max_group_size = static_cast<int>(group_size)};
  if (has("cl_nv_device_attribute_query")) {
    traits.nvidia_capability = 10 * number(CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) +
                               number(CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV);
  }
  std::vector<std::string> kernels;
  if (traits.nvidia_capability >= 75) kernels.emplace_back("mma");
  if (has("cl_khr_integer_dot_product") || traits.nvidia_capability >= 61) {
    kernels.emplace_back("dot8");
  }
  kernels.emplace_back("portable");
  kernels.emplace_back("hybrid");
  // A device that flushes subnormal float32 values could not widen them exactly.
  const bool keeps_subnormals =
      (property<cl_device_fp_config>(id, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_DENORM) != 0;
  const auto type = property<cl_device_type>(id, CL_DEVICE_TYPE);
  // A simulator claims every type.
  const bool is_gpu = (type & CL_DEVICE_TYPE_GPU) != 0 && (type & CL_DEVICE_TYPE_CPU) == 0;
  const Hardware hardware{.vendor = Vendor{property<cl_uint>(id, CL_DEVICE_VENDOR_ID)},
                          .compute_units = traits.compute_units,
                          .clock_mhz = number(CL_DEVICE_MAX_CLOCK_FREQUENCY),
                          .kernel = kernels.front()};
  return {.id = id,
          .info = {.backend = Backend::opencl,
                   .name = property<std::string>(id, CL_DEVICE_NAME),
                   .is_gpu = is_gpu,
                   .has_float64 = has("cl_khr_fp64") && keeps_subnormals,
                   .memory_bytes = property<cl_ulong>(id, CL_DEVICE_GLOBAL_MEM_SIZE),
                   .max_allocation_bytes = property<cl_ulong>(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE),
                   .kernels = std::move(kernels)},
          .traits = traits,
          .strength = is_gpu ? strength_of(hardware) : 0};
}

const std::vector<Description>& usable_devices() { return survey().devices; }

double strength(int index) { return usable_devices().at(index).strength; }

BackendInfo probe() {
  BackendInfo found{.backend = Backend::opencl, .devices = {}, .reason = survey().reason};
  for (const Description& device : usable_devices()) found.devices.push_back(device.info);
  return found;
}

}  // namespace nearkin::opencl
