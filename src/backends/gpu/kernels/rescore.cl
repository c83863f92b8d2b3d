// The exact keys of chosen pairs, in the order of operations of math/metric.h.

// A dense block has no `ids` or `offsets`.
#define VALUES_OF(side)                                                                   \
  Storage side##_storage, GLOBAL const void *side##_values, GLOBAL const int *side##_ids, \
      GLOBAL const long *side##_offsets, GLOBAL const RowFacts *side##_facts

typedef struct {
  GLOBAL const void* values;
  long first;
  double mean;
} DenseRow;

FUNCTION DenseRow dense_row(Storage storage, GLOBAL const void* values,
                            GLOBAL const RowFacts* facts, int row) {
  const DenseRow found = {values, (long)row * storage.stride, facts[row].mean};
  return found;
}

FUNCTION double operand_at(int metric, bool is_float64, DenseRow row, int place) {
  return operand(metric, value_at(row.values, is_float64, row.first + place), row.mean);
}

// Expands `CALL(metric, a_is_float64, b_is_float64)` with constants, as far as they matter to the
// speed of its loop.
#define WITH_CONSTANTS(CALL)                                          \
  if (a_storage.is_float64 | b_storage.is_float64) {                  \
    if ((space.metric & kLoopParts) == kSquares) {                    \
      CALL(kSquares, a_storage.is_float64, b_storage.is_float64);     \
    } else {                                                          \
      CALL(space.metric, a_storage.is_float64, b_storage.is_float64); \
    }                                                                 \
  } else if ((space.metric & kLoopParts) == kMagnitudes) {            \
    CALL(kMagnitudes, false, false);                                  \
  } else if ((space.metric & kLoopParts) == kSquares) {               \
    CALL(kSquares, false, false);                                     \
  } else if ((space.metric & kLoopParts) == kProducts) {              \
    CALL(kProducts, false, false);                                    \
  } else {                                                            \
    CALL(space.metric, false, false);                                 \
  }

// Where a lane finds its value of the `kLanes` columns from `first` on.
FUNCTION int place_of(int first, int lane, int columns) {
  const bool is_interleaved = first < columns / kStretch * kStretch;
  return is_interleaved
             ? first / kStretch * kStretch + lane * kLaneValues + first % kStretch / kLanes
             : first + lane;
}

// A lane's values of one stretch.
FUNCTION void read_lane(bool is_float64, DenseRow row, int stretch, double* values) {
  const long at = row.first + stretch * kStretch + thread_index() % kLanes * kLaneValues;
  if (is_float64) {
    GLOBAL const double2* halves = (GLOBAL const double2*)((GLOBAL const double*)row.values + at);
    UNROLL for (int n = 0; n < 2; ++n) {
      const double2 two = halves[n];
      values[2 * n] = two.x;
      values[2 * n + 1] = two.y;
    }
  } else {
    const float4 four = *(GLOBAL const float4*)((GLOBAL const float*)row.values + at);
    values[0] = four.x;
    values[1] = four.y;
    values[2] = four.z;
    values[3] = four.w;
  }
}

FUNCTION double sum_lane(int metric, bool x_is_float64, bool y_is_float64, DenseRow x, DenseRow y,
                         int columns) {
  double sum = 0;
  // Several loads at a time keep the memory bus busy.
#pragma unroll 4
  for (int stretch = 0; stretch < columns / kStretch; ++stretch) {
    double x_values[kLaneValues];
    double y_values[kLaneValues];
    read_lane(x_is_float64, x, stretch, x_values);
    read_lane(y_is_float64, y, stretch, y_values);
    UNROLL for (int n = 0; n < kLaneValues; ++n) {
      sum = combine(
          metric, sum,
          term(metric, operand(metric, x_values[n], x.mean), operand(metric, y_values[n], y.mean)));
    }
  }
  for (int at = columns / kStretch * kStretch + thread_index() % kLanes; at < columns;
       at += kLanes) {
    sum = combine(metric, sum,
                  term(metric, operand_at(metric, x_is_float64, x, at),
                       operand_at(metric, y_is_float64, y, at)));
  }
  return sum;
}

