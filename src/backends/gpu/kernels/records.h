// What the host and the kernels hand each other. It compiles as C++, CUDA and OpenCL C, also
// for a device without float64.
#ifndef NEARKIN_GPU_RECORDS_H
#define NEARKIN_GPU_RECORDS_H

#ifndef __OPENCL_VERSION__
#include "math/filter.h"
#endif

NK_BEGIN

// A leaf's sketches lie as [width / kPieceBytes][kLeafRows][kPieceBytes], so that eight rows'
// pieces form the 128 bytes that a tensor core reads at once. Filters advance a step at a time.
enum { kPieceBytes = 16, kStepPieces = 4, kStepBytes = kStepPieces * kPieceBytes };

// The runs of tiles of one launch, which lie in a buffer of `TileRun`.
NK_STRUCT(Round) {
  int num_runs;
  int a_rows;
  int b_rows;
  int is_diagonal;
  int is_mutual;  // Whether the rows of `b` have lists.
};

NK_FUNCTION int leaves_in(int rows) { return (rows + kLeafRows - 1) / kLeafRows; }

// In the tile of a leaf with itself, each pair counts only once.
NK_FUNCTION bool is_mirrored(Round round, int a, int b) {
  return round.is_diagonal && a >= b && a / kLeafRows == b / kLeafRows;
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
// local memory. What does not fit *spills* into any spare segments, which follow those and are
// shared. A group counts all its hits, and the count of a spare segment that lost any is past its
// end. If hits were lost, the host repeats the round in smaller ones.
NK_STRUCT(FilterTask) {
  Round round;
  int width;
  int segment_hits;
  int spare_segments;
  int least_product;  // 1 for folds, where 0 means that no column is shared.
  int has_groups;
};

// A `Patch`. Each of its tiles is tested in two directions: from `a` to `b`, and back.
NK_STRUCT(PatchWords) {
  int a_first;
  int b_first;
  unsigned open[kBranchLeaves];
};

enum { kPatchTests = 2 * kBranchLeaves * kBranchLeaves, kMaskWords = kLeafRows / 32 };

// The row of a leaf that a bit of its mask stands for. Each thread of fronts.cl has two words.
NK_FUNCTION int row_of_mask(int word, int bit) {
  return word % 2 * 128 + bit / 2 * 8 + word / 2 * 2 + bit % 2;
}

// What is left of a patch after the tests of fronts.cl.
NK_STRUCT(PatchMarks) {
  // By direction and leaf, a bit for each partner that it may reach, and for each that may reach
  // it.
  unsigned reaches[2][kBranchLeaves];
  unsigned reached_by[2][kBranchLeaves];
  unsigned rows;  // How many rows do, over all its tiles, if they were counted.
};

// Rows are gathered if their sketches have at most so many steps.
enum { kMostGatheredSteps = 2 };

// The rows of a launch of descent.cl. Without a cap it keeps `capacity` pairs, after `skipped`.
NK_STRUCT(DescentTask) {
  int first_row;
  int end_row;
  int list_size;
  int is_capped;
  int columns;
  int first_lowest;  // Of the tree of `b`.
  unsigned capacity;
  unsigned skipped;
};

// Some rows of the caller's tables, and the block whose lists `write_tables` has.
NK_STRUCT(TableTask) {
  int first_row;
  int rows;
  int first_position;
  int positions;
  int list_size;
  int is_sorted;  // With the worst first.
  int include_self;
  int metric;
};

// A workspace has this many counters. The first counts pairs, and the others are for statistics.
enum { kCounters = 64 };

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
// One row of a pair is read `kRunEntries` at a time if its length exceeds
// `kLongRow + 2 * kRunEntries * (the other's length)`.
enum { kRunEntries = 16, kLongRow = 256 };

// How a block's values are stored. Only dense rows have `columns` and a `stride`.
NK_STRUCT(Storage) {
  int columns;
  int stride;
  int is_float64;
  int has_runs;  // Whether it has sparse rows that may be read in runs.
};

// The exact dense kernel gives each `kLanes` threads a cell of a tile.
enum { kCellRows = 4, kCellColumns = 8 };
enum { kTileCells = kLeafRows * kLeafRows / (kCellRows * kCellColumns) };

// A bin is one row of `a` and a range of rows of `b`. See sort_pairs.cl.
NK_STRUCT(Bins) {
  int a_rows;
  int range_rows;
  int count;
};

// See lists.cl.
enum { kEndOfChain = -1, kLeastChains = 8, kMostChains = 32 };

NK_END
#endif
