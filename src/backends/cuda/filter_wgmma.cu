// The filter on Hopper. A cluster of two blocks takes a tile, each block half the rows of `a`:
//
//   copier (1 warp)    --- steps of `a` and `b` --->  2 warpgroups of 64 x 256 sums --> hits
//   limiters (3 warps) --- a tile's limits ------->
//
// Each block fetches half of a step of `b` for both. Rows of `a` stay for a whole run if they fit.
// The warpgroups drift apart, so that one multiplies while the other tests.

#include <climits>

#include "backends/cuda/filter_wgmma.hpp"
#include "backends/cuda/hopper.cuh"
#include "backends/cuda/stream.hpp"
#include "backends/gpu/kernels/records.h"

namespace nearkin::cuda {
namespace {

using namespace hopper;

constexpr int kWarp = 32;
constexpr int kWarpgroup = 128;
constexpr int kThreads = 3 * kWarpgroup;
constexpr int kTesterWarps = 8;
constexpr int kLimiters = 3;
constexpr int kBlockRows = kLeafRows / kClusterSize;
constexpr int kSharedBytes = 227 << 10;
constexpr int kMostStages = 9;
constexpr uint kAPiece = kBlockRows * kPieceBytes;
constexpr uint kBPiece = uint{kLeafRows} * kPieceBytes;
constexpr uint kAStep = kStepPieces * kAPiece;
constexpr uint kBStep = kStepPieces * kBPiece;
static_assert(kClusterSize == kWgmmaGroupsPerTile);

// A thread's 64 columns are tested as 8 chunks. Most chunks fail on their least limits alone.
constexpr int kChunks = 8;
constexpr int kChunkColumns = 8;

FUNCTION int column_of(int quad_lane, int chunk, int n) {
  return 32 * chunk + 8 * (n / 2) + 2 * quad_lane + n % 2;
}

FUNCTION constexpr int sum_of(int half, int chunk, int n) {
  return 16 * chunk + 4 * (n / 2) + 2 * half + n % 2;
}

struct alignas(16) TileLimits {
  Limits columns[4][kChunks][kChunkColumns];  // By lane % 4.
  Limits chunks[4][kChunks + 2];              // The 2 spread the lanes over the banks.
  Limits rows[kBlockRows];
  int first_a;
  int first_b;
  float unit;
};

// The steps of `b` and then those of `a` follow this in shared memory.
struct alignas(128) Control {
  TileLimits limits[kLimiters];
  Barrier limits_full[kLimiters];
  Barrier limits_empty[kLimiters];
  Barrier full[kMostStages];
  Barrier empty[kMostStages];
  uint num_hits;
};

struct Task : FilterTask {
  const TileRun* runs;
};

struct Side {
  const std::byte* sketches;
  const RowBound* bounds;
  const LeafBound* leaves;
  const Demand* demands;
  const int* labels;
};

struct Pipeline {
  int steps;   // Of a tile.
  int stages;  // Steps of `b` in shared memory.
  // The runs whose rows of `a` are there together. They span at least `stages` steps, so a free
  // stage implies a free place. If this is 0, each stage has its own step of `a` instead.
  int kept_runs;
};

Pipeline pipeline_for(int width) {
  constexpr uint kRoom = kSharedBytes - sizeof(Control);
  static_assert(kMostStages * (kAStep + kBStep) <= kRoom);
  constexpr int kLeastStages = 5;
  const int steps = width / kStepBytes;
  for (int stages = kMostStages; stages >= kLeastStages; --stages) {
    const int runs = (stages + steps - 1) / steps;
    if (runs * steps * kAStep + stages * kBStep <= kRoom) return {steps, stages, runs};
  }
  return {steps, kMostStages, 0};
}

// A place in a ring of buffers, and the parity of the laps made.
struct Cursor {
  int at = 0;
  uint parity = 0;

