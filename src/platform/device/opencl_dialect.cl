// Most kernels compile as both OpenCL C and CUDA. These are the words that differ, and
// `cuda_dialect.cuh` has CUDA's.

#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP_SIZE, 1, 1))) void
#define FUNCTION static inline __attribute__((always_inline))
#define GLOBAL global
#define LOCAL local
#define SHARED local
#define UNROLL _Pragma("unroll")

FUNCTION uint thread_index(void) { return get_local_id(0); }
FUNCTION uint group_index(void) { return get_group_id(0); }
FUNCTION uint num_groups(void) { return get_num_groups(0); }
#define sync_group() barrier(CLK_LOCAL_MEM_FENCE)
#define sync_group_fully() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
// Rounds toward zero. A number out of range gives some integer.
#define to_int(real) convert_int(real)
#define make_uint4(x, y, z, w) ((uint4)(x, y, z, w))
#define highest_bit(word) (31 - (int)clz(word))
// Adds the products of 16 signed bytes.
FUNCTION int add_bytes(uint4 a, uint4 b, int sum) {
#ifdef HAS_DP4A
#define ADD_WORD(word) asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a.word), "r"(b.word))
  ADD_WORD(x);
  ADD_WORD(y);
  ADD_WORD(z);
  ADD_WORD(w);
  return sum;
#else
  const int16 products = convert_int16(as_char16(a)) * convert_int16(as_char16(b));
  const int4 sums = products.lo.lo + products.lo.hi + products.hi.lo + products.hi.hi;
  return sum + sums.x + sums.y + sums.z + sums.w;
#endif
}
// Adds the absolute differences of four unsigned bytes.
FUNCTION int add_differences(uint a, uint b, int sum) {
#if defined(NVIDIA_CAPABILITY) && NVIDIA_CAPABILITY > 0
  asm("vabsdiff4.u32.u32.u32.add %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  return sum;
#else
  const uchar4 differences = abs_diff(as_uchar4(a), as_uchar4(b));
  return sum + differences.x + differences.y + differences.z + differences.w;
#endif
}
// For PTX, on NVIDIA's driver.
#define local_address(pointer) ((uint)(size_t)(pointer))
