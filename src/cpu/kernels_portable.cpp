// The kernels for any processor, in plain loops and 16-byte vectors.

#include "cpu/float_kernels.hpp"

namespace nearkin::cpu {
namespace {

struct Portable {
  using Floats = float __attribute__((vector_size(16)));
  using Doubles = double __attribute__((vector_size(16)));

  static unsigned at_most(Doubles a, Doubles b) {
    return (a[0] <= b[0] ? 1 : 0) | (a[1] <= b[1] ? 2 : 0);
  }
  static unsigned passing(Floats sums, Floats limits) {
    using Ints = int __attribute__((vector_size(16)));
    const Ints bits =
        ~(sums < limits) & (reinterpret_cast<Ints>(sums) != INT32_MIN) & Ints{1, 2, 4, 8};
    return bits[0] | bits[1] | bits[2] | bits[3];
  }
};

int filter_tile(const FilterTask& task, int group, int strip, int count) {
  const int first_a = group * kGroupRows;
  const int first_b = strip * kStripRows;
  const std::int8_t* a = task.a + std::int64_t{first_a} * task.num_steps * kStepBytes;
  const std::uint8_t* b = task.b + std::int64_t{first_b} * task.num_steps * kStepBytes;
  int sums[kGroupRows][kStripRows] = {};
  for (int step = 0; step < task.num_steps; ++step) {
    // By column, so that the loop below runs along the rows. Two products fit in 16 bits.
    std::int16_t values[kStepBytes][kStripRows];
    for (int row = 0; row < kStripRows; ++row) {
      for (auto& column : values) column[row] = static_cast<std::int16_t>(*b++ - 128);
    }
    for (auto& row_sums : sums) {
      for (int row = 0; row < kStripRows; ++row) {
        row_sums[row] += static_cast<std::int16_t>(a[0] * values[0][row] + a[1] * values[1][row]) +
                         static_cast<std::int16_t>(a[2] * values[2][row] + a[3] * values[3][row]);
      }
      a += kStepBytes;
    }
  }
  for (int row = 0; row < kGroupRows; ++row) {
    for (int at = 0; at < kStripRows; ++at) {
      const Limits limits{task.b_needs[first_b + at], task.b_halves[first_b + at]};
      if (sums[row][at] < least_product(task.a_limits[first_a + row], limits)) continue;
      task.hits[count++] = {static_cast<std::uint16_t>(first_a + row),
                            static_cast<std::uint16_t>(first_b + at), sums[row][at]};
    }
  }
  return count;
}

}  // namespace

using Floats = FloatKernels<Portable>;
const Kernels kPortableKernels{filter_tiles<filter_tile>, Floats::dense_sum, Floats::exact,
                               Floats::scan};

}  // namespace nearkin::cpu
