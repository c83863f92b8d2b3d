// Radix selection. The host narrows a window around the k-th best value, one digit at a time, by
// key and then among equal keys by position. Then everything from that window up is gathered.

// As `rank_key` on the host: better values have larger keys. `flip` is all ones for the smallest.
FUNCTION Bits rank_key(Value value, Bits flip) {
  const Bits sign = (Bits)1 << (VALUE_BITS - 1);
#if VALUE_IS_FLOAT
  union {
    Value value;
    Bits bits;
  } same;
  same.value = value;
  const Bits magnitude = same.bits & ~sign;
  if (value != value) return ~flip;
  return (same.bits == magnitude ? sign + magnitude : sign - magnitude) ^ flip;
#else
  return (Bits)value ^ sign ^ flip;
#endif
}

// As `Window` on the host. The bounds are inclusive.
typedef struct {
  Bits low_key, high_key;
  uint first, last;
} Window;

// Better values have larger digits. DIGITS stands for outside the window.
FUNCTION uint digit_of(Bits key, uint position, Window window, int shift) {
  if (key < window.low_key || key > window.high_key) return DIGITS;
  if (window.low_key < window.high_key) return (uint)((key - window.low_key) >> shift);
  if (position < window.first || position > window.last) return DIGITS;
  return (window.last - position) >> shift;
}

KERNEL count_digits(GLOBAL const Value* values, long offset, uint count, Bits flip, Window window,
                    int shift, GLOBAL uint* counts) {
  SHARED uint counters[DIGITS];
  values += offset;
  for (uint i = thread_index(); i < DIGITS; i += GROUP_SIZE) counters[i] = 0;
  sync_group();
  FOR_EACH_PACK(values, count, group_index(), num_groups(), FOR_EACH_LANE({
                  const uint digit =
                      digit_of(rank_key(value, flip), position + lane, window, shift);
                  if (digit < DIGITS) atomic_inc(&counters[digit]);
                }));
  sync_group();
  for (uint i = thread_index(); i < DIGITS; i += GROUP_SIZE) {
    if (counters[i] > 0) atomic_add(&counts[i], counters[i]);
  }
}

typedef struct {
  Value value;
  uint position;
} Gathered;

// In no particular order. The host has counted them, so `gathered` has room.
KERNEL gather_best(GLOBAL const Value* values, long offset, uint count, Bits flip, Window window,
                   GLOBAL uint* length, GLOBAL Gathered* gathered) {
  values += offset;
  FOR_EACH_PACK(
      values, count, group_index(), num_groups(), FOR_EACH_LANE({
        const Bits key = rank_key(value, flip);
        if (key > window.low_key || (key == window.low_key && position + lane <= window.last)) {
          GLOBAL Gathered* slot = gathered + atomic_inc(length);
          slot->value = value;
          slot->position = position + lane;
        }
      }));
}
