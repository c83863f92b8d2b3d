// Keeps each row's k best. Scored pairs are first chained to the rows whose lists they would
// enter. Then one team of threads takes each row, so no list ever needs a lock.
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

FUNCTION int other_row(GLOBAL const Pair* pairs, int link) {
  return link % 2 == 0 ? pairs[link / 2].b : pairs[link / 2].a;
}

FUNCTION int count_worse(LOCAL const Entry* batch, int size, Entry entry) {
  int worse = 0;
  for (int at = 0; at < size; ++at) {
    const Entry other = {batch[at].key, batch[at].id, 0};  // Its `owner` may be changing.
    worse += comes_before(entry.key, entry.id, other);
  }
  return worse;
}

// Merges a batch, in any order, into a list. An entry's place among all is the number that are
// worse than it, and the first `size` places drop out. So old entries only move toward the front,
// and can be moved in place, from the front.
FUNCTION void merge_batch(GLOBAL Entry* list, int k, LOCAL Entry* batch, int size, int team_size) {
  const int own = thread_index() & (team_size - 1);
  const int end = size > 0 ? k : 0;
  Entry next = {0, 0, 0};
  if (own < end) next = list[own];
  for (int at = own; at < size; at += team_size) {
    const Entry entry = {batch[at].key, batch[at].id, 0};
    int low = 0;
    for (int high = k; low < high;) {
      const int middle = low + (high - low) / 2;
      const bool is_worse = comes_before(entry.key, entry.id, list[middle]);
      low = is_worse ? middle + 1 : low;
      high = is_worse ? high : middle;
    }
    batch[at].owner = low + count_worse(batch, size, entry) - size;
  }
  for (int first = 0; first < k; first += team_size) {
    const int at = first + own;
    const Entry old = next;
    if (at + team_size < end) next = list[at + team_size];
    const int place = at < end ? at + count_worse(batch, size, old) - size : -1;
    sync_group_fully();  // All have read what is about to be overwritten.
    if (place >= 0) list[place] = old;
  }
  for (int at = own; at < size; at += team_size) {
    const Entry entry = {batch[at].key, batch[at].id, 0};
    if (batch[at].owner >= 0) list[batch[at].owner] = entry;
  }
}

enum { kThreadBatch = 4 };

// Lists stay sorted, worst first. A *team* of threads takes a row, and each of them walks one of
// its chains, until they have filled a batch. `bounds` and `demands` are null without a filter.
KERNEL merge_into_lists(Space space, int rows, int k, int team_size, GLOBAL Entry* heaps,
                        GLOBAL int* chains, GLOBAL const RowBound* bounds, GLOBAL Demand* demands,
                        GLOBAL const RowFacts* other_facts, GLOBAL const Pair* pairs,
                        GLOBAL const double* keys, GLOBAL const int* links) {
  SHARED Entry batches[GROUP_SIZE * kThreadBatch];
  SHARED uint num_taken[GROUP_SIZE / kLeastChains];
  const int teams = GROUP_SIZE >> highest_bit(team_size);
  const int team = thread_index() >> highest_bit(team_size);
  const int own = thread_index() & (team_size - 1);
  const uint room = kThreadBatch * team_size;
  const long row = (long)group_index() * teams + team;
  GLOBAL Entry* const list = heaps + row * k;
  LOCAL Entry* const batch = batches + team * room;
  int link = row < rows ? chains[row * team_size + own] : kEndOfChain;
  if (link != kEndOfChain) chains[row * team_size + own] = kEndOfChain;
  for (uint most = room + 1; most > room;) {
    if (own == 0) num_taken[team] = 0;
    sync_group();
    const double worst = link != kEndOfChain ? list->key : 0;
    for (; link != kEndOfChain; link = links[link]) {
      const Entry entry = {keys[link / 2], link, 0};
      if (entry.key > worst) continue;
      const uint at = atomic_inc(&num_taken[team]);
      if (at >= room) break;
      batch[at] = entry;
    }
    sync_group();
    most = 0;
    for (int other = 0; other < teams; ++other) most = max(most, num_taken[other]);
    if (most == 0) break;
    const int size = (int)min(num_taken[team], room);
    for (int at = own; at < size; at += team_size)
      batch[at].id = other_facts[other_row(pairs, batch[at].id)].id;
    sync_group();
    merge_batch(list, k, batch, size, team_size);
    sync_group_fully();
    if (demands && own == 0 && size > 0)
      demands[row] = demand_for(space, bounds[row], list->key, list->id);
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
