// The kernels for AVX2.

#include <immintrin.h>

#include "cpu/float_kernels.hpp"

namespace nearkin::cpu {
namespace {

struct Avx2 {
  using Floats = float __attribute__((vector_size(32)));
  using Doubles = double __attribute__((vector_size(32)));

  static unsigned at_most(Doubles a, Doubles b) {
    return _mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_LE_OQ));
  }
  static unsigned passing(Floats sums, Floats limits) {
    const __m256i untouched =
        _mm256_cmpeq_epi32(_mm256_castps_si256(sums), _mm256_set1_epi32(INT32_MIN));
    return _mm256_movemask_ps(
        _mm256_andnot_ps(_mm256_castsi256_ps(untouched), _mm256_cmp_ps(sums, limits, _CMP_NLT_UQ)));
  }
};

constexpr int kInts = 8;

__m256i load(const void* source) { return _mm256_loadu_si256(static_cast<const __m256i*>(source)); }

// One group against eight rows of a strip. `vpmaddubsw` saturates at 16 bits, so it gets |b| and
// a with b's sign: two such products are at most 2 * 127 * 127.
int filter_eight(const FilterTask& task, int first_a, const std::uint8_t* b, int first_b,
                 int count) {
  const std::int8_t* a = task.a + std::int64_t{first_a} * task.num_steps * kStepBytes;
  __m256i sums[kGroupRows] = {};
  for (int step = task.num_steps; step > 0; --step) {
    const __m256i values = _mm256_xor_si256(load(b), _mm256_set1_epi8(INT8_MIN));
    const __m256i magnitudes = _mm256_abs_epi8(values);
#pragma GCC unroll 8
    for (__m256i& sum : sums) {
      int word = 0;
      __builtin_memcpy(&word, a, sizeof(word));
      const __m256i pairs =
          _mm256_maddubs_epi16(magnitudes, _mm256_sign_epi8(_mm256_set1_epi32(word), values));
      sum = _mm256_add_epi32(sum, _mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
      a += kStepBytes;
    }
    b += std::int64_t{kStripRows} * kStepBytes;
  }

  const __m256i needs = load(task.b_needs + first_b);
  const __m256i halves = load(task.b_halves + first_b);
#pragma GCC unroll 8
  for (int row = 0; row < kGroupRows; ++row) {
    const Limits limits = task.a_limits[first_a + row];
    const __m256i least =
        _mm256_min_epi32(_mm256_add_epi32(_mm256_set1_epi32(limits.need), halves),
                         _mm256_add_epi32(_mm256_set1_epi32(limits.half_square), needs));
    unsigned mask =
        0xff ^ _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpgt_epi32(least, sums[row])));
    if (mask == 0) [[likely]] {
      continue;
    }
    int products[kInts];
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(products), sums[row]);
    for (; mask != 0; mask &= mask - 1) {
      const int at = __builtin_ctz(mask);
      task.hits[count++] = {static_cast<std::uint16_t>(first_a + row),
                            static_cast<std::uint16_t>(first_b + at), products[at]};
    }
  }
  return count;
}

int filter_tile(const FilterTask& task, int group, int strip, int count) {
  const int first_b = strip * kStripRows;
  for (std::int64_t row = 0; row < kStripRows; row += kInts) {
    const std::uint8_t* b = task.b + (std::int64_t{first_b} * task.num_steps + row) * kStepBytes;
    count = filter_eight(task, group * kGroupRows, b, first_b + static_cast<int>(row), count);
  }
  return count;
}

}  // namespace

using Floats = FloatKernels<Avx2>;
const Kernels kAvx2Kernels{filter_tiles<filter_tile>, Floats::dense_sum, Floats::exact,
                           Floats::scan};

}  // namespace nearkin::cpu
