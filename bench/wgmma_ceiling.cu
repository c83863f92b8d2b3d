// The most 8-bit operations a second that Hopper's tensor cores reach: `wgmma` alone, on operands
// that stay in shared memory. Random bytes draw more power than zeros, which can lower the clock.

#include <chrono>
#include <cstdio>

#include "backends/cuda/hopper.cuh"

namespace nearkin::cuda::hopper {
namespace {

constexpr int kWarpgroups = 2;
constexpr int kOperands = 4;
constexpr int kOperandBytes = 256 * 32;
constexpr int kRepeats = 1 << 20;

__global__ __launch_bounds__(128 * kWarpgroups, 1) void multiply_on(uint mask, int* sink) {
  __shared__ uint words[kOperands * kOperandBytes / sizeof(uint)];
  for (uint at = threadIdx.x; at < sizeof(words) / sizeof(uint); at += blockDim.x) {
    const uint mixed = (at + 1) * 0x9e3779b9U;
    words[at] = ((mixed ^ mixed >> 15) * 0x85ebca6bU) & mask;
  }
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();
  const auto operand = [&](int n) {
    return operand_at(local_address(words) + n % kOperands * kOperandBytes, kOperandBytes / 2);
  };
  int sums[kThreadSums]{};
  for (int repeat = 0; repeat < kRepeats; ++repeat) {
    begin_products();
    UNROLL for (int n = 0; n < kOperands; ++n) multiply<true>(sums, operand(n), operand(n + 1), 1);
    end_products();
    await_earlier_products();
  }
  await_products(sums);
  if (sink != nullptr) *sink = sums[0];
}

double tera_operations(int processors, uint mask) {
  const auto start = std::chrono::steady_clock::now();
  multiply_on<<<processors, 128 * kWarpgroups>>>(mask, nullptr);
  cudaDeviceSynchronize();
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  return 2e-12 * 64 * kOperandBytes * kOperands * kRepeats * kWarpgroups * processors /
         time.count();
}

}  // namespace
}  // namespace nearkin::cuda::hopper

int main() {
  using nearkin::cuda::hopper::tera_operations;
  int processors = 0;
  cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0);
  tera_operations(processors, 0);  // Starts the device.
  const double zeros = tera_operations(processors, 0);
  tera_operations(processors, ~0U);  // Lets the clock settle.
  const double random = tera_operations(processors, ~0U);
  if (const cudaError_t status = cudaGetLastError(); status != cudaSuccess) {
    std::fprintf(stderr, "wgmma_ceiling: %s\n", cudaGetErrorString(status));
    return 1;
  }
  std::printf("TOP/s: %.0f on zeros, %.0f on random bytes\n", zeros, random);
}
