// Hopper's instructions that CUDA C++ has no words for. Addresses are in shared memory.
#pragma once

#include <cstdint>

#include "math/filter.h"
#include "platform/device/cuda_dialect.cuh"

namespace nearkin::cuda::hopper {

constexpr int kClusterSize = 2;

FUNCTION void sync_cluster() {
  __syncwarp();
  asm volatile("barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;" ::: "memory");
}

// Shows the compiler that the whole warp has this value, which can then be in a uniform register.
FUNCTION int uniform(int value) { return __shfl_sync(~0U, value, 0); }

// True in one lane of a warp. Unlike a test of the lane, it lets operands stay in uniform
// registers.
FUNCTION bool is_elected() {
  uint elected = 0;
  asm volatile("{ .reg .pred one; elect.sync _|one, 0xffffffff; selp.b32 %0, 1, 0, one; }"
               : "=r"(elected));
  return elected != 0;
}

// An `mbarrier`. Its phase ends once it has had all its arrivals and all expected bytes.
class Barrier {
 public:
  FUNCTION void start(int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(local_address(this)),
                 "r"(arrivals));
    asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  }

  FUNCTION void arrive() {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(local_address(this)) : "memory");
  }

  FUNCTION void arrive_expecting(uint bytes) {
    asm volatile(
        "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(local_address(this)),
        "r"(bytes)
        : "memory");
  }

  // Arrives at this barrier's twin in the block of that rank.
  FUNCTION void arrive_in(uint rank) {
    asm volatile(
        "{ .reg .b32 twin; mapa.shared::cluster.u32 twin, %0, %1;"
        "  mbarrier.arrive.shared::cluster.b64 _, [twin]; }" ::"r"(local_address(this)),
        "r"(rank)
        : "memory");
  }

  // Whether the phase of this parity has ended. On a new barrier, parity 1 has.
  FUNCTION bool has_ended(uint parity) {
    uint ended = 0;
    asm volatile(
        "{ .reg .pred ended; mbarrier.try_wait.parity.shared::cta.b64 ended, [%1], %2;"
        "  selp.b32 %0, 1, 0, ended; }"
        : "=r"(ended)
        : "r"(local_address(this)), "r"(parity)
        : "memory");
    return ended != 0;
  }

  FUNCTION void wait(uint parity) {
    asm volatile(
        "{ .reg .pred ended; again: mbarrier.try_wait.parity.shared::cta.b64 ended, [%0], %1;"
        "  @!ended bra again; }" ::"r"(local_address(this)),
        "r"(parity)
        : "memory");
  }

 private:
  std::uint64_t state_;
};

FUNCTION void copy_in(uint target, const void* source, uint bytes, Barrier& done) {
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
          "r"(target),
      "l"(source), "r"(bytes), "r"(local_address(&done))
      : "memory");
}

// The same, into every block of the cluster.
FUNCTION void copy_to_all(uint target, const void* source, uint bytes, Barrier& done) {
  constexpr std::uint16_t kEveryRank = (1 << kClusterSize) - 1;
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
      " [%0], [%1], %2, [%3], %4;" ::"r"(target),
      "l"(source), "r"(bytes), "r"(local_address(&done)), "h"(kEveryRank)
      : "memory");
}

// The low word of the description of an operand whose rows have 16 bytes side by side, and their
// next 16 `piece_stride` on. Adding 1 to it moves the operand by 16 bytes.
FUNCTION uint operand_at(uint address, uint piece_stride) {
  return (address & 0x3ffff) / 16 | piece_stride / 16 << 16;
}

constexpr int kThreadSums = 128;

#define NK_8(n)                                                                              \
  "+r"(sums[n]), "+r"(sums[n + 1]), "+r"(sums[n + 2]), "+r"(sums[n + 3]), "+r"(sums[n + 4]), \
      "+r"(sums[n + 5]), "+r"(sums[n + 6]), "+r"(sums[n + 7])
#define NK_32(n) NK_8(n), NK_8(n + 8), NK_8(n + 16), NK_8(n + 24)
#define NK_SUMS NK_32(0), NK_32(32), NK_32(64), NK_32(96)
#define NK_TEN(tens)                                                                      \
  "%" #tens "0, %" #tens "1, %" #tens "2, %" #tens "3, %" #tens "4, %" #tens "5, %" #tens \
  "6, %" #tens "7, %" #tens "8, %" #tens "9, "
// The 8 of a description's high word says that eight rows take 8 x 16 bytes.
// clang-format off
#define NK_WGMMA(form)                                                                         \
  asm volatile("{ .reg .pred adds; setp.ne.b32 adds, %130, 0;"                                 \
               ".reg .b64 a, b; mov.b64 a, {%128, 8}; mov.b64 b, {%129, 8};"                   \
               "wgmma.mma_async.sync.aligned.m64n256" form " {"                                \
               NK_TEN() NK_TEN(1) NK_TEN(2) NK_TEN(3) NK_TEN(4) NK_TEN(5) NK_TEN(6) NK_TEN(7)  \
               NK_TEN(8) NK_TEN(9) NK_TEN(10) NK_TEN(11)                                       \
               "%120, %121, %122, %123, %124, %125, %126, %127}, a, b, adds; }"                \
               : NK_SUMS : "r"(a), "r"(b), "r"(adds))
// clang-format on

// Queues 64 rows x 256 columns x 32 bytes for a warpgroup. Lane 4g + t of warp w gets
// sums[4j + 2h + e] for row 16w + 8h + g and column 8j + 2t + e.
template <int kProduct>
FUNCTION void multiply(int (&sums)[kThreadSums], uint a, uint b, int adds) {
  if constexpr (kProduct == kSignedProducts) {
    NK_WGMMA("k32.s32.s8.s8");
  } else if constexpr (kProduct == kSharedBits) {
    NK_WGMMA("k256.s32.b1.b1.and.popc");
  } else {
    NK_WGMMA("k32.s32.u8.u8");
  }
}

FUNCTION void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
FUNCTION void end_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

FUNCTION void await_earlier_products() {
  asm volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory");
}

// Naming the sums keeps the compiler from reading them any sooner.
FUNCTION void await_products(int (&sums)[kThreadSums]) {
  asm volatile("wgmma.wait_group.sync.aligned 0;" : NK_SUMS::"memory");
}

}  // namespace nearkin::cuda::hopper
