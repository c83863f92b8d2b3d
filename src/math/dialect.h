// The files in this folder are compiled as C++, as CUDA and as OpenCL C, so that every device
// runs the same arithmetic. This one hides the differences between the three languages.
#ifndef NEARKIN_MATH_DIALECT_H
#define NEARKIN_MATH_DIALECT_H

#ifdef __OPENCL_VERSION__

// The pragmas are in opencl_dialect.cl, with which every program starts.
#define NK_FUNCTION static inline
#define NK_GLOBAL __global
#define NK_UNROLL _Pragma("unroll")
#define NK_STRUCT(name)     \
  typedef struct name name; \
  struct name
#define NK_BEGIN
#define NK_END

#else

#include <math.h>  // NOLINT(modernize-deprecated-headers): the names must be global.

// Internal linkage keeps code built for one instruction set out of the others' callers.
#ifdef __CUDACC__
#define NK_FUNCTION static __host__ __device__ __forceinline__
#define NK_UNROLL _Pragma("unroll")
#else
#define NK_FUNCTION [[gnu::always_inline]] static inline
#define NK_UNROLL _Pragma("GCC unroll 16")
#endif
#define NK_GLOBAL
#define NK_STRUCT(name) struct name
#define NK_BEGIN namespace nearkin {
#define NK_END }
static_assert(sizeof(long) == 8, "OpenCL's long has 64 bits");

#endif
#endif
