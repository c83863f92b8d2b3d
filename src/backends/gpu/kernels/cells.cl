// Sorts pairs by cell, in three passes. Long rows take longer to read than to multiply. A cell's
// pairs read their row of `a` once, and a range of `b` can stay in the cache.

FUNCTION int cell_of(Cells cells, Pair pair) {
  return pair.b / cells.range_rows * cells.a_rows + (pair.a - cells.first_a);
}

KERNEL count_cells(Cells cells, GLOBAL const Pair* pairs, int num_pairs, GLOBAL uint* counts) {
  if (own_index() < num_pairs) atomic_inc(&counts[cell_of(cells, pairs[own_index()])]);
}

// Turns the counts into each cell's first place. Groups run roughly in order, which is enough.
KERNEL start_cells(Cells cells, GLOBAL uint* counts, GLOBAL uint* next_place) {
  if (own_index() < cells.count) counts[own_index()] = atomic_add(next_place, counts[own_index()]);
}

KERNEL fill_cells(Cells cells, GLOBAL const Pair* pairs, int num_pairs, GLOBAL uint* places,
                  GLOBAL Pair* sorted) {
  if (own_index() >= num_pairs) return;
  const Pair pair = pairs[own_index()];
  sorted[atomic_inc(&places[cell_of(cells, pair)])] = pair;
}
