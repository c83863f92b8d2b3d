// What sums and running sums share. Floats add up in float64. Integers add up modulo 2^64, and
// overflow is found apart from the adding, so that it does not depend on the order.

#if VALUE_IS_FLOAT
typedef double Wide;
FUNCTION bool overflows(Wide left, Wide right) { return false; }
#else
typedef ulong Wide;
FUNCTION bool overflows(Wide left, Wide right) {
  return (long)((left ^ (left + right)) & (right ^ (left + right))) < 0;
}
#endif

// Declares `total`, the sum of `mine` over the group, using GROUP_SIZE `slots`.
// clang-format off
#define SUM_OVER_GROUP(total, mine, slots)                                                        \
  slots[thread_index()] = (mine);                                                                 \
  sync_group();                                                                                   \
  for (uint width = GROUP_SIZE / 2; width > 0; width /= 2) {                                      \
    if (thread_index() < width) slots[thread_index()] += slots[thread_index() + width];           \
    sync_group();                                                                                 \
  }                                                                                               \
  const Wide total = slots[0];                                                                    \
  sync_group()
// clang-format on
