// What this process may use of the machine.
#pragma once

#include <cstddef>
#include <string>

namespace nearkin {

// The cores that the affinity mask and the control group's quota allow.
int available_threads();

// Bytes that can be allocated without swapping or passing the control group's limit.
std::size_t available_memory();

std::string processor_name();

}  // namespace nearkin
