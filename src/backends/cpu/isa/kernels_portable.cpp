// The kernels for any processor, in 16-byte vectors.

#include "backends/cpu/isa/sketch_kernels.hpp"

namespace nearkin::cpu {
namespace {

struct Portable {
  using Shorts = short __attribute__((vector_size(16)));
  using Ints = int __attribute__((vector_size(16)));
  using Floats = float __attribute__((vector_size(16)));
  using Doubles = double __attribute__((vector_size(16)));
  static constexpr int kPassVectors = 2;
  static constexpr double kSpeed = 0.18;
  static constexpr unsigned kBias = 0;

  static unsigned signs(Ints ints) {
    const Ints bits = (ints < 0) & Ints{1, 2, 4, 8};
    return bits[0] | bits[1] | bits[2] | bits[3];
  }
  static unsigned equal(Ints a, Ints b) { return signs(a == b); }
  static Doubles widen(const Unaligned<float>* floats) {
    return Doubles{floats[0].value, floats[1].value};
  }
  static unsigned at_most(Doubles a, Doubles b) {
    return (a[0] <= b[0] ? 1 : 0) | (a[1] <= b[1] ? 2 : 0);
  }
  static unsigned at_least(Floats a, Floats b) { return signs(a >= b); }
  template <class T>
  static T multiply_add(T a, T b, T c) {
    return a * b + c;
  }
  static unsigned passing(Floats sums, Floats limits) {
    return signs(~(sums < limits) & (reinterpret_cast<Ints>(sums) != INT32_MIN));
  }

  struct Bytes {
    Shorts even;
    Shorts odd;
  };

  static Bytes split(Ints bytes) {
    const auto pairs = reinterpret_cast<Shorts>(bytes);
    return {pairs << 8 >> 8, pairs >> 8};
  }
  static Bytes unpack(Ints b) { return split(b ^ static_cast<int>(0x80808080U)); }
  // Two products fit in 16 bits.
  static void add_products(Ints& sums, Bytes b, Ints a) {
    const Bytes step = split(a);
    const auto pairs = reinterpret_cast<Ints>(b.even * step.even + b.odd * step.odd);
    sums += (pairs << 16 >> 16) + (pairs >> 16);
  }
};

}  // namespace

const Kernels kPortableKernels = kernels_for<Portable>();

}  // namespace nearkin::cpu
