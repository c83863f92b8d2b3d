// The kernels for AVX-512 with VNNI, and those for AMX, which differ only in the filter.

#include "backends/cpu/isa/amx.hpp"
#include "backends/cpu/isa/amx_filter.hpp"
#include "backends/cpu/isa/avx512.hpp"

namespace nearkin::cpu {
namespace {

struct Vnni {
  using Ints = int __attribute__((vector_size(64)));
  static constexpr double kSpeed = 2.4;
  static constexpr unsigned kBias = 128;

  static Ints unpack(Ints b) { return b; }
  // With the intrinsic, g++ 12 copies every sum to another register and back in each step.
  static void add_products(Ints& sums, Ints unsigned_bytes, Ints signed_bytes) {
    Ints in_register = sums;  // An operand that is part of an array would keep it all in memory.
    asm("vpdpbusd %2, %1, %0" : "+v"(in_register) : "v"(unsigned_bytes), "v"(signed_bytes));
    sums = in_register;
  }
};

}  // namespace

const Kernels kVnniKernels = kernels_for<Avx512<Vnni>>();
const Kernels kAmxKernels = AmxFilter<Avx512<Vnni>, Amx>::kernels();

}  // namespace nearkin::cpu
