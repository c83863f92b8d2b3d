// The filter for any device: 8-bit products of tile after tile, each tested against its limits
// while it is still in registers.
//
// A work-group takes a square part of each tile, PART_ROWS on a side. A step of both leaves' rows
// goes through local memory, while the next waits in registers:
//
//   a_step, b_step: [kStepPieces][PART_ROWS] pieces of 16 bytes
//
// A product file comes first. It says which THREAD_ROWS x THREAD_COLUMNS sums a thread has, and
// supplies `multiply_step`.

#define PARTS_PER_SIDE (kLeafRows / PART_ROWS)
#define THREAD_PIECES (kStepPieces * PART_ROWS / GROUP_SIZE)

typedef struct {
  uint4 a_step[kStepPieces * PART_ROWS];
  uint4 b_step[kStepPieces * PART_ROWS];
  Limits a_limits[PART_ROWS];
  Limits b_limits[PART_ROWS];
  uint num_hits;
} FilterMemory;

FUNCTION GLOBAL const uint4* pieces_of(GLOBAL const uint4* sketches, int width, int first_row) {
  return sketches + (long)(first_row / kLeafRows) * kLeafRows * (width / kPieceBytes) +
         first_row % kLeafRows;
}

FUNCTION void fetch_step(GLOBAL const uint4* pieces, int step, uint4* waiting) {
  UNROLL for (int n = 0; n < THREAD_PIECES; ++n) {
    const uint at = n * GROUP_SIZE + thread_index();
    waiting[n] = pieces[(step * kStepPieces + at / PART_ROWS) * kLeafRows + at % PART_ROWS];
  }
}

FUNCTION void stage_step(const uint4* waiting, LOCAL uint4* staged) {
  UNROLL for (int n = 0; n < THREAD_PIECES; ++n) {
    const uint at = n * GROUP_SIZE + thread_index();
    staged[at] = waiting[n];
  }
}

FUNCTION int compare_words(int product, uint a, uint b, int sum) {
  return product == kDifferences ? add_differences(a, b, sum) : sum + (int)popcount(a & b);
}

// `multiply_step` for the products that a product file does not have.
FUNCTION void compare_step(int product, LOCAL const uint4* a_step, LOCAL const uint4* b_step,
                           int sums[THREAD_ROWS][THREAD_COLUMNS]) {
#pragma unroll 1
  for (int piece = 0; piece < kStepPieces * PART_ROWS; piece += PART_ROWS) {
    uint4 a[THREAD_ROWS];
    UNROLL for (int r = 0; r < THREAD_ROWS; ++r) a[r] = a_step[piece + row_of(r)];
    UNROLL for (int c = 0; c < THREAD_COLUMNS; ++c) {
      const uint4 b = b_step[piece + column_of(c)];
      UNROLL for (int r = 0; r < THREAD_ROWS; ++r) {
        const int sum =
            compare_words(product, a[r].y, b.y, compare_words(product, a[r].x, b.x, sums[r][c]));
        sums[r][c] = compare_words(product, a[r].w, b.w, compare_words(product, a[r].z, b.z, sum));
      }
    }
  }
}

FUNCTION bool is_multiplied(int product) {
#ifdef HAS_BIT_MMA
  return product != kDifferences;
#else
  return product != kDifferences && product != kSharedBits;
#endif
}

// Two maxima tell whether any sum of a row passes, which few do.
FUNCTION bool may_have_hit(const int* sums, Limits row, const Limits* columns) {
  int for_row = INT_MIN;
  int for_column = INT_MIN;
  UNROLL for (int c = 0; c < THREAD_COLUMNS; ++c) {
    for_row = max(for_row, sums[c] - columns[c].half_square);
    for_column = max(for_column, sums[c] - columns[c].need);
  }
  return (for_row >= row.need) | (for_column >= row.half_square);
}

// An index that is not a constant would move the sums out of registers.
FUNCTION int sum_at(const int* sums, int column) {
  int sum = 0;
  UNROLL for (int c = 0; c < THREAD_COLUMNS; ++c) sum = c == column ? sums[c] : sum;
  return sum;
}

#define FILTER_SIDE(side)                                                         \
  GLOBAL const uint4 *side##_sketches, GLOBAL const RowBound *side##_bounds,      \
      GLOBAL const LeafBound *side##_leaves, GLOBAL const Demand *side##_demands, \
      GLOBAL const int *side##_labels
#define FILTER_PARAMETERS \
  FilterTask task, FILTER_SIDE(a), FILTER_SIDE(b), GLOBAL Hit *hits, GLOBAL uint *counts
#define PASS_SIDE(side) side##_sketches, side##_bounds, side##_leaves, side##_demands, side##_labels
#define PASS_FILTER task, PASS_SIDE(a), PASS_SIDE(b), hits, counts

// A work-group sets this bit of its count once a spare segment has refused a hit. The round will
// be repeated, so its other hits are only counted, and in local memory, which is far quicker.
#define HAS_LOST_HITS 0x80000000U

FUNCTION void add_hit(FILTER_PARAMETERS, Hit hit, LOCAL uint* num_hits) {
  if (task.has_groups && a_labels[hit.a] == b_labels[hit.b]) return;
  uint segment = group_index();
  uint at = atomic_inc(num_hits);
  if (at >= task.segment_hits && at < HAS_LOST_HITS && task.spare_segments > 0) {
    segment = num_groups() + hit.a % task.spare_segments;
    at = atomic_inc(&counts[segment]);
    if (at >= task.segment_hits) atomic_or(num_hits, HAS_LOST_HITS);
  }
  if (at < task.segment_hits) hits[(long)segment * task.segment_hits + at] = hit;
}

