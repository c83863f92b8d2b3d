// The kernels for AVX2 with FMA.

#include <immintrin.h>

#include "backends/cpu/isa/sketch_kernels.hpp"

namespace nearkin::cpu {
namespace {

struct Avx2 {
  using Ints = int __attribute__((vector_size(32)));
  using Shorts = unsigned short __attribute__((vector_size(32)));
  using Floats = float __attribute__((vector_size(32)));
  using Doubles = double __attribute__((vector_size(32)));
  static constexpr int kPassVectors = 1;
  static constexpr double kSpeed = 0.7;
  static constexpr unsigned kBias = 0;

  static unsigned signs(Ints ints) { return _mm256_movemask_ps(reinterpret_cast<Floats>(ints)); }
  static unsigned equal(Ints a, Ints b) { return signs(a == b); }
  static Doubles widen(const void* floats) {
    return _mm256_cvtps_pd(_mm_loadu_ps(static_cast<const float*>(floats)));
  }
  static unsigned at_most(Doubles a, Doubles b) {
    return _mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_LE_OQ));
  }
  static unsigned at_least(Floats a, Floats b) { return signs(a >= b); }
  static float multiply_add(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
  static Floats multiply_add(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
  static unsigned passing(Floats sums, Floats limits) {
    return signs(~(sums < limits) & (reinterpret_cast<Ints>(sums) != INT32_MIN));
  }

  static Ints differences(Ints a, Ints b) {
    return reinterpret_cast<Ints>(
        _mm256_sad_epu8(reinterpret_cast<__m256i>(a), reinterpret_cast<__m256i>(b)));
  }

  struct Bytes {
    __m256i values;
    __m256i magnitudes;
  };

  static Bytes unpack(Ints b) {
    const __m256i values = reinterpret_cast<__m256i>(b) ^ _mm256_set1_epi8(INT8_MIN);
    return {values, _mm256_abs_epi8(values)};
  }
  static Shorts pair_products(Ints unsigned_bytes, Ints signed_bytes) {
    return reinterpret_cast<Shorts>(_mm256_maddubs_epi16(reinterpret_cast<__m256i>(unsigned_bytes),
                                                         reinterpret_cast<__m256i>(signed_bytes)));
  }
  static Ints add_halves(Shorts pairs) {
    return reinterpret_cast<Ints>(
        _mm256_madd_epi16(reinterpret_cast<__m256i>(pairs), _mm256_set1_epi16(1)));
  }
  // `vpmaddubsw` saturates at 16 bits, so it gets |b| and a with b's sign: two such products are
  // at most 2 * 127 * 127.
  static void add_products(Ints& sums, Bytes b, Ints a) {
    const __m256i signed_a = _mm256_sign_epi8(reinterpret_cast<__m256i>(a), b.values);
    sums += add_halves(
        pair_products(reinterpret_cast<Ints>(b.magnitudes), reinterpret_cast<Ints>(signed_a)));
  }
};

}  // namespace

const Kernels kAvx2Kernels = kernels_for<Avx2>();

}  // namespace nearkin::cpu
