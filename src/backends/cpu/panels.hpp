// What a block knows of each panel's values: its sketches and its ball.
#pragma once

#include "backends/cpu/blocks.hpp"
#include "prepare/ready.hpp"

namespace nearkin::cpu {

// Makes room for them in a block that has its slice.
void allocate_panels(const Plan& plan, CpuBlock& block);

// Makes those of one panel, or takes them from the side if it has them ready.
void fill_panel(const Plan& plan, CpuBlock& block, std::int64_t panel);

// The size of a side's sketches.
std::size_t sketch_bytes(const Plan& plan, const Side& side);

// Makes every panel of a dense side. The sketches go to `bytes`, which has that size.
ReadyPanels ready_panels(const Plan& plan, const Side& side, std::span<std::byte> bytes);

}  // namespace nearkin::cpu
