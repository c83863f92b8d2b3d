// Sorts pairs by cell, in three passes. Long rows take longer to read than to multiply, and the
// rows of one cell fit in the cache together.

FUNCTION int cell_of(Cells cells, Pair pair) {
  return (pair.a >> cells.shift) * cells.across + (pair.b >> cells.shift);
}

KERNEL count_cells(Cells cells, GLOBAL const Pair* pairs, int num_pairs, GLOBAL uint* counts) {
  if (own_index() < num_pairs) atomic_inc(&counts[cell_of(cells, pairs[own_index()])]);
}

// One group turns the counts into each cell's first place.
KERNEL start_cells(Cells cells, GLOBAL uint* counts) {
  SHARED uint totals[GROUP_SIZE];
  const int share = (cells.count + GROUP_SIZE - 1) / GROUP_SIZE;
  const int first = thread_index() * share;
  const int end = min(first + share, cells.count);
  uint total = 0;
  for (int cell = first; cell < end; ++cell) total += counts[cell];
  totals[thread_index()] = total;
  sync_group();
  uint place = 0;
  for (uint earlier = 0; earlier < thread_index(); ++earlier) place += totals[earlier];
  for (int cell = first; cell < end; ++cell) {
    const uint count = counts[cell];
    counts[cell] = place;
    place += count;
  }
}

KERNEL fill_cells(Cells cells, GLOBAL const Pair* pairs, int num_pairs, GLOBAL uint* places,
                  GLOBAL Pair* sorted) {
  if (own_index() >= num_pairs) return;
  const Pair pair = pairs[own_index()];
  sorted[atomic_inc(&places[cell_of(cells, pair)])] = pair;
}
