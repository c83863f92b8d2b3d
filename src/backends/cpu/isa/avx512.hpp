// What the two builds for AVX-512 have in common: all but the 8-bit product.
#pragma once

#include <immintrin.h>

#include "backends/cpu/isa/sketch_kernels.hpp"

namespace nearkin::cpu {

// `Products` is private to its file, and so this is too.
template <class Products>
struct Avx512 : Products {
  using Ints = int __attribute__((vector_size(64)));
  using Floats = float __attribute__((vector_size(64)));
  using Doubles = double __attribute__((vector_size(64)));
  static constexpr int kPassVectors = 2;

  static unsigned signs(Ints ints) { return _mm512_movepi32_mask(reinterpret_cast<__m512i>(ints)); }
  static unsigned equal(Ints a, Ints b) {
    return _mm512_cmpeq_epi32_mask(reinterpret_cast<__m512i>(a), reinterpret_cast<__m512i>(b));
  }
  static Doubles widen(const void* floats) {
    return _mm512_maskz_cvtps_pd(0xff, _mm256_loadu_ps(static_cast<const float*>(floats)));
  }
  static unsigned at_most(Doubles a, Doubles b) { return _mm512_cmp_pd_mask(a, b, _CMP_LE_OQ); }
  static unsigned at_least(Floats a, Floats b) { return _mm512_cmp_ps_mask(a, b, _CMP_GE_OQ); }
  static float multiply_add(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
  static Floats multiply_add(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
  static Ints differences(Ints a, Ints b) {
    return reinterpret_cast<Ints>(
        _mm512_sad_epu8(reinterpret_cast<__m512i>(a), reinterpret_cast<__m512i>(b)));
  }
  static unsigned passing(Floats sums, Floats limits) {
    const __mmask16 touched =
        _mm512_cmpneq_epi32_mask(_mm512_castps_si512(sums), _mm512_set1_epi32(INT32_MIN));
    return _mm512_mask_cmp_ps_mask(touched, sums, limits, _CMP_NLT_UQ);
  }
};

}  // namespace nearkin::cpu
