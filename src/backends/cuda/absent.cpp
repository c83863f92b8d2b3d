// Stands in for the CUDA back end in a build without the toolkit.

#include "backends/cuda/kernels.hpp"
#include "backends/cuda/runtime.hpp"

namespace nearkin::cuda {
namespace {

constexpr const char* kReason = "nearkin was built without the CUDA toolkit";

}  // namespace

BackendInfo probe() { return {.backend = Backend::cuda, .devices = {}, .reason = kReason}; }
device::Device& open(int /*index*/) { throw Error(kReason); }
void wait_for(const Location& /*location*/) { throw Error(kReason); }
void copy(int /*device*/, void* /*target*/, const void* /*source*/, std::size_t /*bytes*/) {
  throw Error(kReason);
}

std::unique_ptr<gpu::Kernels> make_kernels(device::Device& /*device*/,
                                           const std::string& /*name*/) {
  throw Error(kReason);
}

}  // namespace nearkin::cuda
