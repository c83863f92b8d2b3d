// The products of gather.cl without tensor cores. A thread takes a row, and goes through the
// target.

typedef struct {
  uint num_hits;
} BatchMemory;

typedef struct {
  int first_row;
  LeafBound bound;
} Target;

FUNCTION void load_target(FILTER_PARAMETERS, int steps, int leaf, Target* target) {
  target->first_row = leaf * kLeafRows;
  target->bound = b_leaves[leaf];
}

FUNCTION void filter_row(FILTER_PARAMETERS, int steps, const Target* target, int row,
                         LOCAL BatchMemory* memory) {
  uint4 own[kMostGatheredSteps * kStepPieces];
  UNROLL for (int piece = 0; piece < steps * kStepPieces; ++piece) {
    own[piece] = pieces_of(a_sketches, task.width, row)[piece * kLeafRows];
  }
  const float own_steps = a_leaves[row / kLeafRows].steps;
  const float both_steps = own_steps * target->bound.steps;
  const int need =
      limits_of(a_demands[row], a_bounds[row], own_steps, target->bound, true, false).need;
  for (int other = target->first_row; other < target->first_row + target->bound.rows; ++other) {
    int sum = 0;
    UNROLL for (int piece = 0; piece < steps * kStepPieces; ++piece) {
      sum = add_bytes(own[piece], pieces_of(b_sketches, task.width, other)[piece * kLeafRows], sum);
    }
    if (sum < need + to_limit(b_bounds[other].half_square * both_steps)) continue;
    const Hit hit = {row, other, sum * (1.0f / both_steps)};
    add_hit(PASS_FILTER, hit, &memory->num_hits);
  }
}

FUNCTION void filter_rows(FILTER_PARAMETERS, int steps, const Target* target, int first_row,
                          LOCAL const ushort* rows, int count, LOCAL BatchMemory* memory) {
  for (int at = thread_index(); at < count; at += GROUP_SIZE)
    filter_row(PASS_FILTER, steps, target, first_row + rows[at], memory);
}
