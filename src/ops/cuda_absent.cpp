// Stands in for the CUDA kernels in a build without the toolkit, where no CUDA device opens.

#include "ops/kernels.hpp"

namespace nearkin::ops {

std::unique_ptr<Kernels> cuda_kernels(device::Device& /*device*/, Scalar /*type*/) {
  throw Error("nearkin was built without the CUDA toolkit");
}

}  // namespace nearkin::ops
