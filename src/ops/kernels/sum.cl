// Each group writes its sum. For int64 it writes two, of the values' low and high halves, since
// neither can overflow.
KERNEL sum_groups(GLOBAL const Value* values, long offset, uint count, GLOBAL Wide* partials) {
  SHARED Wide slots[GROUP_SIZE];
  values += offset;
  Wide low = 0;
#if VALUE_IS_FLOAT || VALUE_BITS == 32
  FOR_EACH_PACK(values, count, group_index(), num_groups(), FOR_EACH_LANE(low += (Wide)value));
#else
  Wide high = 0;
  FOR_EACH_PACK(values, count, group_index(), num_groups(),
                FOR_EACH_LANE(low += (uint)value; high += (Wide)(value >> 32)));
  SUM_OVER_GROUP(high_total, high, slots);
  if (thread_index() == 0) partials[num_groups() + group_index()] = high_total;
#endif
  SUM_OVER_GROUP(low_total, low, slots);
  if (thread_index() == 0) partials[group_index()] = low_total;
}
