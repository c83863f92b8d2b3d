// The test of math/axis.h on a device: for a node's front, and for each row of a tile.
//
// A leaf's centre is a row of integers in its steps. Centres lie as [piece][leaf], since
// neighbouring threads take neighbouring leaves.

// A group takes a leaf, and a thread one column at a time.
KERNEL centre_leaves(int width, GLOBAL const signed char* sketches, GLOBAL const LeafBound* leaves,
                     GLOBAL signed char* centres) {
  const long leaf = group_index();
  const int count = leaves[leaf].rows;
  for (int column = thread_index(); column < width; column += GROUP_SIZE) {
    const int piece = column / kPieceBytes;
    const int place = column % kPieceBytes;
    GLOBAL const signed char* bytes = sketches + (leaf * width + piece * kPieceBytes) * kLeafRows;
    int sum = 0;
    for (int row = 0; row < count; ++row) sum += bytes[row * kPieceBytes + place];
    centres[((long)piece * num_groups() + leaf) * kPieceBytes + place] =
        (signed char)to_int(rint((float)sum / count));
  }
}

// The product of a row's sketch with a vector whose pieces lie `stride` apart.
FUNCTION int product_with(GLOBAL const uint4* sketches, int pieces, int row,
                          GLOBAL const uint4* vector, long stride) {
  sketches += (long)(row / kLeafRows) * pieces * kLeafRows + row % kLeafRows;
  int sum = 0;
  for (int piece = 0; piece < pieces; ++piece)
    sum = add_bytes(sketches[piece * kLeafRows], vector[piece * stride], sum);
  return sum;
}

// Each row's product with the centre of its own leaf.
KERNEL multiply_centres(int width, int num_leaves, GLOBAL const uint4* sketches,
                        GLOBAL const uint4* centres, GLOBAL int* products) {
  const int row = own_index();
  products[row] =
      product_with(sketches, width / kPieceBytes, row, centres + row / kLeafRows, num_leaves);
}

// A group takes a task. `demands` may be null.
KERNEL find_node_fronts(int width, GLOBAL const FrontTask* tasks, GLOBAL const uint4* axes,
                        GLOBAL const uint4* sketches, GLOBAL const LeafBound* leaves,
                        GLOBAL const Demand* demands, GLOBAL Front* fronts) {
  SHARED Front shared_fronts[GROUP_SIZE];
  const FrontTask task = tasks[group_index()];
  const int pieces = width / kPieceBytes;
  const float axis_unit = place_unit(task.axis_square, 1);
  Front front = no_front();
  for (int leaf = task.first_leaf; leaf < task.first_leaf + task.num_leaves; ++leaf) {
    const LeafBound bound = leaves[leaf];
    const float unit = axis_unit / bound.steps;
    for (int at = thread_index(); at < bound.rows; at += GROUP_SIZE) {
      const int row = leaf * kLeafRows + at;
      const int product =
          product_with(sketches, pieces, row, axes + (long)group_index() * pieces, 1);
      const float reach = demands ? demands[row].weight1 : -INFINITY;
      front = foremost(front, front_of_row((float)product * unit, reach, bound.spread1));
    }
  }
  shared_fronts[thread_index()] = front;
  sync_group();
  if (thread_index() != 0) return;
  for (int at = 1; at < GROUP_SIZE; ++at) front = foremost(front, shared_fronts[at]);
  fronts[group_index()] = front;
}

// The other kernels test the tiles of patches in both directions. The places of a leaf's rows
// toward all its partners are one matrix product, of which a warp takes eight rows at a time:
//
//   thread: [patch][direction][own leaf][g][t]    It has the partners g, 8 + g, 16 + g and 24 + g,
//   fronts: [patch][direction][own leaf][partner]  and the rows 2t and 2t + 1 of each eight.

#define FRONT_SIDE(side)                                                      \
  GLOBAL const uint4 *side##_sketches, GLOBAL const LeafBound *side##_leaves, \
      GLOBAL const uint4 *side##_centres, GLOBAL const int *side##_products,  \
      GLOBAL const Demand *side##_demands
