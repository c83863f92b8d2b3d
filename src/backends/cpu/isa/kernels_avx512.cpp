// The kernels for AVX-512 without VNNI.

#include "backends/cpu/isa/avx512.hpp"

namespace nearkin::cpu {
namespace {

// The product is that of kernels_avx2.cpp, with a mask for the signs.
struct WithoutVnni {
  using Ints = int __attribute__((vector_size(64)));
  static constexpr double kSpeed = 1;
  static constexpr unsigned kBias = 0;

  struct Bytes {
    __m512i magnitudes;
    __mmask64 is_negative;
  };

  static Bytes unpack(Ints b) {
    const __m512i values = reinterpret_cast<__m512i>(b) ^ _mm512_set1_epi8(INT8_MIN);
    return {_mm512_abs_epi8(values), _mm512_movepi8_mask(values)};
  }
  static void add_products(Ints& sums, Bytes b, Ints a) {
    const auto bytes = reinterpret_cast<__m512i>(a);
    const __m512i pairs = _mm512_maddubs_epi16(
        b.magnitudes, _mm512_mask_sub_epi8(bytes, b.is_negative, _mm512_setzero_si512(), bytes));
    sums += reinterpret_cast<Ints>(_mm512_madd_epi16(pairs, _mm512_set1_epi16(1)));
  }
};

}  // namespace

const Kernels kAvx512Kernels = kernels_for<Avx512<WithoutVnni>>();

}  // namespace nearkin::cpu
