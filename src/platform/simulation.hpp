#pragma once

#include <atomic>

namespace nearkin {

// For tests. While this is set, small jobs take the paths of large ones: a device orders rows and
// leaves out tiles, and an array goes in pieces. Oclgrind would take too long for really large
// jobs.
inline std::atomic<bool> simulates_large_jobs = false;

}  // namespace nearkin
