// Running sums in two passes. Each group owns `span` consecutive values. The first pass adds them
// up; in the second, a group starts from the totals before its own and walks its span tile by tile.
// No group waits for another, which OpenCL does not promise to allow.

#define SCAN_TILE (GROUP_SIZE * SCAN_ITEMS)

KERNEL scan_totals(GLOBAL const Value* values, long offset, uint count, uint span,
                   GLOBAL Wide* totals) {
  SHARED Wide slots[GROUP_SIZE];
  const uint begin = group_index() * span;
  const uint length = min(span, count - begin);
  values += offset + begin;
  Wide mine = 0;
  FOR_EACH_PACK(values, length, 0, 1, FOR_EACH_LANE(mine += (Wide)value));
  SUM_OVER_GROUP(total, mine, slots);
  if (thread_index() == 0) totals[group_index()] = total;
}

// Threads load and store side by side, but add runs of SCAN_ITEMS. A gap after every 16 entries
// keeps both patterns free of bank conflicts.
FUNCTION uint padded(uint index) { return index + index / 16; }

// The first running sum that does not fit comes from one that does, so it shows as an overflow.
KERNEL scan_spans(GLOBAL const Value* values, long offset, uint count, uint span,
                  GLOBAL const Wide* totals, Wide carry, uint exclusive, GLOBAL Wide* sums,
                  long sums_offset, GLOBAL uint* overflowed) {
  SHARED Wide tile[SCAN_TILE + SCAN_TILE / 16];
  SHARED Wide slots[2 * GROUP_SIZE];
  const uint thread = thread_index();
  values += offset;
  sums += sums_offset;

  Wide earlier = 0;
  for (uint group = thread; group < group_index(); group += GROUP_SIZE) earlier += totals[group];
  SUM_OVER_GROUP(before_span, earlier, slots);
  carry += before_span;

  bool failed = false;
  const uint end = min(count, (group_index() + 1) * span);
  for (uint start = group_index() * span; start < end; start += SCAN_TILE) {
    Value loaded[SCAN_ITEMS];
    UNROLL for (int i = 0; i < SCAN_ITEMS; ++i) {
      // No exclusive sum includes the last value.
      const uint at = start + i * GROUP_SIZE + thread;
      loaded[i] = at + exclusive < count ? values[at] : 0;
    }
    UNROLL for (int i = 0; i < SCAN_ITEMS; ++i) {
      tile[padded(i * GROUP_SIZE + thread)] = (Wide)loaded[i];
    }
    sync_group();

    Wide run[SCAN_ITEMS];
    Wide total = 0;
    UNROLL for (int i = 0; i < SCAN_ITEMS; ++i) {
      run[i] = tile[padded(thread * SCAN_ITEMS + i)];
      total += run[i];
    }
    // The runs' totals are scanned by doubling, back and forth between the halves of `slots`.
    uint side = 0;
    slots[thread] = total;
    sync_group();
    for (uint reach = 1; reach < GROUP_SIZE; reach *= 2) {
      if (thread >= reach) total += slots[side + thread - reach];
      side = GROUP_SIZE - side;
      slots[side + thread] = total;
      sync_group();
    }

    Wide running = thread > 0 ? carry + slots[side + thread - 1] : carry;
    carry += slots[side + GROUP_SIZE - 1];
    UNROLL for (int i = 0; i < SCAN_ITEMS; ++i) {
      failed |= overflows(running, run[i]);
      tile[padded(thread * SCAN_ITEMS + i)] = exclusive ? running : running + run[i];
      running += run[i];
    }
    sync_group();
    // A thread reads the very entries that it fills next, so no barrier follows.
    UNROLL for (int i = 0; i < SCAN_ITEMS; ++i) {
      const uint at = start + i * GROUP_SIZE + thread;
      if (at < end) sums[at] = tile[padded(i * GROUP_SIZE + thread)];
    }
  }
  if (failed) atomic_or(overflowed, 1U);
}

// What the next launch starts from.
KERNEL scan_last(GLOBAL const Value* values, long value_at, GLOBAL const Wide* sums, long sum_at,
                 GLOBAL Wide* last) {
  if (thread_index() > 0) return;
  last[0] = sums[sum_at];
  last[1] = (Wide)values[value_at];
}
