#pragma once

#include <atomic>

namespace nearkin {

// For tests. While this is set, the planner lets a device order rows and leave out tiles however
// few the rows are. Oclgrind would take many minutes for a job on which that pays.
inline std::atomic<bool> simulates_many_rows = false;

}  // namespace nearkin
