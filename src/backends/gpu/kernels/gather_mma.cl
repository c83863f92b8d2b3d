// The products of gather.cl on NVIDIA's tensor cores. Each of four warps keeps 64 rows of the
// target in registers, and multiplies them with 8 gathered rows at a time, which wait in local
// memory:
//
//   pieces: [piece][gathered row]
//
// Gathered rows come from leaves with different steps, so the test is made in float32. Sums start
// at the bits of BIAS. As they stay within 2^22, their bits are then those of BIAS plus the sum.

#define BIAS 0x1.8p23f
// The test's two roundings near BIAS are at most 1 each. The margins of the terms cover the rest.
#define BIAS_ERROR 4.0f

// What a gathered row's biased sum, less the target's half squares in its `steps`, has to reach.
// `least` is a positive float's bits, which compare as integers do, or else lets everything pass.
typedef struct {
  float steps;
  int least;
} Asked;

typedef struct {
  uint4 pieces[kMostGatheredSteps * (int)kStepPieces][GROUP_SIZE + 2];  // The 2 spread the banks.
  Asked asked[GROUP_SIZE];
  float units[GROUP_SIZE];  // Of a sum, in sketch space.
  uint num_hits;
} BatchMemory;

// Lane 4g + t of a warp has its rows g, 8 + g, 16 + g and so on.
typedef struct {
  RowPieces pieces[kMostGatheredSteps][THREAD_ROWS / 2];
  float halves[THREAD_ROWS];  // Negated, and in the target's steps.
  int first_row;
  LeafBound bound;
} Target;

FUNCTION void load_target(FILTER_PARAMETERS, int steps, int leaf, Target* target) {
  target->first_row = leaf * kLeafRows + thread_index() / 32 * 64 + thread_index() % 32 / 4;
  target->bound = b_leaves[leaf];
  GLOBAL const uint4* pieces = pieces_of(b_sketches, task.width, target->first_row);
  UNROLL for (int r = 0; r < THREAD_ROWS; ++r) {
    target->halves[r] = -b_bounds[target->first_row + 8 * r].half_square * target->bound.steps;
  }
  UNROLL for (int step = 0; step < steps; ++step) {
    GLOBAL const uint4* own = pieces + (step * kStepPieces + thread_index() % 4) * kLeafRows;
    UNROLL for (int n = 0; n < THREAD_ROWS / 2; ++n) {
      target->pieces[step][n] = load_row_pieces(own + 16 * n, own + 16 * n + 8);
    }
  }
}

// A row on its way to local memory. It is fetched while the batch before it is multiplied.
typedef struct {
  uint4 pieces[kMostGatheredSteps * (int)kStepPieces];
  Demand demand;
  float steps;
} Fetched;

FUNCTION void fetch_row(FILTER_PARAMETERS, int steps, int row, Fetched* fetched) {
  GLOBAL const uint4* pieces = pieces_of(a_sketches, task.width, row);
  UNROLL for (int piece = 0; piece < steps * kStepPieces; ++piece) {
    fetched->pieces[piece] = pieces[piece * kLeafRows];
  }
  fetched->demand = a_demands[row];
  fetched->steps = a_leaves[row / kLeafRows].steps;
}

FUNCTION void stage_row(int steps, LeafBound other, const Fetched* fetched, bool is_used,
                        LOCAL BatchMemory* memory) {
  UNROLL for (int piece = 0; piece < steps * kStepPieces; ++piece) {
    memory->pieces[piece][thread_index()] = fetched->pieces[piece];
  }
  // Axes serve no metric that has a second weight.
  const float need = need_against(fetched->demand, 0, other.spread1, 0);
  const float least = need * (fetched->steps * other.steps) + (BIAS - BIAS_ERROR);
  const Asked asked = {fetched->steps, !is_used ? INT_MAX : least > 0 ? as_int(least) : INT_MIN};
  memory->asked[thread_index()] = asked;
  memory->units[thread_index()] = 1.0f / (fetched->steps * other.steps);
}

