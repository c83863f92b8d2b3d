// Chooses which hits to rescore. A thread takes one hit.
//
// While thresholds are loose, most hits would fail the thresholds that the best of them bring.
// So the hits of a row compete for about 2k slots, the winners are rescored first, and the others
// are tested again afterwards. The order changes the work, never the result.

#define SIFT_SIDE(side)                                                      \
  GLOBAL const RowBound *side##_bounds, GLOBAL const Demand *side##_demands, \
      GLOBAL int *side##_slots
#define SIFT_PARAMETERS \
  SiftTask task, GLOBAL Hit *hits, GLOBAL const uint *counts, SIFT_SIDE(a), SIFT_SIDE(b)

// Null past the end of a segment, and for a hit that is not in the round or has been taken.
FUNCTION GLOBAL Hit* own_hit(SiftTask task, GLOBAL Hit* hits, GLOBAL const uint* counts) {
  const uint segment = group_index() / task.groups_per_segment;
  const uint at = group_index() % task.groups_per_segment * GROUP_SIZE + thread_index();
  if (at >= counts[segment]) return 0;
  GLOBAL Hit* hit = hits + (long)segment * task.segment_hits + at;
  return is_in_round(task.round, hit->a, hit->b) ? hit : 0;
}

FUNCTION long slot_of(SiftTask task, int own, int other) {
  return (long)own * task.num_slots + (uint)other % (uint)task.num_slots;
}

// An integer that rises as the other row seems nearer.
FUNCTION int promise_of(float product, RowBound other) {
  const int bits = as_int(product - other.half_square);
  return bits < 0 ? bits ^ INT_MAX : bits;
}

KERNEL rank_hits(SIFT_PARAMETERS) {
  GLOBAL const Hit* own = own_hit(task, hits, counts);
  if (!own) return;
  const Hit hit = *own;
  const RowBound a = a_bounds[hit.a];
  const RowBound b = b_bounds[hit.b];
  if (may_enter(hit.product, a_demands[hit.a], a, b)) {
    atomic_max(&a_slots[slot_of(task, hit.a, hit.b)], promise_of(hit.product, b));
  }
  if (task.round.is_mutual && may_enter(hit.product, b_demands[hit.b], b, a)) {
    atomic_max(&b_slots[slot_of(task, hit.b, hit.a)], promise_of(hit.product, a));
  }
}

KERNEL take_winners(SIFT_PARAMETERS, GLOBAL Pair* pairs, GLOBAL uint* num_pairs) {
  GLOBAL Hit* own = own_hit(task, hits, counts);
  if (!own) return;
  const Hit hit = *own;
  if (a_slots[slot_of(task, hit.a, hit.b)] == promise_of(hit.product, b_bounds[hit.b]) ||
      (task.round.is_mutual &&
       b_slots[slot_of(task, hit.b, hit.a)] == promise_of(hit.product, a_bounds[hit.a]))) {
    const Pair pair = {hit.a, hit.b};
    pairs[atomic_inc(num_pairs)] = pair;
    own->a = INT_MAX;
  }
}

KERNEL take_rest(SIFT_PARAMETERS, GLOBAL Pair* pairs, GLOBAL uint* num_pairs) {
  GLOBAL const Hit* own = own_hit(task, hits, counts);
  if (!own) return;
  const Hit hit = *own;
  const RowBound a = a_bounds[hit.a];
  const RowBound b = b_bounds[hit.b];
  if (may_enter(hit.product, a_demands[hit.a], a, b) ||
      (task.round.is_mutual && may_enter(hit.product, b_demands[hit.b], b, a))) {
    const Pair pair = {hit.a, hit.b};
    pairs[atomic_inc(num_pairs)] = pair;
  }
}
