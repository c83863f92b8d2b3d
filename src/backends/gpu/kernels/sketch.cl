// Readies a block that has just arrived.

// The coordinates of one piece of a sketch. The first `mixed_pieces` each take one set of columns
// of `mix_row`.
FUNCTION void read_piece(Space space, Storage storage, DenseRow row, double factor,
                         GLOBAL const double* centre, int mixed_pieces, int piece, double* xs) {
  UNROLL for (int n = 0; n < kPieceBytes; ++n) {
    const int column = piece < mixed_pieces ? piece + n * mixed_pieces : piece * kPieceBytes + n;
    xs[n] = 0;
    if (column >= storage.columns) continue;
    const double value = value_at(row.values, storage.is_float64, row.first + column);
    xs[n] = coordinate(space.metric, value, row.mean, factor) - (centre ? centre[column] : 0.0);
  }
  if (piece < mixed_pieces) mix_values(xs);
}

// Rounds dense rows to 8 bits. A group takes a leaf, and a thread one row at a time. `centre` may
// be null. Mixed columns lie in another order than in the host's sketches, so the two never meet.
KERNEL sketch_dense(Space space, int width, int rows, int is_mixed, Storage storage,
                    GLOBAL const void* values, GLOBAL const RowFacts* facts,
                    GLOBAL const double* centre, GLOBAL uint4* sketches, GLOBAL RowBound* bounds,
                    GLOBAL LeafBound* leaves) {
  SHARED double shared_values[GROUP_SIZE];
  const int first = group_index() * kLeafRows;
  const int mixed_pieces = is_mixed ? storage.columns / kMixedValues : 0;
  double xs[kPieceBytes];
  double peak = 0;
  double most_square = 0;
  int count = 0;
  for (int at = first + thread_index(); at < min(first + kLeafRows, rows); at += GROUP_SIZE) {
    if (facts[at].id == kNoRow) continue;
    count = at - first + 1;
    const DenseRow row = dense_row(storage, values, facts, at);
    const double factor = unit_factor(space.metric, facts[at].norm);
    double square = 0;
    for (int piece = 0; piece * kPieceBytes < storage.columns; ++piece) {
      read_piece(space, storage, row, factor, centre, mixed_pieces, piece, xs);
      UNROLL for (int n = 0; n < kPieceBytes; ++n) {
        peak = fmax(peak, fabs(xs[n]));
        square += xs[n] * xs[n];
      }
    }
    most_square = fmax(most_square, square);
  }
  peak = most_in_group(peak, shared_values);
  most_square = most_in_group(most_square, shared_values);
  count = to_int(most_in_group(count, shared_values));
  const bool is_held = is_in_range(most_square * space.prescale * space.prescale);
  const float steps =
      is_held ? steps_for(127, peak * space.prescale, sqrt(most_square) * space.prescale) : 1.0f;

  float spread1 = -INFINITY;
  float spread2 = -INFINITY;
  GLOBAL uint4* pieces = sketches + (long)first * (width / kPieceBytes);
  for (int at = thread_index(); at < kLeafRows; at += GROUP_SIZE) {
    const double scale = at < count && is_held ? steps * space.prescale : 0;
    const int source = first + min(at, count - 1);
    const DenseRow row = dense_row(storage, values, facts, source);
    const double factor = unit_factor(space.metric, facts[source].norm);
    double square = 0;
    double misses = 0;
    for (int piece = 0; piece < width / kPieceBytes; ++piece) {
      uint words[4] = {0, 0, 0, 0};
      read_piece(space, storage, row, factor, centre, mixed_pieces, piece, xs);
      UNROLL for (int n = 0; n < kPieceBytes; ++n) {
        const double x = xs[n] * scale;
        const double rounded = rint(x);
        square += rounded * rounded;
        misses += (x - rounded) * (x - rounded);
        words[n / 4] |= (uint)(to_int(rounded) & 0xff) << n % 4 * 8;
      }
      pieces[piece * kLeafRows + at] = make_uint4(words[0], words[1], words[2], words[3]);
    }
    RowBound bound = {INFINITY, 0, 0, 0, 0, 0};
    if (at < count) {
      bound = quantized_bound(space, square, is_held ? misses : INFINITY, steps);
      spread1 = fmax(spread1, bound.spread1);
      spread2 = fmax(spread2, bound.spread2);
    }
    bounds[first + at] = bound;
  }
  LeafBound leaf;
  leaf.steps = steps;
  leaf.rows = count;
  leaf.spread1 = (float)most_in_group(spread1, shared_values);
  leaf.spread2 = (float)most_in_group(spread2, shared_values);
  if (thread_index() == 0) leaves[group_index()] = leaf;
}

#define INTERLEAVE(Word, stretch)                                    \
  Word words[kStretch];                                              \
  UNROLL for (int n = 0; n < kStretch; ++n) words[n] = (stretch)[n]; \
  UNROLL for (int n = 0; n < kStretch; ++n)(stretch)[n] =            \
      words[n / kLaneValues + n % kLaneValues * kLanes];

// A thread takes a stretch.
KERNEL interleave_rows(int rows, Storage storage, GLOBAL void* values) {
  const long at = (long)group_index() * GROUP_SIZE + thread_index();
  const int per_row = storage.columns / kStretch;
  if (at >= (long)rows * per_row) return;
  const long first = at / per_row * storage.stride + at % per_row * kStretch;
  if (storage.is_float64) {
    INTERLEAVE(ulong, (GLOBAL ulong*)values + first)
  } else {
    INTERLEAVE(uint, (GLOBAL uint*)values + first)
  }
}

// A group takes the words that `fold_leaf` made of one leaf.
KERNEL scatter_bytes(int width, int rows, GLOBAL const long* offsets, GLOBAL const uint* words,
                     GLOBAL unsigned char* sketches) {
  const int first = group_index() * kLeafRows;
  const long end = offsets[min(first + kLeafRows, rows)];
  for (long at = offsets[first] + thread_index(); at < end; at += GROUP_SIZE) {
    if (words[at] != 0) sketches[(long)first * width + (words[at] >> 8)] = words[at] & 0xff;
  }
}