#define TILE_PARAMETERS \
  int width, Round round, GLOBAL const PatchWords *patches, FRONT_SIDE(a), FRONT_SIDE(b)
#define PASS_FRONT(side) \
  side##_sketches, side##_leaves, side##_centres, side##_products, side##_demands
#define PASS_TILE width, round, patches, PASS_FRONT(a), PASS_FRONT(b)

enum { kOwnPartners = 4 };

FUNCTION int own_patch(void) { return own_index() / kPatchTests; }
FUNCTION int own_direction(void) { return own_index() / (kPatchTests / 2) % 2; }
FUNCTION int own_leaf(void) { return own_index() / kBranchLeaves % kBranchLeaves; }
FUNCTION int own_partner(int n) { return own_index() % kBranchLeaves / 4 + 8 * n; }
FUNCTION int own_rows(void) { return own_index() % 4 * 2; }

FUNCTION int test_at(int direction, int leaf, int partner) {
  return ((2 * own_patch() + direction) * kBranchLeaves + leaf) * kBranchLeaves + partner;
}

// A bit for each partner of the thread's leaf.
FUNCTION uint open_partners(GLOBAL const PatchWords* patches) {
  GLOBAL const uint* open = patches[own_patch()].open;
  if (own_direction() == 0) return open[own_leaf()];
  uint bits = 0;
  UNROLL for (int at = 0; at < kBranchLeaves; ++at) bits |= (open[at] >> own_leaf() & 1) << at;
  return bits;
}

// A leaf's rows, and the axes from its centre to some partners': `to` times theirs less `from`
// times its own. Whole weights bring the centres to one scale, and keep an axis a row of integers.
typedef struct {
  GLOBAL const uint4* sketches;
  GLOBAL const int* products;
  GLOBAL const Demand* demands;
  GLOBAL const uint4* centres;
  int centre_stride;
  int pieces;
  LeafBound bound;
  int partners[kOwnPartners];
  int from[kOwnPartners];
  int to[kOwnPartners];
  float units[kOwnPartners];
#ifdef HAS_MMA
  RowPieces first_step[kOwnPartners / 2];  // Of the partners' centres.
#endif
} Axes;

#ifdef HAS_MMA
FUNCTION RowPieces centre_pieces(const Axes* axes, int first_piece, int n) {
  GLOBAL const uint4* centres =
      axes->centres + (first_piece + own_index() % 4) * axes->centre_stride;
  return load_row_pieces(centres + axes->partners[2 * n], centres + axes->partners[2 * n + 1]);
}
#endif

FUNCTION void draw_axes(TILE_PARAMETERS, Axes* axes) {
  GLOBAL const PatchWords* patch = patches + own_patch();
  const bool is_back = own_direction() != 0;
  const long leaf = (is_back ? patch->b_first : patch->a_first) + own_leaf();
  GLOBAL const Demand* demands = is_back ? b_demands : a_demands;
  axes->pieces = width / kPieceBytes;
  axes->sketches = (is_back ? b_sketches : a_sketches) + leaf * axes->pieces * kLeafRows;
  axes->products = (is_back ? b_products : a_products) + leaf * kLeafRows;
  axes->demands = demands ? demands + leaf * kLeafRows : demands;
  axes->centres = is_back ? a_centres : b_centres;
  axes->centre_stride = leaves_in(is_back ? round.a_rows : round.b_rows);
  axes->bound = (is_back ? b_leaves : a_leaves)[leaf];

  GLOBAL const uint4* centre = (is_back ? b_centres : a_centres) + leaf;
  const int stride = leaves_in(is_back ? round.b_rows : round.a_rows);
  int own_square = 0;
  int between[kOwnPartners] = {0};
  int other_squares[kOwnPartners] = {0};
  UNROLL for (int n = 0; n < kOwnPartners; ++n) {
    axes->partners[n] =
        min((is_back ? patch->a_first : patch->b_first) + own_partner(n), axes->centre_stride - 1);
  }
  for (int piece = 0; piece < axes->pieces; ++piece) {
    const uint4 from = centre[piece * stride];
    own_square = add_bytes(from, from, own_square);
    UNROLL for (int n = 0; n < kOwnPartners; ++n) {
      const uint4 to = axes->centres[piece * axes->centre_stride + axes->partners[n]];
      between[n] = add_bytes(from, to, between[n]);
      other_squares[n] = add_bytes(to, to, other_squares[n]);
    }
  }
  UNROLL for (int n = 0; n < kOwnPartners; ++n) {
    const float other_steps = (is_back ? a_leaves : b_leaves)[axes->partners[n]].steps;
    const long from = axes->from[n] = centre_weight(axes->bound.steps, other_steps);
    const long to = axes->to[n] = centre_weight(other_steps, axes->bound.steps);
    const long square =
        from * from * own_square - 2 * from * to * between[n] + to * to * other_squares[n];
    // Where the centres are one, every place is 0.
    axes->units[n] = place_unit((double)(square > 0 ? square : 1), axes->bound.steps);
  }
#ifdef HAS_MMA
  UNROLL for (int n = 0; n < kOwnPartners / 2; ++n) axes->first_step[n] = centre_pieces(axes, 0, n);
#endif
}

