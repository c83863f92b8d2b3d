// The OpenCL 1.2 functions, found at run time so that nearkin starts without an OpenCL loader.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <memory>
#include <string>
#include <type_traits>
#include <vector>

namespace nearkin::opencl {

// Throws `Error` if there is no loader, or it lacks the function.
void* find_function(const char* name);

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a member's name.
#define NEARKIN_OPENCL_FUNCTION(name) \
  decltype(&cl##name) name = reinterpret_cast<decltype(&cl##name)>(find_function("cl" #name))

struct Api {
  NEARKIN_OPENCL_FUNCTION(BuildProgram);
  NEARKIN_OPENCL_FUNCTION(CreateBuffer);
  NEARKIN_OPENCL_FUNCTION(CreateCommandQueue);
  NEARKIN_OPENCL_FUNCTION(CreateContext);
  NEARKIN_OPENCL_FUNCTION(CreateKernel);
  NEARKIN_OPENCL_FUNCTION(CreateProgramWithBinary);
  NEARKIN_OPENCL_FUNCTION(CreateProgramWithSource);
  NEARKIN_OPENCL_FUNCTION(EnqueueFillBuffer);
  NEARKIN_OPENCL_FUNCTION(EnqueueMapBuffer);
  NEARKIN_OPENCL_FUNCTION(EnqueueMigrateMemObjects);
  NEARKIN_OPENCL_FUNCTION(EnqueueNDRangeKernel);
  NEARKIN_OPENCL_FUNCTION(EnqueueReadBuffer);
  NEARKIN_OPENCL_FUNCTION(EnqueueUnmapMemObject);
  NEARKIN_OPENCL_FUNCTION(EnqueueWriteBuffer);
  NEARKIN_OPENCL_FUNCTION(Finish);
  NEARKIN_OPENCL_FUNCTION(Flush);
  NEARKIN_OPENCL_FUNCTION(GetCommandQueueInfo);
  NEARKIN_OPENCL_FUNCTION(GetContextInfo);
  NEARKIN_OPENCL_FUNCTION(GetDeviceIDs);
  NEARKIN_OPENCL_FUNCTION(GetDeviceInfo);
  NEARKIN_OPENCL_FUNCTION(GetKernelWorkGroupInfo);
  NEARKIN_OPENCL_FUNCTION(GetMemObjectInfo);
  NEARKIN_OPENCL_FUNCTION(GetPlatformIDs);
  NEARKIN_OPENCL_FUNCTION(GetProgramBuildInfo);
  NEARKIN_OPENCL_FUNCTION(GetProgramInfo);
  NEARKIN_OPENCL_FUNCTION(ReleaseCommandQueue);
  NEARKIN_OPENCL_FUNCTION(ReleaseContext);
  NEARKIN_OPENCL_FUNCTION(ReleaseEvent);
  NEARKIN_OPENCL_FUNCTION(ReleaseKernel);
  NEARKIN_OPENCL_FUNCTION(ReleaseMemObject);
  NEARKIN_OPENCL_FUNCTION(ReleaseProgram);
  NEARKIN_OPENCL_FUNCTION(RetainContext);
  NEARKIN_OPENCL_FUNCTION(SetKernelArg);
  NEARKIN_OPENCL_FUNCTION(WaitForEvents);
};

#undef NEARKIN_OPENCL_FUNCTION

const Api& api();

// Throws `OutOfMemory` or `Error`. `action` completes "OpenCL failed while ...".
void check(cl_int status, const char* action);

struct Release {
  void operator()(cl_command_queue queue) const { api().ReleaseCommandQueue(queue); }
  void operator()(cl_context context) const { api().ReleaseContext(context); }
  void operator()(cl_event event) const { api().ReleaseEvent(event); }
  void operator()(cl_kernel kernel) const { api().ReleaseKernel(kernel); }
  void operator()(cl_mem memory) const { api().ReleaseMemObject(memory); }
  void operator()(cl_program program) const { api().ReleaseProgram(program); }
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

// Calls one of the `Create` functions, whose last parameter receives the status.
template <class Function, class... Arguments>
auto create(const char* action, Function function, Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  auto* const handle = function(arguments..., &status);
  check(status, action);
  return Owned<std::remove_const_t<decltype(handle)>>(handle);
}

// Calls one of the `Get...Info` functions, for a list of values.
template <class T, class Function, class... Arguments>
std::vector<T> query_list(Function function, Arguments... arguments) {
  std::size_t bytes = 0;
  check(function(arguments..., 0, nullptr, &bytes), "asking for a property");
  std::vector<T> values((bytes + sizeof(T[1]) - 1) / sizeof(T[1]));
  check(function(arguments..., bytes, static_cast<void*>(values.data()), nullptr),
        "asking for a property");
  return values;
}

// The same for one value, or for text.
template <class T, class Function, class... Arguments>
T query(Function function, Arguments... arguments) {
  if constexpr (std::is_same_v<T, std::string>) {
    const std::vector<char> text = query_list<char>(function, arguments...);
    return text.empty() ? "" : text.data();
  } else {
    return query_list<T>(function, arguments...).at(0);
  }
}

template <class T>
T property(cl_device_id device, cl_device_info name) {
  return query<T>(api().GetDeviceInfo, device, name);
}

}  // namespace nearkin::opencl
