// Finds for each row the nearest of a few others, by their sketches. A thread takes a row.

enum { kCentresAtOnce = 16 };

FUNCTION long first_piece_of(int row, int pieces) {
  return (long)(row / kPanelRows) * kPanelRows * pieces + row % kPanelRows;
}

// Either result may be null. A centre's promise rises as it is nearer to the row.
KERNEL nearest_centres(int width, int rows, GLOBAL const uint4* sketches,
                       GLOBAL const PanelBound* panels, int num_centres,
                       GLOBAL const uint4* centre_sketches, GLOBAL const RowBound* centre_bounds,
                       GLOBAL const PanelBound* centre_panels, GLOBAL int* nearest,
                       GLOBAL float* promises) {
  const int row = own_index();
  if (row >= rows) return;
  const int pieces = width / kPieceBytes;
  GLOBAL const uint4* own = sketches + first_piece_of(row, pieces);
  float most_promise = -INFINITY;
  int best = 0;
  // The padding of a panel is infinitely far.
  for (int first = 0; first < num_centres; first += kCentresAtOnce) {
    GLOBAL const uint4* others = centre_sketches + first_piece_of(first, pieces);
    int sums[kCentresAtOnce] = {0};
    for (int piece = 0; piece < pieces; ++piece) {
      const uint4 bytes = own[piece * kPanelRows];
      UNROLL for (int n = 0; n < kCentresAtOnce; ++n) {
        sums[n] = add_bytes(bytes, others[piece * kPanelRows + n], sums[n]);
      }
    }
    const float unit =
        1.0f / (panels[row / kPanelRows].steps * centre_panels[first / kPanelRows].steps);
    UNROLL for (int n = 0; n < kCentresAtOnce; ++n) {
      const float promise = (float)sums[n] * unit - centre_bounds[first + n].half_square;
      if (promises && first + n < num_centres) promises[row * num_centres + first + n] = promise;
      if (promise > most_promise) best = first + n;
      most_promise = fmax(most_promise, promise);
    }
  }
  if (nearest) nearest[row] = best;
}