// What a thread reads of the eight rows from `first`, a step before it needs it.
typedef struct {
  int first;
  int products[2];
  float reaches[2];
  uint4 first_piece;
} EightRows;

FUNCTION EightRows fetch_rows(const Axes* axes, int first) {
  EightRows rows;
  rows.first = first % kLeafRows;
  rows.first_piece = axes->sketches[own_index() % 4 * kLeafRows + own_partner(0) + rows.first];
  UNROLL for (int r = 0; r < 2; ++r) {
    const int row = rows.first + own_rows() + r;
    rows.products[r] = axes->products[row];
    rows.reaches[r] = axes->demands ? axes->demands[row].weight1 : -INFINITY;
  }
  return rows;
}

// Those of the thread's two rows out of the eight, and `next` moves on. An empty position has none.
FUNCTION void row_fronts(const Axes* axes, EightRows* next, Front fronts[kOwnPartners][2]) {
  const EightRows eight = *next;
  const int first = eight.first;
  *next = fetch_rows(axes, first + 8);
  int sums[kOwnPartners][2] = {{0}};
#ifdef HAS_MMA
  GLOBAL const uint4* row = axes->sketches + own_index() % 4 * kLeafRows + own_partner(0) + first;
  UNROLL for (int n = 0; n < kOwnPartners / 2; ++n) {
    multiply_pieces(axes->first_step[n], eight.first_piece, sums[2 * n], sums[2 * n + 1]);
  }
#pragma unroll 1
  for (int piece = kStepPieces; piece < axes->pieces; piece += kStepPieces) {
    UNROLL for (int n = 0; n < kOwnPartners / 2; ++n) {
      multiply_pieces(centre_pieces(axes, piece, n), row[piece * kLeafRows], sums[2 * n],
                      sums[2 * n + 1]);
    }
  }
#else
  for (int piece = 0; piece < axes->pieces; ++piece) {
    GLOBAL const uint4* rows = axes->sketches + piece * kLeafRows + first + own_rows();
    UNROLL for (int n = 0; n < kOwnPartners; ++n) {
      const uint4 centre = axes->centres[piece * axes->centre_stride + axes->partners[n]];
      UNROLL for (int r = 0; r < 2; ++r) sums[n][r] = add_bytes(rows[r], centre, sums[n][r]);
    }
  }
#endif
  UNROLL for (int r = 0; r < 2; ++r) {
    const int row = first + own_rows() + r;
    const bool is_row = row < axes->bound.rows;
    const float reach = is_row ? eight.reaches[r] : -INFINITY;
    const float spread = is_row ? axes->bound.spread1 : -INFINITY;
    UNROLL for (int n = 0; n < kOwnPartners; ++n) {
      const int place = axes->to[n] * sums[n][r] - axes->from[n] * eight.products[r];
      fronts[n][r] = front_of_row((float)place * axes->units[n], reach, spread);
    }
  }
}

