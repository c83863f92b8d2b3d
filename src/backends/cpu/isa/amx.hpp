// The instructions of AMX, on its eight tile registers. g++'s intrinsics for them do not tell the
// compiler which memory they touch.
#pragma once

#include <cstdint>

namespace nearkin::cpu {

struct Amx {
  // Gives every register 16 rows of 64 bytes.
  static void configure() {
    struct alignas(64) Configuration {
      std::uint8_t palette = 1;
      std::uint8_t reserved[15] = {};
      std::uint16_t row_bytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
      std::uint8_t rows[16] = {16, 16, 16, 16, 16, 16, 16, 16};
    };
    static_assert(sizeof(Configuration) == 64);
    static constexpr Configuration kConfiguration{};
    asm volatile("ldtilecfg %0" : : "m"(kConfiguration));
  }
  // Spares the system from saving the registers when it switches threads.
  static void release() { asm volatile("tilerelease"); }

  template <int kTile>
  static void zero() {
    asm volatile("tilezero %%tmm%c0" : : "i"(kTile));
  }
  template <int kTile>
  static void load(const void* rows, std::int64_t stride) {
    asm volatile("tileloadd (%1,%2,1), %%tmm%c0" : : "i"(kTile), "r"(rows), "r"(stride) : "memory");
  }
  // A load that lets other data stay in the level-1 cache.
  template <int kTile>
  static void stream(const void* rows, std::int64_t stride) {
    asm volatile("tileloaddt1 (%1,%2,1), %%tmm%c0"
                 :
                 : "i"(kTile), "r"(rows), "r"(stride)
                 : "memory");
  }
  template <int kTile>
  static void store(void* rows, std::int64_t stride) {
    asm volatile("tilestored %%tmm%c0, (%1,%2,1)"
                 :
                 : "i"(kTile), "r"(rows), "r"(stride)
                 : "memory");
  }
  // sums[i][j] += a[i][4 s + t] * b[s][4 j + t] over all s and t, with `a` signed and `b` unsigned.
  template <int kSums, int kA, int kB>
  static void add_products() {
    asm volatile("tdpbsud %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(kSums), "i"(kA), "i"(kB));
  }
};

}  // namespace nearkin::cpu
