// Counts values into bins. `binning.hpp` tells how a guess finds nearly every value's bin, and why
// the result is exact.

#if VALUE_IS_FLOAT
typedef Value Real;
#else
typedef float Real;
#endif

// As `BinGuess` on the host.
typedef struct {
  Value first, last, origin;
  Real scale;
  int bias, doubt, shift, bins;
} BinGuess;

FUNCTION bool is_inside(Value value, BinGuess guess) {
  return (value >= guess.first) & (value <= guess.last);
}

// A value outside gets the last place of one more bin.
FUNCTION int place_of(Value value, BinGuess guess) {
#if VALUE_IS_FLOAT
  const Real distance = value - guess.origin;
#else
  const Real distance = (Real)((Bits)value - (Bits)guess.origin);
#endif
  const int place = to_int(distance * guess.scale) + (uint)guess.bias;
  return is_inside(value, guess) ? place : ((guess.bins + 1) << guess.shift) - 1;
}

FUNCTION bool is_doubtful(int place, BinGuess guess) {
  return (place & ((1 << guess.shift) - 1)) < guess.doubt;
}

// `guess.bins` for a value outside them.
FUNCTION uint bin_of(Value value, BinGuess guess, GLOBAL const Value* firsts) {
  const int place = place_of(value, guess);
  if (!is_doubtful(place, guess) || !is_inside(value, guess)) return place >> guess.shift;
  int low = max(place - guess.doubt, 0) >> guess.shift;
  int high = min(place >> guess.shift, guess.bins - 1);
  while (low < high) {
    const int middle = (low + high + 1) >> 1;
    if (value >= firsts[middle]) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  return low;
}

// One branch serves the whole pack, since instructions are nearly as scarce as bandwidth here.
FUNCTION void count_pack(Pack pack, int lanes, BinGuess guess, GLOBAL const Value* firsts,
                         LOCAL uint* counters, uint stride) {
  uint bins[LANES];
  bool in_doubt = false;
  FOR_EACH_LANE({
    const int place = place_of(value, guess);
    bins[lane] = place >> guess.shift;
    in_doubt |= is_doubtful(place, guess);
  });
  if (in_doubt) FOR_EACH_LANE(bins[lane] = bin_of(value, guess, firsts));
  UNROLL for (int lane = 0; lane < lanes; ++lane) atomic_inc(counters + bins[lane] * stride);
}

// Each group counts in local memory, in as many `copies` as fit, a power of two up to 32. With 32,
// each thread of a warp has a memory bank to itself whatever the values are:
//
//   | bin 0: copy 0, copy 1, ... | bin 1: copy 0, copy 1, ... | ... | outside |
KERNEL count_in_groups(GLOBAL const Value* values, long offset, uint count, BinGuess guess,
                       GLOBAL const Value* firsts, uint copies, GLOBAL uint* counts) {
  SHARED uint counters[GROUP_COUNTERS];
  const uint thread = thread_index();
  values += offset;
  for (uint i = thread; i < (guess.bins + 1) * copies; i += GROUP_SIZE) counters[i] = 0;
  sync_group();

  const uint copy = thread & (copies - 1);
  FOR_EACH_PACK(values, count, group_index(), num_groups(),
                count_pack(pack, lanes, guess, firsts, counters + copy, copies));
  sync_group();

  for (uint bin = thread; bin < (uint)guess.bins; bin += GROUP_SIZE) {
    uint total = 0;
    for (uint i = 0; i < copies; ++i) total += counters[bin * copies + (i ^ copy)];
    if (total > 0) atomic_add(&counts[bin], total);
  }
}

// For more bins than local memory holds. A thread adds a run of one bin at once, so that equal
// values do not queue up at one address.
KERNEL count_directly(GLOBAL const Value* values, long offset, uint count, BinGuess guess,
                      GLOBAL const Value* firsts, GLOBAL uint* counts) {
  values += offset;
  uint bin = 0;
  uint run = 0;
  for (uint at = group_index() * GROUP_SIZE + thread_index(); at < count;
       at += num_groups() * GROUP_SIZE) {
    const uint next = bin_of(values[at], guess, firsts);
    if (next == (uint)guess.bins) continue;
    if (next != bin && run > 0) {
      atomic_add(&counts[bin], run);
      run = 0;
    }
    bin = next;
    ++run;
  }
  if (run > 0) atomic_add(&counts[bin], run);
}
