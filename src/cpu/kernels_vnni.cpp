// The kernels for AVX-512 with VNNI.

#include <immintrin.h>

#include "cpu/float_kernels.hpp"

namespace nearkin::cpu {
namespace {

struct Avx512 {
  using Floats = float __attribute__((vector_size(64)));
  using Doubles = double __attribute__((vector_size(64)));

  static unsigned at_most(Doubles a, Doubles b) { return _mm512_cmp_pd_mask(a, b, _CMP_LE_OQ); }
  static unsigned passing(Floats sums, Floats limits) {
    const __mmask16 touched =
        _mm512_cmpneq_epi32_mask(_mm512_castps_si512(sums), _mm512_set1_epi32(INT32_MIN));
    return _mm512_mask_cmp_ps_mask(touched, sums, limits, _CMP_NLT_UQ);
  }
};

using Ints = int __attribute__((vector_size(64)));
constexpr int kInts = 16;
constexpr int kVectors = kStripRows / kInts;

Ints load(const void* source) { return reinterpret_cast<Ints>(_mm512_loadu_si512(source)); }

// With the intrinsic, g++ 12 copies every sum to another register and back in each step.
void add_products(Ints& sums, Ints unsigned_bytes, Ints signed_bytes) {
  asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(unsigned_bytes), "v"(signed_bytes));
}

// One group against one strip, with the 8 x 32 sums in 16 registers.
int filter_tile(const FilterTask& task, int group, int strip, int count) {
  const int first_a = group * kGroupRows;
  const int first_b = strip * kStripRows;
  const std::int8_t* a = task.a + std::int64_t{first_a} * task.num_steps * kStepBytes;
  const std::uint8_t* b = task.b + std::int64_t{first_b} * task.num_steps * kStepBytes;

  // Starting here takes off the 128 that makes b unsigned. Sums may wrap on the way.
  Ints sums[kGroupRows][kVectors];
#pragma GCC unroll 8
  for (int row = 0; row < kGroupRows; ++row) {
    const auto start = static_cast<int>(-128U * static_cast<unsigned>(task.a_sums[first_a + row]));
    sums[row][0] = sums[row][1] = start + Ints{};
  }
  for (int step = task.num_steps; step > 0; --step) {
    const Ints low = load(b);
    const Ints high = load(b + sizeof(Ints));
#pragma GCC unroll 8
    for (int row = 0; row < kGroupRows; ++row) {
      int word = 0;
      __builtin_memcpy(&word, a, sizeof(word));
      add_products(sums[row][0], low, word + Ints{});
      add_products(sums[row][1], high, word + Ints{});
      a += kStepBytes;
    }
    b += kVectors * sizeof(Ints);
  }

  const Ints needs[kVectors] = {load(task.b_needs + first_b), load(task.b_needs + first_b + kInts)};
  const Ints halves[kVectors] = {load(task.b_halves + first_b),
                                 load(task.b_halves + first_b + kInts)};
#pragma GCC unroll 8
  for (int row = 0; row < kGroupRows; ++row) {
    const Limits limits = task.a_limits[first_a + row];
    const auto passing = [&](int at) {
      const Ints for_a = limits.need + halves[at];
      const Ints for_b = limits.half_square + needs[at];
      return _mm512_cmpge_epi32_mask(reinterpret_cast<__m512i>(sums[row][at]),
                                     reinterpret_cast<__m512i>(for_a < for_b ? for_a : for_b));
    };
    const __mmask16 low = passing(0);
    const __mmask16 high = passing(1);
    if (_kortestz_mask16_u8(low, high) != 0) [[likely]] {
      continue;
    }
    int products[kStripRows];
    _mm512_storeu_si512(products, reinterpret_cast<__m512i>(sums[row][0]));
    _mm512_storeu_si512(products + kInts, reinterpret_cast<__m512i>(sums[row][1]));
    for (unsigned mask = low | unsigned{high} << kInts; mask != 0; mask &= mask - 1) {
      const int at = __builtin_ctz(mask);
      task.hits[count++] = {static_cast<std::uint16_t>(first_a + row),
                            static_cast<std::uint16_t>(first_b + at), products[at]};
    }
  }
  return count;
}

}  // namespace

using Floats = FloatKernels<Avx512>;
const Kernels kVnniKernels{filter_tiles<filter_tile>, Floats::dense_sum, Floats::exact,
                           Floats::scan};

}  // namespace nearkin::cpu
