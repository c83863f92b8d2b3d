// Rows of v[i] * v[j] / divisor. A group writes OUTER_ITEMS * GROUP_SIZE entries of one row, its
// threads side by side.

KERNEL outer_rows(GLOBAL const double* vector, uint size, uint first_row, uint groups_per_row,
                  double divisor, GLOBAL double* matrix, long offset) {
  const uint row = group_index() / groups_per_row;
  const uint start = group_index() % groups_per_row * OUTER_ITEMS * GROUP_SIZE + thread_index();
  const double factor = vector[first_row + row];
  matrix += offset + (long)row * size;
  double entries[OUTER_ITEMS];
  UNROLL for (int i = 0; i < OUTER_ITEMS; ++i) {
    entries[i] = factor * vector[min(start + i * GROUP_SIZE, size - 1)];
  }
  if (divisor != 1) {
    const double stand_in = fmin(divisor, 1.0);
    UNROLL for (int i = 0; i < OUTER_ITEMS; ++i) {
      // Dividing a zero takes a slow path on NVIDIA's devices, so it is multiplied by a
      // finite quotient instead, which keeps its sign, or by NaN if the divisor is that.
      const bool is_zero = entries[i] == 0;
      const double quotient = (is_zero ? stand_in : entries[i]) / divisor;
      entries[i] = is_zero ? entries[i] * quotient : quotient;
    }
  }
  UNROLL for (int i = 0; i < OUTER_ITEMS; ++i) {
    if (start + i * GROUP_SIZE < size) matrix[start + i * GROUP_SIZE] = entries[i];
  }
}
