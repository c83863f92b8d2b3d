// The route of boxes. A thread takes a row of `a` down the tree of `b`, and keeps its list by
// itself. Without a cap it writes out pairs instead, and like a filter counts on past the end of
// its buffer.

#define DESCENT_PARAMETERS                                                                     \
  Space space, DescentTask task, VALUES_OF(a), GLOBAL const double *a_points, VALUES_OF(b),    \
      GLOBAL const double *b_points, GLOBAL const double *b_boxes, GLOBAL const int *b_labels, \
      GLOBAL Entry *heaps, GLOBAL Pair *pairs, GLOBAL double *keys, GLOBAL uint *counters,     \
      GLOBAL const char *allowed
#define PASS_DESCENT                                                                         \
  space, task, PASS_VALUES(a), a_points, PASS_VALUES(b), b_points, b_boxes, b_labels, heaps, \
      pairs, keys, counters, allowed

FUNCTION void descend_row(DESCENT_PARAMETERS, int metric, int columns, int row) {
  const BoxTree own = {a_points, 0, 0, columns, 0};
  const BoxTree tree = {b_points, b_boxes, b_labels, columns, task.first_lowest};
  GLOBAL Entry* heap = heaps + (long)row * task.list_size;
  Descent descent;
  start_descent(own, row, a_facts[row].label, &descent);
  double reach = box_reach(metric, space.width, heap->key, space.slack);
  uint boxes = 0;
  for (int first = 0; (first = next_box(metric, space.slack, tree, reach, &descent)) >= 0;
       ++boxes) {
    double totals[kBoxRows];
    totals_in_box(metric, space.slack, tree, &descent, first, totals);
    uint passed = 0;
    UNROLL for (int at = 0; at < kBoxRows; ++at) passed |= (uint)(totals[at] <= reach) << at;
    while (passed != 0) {
      const Pair pair = {row, first + highest_bit(passed)};
      passed ^= 1U << (pair.b - first);
      if (b_facts[pair.b].label == descent.label || (allowed && !allowed[b_facts[pair.b].id]))
        continue;
      const double key =
          key_of_pair(metric, columns, space.width, false, PASS_VALUES(a), PASS_VALUES(b), pair);
      if (task.is_capped) {
        offer(heap, task.list_size, key, b_facts[pair.b].id);
      } else if (key <= heap->key) {
        const uint kept = atomic_inc(counters) - task.skipped;
        if (kept >= task.capacity) continue;
        pairs[kept] = pair;
        keys[kept] = key;
      }
    }
    reach = box_reach(metric, space.width, heap->key, space.slack);
  }
  atomic_add(&counters[1 + group_index() % (kCounters - 1)], boxes);
}

KERNEL descend_boxes(DESCENT_PARAMETERS) {
  const int row = task.first_row + own_index();
  if (row >= task.end_row || a_facts[row].id == kNoRow) return;
  if (space.metric == (kSquares | kRoot) && task.columns == 3) {
    descend_row(PASS_DESCENT, kSquares | kRoot, 3, row);
  } else {
    descend_row(PASS_DESCENT, space.metric, task.columns, row);
  }
}
