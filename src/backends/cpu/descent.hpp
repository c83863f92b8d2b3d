// The route of boxes on the CPU: each row descends the other block's tree by itself.
#pragma once

#include "backends/cpu/threads.hpp"

namespace nearkin::cpu {

// As `Workspace::descend`.
void descend_boxes(const Assignment& assignment);

}  // namespace nearkin::cpu
