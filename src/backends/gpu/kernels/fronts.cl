// Finds the tiles that need no filter, because the axis between the centres of their two panels
// parts every row of one from every row of the other. See math/apart.h.
//
// A centre is a row of integers in its panel's steps. Centres lie as [piece][panel], since
// neighbouring threads take neighbouring panels.

#define FRONT_SIDE(side)                                                       \
  GLOBAL const uint4 *side##_sketches, GLOBAL const PanelBound *side##_panels, \
      GLOBAL const uint4 *side##_centres, GLOBAL const Demand *side##_demands

enum { kRowsAtOnce = 8 };

// One panel, as the threads of a group share it.
typedef struct {
  int centre_products[kPanelRows];
  float reaches[kPanelRows];
} PanelRows;

// A group takes a panel, and a thread one column at a time.
KERNEL centre_panels(int width, int rows, GLOBAL const signed char* sketches,
                     GLOBAL signed char* centres) {
  const long panel = group_index();
  const int count = min(rows - (int)panel * kPanelRows, (int)kPanelRows);
  for (int column = thread_index(); column < width; column += GROUP_SIZE) {
    const int piece = column / kPieceBytes;
    const int place = column % kPieceBytes;
    GLOBAL const signed char* bytes = sketches + (panel * width + piece * kPieceBytes) * kPanelRows;
    int sum = 0;
    for (int row = 0; row < count; ++row) sum += bytes[row * kPieceBytes + place];
    centres[(piece * num_groups() + panel) * kPieceBytes + place] =
        (signed char)to_int(rint((float)sum / count));
  }
}

FUNCTION int add_bytes(uint4 x, uint4 y, int sum) {
  return add_signed(x.w, y.w,
                    add_signed(x.z, y.z, add_signed(x.y, y.y, add_signed(x.x, y.x, sum))));
}

// `demands` may be null.
FUNCTION void share_panel(int pieces, int panel, int rows, FRONT_SIDE(own),
                          LOCAL PanelRows* shared) {
  for (int row = thread_index(); row < kPanelRows; row += GROUP_SIZE) {
    int sum = 0;
    for (int piece = 0; piece < pieces; ++piece) {
      sum = add_bytes(own_sketches[((long)panel * pieces + piece) * kPanelRows + row],
                      own_centres[piece * panels_in(rows) + panel], sum);
    }
    shared->centre_products[row] = sum;
    shared->reaches[row] = own_demands ? own_demands[panel * kPanelRows + row].weight1 : -INFINITY;
  }
  sync_group();
}

// How far the rows of `panel` lie and reach toward `partner`.
FUNCTION Front front_of(int pieces, int panel, int rows, FRONT_SIDE(own), int partner,
                        int other_rows, FRONT_SIDE(other), LOCAL const PanelRows* shared) {
  const PanelBound own = own_panels[panel];
  const PanelBound other = other_panels[partner];
  GLOBAL const uint4* centre = other_centres + partner;
  const int stride = panels_in(other_rows);
  int own_square = 0;
  int between = 0;
  int other_square = 0;
  for (int piece = 0; piece < pieces; ++piece) {
    const uint4 from = own_centres[piece * panels_in(rows) + panel];
    const uint4 to = centre[piece * stride];
    own_square = add_bytes(from, from, own_square);
    between = add_bytes(from, to, between);
    other_square = add_bytes(to, to, other_square);
  }
  // Whole weights bring the centres to one scale, and keep the axis a row of integers.
  const int from = centre_weight(own.steps, other.steps);
  const int to = centre_weight(other.steps, own.steps);
  const long square =
      (long)from * from * own_square - 2L * from * to * between + (long)to * to * other_square;
  Front front = {INFINITY, INFINITY};
  if (square == 0) return front;

  const float unit = place_unit((double)square, own.steps);
  const int count = min(rows - panel * kPanelRows, (int)kPanelRows);
  GLOBAL const uint4* sketches = own_sketches + (long)panel * pieces * kPanelRows;
  front.place = front.farthest = -INFINITY;
  for (int first = 0; first < count; first += kRowsAtOnce) {
    int sums[kRowsAtOnce] = {0};
    for (int piece = 0; piece < pieces; ++piece) {
      const uint4 bytes = centre[piece * stride];
      UNROLL for (int n = 0; n < kRowsAtOnce; ++n) {
        sums[n] = add_bytes(sketches[piece * kPanelRows + first + n], bytes, sums[n]);
      }
    }
    UNROLL for (int n = 0; n < kRowsAtOnce; ++n) {
      if (first + n >= count) continue;
      const float place = (float)(to * sums[n] - from * shared->centre_products[first + n]) * unit;
      front.place = fmax(front.place, place);
      front.farthest =
          fmax(front.farthest, farthest_place(place, shared->reaches[first + n], other.spread1));
    }
  }
  return front;
}

#define PASS_FRONT(side) side##_sketches, side##_panels, side##_centres, side##_demands

// A group takes a panel of `a` and some of its shifts.
KERNEL find_fronts(FilterTask task, FRONT_SIDE(a), FRONT_SIDE(b), GLOBAL Front* fronts) {
  SHARED PanelRows shared;
  const Round round = task.round;
  const int pieces = task.width / kPieceBytes;
  const int nth_panel = group_index() % round.num_panels;
  const int nth_shift = group_index() / round.num_panels * GROUP_SIZE + thread_index();
  const int panel = round.first_panel + nth_panel;
  share_panel(pieces, panel, round.a_rows, PASS_FRONT(a), &shared);
  if (nth_shift >= round.num_shifts) return;
  const int partner = partner_of(round, panel, round.first_shift + nth_shift);
  fronts[(long)nth_panel * round.num_shifts + nth_shift] = front_of(
      pieces, panel, round.a_rows, PASS_FRONT(a), partner, round.b_rows, PASS_FRONT(b), &shared);
}

// A group takes a panel of `b` and some panels of `a`. It sets a bit for each tile that has to run.
KERNEL open_tiles(FilterTask task, FRONT_SIDE(a), FRONT_SIDE(b), GLOBAL const Front* fronts,
                  GLOBAL uint* open_runs) {
  SHARED PanelRows shared;
  const Round round = task.round;
  const int pieces = task.width / kPieceBytes;
  const int b_count = panels_in(round.b_rows);
  const int partner = group_index() % b_count;
  const int nth_panel = group_index() / b_count * GROUP_SIZE + thread_index();
  const int panel = round.first_panel + nth_panel;
  const int nth_shift = (partner + b_count - partner_of(round, panel, round.first_shift)) % b_count;
  share_panel(pieces, partner, round.b_rows, PASS_FRONT(b), &shared);
  if (nth_panel >= round.num_panels || nth_shift >= round.num_shifts) return;
  const Front front = front_of(pieces, partner, round.b_rows, PASS_FRONT(b), panel, round.a_rows,
                               PASS_FRONT(a), &shared);
  if (fronts_are_apart(fronts[(long)nth_panel * round.num_shifts + nth_shift], front)) return;
  atomic_or(&open_runs[nth_shift / task.run_tiles * round.num_panels + nth_panel],
            1U << nth_shift % task.run_tiles);
}
