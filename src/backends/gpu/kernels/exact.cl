// Computes every pair of a round in float64, and writes out those that would enter a list. Like
// a filter, it counts on past the end of its buffer.

#define EXACT_PARAMETERS                                                                           \
  Space space, Round round, GLOBAL const TileRun *runs, VALUES_OF(a), GLOBAL const Entry *a_heaps, \
      VALUES_OF(b), GLOBAL const Entry *b_heaps, int k, GLOBAL Pair *pairs, GLOBAL double *keys,   \
      int capacity, GLOBAL uint *num_pairs

// The first rows of the tile that this group works on. Each run has one tile.
FUNCTION Pair tile_corner(GLOBAL const TileRun* runs, int groups_per_tile) {
  const TileRun run = runs[group_index() / groups_per_tile];
  const Pair corner = {run.leaf * kLeafRows,
                       (run.first_partner + highest_bit(run.open)) * kLeafRows};
  return corner;
}

FUNCTION bool is_in_round(Round round, int a, int b) {
  return a < round.a_rows && b < round.b_rows && !is_mirrored(round, a, b);
}

#define KEEP_IF_BETTER(pair, x, y, key)                                            \
  if (x.label != y.label && x.id != kNoRow && y.id != kNoRow &&                    \
      (comes_before(key, y.id, a_heaps[(long)pair.a * k]) ||                       \
       (round.is_mutual && comes_before(key, x.id, b_heaps[(long)pair.b * k])))) { \
    const uint kept = atomic_inc(num_pairs);                                       \
    if (kept < capacity) {                                                         \
      pairs[kept] = pair;                                                          \
      keys[kept] = key;                                                            \
    }                                                                              \
  }

FUNCTION void sum_cell(int metric, bool x_is_float64, bool y_is_float64, const DenseRow* x,
                       const DenseRow* y, int columns, double sums[kCellRows][kCellColumns]) {
  const int lane = thread_index() % kLanes;
  for (int first = 0; first + lane < columns; first += kLanes) {
    const int place = place_of(first, lane, columns);
    double x_operands[kCellRows];
    UNROLL for (int r = 0; r < kCellRows; ++r) {
      x_operands[r] = operand_at(metric, x_is_float64, x[r], place);
    }
    UNROLL for (int c = 0; c < kCellColumns; ++c) {
      const double y_operand = operand_at(metric, y_is_float64, y[c], place);
      UNROLL for (int r = 0; r < kCellRows; ++r) {
        sums[r][c] = combine(metric, sums[r][c], term(metric, x_operands[r], y_operand));
      }
    }
  }
}

// Each of a cell's threads sums one lane of all its pairs. They then trade sums through local
// memory, so that thread c has all the lanes of column c.
KERNEL exact_dense(EXACT_PARAMETERS) {
  SHARED double lanes[kCellColumns][GROUP_SIZE + 1];
  const int groups_per_tile = kTileCells * kLanes / GROUP_SIZE;
  const int lane = thread_index() % kLanes;
  const int cell = (group_index() % groups_per_tile * GROUP_SIZE + thread_index()) / kLanes;
  // Eight cells in a row share their rows of `b`, so a group reads few different ones.
  const int across = kLeafRows / kCellColumns;
  Pair corner = tile_corner(runs, groups_per_tile);
  corner.a += (cell / (8 * across) * 8 + cell % 8) * kCellRows;
  corner.b += cell / 8 % across * kCellColumns;

  DenseRow x[kCellRows];
  DenseRow y[kCellColumns];
  double sums[kCellRows][kCellColumns];
  UNROLL for (int r = 0; r < kCellRows; ++r) {
    x[r] = dense_row(a_storage, a_values, a_facts, min(corner.a + r, round.a_rows - 1));
    UNROLL for (int c = 0; c < kCellColumns; ++c) sums[r][c] = 0;
  }
  UNROLL for (int c = 0; c < kCellColumns; ++c) {
    y[c] = dense_row(b_storage, b_values, b_facts, min(corner.b + c, round.b_rows - 1));
  }
  if (is_in_round(round, corner.a,
                  min(corner.b + kCellColumns, max(round.b_rows, corner.b + 1)) - 1)) {
#define SUM_CELL(metric, x_is_float64, y_is_float64) \
  sum_cell(metric, x_is_float64, y_is_float64, x, y, a_storage.columns, sums)
    WITH_CONSTANTS(SUM_CELL)
  }

  UNROLL for (int r = 0; r < kCellRows; ++r) {
    sync_group();
    UNROLL for (int c = 0; c < kCellColumns; ++c) lanes[c][thread_index()] = sums[r][c];
    sync_group();
    const Pair pair = {corner.a + r, corner.b + lane};
    if (is_in_round(round, pair.a, pair.b)) {
      const RowFacts x_facts = a_facts[pair.a];
      const RowFacts y_facts = b_facts[pair.b];
      const double sum = NK_TOTAL_OF_LANES(space.metric, lanes[lane] + thread_index() - lane);
      const double key = key_of_sum(space.metric, space.width, sum, x_facts.norm, y_facts.norm);
      KEEP_IF_BETTER(pair, x_facts, y_facts, key)
    }
  }
}

// A thread takes a pair of sparse rows, or of places on a sphere.
KERNEL exact_pairs(EXACT_PARAMETERS) {
  const int groups_per_tile = kLeafRows * kLeafRows / GROUP_SIZE;
  const int at = group_index() % groups_per_tile * GROUP_SIZE + thread_index();
  const Pair corner = tile_corner(runs, groups_per_tile);
  const Pair pair = {corner.a + at % kLeafRows, corner.b + at / kLeafRows};
  if (!is_in_round(round, pair.a, pair.b)) return;
  const RowFacts x_facts = a_facts[pair.a];
  const RowFacts y_facts = b_facts[pair.b];
  const double key = key_of_pair(space.metric, 2, space.width, space.in_lanes != 0, PASS_VALUES(a),
                                 PASS_VALUES(b), pair);
  KEEP_IF_BETTER(pair, x_facts, y_facts, key)
}
