// The filter for gathered rows. A run names one leaf of `b`, the *target*, and some leaves of `a`
// whose marked rows may have neighbours in it. Only those rows' lists take part.
//
// A work-group takes a run. It turns the masks into a list of rows, and multiplies batches of
// GROUP_SIZE of them with the target, so that the product is full however few rows a leaf has left.
// gather_mma.cl or gather_plain.cl comes first, and supplies `Target` and `filter_rows`.

typedef struct {
  BatchMemory batch;
  ushort rows[(int)kBranchLeaves * kLeafRows];  // Counted from the run's first partner.
  uint num_rows;
} GatherMemory;

enum { kOwnWords = (int)kBranchLeaves * kMaskWords / GROUP_SIZE };

FUNCTION void list_rows(int word, uint bits, LOCAL GatherMemory* memory) {
  if (bits == 0) return;
  for (uint next = atomic_add(&memory->num_rows, popcount(bits)); bits != 0; ++next) {
    const int bit = highest_bit(bits);
    bits ^= 1U << bit;
    memory->rows[next] =
        (ushort)(word / kMaskWords * kLeafRows + row_of_mask(word % kMaskWords, bit));
  }
}

FUNCTION void filter_gathered_runs(FILTER_PARAMETERS, RUN_PARAMETERS, int steps,
                                   LOCAL GatherMemory* memory) {
  if (thread_index() == 0) memory->batch.num_hits = 0;
  for (int at = group_index(); at < task.round.num_runs; at += num_groups()) {
    const TileRun run = runs[at];
    uint bits[kOwnWords];
    UNROLL for (int n = 0; n < kOwnWords; ++n) {
      const int word = n * GROUP_SIZE + thread_index();
      const bool is_marked = (run.open >> word / kMaskWords & 1) != 0;
      bits[n] = is_marked ? masks[(long)run.masks * kBranchLeaves * kMaskWords + word] : 0;
    }
    Target target;
    load_target(PASS_FILTER, steps, run.leaf, &target);
    if (thread_index() == 0) memory->num_rows = 0;
    sync_group();
    UNROLL for (int n = 0; n < kOwnWords; ++n)
        list_rows(n * GROUP_SIZE + thread_index(), bits[n], memory);
    sync_group();
    filter_rows(PASS_FILTER, steps, &target, run.first_partner * kLeafRows, memory->rows,
                memory->num_rows, &memory->batch);
    sync_group();  // The list may now be replaced.
  }
  if (thread_index() == 0) counts[group_index()] = memory->batch.num_hits & ~HAS_LOST_HITS;
}

KERNEL filter_gathered(FILTER_PARAMETERS, RUN_PARAMETERS) {
  SHARED GatherMemory memory;
  filter_gathered_runs(PASS_FILTER, runs, masks, 1, &memory);
}

// Oclgrind charges a kernel with the local memory of every other whose name starts with its own.
KERNEL filter_wide_gathered(FILTER_PARAMETERS, RUN_PARAMETERS) {
  SHARED GatherMemory memory;
  filter_gathered_runs(PASS_FILTER, runs, masks, kMostGatheredSteps, &memory);
}
