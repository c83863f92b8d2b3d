// A join on the quantized or the exact route: which tiles are run, and in what order.
#pragma once

#include "backends/cpu/crew.hpp"

namespace nearkin::cpu {

// What `join_panels` needs for each thread, and for each row of a block.
std::size_t panel_scratch_bytes(const Plan& plan);
std::size_t panel_row_bytes(const Plan& plan, std::int64_t block_rows);

void join_panels(const Assignment& assignment);

}  // namespace nearkin::cpu