  FUNCTION void advance(int size) {
    if (++at < size) return;
    at = 0;
    parity ^= 1;
  }
};

FUNCTION uint block_rank() { return blockIdx.x % kClusterSize; }
FUNCTION uint b_stage(const Control& control, int stage) {
  return local_address(&control + 1) + stage * kBStep;
}

// Of a step of `a`, among those in shared memory.
FUNCTION int slot_of(const Pipeline& pipeline, int kept_run, int step, int stage) {
  return pipeline.kept_runs > 0 ? kept_run * pipeline.steps + step : stage;
}

FUNCTION uint a_slot(const Control& control, const Pipeline& pipeline, int slot) {
  return b_stage(control, pipeline.stages) + slot * kAStep;
}

struct Tile {
  int leaf;
  int partner;
  bool starts_run;
  bool ends_run;
};

// Visits the open tiles of this cluster's runs.
template <class Visit>
FUNCTION void for_each_tile(const Task& task, const Visit& visit) {
  const int stride = gridDim.x / kClusterSize;
  const auto run_at = [&](int at) {
    return __ldg(reinterpret_cast<const int4*>(task.runs) + min(at, task.round.num_runs - 1));
  };
  static_assert(sizeof(TileRun) == sizeof(int4));
  // A run is read while the one before is worked on.
  int4 next = run_at(blockIdx.x / kClusterSize);
  for (int at = blockIdx.x / kClusterSize; at < task.round.num_runs; at += stride) {
    const int leaf = uniform(next.x);
    const int first_partner = uniform(next.y);
    const uint open = uniform(next.z);
    next = run_at(at + stride);
    for (uint left = open; left != 0; left &= left - 1) {
      visit(Tile{leaf, first_partner + __ffs(left) - 1, left == open, (left & (left - 1)) == 0});
    }
  }
}

FUNCTION void copy_steps(const Task& task, const Side& a, const Side& b, const Pipeline& pipeline,
                         Control& control) {
  const long leaf_bytes = long{kLeafRows} * task.width;
  constexpr uint kShare = kBStep / kClusterSize;
  Cursor stage;
  Cursor kept_run;
  for_each_tile(task, [&](const Tile& tile) {
    const int partner = tile.partner;
    const std::byte* a_step = a.sketches + tile.leaf * leaf_bytes + block_rank() * kAPiece;
    const std::byte* b_step = b.sketches + partner * leaf_bytes + block_rank() * kShare;
    const bool brings_a = tile.starts_run || pipeline.kept_runs == 0;
#pragma unroll 1
    for (int step = 0; step < pipeline.steps; ++step, a_step += kBStep, b_step += kBStep) {
      Barrier& full = control.full[stage.at];
      const uint slot = a_slot(control, pipeline, slot_of(pipeline, kept_run.at, step, stage.at));
      control.empty[stage.at].wait(stage.parity ^ 1);
      if (is_elected()) {
        full.arrive_expecting(brings_a ? kAStep + kBStep : kBStep);
        copy_to_all(b_stage(control, stage.at) + block_rank() * kShare, b_step, kShare, full);
        UNROLL for (uint piece = 0; piece < kStepPieces; ++piece) {
          if (brings_a) copy_in(slot + piece * kAPiece, a_step + piece * kBPiece, kAPiece, full);
        }
      }
      stage.advance(pipeline.stages);
    }
    if (tile.ends_run) kept_run.advance(pipeline.kept_runs);
  });
}

// What `limits_of` reads, in two loads.
FUNCTION void load_row(const Side& side, int row, bool asks, Demand& demand, RowBound& bound) {
  const float2 own = __ldg(reinterpret_cast<const float2*>(&side.bounds[row]));
  const float2 asked = asks ? __ldg(reinterpret_cast<const float2*>(&side.demands[row])) : float2{};
  bound = {.half_square = own.x, .weight2 = own.y};
  demand = {.need = asked.x, .weight1 = asked.y};
}

// Each limiter takes every third tile, and each of its lanes one chunk and a few rows.
FUNCTION void make_limits(const Task& task, const Side& a, const Side& b, int limiter,
                          Control& control) {
  const int lane = threadIdx.x % kWarp;
  const bool is_mutual = task.round.is_mutual != 0;
  Cursor turn;
  for_each_tile(task, [&](const Tile& tile) {
    const Cursor own = turn;
    turn.advance(kLimiters);
    if (own.at != limiter) return;
    const int partner = tile.partner;
    const int first_a = tile.leaf * kLeafRows + block_rank() * kBlockRows;
    const LeafBound a_leaf = a.leaves[tile.leaf];
    const LeafBound b_leaf = b.leaves[partner];
    // All loads come first, so that their delays overlap.
    constexpr int kRows = kBlockRows / kWarp;
    Demand demands[kRows + kChunkColumns]{};
    RowBound bounds[kRows + kChunkColumns];
    UNROLL for (int r = 0; r < kRows; ++r) {
      const int row = first_a + r * kWarp + lane;
      load_row(a, row, true, demands[r], bounds[r]);
    }
    UNROLL for (int c = 0; c < kChunkColumns; ++c) {
      const int row = partner * kLeafRows + column_of(lane % 4, lane / 4, c);
      load_row(b, row, is_mutual, demands[kRows + c], bounds[kRows + c]);
    }
    Limits rows[kRows];
    UNROLL for (int r = 0; r < kRows; ++r) {
      rows[r] = limits_of(demands[r], bounds[r], a_leaf.steps, b_leaf, true, is_mutual);
    }
    Limits columns[kChunkColumns];
    Limits least{INT_MAX, INT_MAX};
    UNROLL for (int c = 0; c < kChunkColumns; ++c) {
      columns[c] =
          limits_of(demands[kRows + c], bounds[kRows + c], b_leaf.steps, a_leaf, is_mutual, true);
      least = {min(least.need, columns[c].need), min(least.half_square, columns[c].half_square)};
    }

    TileLimits& limits = control.limits[limiter];
    // There are two tiles' time to spare, and spinning would slow the warpgroups.
    while (!control.limits_empty[limiter].has_ended(own.parity ^ 1)) __nanosleep(200);
    UNROLL for (int r = 0; r < kBlockRows / kWarp; ++r) limits.rows[r * kWarp + lane] = rows[r];
    UNROLL for (int c = 0; c < kChunkColumns; ++c) limits.columns[lane % 4][lane / 4][c] =
        columns[c];
    limits.chunks[lane % 4][lane / 4] = least;
    if (lane == 0) {
      limits.first_a = first_a;
      limits.first_b = partner * kLeafRows;
      limits.unit = 1.0F / (a_leaf.steps * b_leaf.steps);
    }
    control.limits_full[limiter].arrive();
  });
}

// Registers have no run-time index. Unlike a jump, a tree of selections keeps a warp together.
template <int kCount, class ValueAt>
FUNCTION int pick(int index, const ValueAt& value_at, int first = 0) {
  if constexpr (kCount == 1) {
    return value_at(first);
  } else {
    const int low = pick<kCount / 2>(index, value_at, first);
    const int high = pick<kCount / 2>(index, value_at, first + kCount / 2);
    int value = 0;
    asm("slct.s32.s32 %0, %1, %2, %3;"
        : "=r"(value)
        : "r"(low), "r"(high), "r"(-(index & kCount / 2)));
    return value;
  }
}

FUNCTION void test_sums(const Task& task, const Side& a, const Side& b,
                        const int (&sums)[kThreadSums], const TileLimits& limits, Hit* hits,
                        uint& num_hits) {
  const int quad_lane = threadIdx.x % 4;
  const int upper_row = (threadIdx.x - kWarpgroup) / kWarp * 16 + threadIdx.x % kWarp / 4;
  const Limits rows[2] = {limits.rows[upper_row], limits.rows[upper_row + 8]};
  // A *flag* stands for one chunk of one of the thread's two rows.
  uint failed = ~0U;
  UNROLL for (int flag = 2 * kChunks - 1; flag >= 0; --flag) {
    int most = INT_MIN;
    UNROLL for (int c = 0; c < kChunkColumns; ++c) {
      most = max(most, sums[sum_of(flag % 2, flag / 2, c)]);
    }
    const int least = least_product(rows[flag % 2], limits.chunks[quad_lane][flag / 2]);
    failed = __funnelshift_l(most - max(least, task.least_product), failed, 1);  // Takes the sign.
  }

  // A warp leaves this loop together, so that the compiler can keep the pipeline's state in uniform
  // registers. A lane without flags goes through chunk 0, and takes nothing.
  for (uint flags = ~failed; __any_sync(~0U, flags != 0);) {
    const bool is_idle = flags == 0;
    const int flag = highest_bit(flags | 1);
    flags &= ~(1U << flag);
    int chunk[kChunkColumns];
    UNROLL for (int c = 0; c < kChunkColumns; ++c) {
      chunk[c] = pick<2 * kChunks>(flag, [&](int n) { return sums[sum_of(n % 2, n / 2, c)]; });
    }
    const Limits row = flag % 2 == 0 ? rows[0] : rows[1];
    const int own = limits.first_a + upper_row + flag % 2 * 8;
    const int first = limits.first_b + column_of(quad_lane, flag / 2, 0);
    uint passed = 0;
    UNROLL for (int c = 0; c < kChunkColumns; ++c) {
      const int least = least_product(row, limits.columns[quad_lane][flag / 2][c]);
      if (chunk[c] >= least && chunk[c] >= task.least_product) passed |= 1U << c;
    }
    if (is_idle) passed = 0;
    if (passed != 0 && task.has_groups != 0) {
      UNROLL for (int c = 0; c < kChunkColumns; ++c) {
        if (a.labels[own] == b.labels[first + column_of(0, 0, c)]) passed &= ~(1U << c);
      }
    }
    if (passed == 0) continue;
    uint at = atomicAdd(&num_hits, __popc(passed));
    if (at + __popc(passed) > task.segment_hits) continue;
#pragma unroll 1
    do {
      const int c = highest_bit(passed);
      passed ^= 1U << c;
      const int sum = pick<kChunkColumns>(c, [&](int n) { return chunk[n]; });
      hits[at++] = {own, first + column_of(0, 0, c), sum * limits.unit};
    } while (passed != 0);
  }
}

template <int kProduct>
FUNCTION void multiply_and_test(const Task& task, const Side& a, const Side& b,
                                const Pipeline& pipeline, uint warpgroup, Control& control,
                                Hit* hits) {
  const uint lane = threadIdx.x % kWarp;
  const auto release = [&](int stage) {
    if (lane < kClusterSize) control.empty[stage].arrive_in(lane);
  };
  const uint first_a =
      operand_at(a_slot(control, pipeline, 0) + warpgroup * (kAPiece / 2), kAPiece);
  const uint first_b = operand_at(b_stage(control, 0), kBPiece);
  Cursor stage;
  Cursor limiter;
  Cursor kept_run;
  int sums[kThreadSums];
  for_each_tile(task, [&](const Tile& tile) {
    stage.at = uniform(stage.at);
    uint a_rows = uniform(first_a + slot_of(pipeline, kept_run.at, 0, stage.at) * (kAStep / 16));
    uint b_rows = uniform(first_b + stage.at * (kBStep / 16));
    int last_stage = 0;
    const auto queue_step = [&](int step) {
      control.full[stage.at].wait(stage.parity);
      begin_products();
      multiply<kProduct>(sums, a_rows, b_rows, step);
      multiply<kProduct>(sums, a_rows + 2 * kAPiece / 16, b_rows + 2 * kBPiece / 16, 1);
      end_products();
      // The next step is worked out while the tensor cores are busy.
      const int earlier_stage = last_stage;
      last_stage = stage.at;
      stage.advance(pipeline.stages);
      a_rows = stage.at == 0 && pipeline.kept_runs == 0 ? first_a : a_rows + kAStep / 16;
      b_rows = first_b + stage.at * (kBStep / 16);
      if (step == 0) return;
      await_earlier_products();
      release(earlier_stage);
    };
    queue_step(0);
#pragma unroll 1
    for (int step = 1; step < pipeline.steps; ++step) {
      __builtin_assume(step > 0);
      queue_step(step);
    }
    if (tile.ends_run) kept_run.advance(pipeline.kept_runs);
    control.limits_full[limiter.at].wait(limiter.parity);
    await_products(sums);
    release(last_stage);
    test_sums(task, a, b, sums, control.limits[limiter.at], hits, control.num_hits);
    __syncwarp();
    if (lane == 0) control.limits_empty[limiter.at].arrive();
    limiter.advance(kLimiters);
  });
}

template <int kProduct>
__global__ __cluster_dims__(kClusterSize, 1, 1)
    __launch_bounds__(kThreads, 1) void filter_wgmma(Task task, Side a, Side b, Hit* hits,
                                                     uint* counts, Pipeline pipeline) {
  extern __shared__ Control shared[];
  Control& control = shared[0];
  if (threadIdx.x == 0) {
    control.num_hits = 0;
    for (Barrier& barrier : control.full) barrier.start(1);
    for (Barrier& barrier : control.empty) barrier.start(kClusterSize * kTesterWarps);
    for (Barrier& barrier : control.limits_full) barrier.start(kWarp);
    for (Barrier& barrier : control.limits_empty) barrier.start(kTesterWarps);
  }
  sync_cluster();
  const int warp = uniform(threadIdx.x / kWarp);
  // No block may leave while the other can still write to it.
  if (warp < kWarpgroup / kWarp) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 104;");
    if (warp == 0) copy_steps(task, a, b, pipeline, control);
    if (warp > 0) make_limits(task, a, b, warp - 1, control);
    sync_cluster();
    if (threadIdx.x == 0) counts[blockIdx.x] = control.num_hits;
  } else {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 200;");
    multiply_and_test<kProduct>(task, a, b, pipeline, warp / 4 - 1, control,
                                hits + long{blockIdx.x} * task.segment_hits);
    sync_cluster();
  }
}

auto kernel_for(int product) {
  if (product == kSharedBits) return filter_wgmma<kSharedBits>;
  return product == kSignedProducts ? filter_wgmma<kSignedProducts>
                                    : filter_wgmma<kUnsignedProducts>;
}

template <class T>
T* pointer_to(const device::Buffer& buffer) {
  return static_cast<T*>(buffer.handle.get());
}

}  // namespace

