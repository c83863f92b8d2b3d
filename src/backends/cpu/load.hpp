// Makes what the CPU keeps of a block: where its values lie, and what its route tests first.
#pragma once

#include "backends/cpu/blocks.hpp"

namespace nearkin::cpu {

std::size_t block_bytes(const Plan& plan, const Slice& slice);

std::unique_ptr<CpuBlock> load_block(const Plan& plan, const Slice& slice);

}  // namespace nearkin::cpu
