// A guess at an OpenCL GPU's speed, from what it says of itself. It only has to tell a small
// integrated GPU, which is several times slower than the cores beside it, from a real one.
#pragma once

#include <cstdint>
#include <string>

namespace nearkin::opencl {

// As PCI numbers them, which is what `CL_DEVICE_VENDOR_ID` gives.
enum class Vendor : std::uint32_t { amd = 0x1002, nvidia = 0x10de, intel = 0x8086 };

struct Hardware {
  Vendor vendor{};
  int compute_units = 1;
  int clock_mhz = 0;   // 0 where the driver does not tell.
  std::string kernel;  // The fastest that it can run.
};

// In threads of a CPU that has AVX-512 without VNNI, the unit of `cpu::Kernels::product_speed`.
double strength_of(const Hardware& gpu);

}  // namespace nearkin::opencl
