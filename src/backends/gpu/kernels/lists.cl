// Keeps each row's k best. Scored pairs are first chained to the rows whose lists they would
// enter. Then one thread or one group takes each row, so no list ever needs a lock.
//
// Pair n has two links: 2n in a chain of its row of `a`, and 2n + 1 in one of its row of `b`.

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
  GLOBAL const Entry* worst = heaps + (long)row * k;
  demands[row] =
      is_empty(bounds[row]) ? none : demand_for(space, bounds[row], worst->key, worst->id);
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

// `allowed` is null without a mask.
KERNEL link_pairs(GLOBAL const Pair* pairs, GLOBAL const double* keys, int num_pairs, int k,
                  int chains_per_row, GLOBAL const Entry* a_heaps, GLOBAL int* a_chains,
                  GLOBAL const Entry* b_heaps, GLOBAL int* b_chains, GLOBAL int* links,
                  GLOBAL const RowFacts* b_facts, GLOBAL const char* allowed) {
  const int at = own_index();
  if (at >= num_pairs) return;
  const Pair pair = pairs[at];
  if (allowed && !allowed[b_facts[pair.b].id]) return;
  // The number of chains is a power of two. The hash spreads pairs that came at any stride.
  const int chain = ((uint)at * 0x9e3779b9U >> 24) & (chains_per_row - 1);
  if (keys[at] <= a_heaps[(long)pair.a * k].key) {
    links[2 * at] = atomic_xchg(&a_chains[(long)pair.a * chains_per_row + chain], 2 * at);
  }
  if (b_heaps && keys[at] <= b_heaps[(long)pair.b * k].key) {
    links[2 * at + 1] = atomic_xchg(&b_chains[(long)pair.b * chains_per_row + chain], 2 * at + 1);
  }
}

// `bounds` and `demands` are null without a filter.
#define KEEP_PARAMETERS                                                                          \
  Space space, int rows, int k, int chains_per_row, GLOBAL Entry *heaps, GLOBAL int *chains,     \
      GLOBAL const RowBound *bounds, GLOBAL Demand *demands, GLOBAL const RowFacts *other_facts, \
      GLOBAL const Pair *pairs, GLOBAL const double *keys, GLOBAL const int *links

FUNCTION int other_row(GLOBAL const Pair* pairs, int link) {
  return link % 2 == 0 ? pairs[link / 2].b : pairs[link / 2].a;
}

// For lists of at most `kSmallHeap`. A thread takes a row, which has one chain.
KERNEL offer_to_heaps(KEEP_PARAMETERS) {
  const int row = own_index();
  if (row >= rows || chains[row] == kEndOfChain) return;
  GLOBAL Entry* const stored = heaps + (long)row * k;
#ifdef __OPENCL_VERSION__
  GLOBAL Entry* const heap = stored;  // OpenCL 1.2 has no pointer to both memories.
#else
  // In shared memory, a step within a heap is no transfer.
  SHARED Entry copies[GROUP_SIZE][kSmallHeap];
  Entry* const heap = copies[thread_index()];
#endif
  for (int at = 0; heap != stored && at < k; ++at) heap[at] = stored[at];
  for (int link = chains[row]; link != kEndOfChain; link = links[link]) {
    const double key = keys[link / 2];
    if (key <= heap->key) offer(heap, k, key, other_facts[other_row(pairs, link)].id);
  }
  chains[row] = kEndOfChain;
  for (int at = 0; heap != stored && at < k; ++at) stored[at] = heap[at];
  if (demands) demands[row] = demand_for(space, bounds[row], heap->key, heap->id);
}

FUNCTION int count_worse(LOCAL const Entry* batch, int size, Entry entry) {
  int worse = 0;
  for (int at = 0; at < size; ++at) worse += comes_before(entry.key, entry.id, batch[at]);
  return worse;
}

