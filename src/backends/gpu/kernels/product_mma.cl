// The filter's product on NVIDIA's tensor cores, from compute capability 7.5, through `mma.sync`.
// Four warps each take 64 x 64 of a part of 128 x 128.

#define THREAD_ROWS 8
#define THREAD_COLUMNS 16

FUNCTION int row_of(int r) { return thread_index() / 64 * 64 + 8 * r + thread_index() % 32 / 4; }

FUNCTION int column_of(int c) {
  return thread_index() / 32 % 2 * 64 + c / 2 * 8 + thread_index() % 4 * 2 + c % 2;
}

// Lanes 8n to 8n + 7 name the eight pieces of word n. Lane 4g + t gets 4 bytes of piece g of each.
FUNCTION void load_pieces(LOCAL const uint4* piece, uint* words) {
  uint w0, w1, w2, w3;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(w0), "=r"(w1), "=r"(w2), "=r"(w3)
               : "r"(local_address(piece))
               : "memory");
  words[0] = w0;
  words[1] = w1;
  words[2] = w2;
  words[3] = w3;
}

FUNCTION void multiply_step(int product, LOCAL const uint4* a_step, LOCAL const uint4* b_step,
                            int sums[THREAD_ROWS][THREAD_COLUMNS]) {
  const int lane = thread_index() % 32;
  a_step += lane / 16 * PART_ROWS + thread_index() / 64 * 64 + lane % 16;
  b_step += lane / 8 % 2 * PART_ROWS + thread_index() / 32 % 2 * 64 + lane / 16 * 8 + lane % 8;
  UNROLL for (int piece = 0; piece < kStepPieces; piece += 2) {
    uint a[2 * THREAD_ROWS];
    uint b[THREAD_COLUMNS];
    UNROLL for (int n = 0; n < 4; ++n) {
      load_pieces(a_step + piece * PART_ROWS + 16 * n, a + 4 * n);
      load_pieces(b_step + piece * PART_ROWS + 16 * n, b + 4 * n);
    }
    UNROLL for (int c = 0; c < THREAD_COLUMNS; c += 2) {
      UNROLL for (int r = 0; r < THREAD_ROWS; r += 2) {
#ifdef HAS_BIT_MMA
        if (product == kSharedBits) {
          BIT_MMA(&sums[r][c], &sums[r + 1][c], a[2 * r], a[2 * r + 2], a[2 * r + 1], a[2 * r + 3],
                  b[c], b[c + 1]);
          continue;
        }
#endif
        if (product == kSignedProducts) {
          MMA("s8", &sums[r][c], &sums[r + 1][c], a[2 * r], a[2 * r + 2], a[2 * r + 1],
              a[2 * r + 3], b[c], b[c + 1]);
        } else {
          MMA("u8", &sums[r][c], &sums[r + 1][c], a[2 * r], a[2 * r + 2], a[2 * r + 1],
              a[2 * r + 3], b[c], b[c + 1]);
        }
      }
    }
  }
}
