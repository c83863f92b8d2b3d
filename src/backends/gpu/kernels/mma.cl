// NVIDIA's 8-bit matrix product, from compute capability 7.5.

#define HAS_MMA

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

// The same for 32 bytes of bits, whose shared ones it counts.
#if NVIDIA_CAPABILITY >= 80
#define HAS_BIT_MMA
#define BIT_MMA(upper, lower, upper0, upper1, lower0, lower1, b0, b1)          \
  asm("mma.sync.aligned.m16n8k256.row.col.s32.b1.b1.s32.and.popc"              \
      " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"       \
      : "+r"((upper)[0]), "+r"((upper)[1]), "+r"((lower)[0]), "+r"((lower)[1]) \
      : "r"(upper0), "r"(lower0), "r"(upper1), "r"(lower1), "r"(b0), "r"(b1))
#endif

// Lane 4g + t's share of 64 bytes of 16 rows: piece t of the rows g and 8 + g, word by word in
// turn. Any order of the bytes is right, as long as the other side has the same.
typedef struct {
  uint words[8];
} RowPieces;

// Words that are loaded one by one can go straight to the registers that the product takes.
FUNCTION RowPieces load_row_pieces(GLOBAL const uint4* upper, GLOBAL const uint4* lower) {
  RowPieces rows;
  UNROLL for (int n = 0; n < 8; ++n) rows.words[n] =
      ((GLOBAL const uint*)(n % 2 == 0 ? upper : lower))[n / 2];
  return rows;
}

// The lane has piece t of column g in `b`.
FUNCTION void multiply_pieces(RowPieces a, uint4 b, int* upper, int* lower) {
  MMA("s8", upper, lower, a.words[0], a.words[2], a.words[1], a.words[3], b.x, b.y);
  MMA("s8", upper, lower, a.words[4], a.words[6], a.words[5], a.words[7], b.z, b.w);
}