// `kLanes` threads take a pair.
KERNEL rescore_dense(Space space, VALUES_OF(a), VALUES_OF(b), GLOBAL const Pair* pairs,
                     int num_pairs, GLOBAL double* keys) {
  SHARED double lanes[GROUP_SIZE];
  const int at = group_index() * (GROUP_SIZE / kLanes) + thread_index() / kLanes;
  const Pair pair = pairs[min(at, num_pairs - 1)];
  const DenseRow x = dense_row(a_storage, a_values, a_facts, pair.a);
  const DenseRow y = dense_row(b_storage, b_values, b_facts, pair.b);
  double sum = 0;
#define SUM_LANE(metric, x_is_float64, y_is_float64) \
  sum = sum_lane(metric, x_is_float64, y_is_float64, x, y, a_storage.columns)
  WITH_CONSTANTS(SUM_LANE)
  lanes[thread_index()] = sum;
  sync_group();
  if (thread_index() % kLanes != 0 || at >= num_pairs) return;
  keys[at] =
      key_of_sum(space.metric, space.width, NK_TOTAL_OF_LANES(space.metric, lanes + thread_index()),
                 a_facts[pair.a].norm, b_facts[pair.b].norm);
}

#define SPARSE_ROW(side, row)                                               \
  {side##_ids, side##_values, side##_offsets[row], side##_offsets[row + 1], \
   side##_storage.is_float64 != 0}

#define PASS_VALUES(side) side##_storage, side##_values, side##_ids, side##_offsets, side##_facts

// For sparse rows, and for dense ones with at most one column to a lane.
FUNCTION double key_of_pair(int metric, int columns, double width, bool in_lanes, VALUES_OF(a),
                            VALUES_OF(b), Pair pair) {
  if (a_offsets) {
    const SparseRow x = SPARSE_ROW(a, pair.a);
    const SparseRow y = SPARSE_ROW(b, pair.b);
    return sparse_key(metric, width, in_lanes, x, a_facts[pair.a], y, b_facts[pair.b]);
  }
  const NarrowRows x = {a_values, a_facts, a_storage.is_float64 != 0};
  const NarrowRows y = {b_values, b_facts, b_storage.is_float64 != 0};
  return narrow_key(metric, columns, x, pair.a, y, pair.b);
}

// A thread takes a pair of sparse rows that are summed in lanes, or of rows of bits, whose key is
// so far their number of shared ones.
KERNEL rescore_pairs(Space space, VALUES_OF(a), VALUES_OF(b), GLOBAL const Pair* pairs,
                     int num_pairs, GLOBAL double* keys) {
  const int at = group_index() * GROUP_SIZE + thread_index();
  if (at >= num_pairs) return;
  const Pair pair = pairs[at];
  const RowFacts x_facts = a_facts[pair.a];
  const RowFacts y_facts = b_facts[pair.b];
  if (space.product == kSharedBits) {
    keys[at] = key_of_counts(space.metric, space.width, keys[at], x_facts.norm, y_facts.norm);
    return;
  }
  const SparseRow x = SPARSE_ROW(a, pair.a);
  const SparseRow y = SPARSE_ROW(b, pair.b);
  keys[at] = sparse_key(space.metric, space.width, true, x, x_facts, y, y_facts);
}

// Each thread walks rows of its own, so every load is a separate request to the cache, and those
// set the pace. A window holds the aligned `kWindowBytes` of a row around its next entry.
typedef struct {
  GLOBAL const int* columns;  // These two start at the row's first window.
  GLOBAL const void* values;
  int at;
  int end;
  int4 near_columns;
  float4 floats;
  double2 doubles;
} Window;

#define PICK_OF_4(four, at) \
  (((at) & 2) != 0 ? (((at) & 1) != 0 ? four.w : four.z) : ((at) & 1) != 0 ? four.y : four.x)

FUNCTION void slide(bool is_float64, Window* row, bool is_first) {
  if (row->at >= row->end) return;
  if (is_first || (row->at & 3) == 0)
    row->near_columns = ((GLOBAL const int4*)row->columns)[row->at >> 2];
  if (is_float64 && (is_first || (row->at & 1) == 0))
    row->doubles = ((GLOBAL const double2*)row->values)[row->at >> 1];
  if (!is_float64 && (is_first || (row->at & 3) == 0))
    row->floats = ((GLOBAL const float4*)row->values)[row->at >> 2];
}

FUNCTION Window window_on(bool is_float64, SparseRow row) {
  const long first = row.at / 4 * 4;
  Window window = {row.columns + first,
                   (GLOBAL const float*)row.values + (is_float64 ? 2 * first : first),
                   (int)(row.at - first), (int)(row.end - first)};
  slide(is_float64, &window, true);
  return window;
}

FUNCTION int column_in(const Window* row) {
  return row->at < row->end ? PICK_OF_4(row->near_columns, row->at) : kNoColumn;
}

FUNCTION double value_in(bool is_float64, const Window* row) {
  if (is_float64) return (row->at & 1) != 0 ? row->doubles.y : row->doubles.x;
  return PICK_OF_4(row->floats, row->at);
}

// As `sparse_sum`, where `x` is far longer. Between two columns of `y`, its values come in runs
// whose loads need not wait for each other.
FUNCTION double sum_lopsided(int metric, double width, SparseRow x, double x_mean, SparseRow y,
                             double y_mean) {
  const long entries = (x.end - x.at) + (y.end - y.at);
  SparseSums sums = {0, 0, 0, 0};
  while (true) {
    const int y_column = next_column(y);
    // As a loop of its own, this would make a warp wait for its longest run at every column of `y`.
    if (x.at + kRunEntries <= x.end && x.columns[x.at + kRunEntries - 1] < y_column) {
      UNROLL for (int n = 0; n < kRunEntries; ++n, ++x.at) {
        sums = add_column(metric, sums, 0, next_operand(metric, x, x_mean), kNoColumn, 0.0);
      }
    }
    const int x_column = next_column(x);
    if (!sums_go_on(metric, x_column, y_column)) break;
    const bool in_x = x_column <= y_column;
    const bool in_y = y_column <= x_column;
    sums = add_column(metric, sums, x_column, in_x ? next_operand(metric, x, x_mean) : 0.0,
                      y_column, in_y ? next_operand(metric, y, y_mean) : 0.0);
    x.at += in_x;
    y.at += in_y;
  }
  return total_of(metric, width, sums, entries, x_mean, y_mean);
}

// As `sparse_sum`, which is faster where only shared columns count, since it loads few values.
FUNCTION double sum_windows(int metric, bool x_is_float64, bool y_is_float64, double width,
                            bool has_runs, SparseRow x_row, double x_mean, SparseRow y_row,
                            double y_mean) {
  x_row.is_float64 = x_is_float64;
  y_row.is_float64 = y_is_float64;
  const long x_length = x_row.end - x_row.at;
  const long y_length = y_row.end - y_row.at;
  if (has_runs && max(x_length, y_length) > kLongRow + 2 * kRunEntries * min(x_length, y_length)) {
    const bool swaps = x_length < y_length;
    return sum_lopsided(metric, width, swaps ? y_row : x_row, swaps ? y_mean : x_mean,
                        swaps ? x_row : y_row, swaps ? x_mean : y_mean);
  }
  if (!lone_values_count(metric)) return sparse_sum(metric, width, x_row, x_mean, y_row, y_mean);
  Window x = window_on(x_is_float64, x_row);
  Window y = window_on(y_is_float64, y_row);
  SparseSums sums = {0, 0, 0, 0};
  while (true) {
    const int x_column = column_in(&x);
    const int y_column = column_in(&y);
    if (!sums_go_on(metric, x_column, y_column)) break;
    sums = add_column(metric, sums, x_column, operand(metric, value_in(x_is_float64, &x), x_mean),
                      y_column, operand(metric, value_in(y_is_float64, &y), y_mean));
    if (x_column <= y_column) {
      ++x.at;
      slide(x_is_float64, &x, false);
    }
    if (y_column <= x_column) {
      ++y.at;
      slide(y_is_float64, &y, false);
    }
  }
  const long entries = (x_row.end - x_row.at) + (y_row.end - y_row.at);
  return total_of(metric, width, sums, entries, x_mean, y_mean);
}

// A thread takes a pair. One that shares no column gets NaN, which enters no list.
KERNEL rescore_sparse(Space space, VALUES_OF(a), VALUES_OF(b), GLOBAL const Pair* pairs,
                      int num_pairs, GLOBAL double* keys) {
  const int at = group_index() * GROUP_SIZE + thread_index();
  if (at >= num_pairs) return;
  const Pair pair = pairs[at];
  const SparseRow x = SPARSE_ROW(a, pair.a);
  const SparseRow y = SPARSE_ROW(b, pair.b);
  const RowFacts x_facts = a_facts[pair.a];
  const RowFacts y_facts = b_facts[pair.b];
  const bool has_runs = (a_storage.has_runs | b_storage.has_runs) != 0;
  double sum = 0;
#define SUM_SPARSE(metric, x_is_float64, y_is_float64)                                             \
  sum = sum_windows(metric, x_is_float64, y_is_float64, space.width, has_runs, x, x_facts.mean, y, \
                    y_facts.mean)
  WITH_CONSTANTS(SUM_SPARSE)
  keys[at] =
      sum != sum ? sum : key_of_sum(space.metric, space.width, sum, x_facts.norm, y_facts.norm);
}
