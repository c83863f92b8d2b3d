#pragma once

#include "backends/cpu/blocks.hpp"

namespace nearkin::cpu {

BackendInfo probe();

// The kernels with one of the names that `probe` lists, or for any other name the fastest.
const Kernels& kernels_named(const std::string& name);

Capabilities capabilities_of(const std::string& kernel);

std::unique_ptr<Worker> make_worker(const Plan& plan, const Kernels& kernels, MemoryMeter& meter);

}  // namespace nearkin::cpu
