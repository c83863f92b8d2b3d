#pragma once

#include "backends/opencl/api.hpp"
#include "backends/opencl/runtime.hpp"

namespace nearkin::opencl {

struct Description {
  cl_device_id id = nullptr;
  DeviceInfo info;
  Traits traits;
  double strength = 0;  // See `strength_of`. It is 0 for anything but a GPU.
};

// Leaves `info.index` at 0.
Description describe(cl_device_id id);

// What `probe` lists, in its order.
const std::vector<Description>& usable_devices();

}  // namespace nearkin::opencl
