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

// Null past the end of a segment, and for a hit that has been taken or is no pair of two rows.
FUNCTION GLOBAL Hit* own_hit(SIFT_PARAMETERS) {
  const uint segment = group_index() / task.groups_per_segment;
  const uint at = group_index() % task.groups_per_segment * GROUP_SIZE + thread_index();
  if (at >= min(counts[segment], (uint)task.segment_hits)) return 0;
  GLOBAL Hit* hit = hits + (long)segment * task.segment_hits + at;
  const int a = hit->a;
  const int b = hit->b;
  if (a == kNoRow || is_mirrored(task.round, a, b)) return 0;
  return is_empty(a_bounds[a]) || is_empty(b_bounds[b]) ? 0 : hit;
}

#define OWN_HIT \
  own_hit(task, hits, counts, a_bounds, a_demands, a_slots, b_bounds, b_demands, b_slots)

FUNCTION long slot_of(SiftTask task, int own, int other) {
  return (long)own * task.num_slots + (uint)other % (uint)task.num_slots;
}

// An integer that rises as the other row seems nearer.
FUNCTION int nearness_of(float product, RowBound other) {
  const int bits = as_int(product - other.base);
  return bits < 0 ? bits ^ INT_MAX : bits;
}

KERNEL rank_hits(SIFT_PARAMETERS) {
  GLOBAL const Hit* own = OWN_HIT;
  if (!own) return;
  const Hit hit = *own;
  const RowBound a = a_bounds[hit.a];
  const RowBound b = b_bounds[hit.b];
  if (may_enter(hit.product, a_demands[hit.a], a, b)) {
    atomic_max(&a_slots[slot_of(task, hit.a, hit.b)], nearness_of(hit.product, b));
  }
  if (task.round.is_mutual && may_enter(hit.product, b_demands[hit.b], b, a)) {
    atomic_max(&b_slots[slot_of(task, hit.b, hit.a)], nearness_of(hit.product, a));
  }
}

// `products` is null unless the keys follow from them.
#define TAKEN_PARAMETERS GLOBAL Pair *pairs, GLOBAL double *products, GLOBAL uint *num_pairs

FUNCTION void take(Hit hit, TAKEN_PARAMETERS) {
  const Pair pair = {hit.a, hit.b};
  const uint at = atomic_inc(num_pairs);
  pairs[at] = pair;
  if (products) products[at] = hit.product;
}

KERNEL take_winners(SIFT_PARAMETERS, TAKEN_PARAMETERS) {
  GLOBAL Hit* own = OWN_HIT;
  if (!own) return;
  const Hit hit = *own;
  if (a_slots[slot_of(task, hit.a, hit.b)] == nearness_of(hit.product, b_bounds[hit.b]) ||
      (task.round.is_mutual &&
       b_slots[slot_of(task, hit.b, hit.a)] == nearness_of(hit.product, a_bounds[hit.a]))) {
    take(hit, pairs, products, num_pairs);
    own->a = kNoRow;
  }
}

KERNEL take_rest(SIFT_PARAMETERS, TAKEN_PARAMETERS) {
  GLOBAL const Hit* own = OWN_HIT;
  if (!own) return;
  const Hit hit = *own;
  const RowBound a = a_bounds[hit.a];
  const RowBound b = b_bounds[hit.b];
  if (may_enter(hit.product, a_demands[hit.a], a, b) ||
      (task.round.is_mutual && may_enter(hit.product, b_demands[hit.b], b, a))) {
    take(hit, pairs, products, num_pairs);
  }
}
