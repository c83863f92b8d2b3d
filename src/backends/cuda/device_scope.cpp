#include <dlfcn.h>

#include "backends/cuda/stream.hpp"

namespace nearkin::cuda {
namespace {

// The current device is the one of the thread's current context, which all CUDA runtimes in a
// process share through the driver. Putting it back with `cudaSetDevice` would start a context,
// with hundreds of megabytes, on device 0 for a thread that had none. So the context itself is put
// back, by the driver's functions, which are looked up since nearkin must start without a driver.
struct Driver {
  void* library = dlopen("libcuda.so.1", RTLD_NOW);
  int (*get_context)(void**) = reinterpret_cast<int (*)(void**)>(find("cuCtxGetCurrent"));
  int (*set_context)(void*) = reinterpret_cast<int (*)(void*)>(find("cuCtxSetCurrent"));

  void* find(const char* name) const {
    void* function = library != nullptr ? dlsym(library, name) : nullptr;
    if (function == nullptr) throw Error("CUDA cannot run here: there is no NVIDIA driver");
    return function;
  }
};

const Driver& driver() {
  static const Driver loaded;
  return loaded;
}

}  // namespace

void* current_context() {
  void* context = nullptr;
  // This fails only if the driver is not running, and then there is no context.
  return driver().get_context(&context) == 0 ? context : nullptr;
}

DeviceScope::DeviceScope(int index) : outer_context_(current_context()) {
  check(cudaSetDevice(index), "selecting the device");
}

DeviceScope::~DeviceScope() { driver().set_context(outer_context_); }

}  // namespace nearkin::cuda
