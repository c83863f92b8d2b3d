#pragma once

#include <string>
#include <string_view>

#include "backends/opencl/api.hpp"

namespace nearkin::opencl {

// Kernels compiled for one device. Their binary is cached in `$XDG_CACHE_HOME/nearkin/opencl`.
class Program {
 public:
  Program(cl_context context, cl_device_id device, const std::string& source,
          const std::string& options);

  // A kernel holds its arguments, so each queue makes its own.
  Owned<cl_kernel> make_kernel(std::string_view name) const;
  cl_device_id device() const { return device_; }

 private:
  cl_device_id device_;
  Owned<cl_program> program_;
};

}  // namespace nearkin::opencl