// Merges a batch, in any order, into a list that is sorted worst first. An entry's place among all
// is the number that are worse than it, and the first `size` places drop out. So old entries only
// move toward the front, and can be moved in place, from the front.
FUNCTION void merge_batch(GLOBAL Entry* list, int k, LOCAL const Entry* batch, int size) {
  const int own = thread_index();
  int own_place = -1;
  if (own < size) {
    int low = 0;
    for (int high = k; low < high;) {
      const int middle = low + (high - low) / 2;
      const bool is_worse = comes_before(batch[own].key, batch[own].id, list[middle]);
      low = is_worse ? middle + 1 : low;
      high = is_worse ? high : middle;
    }
    own_place = low + count_worse(batch, size, batch[own]) - size;
  }
  for (int first = 0; first < k; first += GROUP_SIZE) {
    const Entry old = list[min(first + own, k - 1)];
    const int place = first + own < k ? first + own + count_worse(batch, size, old) - size : -1;
    sync_group_fully();  // All have read what is about to be overwritten.
    if (place >= 0) list[place] = old;
  }
  if (own_place >= 0) list[own_place] = batch[own];
}

// For longer lists, which stay sorted. A group takes `kMergedRows` rows, one after the other. Its
// first threads each walk one of a row's chains, until they have filled a batch.
KERNEL merge_into_lists(KEEP_PARAMETERS) {
  SHARED Entry batch[GROUP_SIZE];
  SHARED uint num_taken;
  SHARED uint linked_rows;
  const int own = thread_index();
  const int first_row = group_index() * kMergedRows;
  GLOBAL int* const heads = chains + (long)first_row * chains_per_row;
  if (own == 0) linked_rows = 0;
  sync_group();
  for (int at = own; at < min(rows - first_row, kMergedRows) * chains_per_row; at += GROUP_SIZE) {
    if (heads[at] != kEndOfChain) atomic_or(&linked_rows, 1U << (at / chains_per_row));
  }
  sync_group_fully();
  for (uint left = linked_rows; left != 0;) {
    const int row = highest_bit(left);
    GLOBAL Entry* const list = heaps + (long)(first_row + row) * k;
    if (own == 0) num_taken = 0;
    sync_group();
    if (own < chains_per_row) {
      const double worst = list->key;
      int link = heads[row * chains_per_row + own];
      for (; link != kEndOfChain; link = links[link]) {
        const Entry entry = {keys[link / 2], link, 0};
        if (entry.key > worst) continue;
        const uint at = atomic_inc(&num_taken);
        if (at >= GROUP_SIZE) break;
        batch[at] = entry;
      }
      heads[row * chains_per_row + own] = link;
    }
    sync_group();
    const int size = min((int)num_taken, GROUP_SIZE);
    if (num_taken <= GROUP_SIZE) left ^= 1U << row;
    if (own < size) batch[own].id = other_facts[other_row(pairs, batch[own].id)].id;
    sync_group();
    merge_batch(list, k, batch, size);
    sync_group_fully();
  }
  for (int at = own; demands && at < kMergedRows; at += GROUP_SIZE) {
    const long row = first_row + at;
    if ((linked_rows >> at & 1) != 0)
      demands[row] = demand_for(space, bounds[row], heaps[row * k].key, heaps[row * k].id);
  }
}

// Sorts each list, worst first. It is then still a heap.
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

// Writes finished lists into the caller's tables, nearest first. `kLanes` threads take a row, and
// leave it to another launch if its list is in another block. An entry of a list that is not sorted
// finds its place by counting those before it.
KERNEL write_tables(TableTask task, GLOBAL const int* positions, GLOBAL const Entry* heaps,
                    GLOBAL long* indices, GLOBAL double* distances) {
  const int own = own_index() / kLanes;
  if (own >= task.rows) return;
  const int position = positions[own] - task.first_position;
  if (position < 0 || position >= task.positions) return;
  const int k = task.list_size;
  const long row = task.first_row + own;
  const long first = row * (k + task.include_self) + task.include_self;
  GLOBAL const Entry* list = heaps + (long)position * k;
  for (int at = own_index() % kLanes; at < k; at += kLanes) {
    const Entry entry = list[at];
    int place = task.is_sorted ? k - 1 - at : 0;
    for (int other = 0; !task.is_sorted && other < k; ++other)
      place += comes_before(list[other].key, list[other].id, entry);
    indices[first + place] = entry.id;
    distances[first + place] = has(task.metric, kNegated) ? 0.0 - entry.key : entry.key;
  }
  if (!task.include_self || own_index() % kLanes != 0) return;
  indices[first - 1] = row;
  distances[first - 1] = 0;
}
