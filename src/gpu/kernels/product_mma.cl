// The filter's product on NVIDIA's tensor cores, from compute capability 7.5, through `mma.sync`.
// Four warps each take 64 x 64 of a part of 128 x 128.
//
// The instruction wants lane 4g + t to hold 4 bytes of row g, at two places that depend on t. A
// sum does not care for the order of its terms, so the lane takes all of piece t instead, in one
// load, and spends it on two instructions.

#define THREAD_ROWS 8
#define THREAD_COLUMNS 16
// The 2 spare pieces spread the four values of t over the banks.
#define STEP_STRIDE (PART_ROWS + 2)

FUNCTION int row_of(int r) { return thread_index() / 64 * 64 + 8 * r + thread_index() % 32 / 4; }

FUNCTION int column_of(int c) {
  return thread_index() / 32 % 2 * 64 + c / 2 * 8 + thread_index() % 4 * 2 + c % 2;
}

// Each adds 16 rows x 8 columns x 32 bytes to two sums each of an `upper` and a `lower` row.
#if NVIDIA_CAPABILITY >= 80
#define MMA(type, upper, lower, upper0, upper1, lower0, lower1, b0, b1)        \
  asm("mma.sync.aligned.m16n8k32.row.col.s32." type "." type                   \
      ".s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"   \
      : "+r"((upper)[0]), "+r"((upper)[1]), "+r"((lower)[0]), "+r"((lower)[1]) \
      : "r"(upper0), "r"(lower0), "r"(upper1), "r"(lower1), "r"(b0), "r"(b1))
#else
#define SMALL_MMA(type, sums, a, b)                                                                \
  asm("mma.sync.aligned.m8n8k16.row.col.s32." type "." type ".s32 {%0, %1}, {%2}, {%3}, {%0, %1};" \
      : "+r"((sums)[0]), "+r"((sums)[1])                                                           \
      : "r"(a), "r"(b))
#define MMA(type, upper, lower, upper0, upper1, lower0, lower1, b0, b1) \
  SMALL_MMA(type, upper, upper0, b0);                                   \
  SMALL_MMA(type, lower, lower0, b0);                                   \
  SMALL_MMA(type, upper, upper1, b1);                                   \
  SMALL_MMA(type, lower, lower1, b1)
#endif

FUNCTION void multiply_pieces(bool is_signed, uint4 a_upper, uint4 a_lower, uint4 b, int* upper,
                              int* lower) {
  const uint u0 = a_upper.x, u1 = a_upper.y, u2 = a_upper.z, u3 = a_upper.w;
  const uint l0 = a_lower.x, l1 = a_lower.y, l2 = a_lower.z, l3 = a_lower.w;
  const uint b0 = b.x, b1 = b.y, b2 = b.z, b3 = b.w;
  if (is_signed) {
    MMA("s8", upper, lower, u0, u1, l0, l1, b0, b1);
    MMA("s8", upper, lower, u2, u3, l2, l3, b2, b3);
  } else {
    MMA("u8", upper, lower, u0, u1, l0, l1, b0, b1);
    MMA("u8", upper, lower, u2, u3, l2, l3, b2, b3);
  }
}

FUNCTION void multiply_step(bool is_signed, LOCAL const uint4* a_step, LOCAL const uint4* b_step,
                            int sums[THREAD_ROWS][THREAD_COLUMNS]) {
  const int piece = thread_index() % 4 * STEP_STRIDE;
  const int first_column = thread_index() / 32 % 2 * 64 + thread_index() % 32 / 4;
  uint4 a[THREAD_ROWS];
  UNROLL for (int r = 0; r < THREAD_ROWS; ++r) a[r] = a_step[piece + row_of(r)];
  UNROLL for (int c = 0; c < THREAD_COLUMNS; c += 2) {
    const uint4 b = b_step[piece + first_column + 4 * c];
    UNROLL for (int r = 0; r < THREAD_ROWS; r += 2) {
      multiply_pieces(is_signed, a[r], a[r + 1], b, &sums[r][c], &sums[r + 1][c]);
    }
  }
}
