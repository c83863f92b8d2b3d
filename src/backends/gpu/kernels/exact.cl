// Computes every pair of a round in float64, and writes out those that would enter a list. Like
// a filter, it counts on past the end of its buffer.

#define EXACT_PARAMETERS                                                                         \
  Space space, Round round, VALUES_OF(a), GLOBAL const Entry *a_heaps, VALUES_OF(b),             \
      GLOBAL const Entry *b_heaps, int k, GLOBAL Pair *pairs, GLOBAL double *keys, int capacity, \
      GLOBAL uint *num_pairs

// The first rows of the tile that this group works on.
FUNCTION Pair tile_corner(Round round, int groups_per_tile) {
  const int tile = group_index() / groups_per_tile;
  const int panel = round.first_panel + tile % round.num_panels;
  const int partner = partner_of(round, panel, round.first_shift + tile / round.num_panels);
  const Pair corner = {panel * kPanelRows, partner * kPanelRows};
  return corner;
}

#define KEEP_IF_BETTER(pair, x, y, key)                                            \
  if (x.label != y.label &&                                                        \
      (comes_before(key, y.id, a_heaps[(long)pair.a * k]) ||                       \
       (round.is_mutual && comes_before(key, x.id, b_heaps[(long)pair.b * k])))) { \
    const uint kept = atomic_inc(num_pairs);                                       \
    if (kept < capacity) {                                                         \
      pairs[kept] = pair;                                                          \
      keys[kept] = key;                                                            \
    }                                                                              \
  }

FUNCTION void sum_patch(int metric, bool x_is_float64, bool y_is_float64, const DenseRow* x,
                        const DenseRow* y, int columns, double sums[kPatchRows][kPatchColumns]) {
  const int lane = thread_index() % kLanes;
  for (int first = 0; first + lane < columns; first += kLanes) {
    const int place = place_of(first, lane, columns);
    double x_operands[kPatchRows];
    UNROLL for (int r = 0; r < kPatchRows; ++r) {
      x_operands[r] = operand_at(metric, x_is_float64, x[r], place);
    }
    UNROLL for (int c = 0; c < kPatchColumns; ++c) {
      const double y_operand = operand_at(metric, y_is_float64, y[c], place);
      UNROLL for (int r = 0; r < kPatchRows; ++r) sums[r][c] +=
          term(metric, x_operands[r], y_operand);
    }
  }
}

// Each of a patch's threads sums one lane of all its pairs. They then trade sums through local
// memory, so that thread c has all the lanes of column c.
KERNEL exact_dense(EXACT_PARAMETERS) {
  SHARED double lanes[kPatchColumns][GROUP_SIZE + 1];
  const int groups_per_tile = kTilePatches * kLanes / GROUP_SIZE;
  const int lane = thread_index() % kLanes;
  const int patch = (group_index() % groups_per_tile * GROUP_SIZE + thread_index()) / kLanes;
  // Eight patches in a row share their rows of `b`, so a group reads few different ones.
  const int across = kPanelRows / kPatchColumns;
  Pair corner = tile_corner(round, groups_per_tile);
  corner.a += (patch / (8 * across) * 8 + patch % 8) * kPatchRows;
  corner.b += patch / 8 % across * kPatchColumns;

  DenseRow x[kPatchRows];
  DenseRow y[kPatchColumns];
  double sums[kPatchRows][kPatchColumns];
  UNROLL for (int r = 0; r < kPatchRows; ++r) {
    x[r] = dense_row(a_storage, a_values, a_facts, min(corner.a + r, round.a_rows - 1));
    UNROLL for (int c = 0; c < kPatchColumns; ++c) sums[r][c] = 0;
  }
  UNROLL for (int c = 0; c < kPatchColumns; ++c) {
    y[c] = dense_row(b_storage, b_values, b_facts, min(corner.b + c, round.b_rows - 1));
  }
  if (is_in_round(round, corner.a,
                  min(corner.b + kPatchColumns, max(round.b_rows, corner.b + 1)) - 1)) {
#define SUM_PATCH(metric, x_is_float64, y_is_float64) \
  sum_patch(metric, x_is_float64, y_is_float64, x, y, a_storage.columns, sums)
    WITH_CONSTANTS(SUM_PATCH)
  }

  UNROLL for (int r = 0; r < kPatchRows; ++r) {
    sync_group();
    UNROLL for (int c = 0; c < kPatchColumns; ++c) lanes[c][thread_index()] = sums[r][c];
    sync_group();
    const Pair pair = {corner.a + r, corner.b + lane};
    if (is_in_round(round, pair.a, pair.b)) {
      const RowFacts x_facts = a_facts[pair.a];
      const RowFacts y_facts = b_facts[pair.b];
      const double sum = NK_SUM_LANES(lanes[lane] + thread_index() - lane);
      const double key = key_of_sum(space.metric, sum, x_facts.norm, y_facts.norm);
      KEEP_IF_BETTER(pair, x_facts, y_facts, key)
    }
  }
}

// A thread takes a pair.
KERNEL exact_sparse(EXACT_PARAMETERS) {
  const int groups_per_tile = kPanelRows * kPanelRows / GROUP_SIZE;
  const int at = group_index() % groups_per_tile * GROUP_SIZE + thread_index();
  const Pair corner = tile_corner(round, groups_per_tile);
  const Pair pair = {corner.a + at % kPanelRows, corner.b + at / kPanelRows};
  if (!is_in_round(round, pair.a, pair.b)) return;
  const SparseRow x = SPARSE_ROW(a, pair.a);
  const SparseRow y = SPARSE_ROW(b, pair.b);
  const RowFacts x_facts = a_facts[pair.a];
  const RowFacts y_facts = b_facts[pair.b];
  const double key = sparse_key(space.metric, space.width, x, x_facts, y, y_facts);
  KEEP_IF_BETTER(pair, x_facts, y_facts, key)
}
