// Sorts pairs by bin, in three passes. Long rows take longer to read than to multiply. A bin's
// pairs read their row of `a` once, and a range of `b` can stay in the cache.

FUNCTION int bin_of(Bins bins, Pair pair) {
  return pair.b / bins.range_rows * bins.a_rows + pair.a;
}

KERNEL count_bins(Bins bins, GLOBAL const Pair* pairs, int num_pairs, GLOBAL uint* counts) {
  if (own_index() < num_pairs) atomic_inc(&counts[bin_of(bins, pairs[own_index()])]);
}

// Turns the counts into each bin's first place. Groups run roughly in order, which is enough.
KERNEL start_bins(Bins bins, GLOBAL uint* counts, GLOBAL uint* next_place) {
  if (own_index() < bins.count) counts[own_index()] = atomic_add(next_place, counts[own_index()]);
}

KERNEL fill_bins(Bins bins, GLOBAL const Pair* pairs, int num_pairs, GLOBAL uint* places,
                 GLOBAL Pair* sorted) {
  if (own_index() >= num_pairs) return;
  const Pair pair = pairs[own_index()];
  sorted[atomic_inc(&places[bin_of(bins, pair)])] = pair;
}
