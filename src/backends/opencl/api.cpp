#include "backends/opencl/api.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include "nearkin/error.hpp"

namespace nearkin::opencl {
namespace {

constexpr const char* kLoader = "libOpenCL.so.1";

void* open_loader() {
  // One that the program links or preloads comes first, as it would if we linked to it.
  if (dlsym(RTLD_DEFAULT, "clGetPlatformIDs") != nullptr) return RTLD_DEFAULT;
  void* loader = dlopen(kLoader, RTLD_NOW | RTLD_LOCAL);
  if (loader == nullptr) throw Error(fmt::format("no OpenCL loader ({}) is installed", kLoader));
  return loader;
}

}  // namespace

void* find_function(const char* name) {
  static void* const loader = open_loader();
  void* function = dlsym(loader, name);
  if (function == nullptr) throw Error(fmt::format("the OpenCL loader lacks {}", name));
  return function;
}

const Api& api() {
  static const Api functions;
  return functions;
}

void check(cl_int status, const char* action) {
  if (status == CL_SUCCESS) return;
  const auto message = [&](const char* meaning) {
    return fmt::format("OpenCL failed while {}: error {}{}", action, status, meaning);
  };
  switch (status) {
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
      throw OutOfMemory(message(" (out of device memory)"));
    case CL_OUT_OF_HOST_MEMORY:
      throw OutOfMemory(message(" (out of host memory)"));
    case CL_INVALID_BUFFER_SIZE:
      throw OutOfMemory(message(" (more than the device's largest allocation)"));
    case CL_OUT_OF_RESOURCES:
      throw Error(message(" (out of resources)"));
    default:
      throw Error(message(""));
  }
}

}  // namespace nearkin::opencl
