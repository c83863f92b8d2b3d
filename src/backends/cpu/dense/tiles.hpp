// The quantized and exact routes on the CPU: the tiles of a band, shared out among the threads.
#pragma once

#include "backends/cpu/threads.hpp"

namespace nearkin::cpu {

// What one thread needs.
std::size_t tile_scratch_bytes(const Plan& plan);

// As `Workspace::seed` and `Workspace::compare`.
void seed_lists(const Assignment& assignment, std::span<const std::vector<int>> partners);
void compare_tiles(const Assignment& assignment, const Band& band);

}  // namespace nearkin::cpu
