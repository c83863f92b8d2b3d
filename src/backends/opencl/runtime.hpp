// The OpenCL runtime behind `device::Device`. This header needs no OpenCL header.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "nearkin/matrix.hpp"
#include "platform/device/device.hpp"

namespace nearkin::opencl {

// The devices of every platform, GPUs first, and the strongest of them before the others.
BackendInfo probe();

// `strength_of` the device that `probe` lists at `index`. It does not start the device.
double strength(int index);

// Starts the device on first use. Throws `Error`, with the reason, if it cannot run.
device::Device& open(int index);

// The device in the caller's own context that holds `memory`, a `cl_mem`, once the work on
// `location.stream` has finished. That context is kept for the life of the process.
device::Device& open_for(const void* memory, const Location& location);

// The caller's `cl_mem` as a buffer that does not own it.
device::Buffer borrow(const void* memory);

// What kernels are tuned by.
struct Traits {
  // Such as 90, or 0 on a device of another maker.
  int nvidia_capability = 0;
  int compute_units = 1;
  std::size_t local_memory_bytes = 0;
  int max_group_size = 1;
};

const Traits& traits_of(device::Device& device);

class Program;

// Compiles the joined `sources` as OpenCL C 1.2, unless `options` has another `-cl-std`. The
// result is kept with the device and on disk. A failure throws `Error` with the compiler's log.
const Program& build(device::Device& device, const std::vector<std::string_view>& sources,
                     const std::string& options = {});

// A kernel's registers can make this smaller than `Traits::max_group_size`.
int max_group_size(const Program& program, std::string_view kernel);

void launch(device::Queue& queue, const Program& program, std::string_view kernel,
            device::Grid grid, std::initializer_list<device::Argument> arguments);

// Where `queue.launch` looks for kernels, until the queue goes back to its device.
void use_program(device::Queue& queue, const Program& program);

}  // namespace nearkin::opencl
