// The filter's product without tensor cores. The threads form a square, and each has 8 x 8 sums.
// With HAS_DOT8 it uses `cl_khr_integer_dot_product`, and with HAS_DP4A, NVIDIA's like instruction.

#define THREAD_ROWS 8
#define THREAD_COLUMNS 8
#define THREADS_PER_SIDE (PART_ROWS / 8)

FUNCTION int row_of(int r) { return r * THREADS_PER_SIDE + thread_index() / THREADS_PER_SIDE; }
FUNCTION int column_of(int c) { return c * THREADS_PER_SIDE + thread_index() % THREADS_PER_SIDE; }

#if defined(HAS_DP4A) || defined(HAS_DOT8)

FUNCTION int add_word(bool is_signed, uint a, uint b, int sum) {
#ifdef HAS_DP4A
  if (is_signed) {
    asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  } else {
    asm("dp4a.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  }
  return sum;
#else
  return sum + (is_signed ? dot_4x8packed_ss_int(a, b) : (int)dot_4x8packed_uu_uint(a, b));
#endif
}

FUNCTION int add_piece(bool is_signed, uint4 a, uint4 b, int sum) {
  sum = add_word(is_signed, a.y, b.y, add_word(is_signed, a.x, b.x, sum));
  return add_word(is_signed, a.w, b.w, add_word(is_signed, a.z, b.z, sum));
}

FUNCTION void multiply_step(int product, LOCAL const uint4* a_step, LOCAL const uint4* b_step,
                            int sums[THREAD_ROWS][THREAD_COLUMNS]) {
  const bool is_signed = product == kSignedProducts;
  for (int piece = 0; piece < kStepPieces * PART_ROWS; piece += PART_ROWS) {
    uint4 a[THREAD_ROWS];
    UNROLL for (int r = 0; r < THREAD_ROWS; ++r) a[r] = a_step[piece + row_of(r)];
    UNROLL for (int c = 0; c < THREAD_COLUMNS; ++c) {
      const uint4 b = b_step[piece + column_of(c)];
      UNROLL for (int r = 0; r < THREAD_ROWS; ++r) {
        sums[r][c] = add_piece(is_signed, a[r], b, sums[r][c]);
      }
    }
  }
}

#else

// Every GPU multiplies floats at full speed, and a step's sum, below 2^24, is exact in them.
FUNCTION float8 bytes_at(bool is_signed, uint8 words, int byte) {
  const uint8 at_top = words << (24 - 8 * byte);
  return is_signed ? convert_float8(as_int8(at_top) >> 24) : convert_float8(as_int8(at_top >> 24));
}

FUNCTION void multiply_step(int product, LOCAL const uint4* a_step, LOCAL const uint4* b_step,
                            int sums[THREAD_ROWS][THREAD_COLUMNS]) {
  const bool is_signed = product == kSignedProducts;
  float8 step_sums[THREAD_ROWS];
  UNROLL for (int r = 0; r < THREAD_ROWS; ++r) step_sums[r] = 0.0f;
  for (int word = 0; word < kStepBytes / 4; ++word) {
    const int first = word / 4 * 4 * PART_ROWS + word % 4;
    uint a[THREAD_ROWS];
    uint b[THREAD_COLUMNS];
    UNROLL for (int n = 0; n < THREAD_ROWS; ++n) {
      a[n] = ((LOCAL const uint*)a_step)[first + 4 * row_of(n)];
      b[n] = ((LOCAL const uint*)b_step)[first + 4 * column_of(n)];
    }
    UNROLL for (int byte = 0; byte < 4; ++byte) {
      float rows[THREAD_ROWS];
      vstore8(bytes_at(is_signed, vload8(0, a), byte), 0, rows);
      const float8 columns = bytes_at(is_signed, vload8(0, b), byte);
      UNROLL for (int r = 0; r < THREAD_ROWS; ++r) {
        step_sums[r] = fma((float8)rows[r], columns, step_sums[r]);
      }
    }
  }
  UNROLL for (int r = 0; r < THREAD_ROWS; ++r) {
    vstore8(vload8(0, sums[r]) + convert_int8(step_sums[r]), 0, sums[r]);
  }
}

#endif