KERNEL find_fronts(TILE_PARAMETERS, GLOBAL Front* fronts) {
  SHARED Front shared_fronts[kOwnPartners][GROUP_SIZE];
  Front own[kOwnPartners];
  UNROLL for (int n = 0; n < kOwnPartners; ++n) own[n] = no_front();
  if (open_partners(patches) != 0) {
    Axes axes;
    draw_axes(PASS_TILE, &axes);
    EightRows next = fetch_rows(&axes, 0);
    for (int first = 0; first < axes.bound.rows; first += 8) {
      Front some[kOwnPartners][2];
      row_fronts(&axes, &next, some);
      UNROLL for (int n = 0; n < kOwnPartners; ++n) own[n] =
          foremost(own[n], foremost(some[n][0], some[n][1]));
    }
  }
  UNROLL for (int n = 0; n < kOwnPartners; ++n) shared_fronts[n][thread_index()] = own[n];
  sync_group();
  // Of the four threads that share their partners, each sums up one.
  const int n = thread_index() % 4;
  LOCAL const Front* four = &shared_fronts[n][thread_index() - n];
  fronts[test_at(own_direction(), own_leaf(), own_partner(n))] =
      foremost(foremost(four[0], four[1]), foremost(four[2], four[3]));
}

// A thread takes one direction of one tile.
KERNEL mark_leaves(Round round, GLOBAL const PatchWords* patches, GLOBAL const Front* fronts,
                   GLOBAL PatchMarks* marks) {
  const int direction = own_direction();
  const int partner = own_index() % kBranchLeaves;
  const uint word = patches[own_patch()].open[direction == 0 ? own_leaf() : partner];
  if ((word >> (direction == 0 ? partner : own_leaf()) & 1) == 0) return;
  if (direction != 0 && !round.is_mutual) return;
  if (!may_reach(fronts[own_index()], fronts[test_at(1 - direction, partner, own_leaf())])) return;
  atomic_or(&marks[own_patch()].reaches[direction][own_leaf()], 1U << partner);
  atomic_or(&marks[own_patch()].reached_by[direction][partner], 1U << own_leaf());
}

// masks: [patch][direction][partner][own leaf][kMaskWords]
KERNEL mark_rows(TILE_PARAMETERS, GLOBAL const Front* fronts, GLOBAL PatchMarks* marks,
                 GLOBAL uint* masks) {
  const uint reached = marks[own_patch()].reaches[own_direction()][own_leaf()];
  if (reached == 0) return;
  Axes axes;
  draw_axes(PASS_TILE, &axes);
  Front others[kOwnPartners];
  UNROLL for (int n = 0; n < kOwnPartners; ++n) {
    others[n] = fronts[test_at(1 - own_direction(), own_partner(n), own_leaf())];
  }
  uint rows = 0;
  EightRows next = fetch_rows(&axes, 0);
  for (int word = own_rows(); word < own_rows() + 2; ++word) {
    uint bits[kOwnPartners] = {0};
    for (int bit = 0; bit < 32 && row_of_mask(word % 2, bit) < axes.bound.rows; bit += 2) {
      const int first = row_of_mask(word % 2, bit);
      Front some[kOwnPartners][2];
      row_fronts(&axes, &next, some);
      const uint are_rows = (1U << min(max(axes.bound.rows - first - own_rows(), 0), 2)) - 1;
      UNROLL for (int n = 0; n < kOwnPartners; ++n) {
        const uint two =
            (uint)may_reach(some[n][0], others[n]) | (uint)may_reach(some[n][1], others[n]) << 1;
        bits[n] |= (two & are_rows) << bit;
      }
    }
    UNROLL for (int n = 0; n < kOwnPartners; ++n) {
      if ((reached >> own_partner(n) & 1) == 0) continue;
      masks[(long)test_at(own_direction(), own_partner(n), own_leaf()) * kMaskWords + word] =
          bits[n];
      rows += popcount(bits[n]);
    }
  }
  if (rows > 0) atomic_add(&marks[own_patch()].rows, rows);
}
