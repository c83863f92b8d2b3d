// What the host and the kernels hand each other. It compiles as C++, CUDA and OpenCL C, also
// for a device without float64.
#ifndef NEARKIN_GPU_RECORDS_H
#define NEARKIN_GPU_RECORDS_H

#ifndef __OPENCL_VERSION__
#include "math/filter.h"
#endif

NK_BEGIN

// A panel's sketches lie as [width / kPieceBytes][kPanelRows][kPieceBytes], so that eight rows'
// pieces form the 128 bytes that a tensor core reads at once. Filters advance a step at a time.
enum { kPieceBytes = 16, kStepPieces = 4, kStepBytes = kStepPieces * kPieceBytes };

// The tiles of one launch. Panel p of `a` meets the panels p + shift of `b`, which wrap around:
//
//            b panels                Every panel of either block is in as many tiles as the
//       . x x x . . . .              others, so all thresholds tighten together. Within one
//   a   . . x x x . . .              block, the shifts up to half of its panels cover each
//       . . . x x x . .              pair once.
NK_STRUCT(Round) {
  int first_panel;
  int num_panels;
  int first_shift;
  int num_shifts;
  int a_rows;
  int b_rows;
  int is_diagonal;
  int is_mutual;  // Whether the rows of `b` have lists.
};

NK_FUNCTION int panels_in(int rows) { return (rows + kPanelRows - 1) / kPanelRows; }

NK_FUNCTION int partner_of(Round round, int panel, int shift) {
  return (int)((unsigned)(panel + shift) % (unsigned)panels_in(round.b_rows));
}

// False for padding, and for the mirror image of a pair within one panel.
NK_FUNCTION bool is_in_round(Round round, int a, int b) {
  const bool is_mirrored = round.is_diagonal && a >= b && a / kPanelRows == b / kPanelRows;
  return a < round.a_rows && b < round.b_rows && !is_mirrored;
}

// Rows are numbered within their blocks.
NK_STRUCT(Pair) {
  int a;
  int b;
};

// A pair that a filter has passed, with its product in units of sketch space.
NK_STRUCT(Hit) {
  int a;
  int b;
  float product;
};

// Each work-group of a filter has its own segment of the hit buffer, so its counter can be in
// local memory. It counts on past the end, and the host then repeats the round in smaller ones.
NK_STRUCT(FilterTask) {
  Round round;
  int width;
  int run_tiles;
  int segment_hits;
  int least_product;  // 1 for folds, where 0 means that no column is shared.
  int has_groups;
};

// Consecutive tiles of one panel of `a`. Runs that are worked on together share most of their
// panels of `b`, which therefore stay in the cache. A word has a bit for each that has to run.
NK_STRUCT(TileRun) {
  int panel;
  int first_shift;
  int num_shifts;
};

enum { kLongestRun = 32 };

NK_FUNCTION int runs_in(FilterTask task) {
  return task.round.num_panels * ((task.round.num_shifts + task.run_tiles - 1) / task.run_tiles);
}

NK_FUNCTION TileRun run_at(FilterTask task, int index) {
  const int done = index / task.round.num_panels * task.run_tiles;
  const int left = task.round.num_shifts - done;
  TileRun run;
  run.panel = task.round.first_panel + index % task.round.num_panels;
  run.first_shift = task.round.first_shift + done;
  run.num_shifts = left < task.run_tiles ? left : task.run_tiles;
  return run;
}

// `open_runs` is null if every tile has to run.
NK_FUNCTION unsigned open_in(TileRun run, NK_GLOBAL const unsigned* open_runs, int index) {
  return open_runs ? open_runs[index] : ~0U >> (kLongestRun - run.num_shifts);
}

// The hits of a round, as the kernels after the filter see them.
NK_STRUCT(SiftTask) {
  Round round;
  int segment_hits;
  int groups_per_segment;
  int num_slots;  // Per row; see sift.cl.
};

// Within each whole stretch of a dense row, a lane's values lie side by side for it to read at
// once: columns 0, 8, 16, 24, 1, 9 and so on. The columns after the last stretch keep their order.
enum { kStretch = 32, kLaneValues = 4 };

// The ids and values of a sparse block are read this many bytes at a time, and padded to suit.
enum { kWindowBytes = 16 };

// How a block's dense values are stored.
NK_STRUCT(Storage) {
  int columns;
  int stride;
  int is_float64;
};

// The exact dense kernel gives each `kLanes` threads a patch of a tile.
enum { kPatchRows = 4, kPatchColumns = 8 };
enum { kTilePatches = kPanelRows * kPanelRows / (kPatchRows * kPatchColumns) };

// A cell is one row of `a` and a range of rows of `b`. See cells.cl.
NK_STRUCT(Cells) {
  int first_a;
  int a_rows;
  int range_rows;
  int count;
};

// See lists.cl. An odd size spreads the heaps of a group over the banks of shared memory.
enum { kEndOfChain = -1, kSmallHeap = 17 };

NK_END
#endif
