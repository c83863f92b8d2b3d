// The kernels for Arm's NEON with the dot product, which servers have had since Neoverse N1.

#include <arm_neon.h>

#include "backends/cpu/isa/sketch_kernels.hpp"

namespace nearkin::cpu {
namespace {

struct Sdot {
  using Ints = int __attribute__((vector_size(16)));
  using Floats = float __attribute__((vector_size(16)));
  using Doubles = double __attribute__((vector_size(16)));
  static constexpr int kPassVectors = 2;
  static constexpr double kSpeed = 1;  // On paper: two units of 16 products a cycle.
  static constexpr unsigned kBias = 0;

  static unsigned signs(Ints ints) { return vaddvq_s32((ints < 0) & Ints{1, 2, 4, 8}); }
  static unsigned equal(Ints a, Ints b) { return signs(a == b); }
  static Doubles widen(const void* floats) {
    return vcvt_f64_f32(vreinterpret_f32_u8(vld1_u8(static_cast<const std::uint8_t*>(floats))));
  }
  static unsigned at_most(Doubles a, Doubles b) {
    return static_cast<unsigned>(vaddvq_u64(vcleq_f64(a, b) & uint64x2_t{1, 2}));
  }
  static unsigned at_least(Floats a, Floats b) { return signs(a >= b); }
  static float multiply_add(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
  static Floats multiply_add(Floats a, Floats b, Floats c) { return vfmaq_f32(c, a, b); }
  static unsigned passing(Floats sums, Floats limits) {
    return signs(~(sums < limits) & (reinterpret_cast<Ints>(sums) != INT32_MIN));
  }

  static int8x16_t unpack(Ints b) { return vreinterpretq_s8_s32(b) ^ vdupq_n_s8(INT8_MIN); }
  static void add_products(Ints& sums, int8x16_t b, Ints a) {
    sums = vdotq_s32(sums, b, vreinterpretq_s8_s32(a));
  }
};

}  // namespace

const Kernels kSdotKernels = kernels_for<Sdot>();

}  // namespace nearkin::cpu
