// CUDA's words for those of `opencl_dialect.cl`.
#pragma once

#include <map>
#include <string_view>

#define KERNEL __global__ __launch_bounds__(GROUP_SIZE) void
#define FUNCTION __device__ __forceinline__
#define GLOBAL
#define LOCAL
#define SHARED __shared__
#define UNROLL _Pragma("unroll")

namespace nearkin {

using uint = unsigned int;
using ushort = unsigned short;
using ulong = unsigned long;
FUNCTION uint thread_index() { return threadIdx.x; }
FUNCTION uint group_index() { return blockIdx.x; }
FUNCTION uint num_groups() { return gridDim.x; }
FUNCTION void sync_group() { __syncthreads(); }
FUNCTION void sync_group_fully() { __syncthreads(); }
FUNCTION uint local_address(const void* shared) {
  return static_cast<uint>(__cvta_generic_to_shared(shared));
}
FUNCTION int to_int(float real) { return __float2int_rz(real); }
FUNCTION int to_int(double real) { return __double2int_rz(real); }
FUNCTION int as_int(float real) { return __float_as_int(real); }
FUNCTION float as_float(int bits) { return __int_as_float(bits); }
FUNCTION uint popcount(uint word) { return __popc(word); }
FUNCTION int highest_bit(uint word) { return 31 - __clz(word); }
FUNCTION int add_bytes(uint4 a, uint4 b, int sum) {
  sum = __dp4a(int(a.y), int(b.y), __dp4a(int(a.x), int(b.x), sum));
  return __dp4a(int(a.w), int(b.w), __dp4a(int(a.z), int(b.z), sum));
}
FUNCTION int add_differences(uint a, uint b, int sum) {
  asm("vabsdiff4.u32.u32.u32.add %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  return sum;
}
FUNCTION uint atomic_inc(uint* counter) { return atomicAdd(counter, 1U); }
FUNCTION uint atomic_add(uint* counter, uint amount) { return atomicAdd(counter, amount); }
FUNCTION void atomic_or(uint* flags, uint bits) { atomicOr(flags, bits); }
FUNCTION void atomic_max(int* most, int value) { atomicMax(most, value); }
FUNCTION int atomic_xchg(int* target, int value) { return atomicExch(target, value); }

using KernelTable = std::map<std::string_view, const void*>;
#define NAMED(kernel) {#kernel, reinterpret_cast<const void*>(&kernel)}

}  // namespace nearkin
