#include "backends/opencl/strength.hpp"

namespace nearkin::opencl {
namespace {

// Such a core peaks at 32 products a cycle, or 8e10 a second, and two threads often share it.
constexpr double kThreadProductsPerSecond = 5e10;
constexpr int kUsualClockMhz = 1000;

// OpenCL counts compute units, and does not tell how wide one is.
int lanes_per_unit(Vendor vendor) {
  switch (vendor) {
    case Vendor::nvidia:
      return 128;
    case Vendor::amd:
      return 64;
    case Vendor::intel:
      return 8;
  }
  return 32;
}

// From the kernels' speeds on an H200, which has 132 units at 1980 MHz.
double products_per_lane_cycle(const std::string& kernel) {
  return kernel == "mma" ? 6.8 : kernel == "dot8" ? 1.2 : 0.34;
}

}  // namespace

double strength_of(const Hardware& gpu) {
  const double hertz = 1e6 * (gpu.clock_mhz > 0 ? gpu.clock_mhz : kUsualClockMhz);
  return hertz * gpu.compute_units * lanes_per_unit(gpu.vendor) *
         products_per_lane_cycle(gpu.kernel) / kThreadProductsPerSecond;
}

}  // namespace nearkin::opencl
