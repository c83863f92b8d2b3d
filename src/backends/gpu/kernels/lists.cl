// Keeps each row's k best. Scored pairs are first chained to the rows whose lists they would
// enter, and then one thread per row walks its chain, so no list ever needs a lock.
//
// Pair n has two links: 2n in the chain of its row of `a`, and 2n + 1 in that of its row of `b`.

FUNCTION int own_index(void) { return group_index() * GROUP_SIZE + thread_index(); }

KERNEL clear_lists(int rows, int k, GLOBAL const double* thresholds, GLOBAL Entry* heaps) {
  const long at = (long)group_index() * GROUP_SIZE + thread_index();
  if (at >= (long)rows * k) return;
  const Entry placeholder = {thresholds[at / k], kPlaceholder, 0};
  heaps[at] = placeholder;
}

// It covers whole leaves, whose empty positions ask for nothing.
KERNEL set_demands(Space space, int k, GLOBAL const Entry* heaps, GLOBAL const RowBound* bounds,
                   GLOBAL Demand* demands) {
  const int row = own_index();
  const Demand none = {INFINITY, 0};
  demands[row] =
      is_empty(bounds[row]) ? none : demand_for(space, bounds[row], heaps[(long)row * k].key);
}

FUNCTION double most_in_group(double value, LOCAL double* values) {
  sync_group();
  values[thread_index()] = value;
  sync_group();
  for (int at = 0; at < GROUP_SIZE; ++at) value = fmax(value, values[at]);
  return value;
}

// A group takes a leaf.
KERNEL find_cutoffs(int rows, int k, GLOBAL const Entry* heaps, GLOBAL double* cutoffs) {
  SHARED double shared_values[GROUP_SIZE];
  const int first = group_index() * kLeafRows;
  double most = -INFINITY;
  for (int row = first + thread_index(); row < min(first + kLeafRows, rows); row += GROUP_SIZE)
    most = fmax(most, heaps[(long)row * k].key);
  most = most_in_group(most, shared_values);
  if (thread_index() == 0) cutoffs[group_index()] = most;
}

KERNEL link_pairs(GLOBAL const Pair* pairs, GLOBAL const double* keys, int num_pairs, int k,
                  GLOBAL const Entry* a_heaps, GLOBAL int* a_chains, GLOBAL const Entry* b_heaps,
                  GLOBAL int* b_chains, GLOBAL int* links) {
  const int at = own_index();
  if (at >= num_pairs) return;
  const Pair pair = pairs[at];
  if (keys[at] <= a_heaps[(long)pair.a * k].key) {
    links[2 * at] = atomic_xchg(&a_chains[pair.a], 2 * at);
  }
  if (b_heaps && keys[at] <= b_heaps[(long)pair.b * k].key) {
    links[2 * at + 1] = atomic_xchg(&b_chains[pair.b], 2 * at + 1);
  }
}

// `bounds` and `demands` are null without a filter.
#define WALK_PARAMETERS                                                                          \
  Space space, int rows, int k, GLOBAL Entry *heaps, GLOBAL int *chains,                         \
      GLOBAL const RowBound *bounds, GLOBAL Demand *demands, GLOBAL const RowFacts *other_facts, \
      GLOBAL const Pair *pairs, GLOBAL const double *keys, GLOBAL const int *links
#define WALK_ARGUMENTS \
  space, rows, k, heaps, chains, bounds, demands, other_facts, pairs, keys, links

// It works on the heap in `copy`, unless that is null.
FUNCTION void walk_chain(WALK_PARAMETERS, GLOBAL Entry* copy) {
  const int row = own_index();
  if (row >= rows || chains[row] == kEndOfChain) return;
  GLOBAL Entry* const stored = heaps + (long)row * k;
  GLOBAL Entry* const heap = copy ? copy : stored;
  for (int at = 0; copy && at < k; ++at) copy[at] = stored[at];
  for (int link = chains[row]; link != kEndOfChain; link = links[link]) {
    const double key = keys[link / 2];
    if (key > heap->key) continue;
    const Pair pair = pairs[link / 2];
    offer(heap, k, key, other_facts[link % 2 == 0 ? pair.b : pair.a].id);
  }
  chains[row] = kEndOfChain;
  for (int at = 0; copy && at < k; ++at) stored[at] = copy[at];
  if (demands) demands[row] = demand_for(space, bounds[row], heap->key);
}

KERNEL walk_chains(WALK_PARAMETERS) { walk_chain(WALK_ARGUMENTS, 0); }

// In shared memory, a step within a heap is no transfer. OpenCL 1.2 has no pointer to both
// memories.
KERNEL walk_to_small_heaps(WALK_PARAMETERS) {
#ifdef __OPENCL_VERSION__
  walk_chain(WALK_ARGUMENTS, 0);
#else
  SHARED Entry copies[GROUP_SIZE][kSmallHeap];
  walk_chain(WALK_ARGUMENTS, copies[thread_index()]);
#endif
}

// Sorts each list, worst first. It is then still a heap, and the host has no sorting left to do.
KERNEL sort_lists(int rows, int k, GLOBAL Entry* heaps) {
  if (own_index() >= rows) return;
  GLOBAL Entry* heap = heaps + (long)own_index() * k;
  for (int size = k - 1; size > 0; --size) {
    const Entry last = heap[size];
    heap[size] = heap[0];
    offer(heap, size, last.key, last.id);
  }
  for (int at = 0; at < k / 2; ++at) {
    const Entry early = heap[at];
    heap[at] = heap[k - 1 - at];
    heap[k - 1 - at] = early;
  }
}
