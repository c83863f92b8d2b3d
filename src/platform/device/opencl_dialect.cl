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
// Rounds toward zero. A number out of range gives some integer.
#define to_int(real) convert_int(real)
#define make_uint4(x, y, z, w) ((uint4)(x, y, z, w))
#define highest_bit(word) (31 - (int)clz(word))
// Adds the products of four signed bytes.
FUNCTION int add_signed(uint a, uint b, int sum) {
  const int4 products = convert_int4(as_char4(a)) * convert_int4(as_char4(b));
  return sum + products.x + products.y + products.z + products.w;
}
// For PTX, on NVIDIA's driver.
#define local_address(pointer) ((uint)(size_t)(pointer))