FUNCTION void filter_part(FILTER_PARAMETERS, int product, LOCAL FilterMemory* memory, int first_a,
                          int first_b) {
  GLOBAL const uint4* a_pieces = pieces_of(a_sketches, task.width, first_a);
  GLOBAL const uint4* b_pieces = pieces_of(b_sketches, task.width, first_b);
  uint4 a_waiting[THREAD_PIECES];
  uint4 b_waiting[THREAD_PIECES];
  fetch_step(a_pieces, 0, a_waiting);
  fetch_step(b_pieces, 0, b_waiting);

  const LeafBound a_leaf = a_leaves[first_a / kLeafRows];
  const LeafBound b_leaf = b_leaves[first_b / kLeafRows];
  const bool is_mutual = task.round.is_mutual;
  for (int at = thread_index(); at < PART_ROWS; at += GROUP_SIZE) {
    const Demand a_demand = a_demands[first_a + at];
    const Demand b_demand = is_mutual ? b_demands[first_b + at] : a_demand;
    memory->a_limits[at] =
        limits_of(a_demand, a_bounds[first_a + at], a_leaf.steps, b_leaf, true, is_mutual);
    memory->b_limits[at] =
        limits_of(b_demand, b_bounds[first_b + at], b_leaf.steps, a_leaf, is_mutual, true);
  }

  int sums[THREAD_ROWS][THREAD_COLUMNS];
  UNROLL for (int r = 0; r < THREAD_ROWS; ++r) {
    UNROLL for (int c = 0; c < THREAD_COLUMNS; ++c) sums[r][c] = 0;
  }
  const int num_steps = task.width / kStepBytes;
  for (int step = 0; step < num_steps; ++step) {
    stage_step(a_waiting, memory->a_step);
    stage_step(b_waiting, memory->b_step);
    sync_group();
    if (step + 1 < num_steps) {
      fetch_step(a_pieces, step + 1, a_waiting);
      fetch_step(b_pieces, step + 1, b_waiting);
    }
    if (is_multiplied(product)) {
      multiply_step(product, memory->a_step, memory->b_step, sums);
    } else {
      compare_step(product, memory->a_step, memory->b_step, sums);
    }
    sync_group();
  }

  Limits columns[THREAD_COLUMNS];
  UNROLL for (int c = 0; c < THREAD_COLUMNS; ++c) columns[c] = memory->b_limits[column_of(c)];
  const float unit = 1.0f / (a_leaf.steps * b_leaf.steps);
  UNROLL for (int r = 0; r < THREAD_ROWS; ++r) {
    UNROLL for (int c = 0; c < THREAD_COLUMNS; ++c) sums[r][c] *= product == kDifferences ? -1 : 1;
    const Limits row = memory->a_limits[row_of(r)];
    if (!may_have_hit(sums[r], row, columns)) continue;
    uint passed = 0;
    UNROLL for (int c = 0; c < THREAD_COLUMNS; ++c) {
      passed |= (uint)(sums[r][c] >= max(least_product(row, columns[c]), task.least_product)) << c;
    }
    while (passed != 0) {
      const int c = highest_bit(passed);
      passed ^= 1U << c;
      const Hit hit = {first_a + row_of(r), first_b + column_of(c), sum_at(sums[r], c) * unit};
      add_hit(PASS_FILTER, hit, &memory->num_hits);
    }
  }
  // The limits may now be replaced. PoCL also needs branches that differ by thread to end in a
  // barrier before their loop goes round.
  sync_group();
}

FUNCTION void filter_runs(FILTER_PARAMETERS, GLOBAL const TileRun* runs, int product,
                          LOCAL FilterMemory* memory) {
  if (thread_index() == 0) memory->num_hits = 0;
  const int num_parts = PARTS_PER_SIDE * PARTS_PER_SIDE;
  const int part = group_index() % num_parts;
  for (int at = group_index() / num_parts; at < task.round.num_runs;
       at += num_groups() / num_parts) {
    const TileRun run = runs[at];
    const int first_a = run.leaf * kLeafRows + part / PARTS_PER_SIDE * PART_ROWS;
    for (int n = 0; n < kBranchLeaves && first_a < task.round.a_rows; ++n) {
      const int first_b = (run.first_partner + n) * kLeafRows + part % PARTS_PER_SIDE * PART_ROWS;
      if ((run.open >> n & 1) != 0 && first_b < task.round.b_rows)
        filter_part(PASS_FILTER, product, memory, first_a, first_b);
    }
  }
  if (thread_index() == 0) counts[group_index()] = memory->num_hits;
}

// The masks are for the kernels of gather.cl, which take the same arguments.
#define RUN_PARAMETERS GLOBAL const TileRun *runs, GLOBAL const uint *masks

KERNEL filter_signed(FILTER_PARAMETERS, RUN_PARAMETERS) {
  SHARED FilterMemory memory;
  filter_runs(PASS_FILTER, runs, kSignedProducts, &memory);
}

KERNEL filter_unsigned(FILTER_PARAMETERS, RUN_PARAMETERS) {
  SHARED FilterMemory memory;
  filter_runs(PASS_FILTER, runs, kUnsignedProducts, &memory);
}

KERNEL filter_differences(FILTER_PARAMETERS, RUN_PARAMETERS) {
  SHARED FilterMemory memory;
  filter_runs(PASS_FILTER, runs, kDifferences, &memory);
}

KERNEL filter_bits(FILTER_PARAMETERS, RUN_PARAMETERS) {
  SHARED FilterMemory memory;
  filter_runs(PASS_FILTER, runs, kSharedBits, &memory);
}
