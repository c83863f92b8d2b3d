// The CUDA runtime behind `device::Device`. This header needs no CUDA toolkit.
#pragma once

#include "nearkin/matrix.hpp"
#include "platform/device/device.hpp"

namespace nearkin::cuda {

// Of every kernel that `Queue::launch` finds.
constexpr int kGroupSize = 128;

BackendInfo probe();

// Starts the device on first use. Throws `Error`, with the reason, if it cannot run.
device::Device& open(int index);

// Waits for the work that the caller has queued on its own stream.
void wait_for(const Location& location);

// Copies between the host and a CUDA device, in either direction, and waits.
void copy(int device, void* target, const void* source, std::size_t bytes);

}  // namespace nearkin::cuda
