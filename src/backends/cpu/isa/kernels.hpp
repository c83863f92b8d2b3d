// The CPU's inner loops. Each instruction set has its own build of them, chosen at run time.
// Their files get their own compiler flags, so they share no inline function with other code.
#pragma once

#include <cstdint>

#include "math/axis.h"
#include "math/bound.h"

namespace nearkin::cpu {

// Sketches are multiplied as groups of `a` rows with strips of `b` rows, four columns a step:
//
//   a: [row][step][4] signed        b: [strip][step][kStripRows][4] plus 128
constexpr int kGroupRows = 8;
constexpr int kStripRows = 32;
constexpr int kStepBytes = 4;
constexpr int kMostRowAlignment = 64;
constexpr int kLeafStrips = kLeafRows / kStripRows;

struct PlainRows {
  const std::int8_t* bytes;
  const int* sums;  // Of each row's bytes.
  int width;
  int stride = width;  // Zeros fill each row up to it, unless it has short sums.
  // As in `Plan`. A row is then followed by each short sum's start: -128 times the sum of its
  // bytes, in 16 bits.
  bool has_short_sums = false;
};

// What the filter knows of each row besides its sketch; see `Limits`.
struct RowLimits {
  const int* needs;
  const int* halves;
  const int* labels;
};

struct Hit {
  std::uint16_t a;
  std::uint16_t b;
  int product;
};

// Some rows of `a` against one strip.
struct FilterTask {
  PlainRows a;
  RowLimits a_limits;
  const std::uint8_t* chosen;  // Rising. It is read to the end of a group.
  int num_chosen;
  const std::uint8_t* strip;
  RowLimits b_limits;
  Hit* hits;             // With room for every pair.
  bool wants_rows_only;  // Then a row that has several hits may get fewer, but at least one.
};

// One column of a leaf of bits: a bit for each row.
struct BitColumn {
  std::uint64_t words[kLeafRows / 64];
};

constexpr int kOnesAtOnce = 16;
constexpr int kMostBitHits = 4 * kLeafRows;

// Rows of bits against a leaf of them. Their `halves` are 0, and are left out.
struct BitTask {
  // For each row of `a`, the byte offsets of the columns in which it has a 1. That of an empty
  // column pads each list to a multiple of `kOnesAtOnce`.
  const std::uint32_t* ones;
  const int* starts;
  int most_ones;
  RowLimits a_limits;
  int first_row;  // The kernel moves it on, to `a_rows` or until `hits` may lack room for a row.
  int a_rows;
  const BitColumn* columns;
  RowLimits b_limits;  // Its `needs` are null if its rows have no lists.
  int b_rows;
  Hit* hits;  // With room for `kMostBitHits`.
};

// One leaf's rows along an axis; see math/axis.h.
struct AxisRows {
  const float* places;
  const float* reaches;  // Each row's `weight1`, or minus infinity if it has no list.
  float spread;
};

// What `choose_rows` found: how far the rows of `a` lie and reach, and how many bits it set.
struct Contact {
  float place;
  float farthest;
  int count;
};

// Scores a group of rows against one of several leaves, by how near their rows look. Of the rows
// that lie `period` apart only the best is kept, with the number of its lap in the lowest bits.
struct ScoreTask {
  PlainRows a;
  const int* a_labels;
  float unit;  // Of a product, in sketch space.
  const std::uint8_t* leaf;
  const float* halves;
  const int* labels;
  int first;    // The leaf's first row, among those of all the leaves.
  int period;   // A power of two.
  float* tops;  // `period` for each row of the group. They start at minus infinity.
};

constexpr int kMostLaps = 64;

// A dense row as it is stored.
struct DenseRow {
  const void* values;
  double mean;
  bool is_float64;
  const void* next = values;  // A row like it, to fetch meanwhile.
};

// The exact kernel compares rows of `a` with a strip of `b`. Both hold operands, padded with
// zeros to whole lanes:
//
//   a: [row][column], an even number of rows        b: [column][kExactRows]
constexpr int kExactRows = 8;

struct ExactHit {
  double key;
  int a;
  int b;
};

struct ExactTask {
  int metric;
  std::int64_t columns;
  const double* a;
  const double* a_norms;
  const double* a_cutoffs;
  int a_rows;
  const double* b;
  const double* b_norms;
  const double* b_cutoffs;
  ExactHit* hits;  // Gets the pairs with a key up to either row's cutoff.
  // Wide rows come in stretches of columns, between which each pair's `kLanes` totals wait here.
  double* lanes;
  bool is_first;
  bool is_last;
  double width;  // Of the whole rows.
};

// Some of a column's rows in a segment. A last pack is filled up with rows that no one reads.
constexpr int kPackPostings = 4;
constexpr int kSpareSums = 8192;

struct Postings {
  std::uint64_t rows;  // 16 bits each, from the lowest up.
  float values[kPackPostings];
};

constexpr Postings kNoPostings{kSpareSums * 0x0001'0001'0001'0001U + 0x0003'0002'0001'0000U, {}};

struct PostingList {
  int begin;
  int end;
  float weight;
};

struct DenseColumn {
  int slot;
  float weight;
};

// One row's products with a segment are scanned in chunks. Rows r, r + 16, ... of a chunk make a
// lane, and a first test holds the lane's largest product against its least limits.
constexpr int kScanLanes = 16;
constexpr int kLaneRows = 8;
constexpr int kScanRows = kScanLanes * kLaneRows;

struct ScanHit {
  int b;
  float product;
};

struct ScanTask {
  float* sums;  // -0 where no column is shared. The scan resets them to that.
  const float* dense_values;
  const DenseColumn* dense;
  int num_dense;
  float a_need;
  float a_half;
  const float* b_needs;
  const float* b_halves;
  const float* least_needs;  // By chunk and lane.
  const float* least_halves;
  int begin;  // The scan moves it on, to `stride` or past the chunk that brings `most_hits`.
  int stride;
  int most_hits;
  bool takes_least;  // Whether a column adds the lesser of its two values, in place of their
                     // product.
  ScanHit* hits;
};

// Those that find hits return how many.
struct Kernels {
  double product_speed;  // Relative to AVX-512 without VNNI.
  int (*filter)(const FilterTask& task);
  int (*filter_differences)(const FilterTask& task);
  int (*filter_bits)(BitTask& task);
  void (*score)(const ScoreTask& task);
  // The products of one row with at least the first `rows` of a leaf, times `unit`.
  void (*place)(PlainRows axis, const std::uint8_t* leaf, int rows, float unit, float* places);
  // The same for all of a leaf that is not in the cache.
  void (*multiply_leaf)(PlainRows a, const std::uint8_t* leaf, float unit, float* products);
  // For each strip of `b`, which lies further along the axis, a bit for each row of `a` that the
  // axis does not part from it.
  Contact (*choose_rows)(AxisRows a, AxisRows b, std::uint64_t (*masks)[kLeafRows / 64]);
  // Finds the rows with the best of one row's `tops`: `wanted` or a few more, if there are.
  int (*nearest)(const float* tops, int period, int wanted, int* found);
  double (*dense_sum)(int metric, const DenseRow& x, const DenseRow& y, std::int64_t columns);
  int (*exact)(const ExactTask& task);
  double (*sparse_key)(const Space& space, const SparseRow& x, const RowFacts& x_facts,
                       const SparseRow& y, const RowFacts& y_facts);
  // For `takes_least`, see `ScanTask`.
  void (*scatter)(const Postings* postings, const PostingList* lists, int count, bool takes_least,
                  float* sums);
  int (*scan)(ScanTask& task);
  bool has_short_sums;  // Whether `filter` and `score` are faster for `PlainRows` that have them.
  int row_alignment = kStepBytes;  // `filter` needs the stride of `a` to be a multiple of this.
};

extern const Kernels kAmxKernels;
extern const Kernels kVnniKernels;
extern const Kernels kAvx512Kernels;
extern const Kernels kAvx2Kernels;
extern const Kernels kSdotKernels;
extern const Kernels kPortableKernels;

}  // namespace nearkin::cpu
