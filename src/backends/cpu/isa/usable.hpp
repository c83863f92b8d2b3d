#pragma once

#include <string>
#include <vector>

#include "backends/cpu/isa/kernels.hpp"

namespace nearkin::cpu {

struct NamedKernels {
  std::string name;
  const Kernels* kernels;
};

// The builds of the kernels that this processor and system can run, fastest first.
const std::vector<NamedKernels>& usable_kernels();

}  // namespace nearkin::cpu