FUNCTION int score_of(const Target* target, int r, Asked asked, int sum) {
  return as_int(fma(target->halves[r], asked.steps, as_float(sum)));
}

FUNCTION void add_hits(FILTER_PARAMETERS, const Target* target, int row, Asked asked, float unit,
                       int sums[THREAD_ROWS][2], int column, LOCAL uint* num_hits) {
  uint passed = 0;
  UNROLL for (int r = 0; r < THREAD_ROWS; ++r) {
    passed |= (uint)(score_of(target, r, asked, sums[r][column]) >= asked.least) << r;
  }
  while (passed != 0) {
    const int chosen = highest_bit(passed);
    passed ^= 1U << chosen;
    int sum = 0;
    UNROLL for (int r = 0; r < THREAD_ROWS; ++r) sum = r == chosen ? sums[r][column] : sum;
    const Hit hit = {row, target->first_row + 8 * chosen, (as_float(sum) - BIAS) * unit};
    add_hit(PASS_FILTER, hit, num_hits);
  }
}

FUNCTION void filter_batch(FILTER_PARAMETERS, int steps, const Target* target, int first_row,
                           LOCAL const ushort* rows, int count, LOCAL BatchMemory* memory) {
  const int quad_lane = thread_index() % 4;
  LOCAL const uint4* pieces = &memory->pieces[quad_lane][thread_index() % 32 / 4];
  LOCAL const Asked* asks = &memory->asked[2 * quad_lane];
#pragma unroll 2
  for (int first = 0; first < count; first += 8) {
    int sums[THREAD_ROWS][2];
    UNROLL for (int r = 0; r < THREAD_ROWS; ++r) sums[r][0] = sums[r][1] = as_int(BIAS);
    UNROLL for (int step = 0; step < steps; ++step) {
      const uint4 b = pieces[step * kStepPieces * (GROUP_SIZE + 2) + first];
      UNROLL for (int n = 0; n < THREAD_ROWS / 2; ++n) {
        multiply_pieces(target->pieces[step][n], b, sums[2 * n], sums[2 * n + 1]);
      }
    }
    const Asked asked[2] = {asks[first], asks[first + 1]};
    bool passes[2];
    UNROLL for (int c = 0; c < 2; ++c) {
      int most = INT_MIN;
      UNROLL for (int r = 0; r < THREAD_ROWS; ++r) most =
          max(most, score_of(target, r, asked[c], sums[r][c]));
      passes[c] = most >= asked[c].least;
    }
    if (!(passes[0] | passes[1])) continue;
    UNROLL for (int c = 0; c < 2; ++c) {
      if (!passes[c]) continue;
      const int at = first + 2 * quad_lane + c;
      add_hits(PASS_FILTER, target, first_row + rows[at], asked[c], memory->units[at], sums, c,
               &memory->num_hits);
    }
  }
}

FUNCTION void filter_rows(FILTER_PARAMETERS, int steps, const Target* target, int first_row,
                          LOCAL const ushort* rows, int count, LOCAL BatchMemory* memory) {
  const int own = thread_index();
  Fetched fetched = {0};
  fetched.steps = 1;  // An infinite half square times 0 would be NaN, which passes.
  if (own < count) fetch_row(PASS_FILTER, steps, first_row + rows[own], &fetched);
  for (int done = 0; done < count; done += GROUP_SIZE) {
    if (done > 0) sync_group();  // The last batch may now be replaced.
    stage_row(steps, target->bound, &fetched, done + own < count, memory);
    const int next = done + GROUP_SIZE + own;
    if (next < count) fetch_row(PASS_FILTER, steps, first_row + rows[next], &fetched);
    sync_group();
    filter_batch(PASS_FILTER, steps, target, first_row, rows + done,
                 min(count - done, (int)GROUP_SIZE), memory);
  }
}