int start_wgmma() {
  for (const int product : {kSignedProducts, kUnsignedProducts, kSharedBits}) {
    check(cudaFuncSetAttribute(kernel_for(product), cudaFuncAttributeMaxDynamicSharedMemorySize,
                               kSharedBytes),
          "loading a kernel");
  }
  const cudaLaunchConfig_t config{
      .gridDim = kClusterSize, .blockDim = kThreads, .dynamicSmemBytes = kSharedBytes};
  int clusters = 0;
  check(cudaOccupancyMaxActiveClusters(&clusters, kernel_for(kSignedProducts), &config),
        "loading a kernel");
  return clusters;
}

void launch_wgmma(device::Queue& queue, int groups, int product, const gpu::FilterCall& call) {
  const auto side = [](const gpu::FilterSide& of) {
    return Side{pointer_to<std::byte>(of.sketches.bytes), pointer_to<RowBound>(of.sketches.bounds),
                pointer_to<LeafBound>(of.sketches.leaves), pointer_to<Demand>(of.demands),
                pointer_to<int>(of.sketches.labels)};
  };
  const QueueScope scope(queue);
  kernel_for(product)<<<groups, kThreads, kSharedBytes, scope.stream()>>>(
      {call.task, pointer_to<TileRun>(call.runs)}, side(call.a), side(call.b),
      pointer_to<Hit>(call.hits), pointer_to<uint>(call.counts), pipeline_for(call.task.width));
  check(cudaGetLastError(), "launching a kernel");
}

}  // namespace nearkin::cuda
