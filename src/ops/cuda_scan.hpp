#pragma once

#include "ops/kernels.hpp"

namespace nearkin::ops {

// `Kernels::scan_in_one_pass` on CUDA.
bool scan_with_cub(device::Queue& queue, Scalar type, const ScanJob& job);

}  // namespace nearkin::ops
