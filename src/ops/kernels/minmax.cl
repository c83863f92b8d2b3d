// Both extremes and the first NaN in one pass. Threads note only which pack held each, and one
// thread of the group looks inside the winning packs at the end.

#define NOWHERE 0xffffffffU

typedef struct {
  Value low, high;
  uint low_at, high_at;
} Found;

#if VALUE_IS_FLOAT
FUNCTION Value lesser(Value left, Value right) { return fmin(left, right); }
FUNCTION Value greater(Value left, Value right) { return fmax(left, right); }
FUNCTION bool is_nan(Value value) { return isnan(value); }
#else
FUNCTION Value lesser(Value left, Value right) { return min(left, right); }
FUNCTION Value greater(Value left, Value right) { return max(left, right); }
FUNCTION bool is_nan(Value value) { return false; }
#endif

// Positions rise, so only a strictly better pack takes over.
FUNCTION void note_pack(Found* found, uint* nan_at, Pack pack, int lanes, uint position) {
  Value low = found->low;
  Value high = found->high;
  bool has_nan = false;
  FOR_EACH_LANE(low = lesser(low, value); high = greater(high, value); has_nan |= is_nan(value));
  if (low < found->low) found->low_at = position;
  if (high > found->high) found->high_at = position;
  if (has_nan) *nan_at = min(*nan_at, position);
  found->low = low;
  found->high = high;
}

FUNCTION Found better(Found left, Found right) {
  if (right.low < left.low || (right.low == left.low && right.low_at < left.low_at)) {
    left.low = right.low;
    left.low_at = right.low_at;
  }
  if (right.high > left.high || (right.high == left.high && right.high_at < left.high_at)) {
    left.high = right.high;
    left.high_at = right.high_at;
  }
  return left;
}

KERNEL minmax_groups(GLOBAL const Value* values, long offset, uint count, GLOBAL Found* partials) {
  SHARED Found slots[GROUP_SIZE];
  SHARED uint nans[GROUP_SIZE];
  const uint thread = thread_index();
  values += offset;

  // The first value is a fair start for every thread, since it wins all ties.
  Found found = {values[0], values[0], 0, 0};
  uint nan_at = NOWHERE;
  FOR_EACH_PACK(values, count, group_index(), num_groups(),
                note_pack(&found, &nan_at, pack, lanes, position));

  slots[thread] = found;
  nans[thread] = nan_at;
  sync_group();
  for (uint width = GROUP_SIZE / 2; width > 0; width /= 2) {
    if (thread < width) {
      slots[thread] = better(slots[thread], slots[thread + width]);
      nans[thread] = min(nans[thread], nans[thread + width]);
    }
    sync_group();
  }
  if (thread > 0) return;

  found = slots[0];
  nan_at = nans[0];
  if (nan_at == NOWHERE) {
    while (values[found.low_at] > found.low) ++found.low_at;
    while (values[found.high_at] < found.high) ++found.high_at;
  } else {
    while (!is_nan(values[nan_at])) ++nan_at;
    found.low_at = found.high_at = nan_at;
  }
  // Read again, for the sign of a zero.
  found.low = values[found.low_at];
  found.high = values[found.high_at];
  partials[group_index()] = found;
}
