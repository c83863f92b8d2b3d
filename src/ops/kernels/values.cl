// The type of the values, from VALUE_BITS and VALUE_IS_FLOAT, and the loop that reads them.
// A launch covers at most 2^30 values, so positions and counts fit 32 bits.

#if VALUE_IS_FLOAT && VALUE_BITS == 32
typedef float Value;
#elif VALUE_IS_FLOAT
typedef double Value;
#elif VALUE_BITS == 32
typedef int Value;
#else
typedef long Value;
#endif

#if VALUE_BITS == 32
typedef uint Bits;
#else
typedef ulong Bits;
#endif

#define LANES (128 / VALUE_BITS)
#define PACKS_IN_FLIGHT 4

// What one 16-byte load brings.
typedef union {
  uint4 words;
  Value lane[LANES];
} Pack;

// Runs `statement` on this thread's share of the values, in rising order, with the first `lanes`
// values of `pack` taken from `position` on. Group `worker` of `workers` takes every so-many-th
// tile, and issues all of a tile's loads before it uses one:
//
//   | head | tile of worker 0 | tile of worker 1 | ... | partial tile | tail |
//          ^ 16-byte boundary; the few values in head and tail go one to a thread
// clang-format off
#define FOR_EACH_PACK(values, count, worker, workers, statement) {                                \
  const uint head = min((uint)(count), (uint)((0 - (size_t)(values)) % 16 / sizeof(Value)));      \
  const uint num_packs = ((count) - head) / LANES;                                                \
  const uint rank = (worker) * GROUP_SIZE + thread_index();                                       \
  GLOBAL const uint4* packs = (GLOBAL const uint4*)((values) + head);                             \
  if (rank < head) WITH_ONE_VALUE(values, rank, statement)                                        \
  uint at = (worker) * GROUP_SIZE * PACKS_IN_FLIGHT + thread_index();                             \
  for (; at + (PACKS_IN_FLIGHT - 1) * GROUP_SIZE < num_packs;                                     \
       at += (workers) * GROUP_SIZE * PACKS_IN_FLIGHT) {                                          \
    uint4 loaded[PACKS_IN_FLIGHT];                                                                \
    UNROLL for (int i = 0; i < PACKS_IN_FLIGHT; ++i) loaded[i] = (packs + at)[i * GROUP_SIZE];    \
    UNROLL for (int i = 0; i < PACKS_IN_FLIGHT; ++i)                                              \
      WITH_PACK(loaded[i], head + (at + i * GROUP_SIZE) * LANES, statement)                       \
  }                                                                                               \
  _Pragma("unroll 1") for (; at < num_packs; at += GROUP_SIZE)                                    \
    WITH_PACK(packs[at], head + at * LANES, statement)                                            \
  const uint in_tail = head + num_packs * LANES + rank;                                           \
  if (in_tail < (count)) WITH_ONE_VALUE(values, in_tail, statement)                               \
}

#define WITH_PACK(bytes, start, statement) {                                                      \
  Pack pack; pack.words = (bytes);                                                                \
  const int lanes = LANES; const uint position = (start); (void)position;                         \
  statement;                                                                                      \
}

#define WITH_ONE_VALUE(values, start, statement) {                                                \
  Pack pack; pack.lane[0] = (values)[start];                                                      \
  const int lanes = 1; const uint position = (start); (void)position;                             \
  statement;                                                                                      \
}

// The same for each `value` of a pack, which is at `position + lane`.
#define FOR_EACH_LANE(statement)                                                                  \
  UNROLL for (int lane = 0; lane < lanes; ++lane) { const Value value = pack.lane[lane]; statement; }
// clang-format on
